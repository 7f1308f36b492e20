//go:build unix

package command

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
)

// holdingTool runs a tool of the go command, unless it is to compile hold.go. Then it says so and waits.
const holdingTool = `#!/bin/sh
case "$*" in *hold.go*) echo held >> "$LOG"; exec sleep 300;; esac
exec "$@"
`

func TestDevLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP) // or under nohup a child would ignore it too
	t.Cleanup(func() { signal.Stop(hangUps) })
	for _, test := range []struct {
		name    string
		signal  os.Signal
		isFirst bool // it ends in the first build, and not in one while a server runs
	}{
		{"end of input", nil, false},
		{"closed output", syscall.SIGPIPE, false},
		{"SIGINT", syscall.SIGINT, true},
		{"SIGTERM", syscall.SIGTERM, false},
		{"SIGHUP", syscall.SIGHUP, true},
		{"SIGKILL", syscall.SIGKILL, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			sh, temp := install(t).newModule(t, shop), t.TempDir()
			log, err := os.OpenFile(filepath.Join(sh.Dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
			check(t, err)
			defer log.Close()
			said := func() string { return read(t, log.Name()) }
			tool := filepath.Join(sh.Dir, "tool.sh")
			check(t, os.WriteFile(tool, []byte(holdingTool), 0o700))
			hold := func() { rig.Write(t, filepath.Join(sh.Dir, "hold.go"), []byte("package main")) }

			// Every descendant inherits the pipe, so it ends with the last of them.
			alive, inherited, err := os.Pipe()
			check(t, err)
			defer alive.Close()
			cmd := sh.With("TMPDIR="+temp, "LOG="+log.Name(), goFlags+" -toolexec="+tool).Command(install(t).program, "dev", ".")
			cmd.Stderr, cmd.ExtraFiles = log, []*os.File{inherited}
			input, err := cmd.StdinPipe()
			check(t, err)
			output, err := cmd.StdoutPipe()
			check(t, err)
			if test.isFirst {
				hold()
			}
			check(t, cmd.Start())
			inherited.Close()
			if !test.isFirst {
				await(t, "serving build", said)
				hold()
			}
			await(t, "held", said)

			switch test.signal {
			case nil:
				input.Close()
			case syscall.SIGPIPE:
				output.Close()
				fmt.Fprintln(input, `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
			default:
				check(t, cmd.Process.Signal(test.signal))
			}
			check(t, alive.SetReadDeadline(time.Now().Add(time.Minute)))
			if _, err := io.ReadAll(alive); err != nil {
				t.Fatalf("a process is left: %v\n%s", err, said())
			}
			if err := cmd.Wait(); err != nil && test.signal != syscall.SIGKILL && test.signal != syscall.SIGPIPE {
				t.Errorf("%v\n%s", err, said())
			}
			if left, err := os.ReadDir(temp); len(left) > 0 || err != nil {
				t.Errorf("left %v, %v", left, err)
			}
			mentions(t, said(), "!does not build")
		})
	}
}
