package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/mcpfunc/mcpfunc/protocol"
)

const barCells = 20

// A status shares standard error among the progress bar, log messages and questions.
// It moves the cursor only with carriage returns, which every terminal knows.
type status struct {
	terminal bool

	mu     sync.Mutex
	drawn  int    // the columns that the bar may cover
	latest string // the message last printed in place of a bar
}

func newStatus() *status { return &status{terminal: isTerminal(os.Stderr)} }

// progress redraws the bar. Without a terminal it prints each new message on a line.
func (s *status) progress(p protocol.ProgressParams) {
	s.mu.Lock()
	defer s.mu.Unlock()
	message := printable(strings.Join(strings.Fields(p.Message), " "))
	amount, bar := fmt.Sprintf("%g", p.Progress), ""
	if p.Total > 0 {
		done := min(max(p.Progress/p.Total, 0), 1)
		amount = fmt.Sprintf("%d%%", int(done*100))
		bar = fmt.Sprintf("[%-*s] ", barCells, strings.Repeat("#", int(done*barCells)))
	}
	if !s.terminal {
		if message != "" && message != s.latest {
			s.latest = message
			note("%s %s", amount, message)
		}
		return
	}
	width, _, _ := term.GetSize(int(os.Stderr.Fd()))
	if width <= 0 {
		width = 80
	}
	line, columns := fit(bar+amount+" "+message, width-1)
	fmt.Fprint(os.Stderr, s.eraser(), line)
	s.drawn = columns
}

// fit cuts text so that it cannot wrap. It counts as wide any character that might be.
func fit(text string, limit int) (_ string, columns int) {
	for at, r := range text {
		width := 1
		if r >= 0x1100 {
			width = 2
		}
		if columns+width > limit {
			return text[:at], columns
		}
		columns += width
	}
	return text, columns
}

func (s *status) eraser() string {
	if s.drawn == 0 {
		return ""
	}
	return "\r" + strings.Repeat(" ", s.drawn) + "\r"
}

// printf writes in the place of the bar.
func (s *status) printf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprint(os.Stderr, s.eraser(), printable(fmt.Sprintf(format, args...)))
	s.drawn = 0
}

func (s *status) clear() { s.printf("") }

func (s *status) log(p protocol.LogParams) { s.printf("%s: %s\n", p.Level, textOf(p.Data)) }
