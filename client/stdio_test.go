package client_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// childRole is the variable that makes the test binary a server.
const childRole = "MCPFUNC_TEST_CHILD"

func child(role string) client.Stdio {
	self, _ := os.Executable()
	return client.Stdio{Command: self, Env: []string{childRole + "=" + role, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}, Stderr: io.Discard}
}

func runChild(role string) {
	s := &stage{in: bufio.NewReader(os.Stdin), out: os.Stdout}
	switch role {
	case "shop":
		_ = newShop().ServeStdio(context.Background())
		return
	case "crash":
		fmt.Fprintln(os.Stderr, strings.Repeat("starting\n", 1000)+"no such database")
		os.Exit(3)
	case "idle":
		time.Sleep(time.Minute)
	case "strict":
		m := s.next()
		if m.Method != "initialize" {
			os.Exit(1)
		}
		s.send(m.reply(initialized))
	default:
		s.send("Welcome!", s.next().reply(discovered))
	}
	for m := s.next(); m.Method != ""; m = s.next() {
		if m.Method == "tools/call" {
			runChildTool(s, m)
		}
	}
}

func runChildTool(s *stage, m message) {
	value := func(v any) { s.send(m.reply(fmt.Sprintf(`{"structuredContent":%#v}`, v))) }
	switch m.param("name") {
	case `"pid"`:
		value(os.Getpid())
	case `"dir"`:
		dir, _ := os.Getwd()
		value(dir)
	case `"exit"`:
		value(os.Getpid())
		os.Exit(0)
	case `"spawn"`: // a child that shares its output
		cmd := exec.Command(child("").Command)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), childRole+"=idle"), os.Stdout, os.Stderr
		_ = cmd.Start()
		value(cmd.Process.Pid)
	case `"nest"`: // a server of its own, which outlasts its input
		c, _ := client.Connect(context.Background(), child("plain"))
		pid, _ := client.Call[int](context.Background(), c, "deaf", nil)
		value(pid)
	case `"mixed"`:
		replyAmongOtherLines(s, m)
	case `"ignored"`:
	case `"stubborn"`:
		signal.Ignore(syscall.SIGTERM)
		fallthrough
	case `"deaf"`:
		value(os.Getpid())
		time.Sleep(time.Minute)
	default:
		s.send(m.reply(done))
	}
}

func TestStdio(t *testing.T) {
	t.Parallel()
	transport := child("plain")
	transport.Dir = t.TempDir()
	c := connect(t, transport)
	dir, err := client.Call[string](t.Context(), c, "dir", nil)
	equal(t, []any{dir, err}, []any{transport.Dir, nil})
	equal(t, c.Close(), nil)

	c = connect(t, child("strict"))
	equal(t, c.Server().Revision, protocol.LatestHandshake)
	wantDone(t, c)
}

func TestStdioFailsToStart(t *testing.T) {
	t.Parallel()
	_, err := dial(t, client.Stdio{Command: "./no-such-server"})
	wantError(t, err, "no-such-server", client.ErrNotRun)

	var stderr strings.Builder
	crash := child("crash")
	crash.Stderr = &stderr
	_, err = dial(t, crash)
	wantError(t, err, "exit status 3", client.ErrNotRun, client.ErrClosed)
	if text := err.Error(); !strings.HasSuffix(text, `no such database"`) || len(text) > 2000 || stderr.Len() < 9000 {
		t.Errorf("got %q and %d bytes of stderr; want the end of it, and all of it", text, stderr.Len())
	}
}

func TestAFullPipeDoesNotHoldACaller(t *testing.T) {
	t.Parallel()
	c := connect(t, child("plain"))
	_, err := c.CallTool(t.Context(), "deaf", nil)
	equal(t, err, nil)
	_, err = c.CallTool(t.Context(), "work", args{"text": strings.Repeat("x", 1<<20)}, client.Timeout(50*time.Millisecond))
	wantError(t, err, "no reply", context.DeadlineExceeded)
	wantError(t, work(t, c, client.Timeout(50*time.Millisecond)), "no reply", context.DeadlineExceeded, client.ErrNotRun)
	equal(t, c.Close(), nil)
}

func TestAMissingFolderIsNamed(t *testing.T) {
	_, err := dial(t, client.Stdio{Command: os.Args[0], Dir: "no-such-folder"})
	wantError(t, err, "no-such-folder", os.ErrNotExist, client.ErrNotRun)
}
