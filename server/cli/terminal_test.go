//go:build unix

package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
)

const (
	columns = 60
	ctrlC   = "\x03"
	ctrlD   = "\x04"
)

// A terminal is a pty with the kiosk running on it.
type terminal struct {
	*process
	keyboard *os.File
}

func onTerminal(t *testing.T, args string) terminal {
	t.Helper()
	cmd := kiosk(t, "-odd -lifespan=trace "+args)
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: columns})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { master.Close() })
	return terminal{follow(t, cmd, master), master}
}

// reply types keys once prompt has appeared.
func (term terminal) reply(prompt, keys string) {
	term.t.Helper()
	term.await(prompt)
	if _, err := term.keyboard.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

func TestBareStartSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	term := onTerminal(t, "")
	term.reply("waiting for a host's JSON-RPC messages", `{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n")
	term.reply(`"result"`, ctrlC)
	status, text := term.wait()
	equal(t, status, 0)
	contains(t, text, "till closed")
}

func TestFormAsksAgainAfterASlip(t *testing.T) {
	t.Parallel()
	term := onTerminal(t, "call order")
	term.reply("Cups [1]: ", "two\n")
	term.reply("it must be a number", "1.5\n")
	term.reply("it must be a whole number", "0\n")
	term.reply("it must be at least 1", "3\n")
	term.reply("name: ", "\n")
	term.reply("it needs an answer", "Augusta\n")
	term.reply("its length must be at most 5", "Ada\n")
	term.reply("size (one of", "huge\n")
	term.reply(`"huge" is not one of`, "large\n")
	term.reply("extras (any of small: S, large: L) [optional]: ", "small,small,large\n")
	term.reply("the number of choices must be at most 2", "small\n")
	term.reply("milk (y/n): ", "maybe\n")
	term.reply("it must be y or n", "Y\n")
	status, text := term.wait()
	equal(t, status, 0)
	contains(t, text, "{3 Ada large [small] true}")
}

func TestLeavingAQuestion(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]outcome{
		"/decline\n": {Status: 1, Stderr: "The user declined."},
		ctrlD:        {Status: 1, Stderr: "The user dismissed the question."},
		ctrlC:        {Status: 130, Stderr: "interrupted"},
	} {
		term := onTerminal(t, "call order")
		term.reply("Cups [1]: ", keys)
		status, text := term.wait()
		equal(t, status, want.Status)
		contains(t, text, want.Stderr, "till closed")
	}
}

func TestProgressBarFitsAndIsErased(t *testing.T) {
	t.Parallel()
	_, text := onTerminal(t, "call work").wait()
	contains(t, text, "[#####               ] 25% Grinding\r", "[###############     ] 75% Brewing")
	var row [columns - 1]byte
	bars, rest, _ := strings.Cut(text, "\rReady.")
	for drawn := range strings.SplitSeq(bars, "\r") {
		if copy(row[:], drawn) < len(drawn) {
			t.Errorf("%q would wrap", drawn)
		}
	}
	equal(t, strings.TrimSpace(string(row[:])), "")
	equal(t, rest, "\r\ntill closed\r\n")
}

func TestLongResultFollowsTheBar(t *testing.T) {
	t.Parallel()
	_, text := onTerminal(t, "call work times=2000").wait()
	contains(t, text, " \r"+strings.Repeat("Ready.", 2000)+"\r\n")
}

func TestServerTextStaysText(t *testing.T) {
	t.Parallel()
	const spelt = `a\x1b]0;title\ab\u009b2Jc\rd\u202ee`
	for args, want := range map[string]string{
		"list":                      spelt,
		"call unruly":               "info: " + spelt,
		"call fail how=unruly":      spelt,
		"read kiosk://unruly":       spelt,
		"read kiosk://bytes/4":      "[application/octet-stream, 4 bytes]",
		"read -json kiosk://unruly": `a\u001b]0;title\u0007b\u009b2Jc\rd\u202ee`,
	} {
		term := onTerminal(t, args)
		if args == "call unruly" {
			term.reply("Accept? (y/n): ", "y\n")
		}
		_, text := term.wait()
		contains(t, text, want)
		if strings.ContainsAny(text, "\x00\x1b\x07\u009b\u202e") || strings.Contains(text, "c\rd") {
			t.Errorf("%s let a control character through: %q", args, text)
		}
	}
}
