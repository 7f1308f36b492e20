package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Stdio is the transport to a child process, which [Connect] starts: twice, if
// it exits the first time, as some old servers do when they are probed.
//
// The process is always waited for. To stop it the client closes its input.
// If after two seconds it runs on, or a child of its own holds its output, its
// process group gets SIGTERM and, at most two seconds later, SIGKILL. On Windows
// the process alone is killed. On Linux it gets SIGTERM if this program dies first.
type Stdio struct {
	Command string // a path, or a name to look up in PATH
	Args    []string
	Env     []string  // KEY=value, besides PATH, HOME and a few more; os.Environ() passes on everything, secrets too
	Dir     string    // empty means the current directory
	Stderr  io.Writer // nil means os.Stderr; the end of it is also quoted if the process exits
}

// inherited names the variables that any program may need, on Unix and Windows, and that hold no secret.
var inherited = strings.Fields(`HOME LANG LC_ALL LOGNAME PATH PWD SHELL TERM TMPDIR TZ USER
	APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE`)

func isWithheld(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return !slices.Contains(inherited, strings.ToUpper(name))
}

// String returns the name of the command.
func (t Stdio) String() string { return filepath.Base(t.Command) }

// Some servers exit at any first message but initialize, so one that exits is started once more.
func (t Stdio) fallback(err error) Transport {
	if errors.Is(err, ErrClosed) {
		return t
	}
	return nil
}

func (t Stdio) dial(_ context.Context, c *Client) (link, error) {
	if _, err := os.Stat(t.Dir); t.Dir != "" && err != nil { // exec would blame the command
		return nil, fmt.Errorf("the folder to run it in: %w", err)
	}
	// The pipes are not exec's own, which Wait would close with the last lines unread.
	stdin, out, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	in, stdout, err := os.Pipe()
	if err != nil {
		out.Close()
		return nil, err
	}
	defer stdout.Close()

	p := &process{cmd: exec.Command(t.Command, t.Args...), done: make(chan struct{})}
	if p.stderr.out = t.Stderr; t.Stderr == nil {
		p.stderr.out = os.Stderr
	}
	p.cmd.Dir = t.Dir
	p.cmd.Env = append(slices.DeleteFunc(p.cmd.Environ(), isWithheld), t.Env...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = stdin, stdout, &p.stderr
	p.cmd.WaitDelay = 250 * time.Millisecond // for a grandchild that keeps stderr open
	leadGroup(p.cmd)
	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		in.Close()
		out.Close()
		return nil, err
	}
	return newPipe(c, in, out, p), nil
}

type process struct {
	cmd    *exec.Cmd
	stderr stderrTail
	done   chan struct{}
}

// run keeps its thread until the process is gone, since Linux signals a child when the thread that started it ends.
func (p *process) run(started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.done)
	err := p.cmd.Start()
	if started <- err; err == nil {
		_ = p.cmd.Wait() // ProcessState says the same
	}
}

func (p *process) ended() <-chan struct{} { return p.done }

func (p *process) outcome() error {
	if words := bytes.TrimSpace(p.stderr.kept); len(words) > 0 {
		return fmt.Errorf("the process ended (%v); its last output was %q", p.cmd.ProcessState, words)
	}
	return fmt.Errorf("the process ended (%v)", p.cmd.ProcessState)
}

func (p *process) stop() error {
	terminate(p.cmd.Process)
	obeyed := ends(p.done, shutdownGrace)
	kill(p.cmd.Process) // or its children, if they are what is left
	<-p.done
	if !obeyed {
		return fmt.Errorf("the process was killed, having ignored the end of its input and %v of warning", shutdownGrace)
	}
	return nil
}

// stderrTail passes a process's stderr on, and keeps the end of it.
type stderrTail struct {
	out  io.Writer
	kept []byte
}

func (w *stderrTail) Write(text []byte) (int, error) {
	const keep = 1 << 10
	w.kept = append(w.kept, text[max(0, len(text)-keep):]...)
	w.kept = w.kept[max(0, len(w.kept)-keep):]
	_, _ = w.out.Write(text) // a broken log must not break the server
	return len(text), nil
}
