//go:build unix

package server_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpfunc/mcpfunc/protocol"
)

func child(t *testing.T) (*exec.Cmd, *logbook) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd, stderr := exec.CommandContext(ctx, os.Args[0]), new(logbook)
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"=1", "GORACE=atexit_sleep_ms=0"), stderr
	return cmd, stderr
}

func TestStrayOutputAndInputLeaveTheWireAlone(t *testing.T) {
	cmd, stderr := child(t)
	cmd.Stdin = strings.NewReader(request(protocol.Latest, 1, "tools/call", `"name":"noisy"`) + "\n" + request(protocol.Latest, 2, "prompts/list"))
	out, err := cmd.Output()
	check(t, err)
	equal(t, bytes.Count(out, []byte("\n")), 2)
	mentions(t, out, `read 0 bytes`, `"id":2`, "!from the")
	mentions(t, stderr, "from the handler", "from the child")
}

func TestAFileOfRequestsIsAnsweredWhole(t *testing.T) {
	const calls = 3000 // far over the child's limit of requests at once
	script := "\uFEFF" + request(protocol.Latest, "listen", "subscriptions/listen", `"notifications":{"toolsListChanged":true}`) + "\r\n\r\n"
	for i := range calls {
		script += "\n" + request(protocol.Latest, i, "tools/call", `"name":"touch"`)
	}
	path := filepath.Join(t.TempDir(), "requests")
	check(t, os.WriteFile(path, []byte(script), 0o600))
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	cmd, stderr := child(t)
	cmd.Stdin = file
	out, err := cmd.Output()
	check(t, err)
	equal(t, bytes.Count(out, []byte("touched")), calls)
	mentions(t, out, protocol.NotificationToolsChanged, `"id":"listen","result"`, `!"error"`)
	mentions(t, stderr, "lifespan ended")
}

func TestStdioEndsCleanly(t *testing.T) {
	for name, end := range map[string]func(cmd *exec.Cmd, in, out io.Closer){
		"SIGTERM":     func(cmd *exec.Cmd, _, _ io.Closer) { _ = cmd.Process.Signal(syscall.SIGTERM) },
		"SIGHUP":      func(cmd *exec.Cmd, _, _ io.Closer) { _ = cmd.Process.Signal(syscall.SIGHUP) },
		"both closed": func(_ *exec.Cmd, in, out io.Closer) { out.Close(); in.Close() },
		"stdout closed": func(_ *exec.Cmd, in, out io.Closer) {
			out.Close()
			fmt.Fprintln(in.(io.Writer), request(protocol.Latest, 3, "tools/list"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			cmd, stderr := child(t)
			in, _ := cmd.StdinPipe()
			out, _ := cmd.StdoutPipe()
			check(t, cmd.Start())
			lines := bufio.NewReader(out)
			fmt.Fprintln(in, request(protocol.Latest, 1, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`))
			fmt.Fprintln(in, request(protocol.Latest, 2, "tools/call", `"name":"stuck"`))
			for line := ""; !strings.Contains(line, protocol.NotificationToolsChanged); {
				var err error
				line, err = lines.ReadString('\n')
				check(t, err)
			}
			end(cmd, in, out)
			rest, _ := io.ReadAll(lines)
			check(t, cmd.Wait())
			mentions(t, stderr, "rolled back\nlifespan ended")
			if name == "SIGTERM" {
				mentions(t, rest, "The server is shutting down.", `"id":1,"result"`, protocol.NotificationCancelled)
			}
		})
	}
}
