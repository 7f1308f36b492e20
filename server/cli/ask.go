package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// declineWord refuses a question, as the answer to any of its fields.
const declineWord = "/decline"

// An interviewer puts a server's questions to the user, and reads one line for each field.
type interviewer struct {
	status   *status
	terminal bool
	lines    func() <-chan string // starts reading, so that a command that asks nothing leaves its input alone
	turn     sync.Mutex
}

func newInterviewer(in *os.File, status *status) *interviewer {
	return &interviewer{status: status, terminal: isTerminal(in), lines: sync.OnceValue(func() <-chan string {
		lines := make(chan string)
		go func() {
			defer close(lines)
			scanner := bufio.NewScanner(in)
			for scanner.Buffer(nil, 16<<20); scanner.Scan(); {
				lines <- scanner.Text()
			}
		}()
		return lines
	})}
}

func (u *interviewer) form(ctx context.Context, q *protocol.ElicitParams) (*protocol.ElicitResult, error) {
	u.turn.Lock()
	defer u.turn.Unlock()
	fields := parseSchema(q.Schema).fields()
	if len(fields) == 0 {
		return u.confirm(ctx, q.Message, "Accept?")
	}
	u.status.printf("%s (%s to refuse)\n", q.Message, declineWord)
	answers := map[string]json.RawMessage{}
	for _, f := range fields {
		value, err := u.ask(ctx, f)
		if err != nil {
			return refusal(err)
		}
		if value != nil {
			answers[f.name] = value
		}
	}
	content, err := rawjson.Marshal(answers)
	return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: content}, err
}

// page shows the URL, and leaves opening it to the user.
func (u *interviewer) page(ctx context.Context, q *protocol.ElicitParams) (*protocol.ElicitResult, error) {
	u.turn.Lock()
	defer u.turn.Unlock()
	return u.confirm(ctx, q.Message+"\n  "+q.URL, "Will you open this page?")
}

func (u *interviewer) confirm(ctx context.Context, message, question string) (*protocol.ElicitResult, error) {
	u.status.printf("%s\n", message)
	value, err := u.ask(ctx, field{question, true, property{Type: []byte(`"boolean"`)}})
	if err == nil && string(value) == "false" {
		err = server.ErrDeclined
	}
	if err != nil {
		return refusal(err)
	}
	return &protocol.ElicitResult{Action: protocol.ElicitAccept}, nil
}

// refusal returns the answer that err stands for, or else err.
func refusal(err error) (*protocol.ElicitResult, error) {
	switch {
	case errors.Is(err, server.ErrDeclined):
		return &protocol.ElicitResult{Action: protocol.ElicitDecline}, nil
	case errors.Is(err, io.EOF):
		return &protocol.ElicitResult{Action: protocol.ElicitCancel}, nil
	}
	return nil, err
}

// ask returns nil for a field that is left out. It asks again after a bad answer
// only at a terminal: the next piped line was meant for something else.
func (u *interviewer) ask(ctx context.Context, f field) (json.RawMessage, error) {
	u.status.printf("%s", indent("  ", f.Description))
	for {
		u.status.printf("  %s%s: ", cmp.Or(f.Title, f.name), f.hint())
		line, err := u.readLine(ctx)
		if err != nil {
			return nil, err
		}
		value, err := f.answer(line)
		if err == nil {
			return value, nil
		}
		if !u.terminal {
			return nil, fmt.Errorf("%q will not do for %s: %w", line, f.name, err)
		}
		u.status.printf("  That will not do: %v.\n", err)
	}
}

func (u *interviewer) readLine(ctx context.Context) (line string, err error) {
	var more bool
	select {
	case line, more = <-u.lines():
		if !more {
			err = io.EOF
		}
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if !more || !u.terminal { // nothing has ended the prompt's line
		u.status.printf("%s\n", line)
	}
	if strings.TrimSpace(line) == declineWord {
		return "", server.ErrDeclined
	}
	return line, err
}
