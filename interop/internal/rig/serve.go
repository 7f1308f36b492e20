package rig

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/testkit/webtest"
)

const (
	startTimeout = 30 * time.Second
	stopTimeout  = 5 * time.Second
)

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) string { return webtest.FreePort(t) }

// Serve starts a [Command] and returns once it listens on a loopback port. When
// the test ends it is interrupted and waited for, and its output is logged if the test failed.
func Serve(t testing.TB, cmd *exec.Cmd, port string) {
	t.Helper()
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		if <-exited; t.Failed() {
			t.Logf("output of %s:\n%s", cmd, output.Bytes())
		}
	})
	for timeout := time.After(startTimeout); ; {
		if conn, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", port)); err == nil {
			conn.Close()
			return
		}
		select {
		case <-exited:
			t.Fatalf("%s ended (%v) before it listened on port %s", cmd, cmd.ProcessState, port)
		case <-timeout:
			t.Fatalf("%s did not listen on port %s within %v", cmd, port, startTimeout)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
