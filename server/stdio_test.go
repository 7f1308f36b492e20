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
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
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

func TestAServerUnderNohupOutlivesSIGHUP(t *testing.T) {
	cmd, _ := child(t)
	cmd.Path, cmd.Err = exec.LookPath("nohup")
	cmd.Args = []string{"nohup", os.Args[0]}
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	check(t, cmd.Start())
	lines := bufio.NewReader(out)
	for id := range 100 {
		fmt.Fprintln(in, request(protocol.Latest, id, "prompts/list"))
		line, err := lines.ReadString('\n')
		check(t, err)
		mentions(t, line, `"result"`)
		check(t, cmd.Process.Signal(syscall.SIGHUP))
	}
	in.Close()
	check(t, cmd.Wait())
}

func TestStdioEndsCleanly(t *testing.T) {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP) // or under nohup a child would ignore it too
	defer signal.Stop(hangUps)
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

// Brief calls that arrive together run in turn and share a write. Nothing that comes among them may hold a reply back.
func TestBriefCallsAreAnsweredWhateverFollows(t *testing.T) {
	const revision = protocol.LatestHandshake
	call := func(tool string) string {
		return request(revision, "odd", "tools/call", `"name":"`+tool+`","_meta":{"progressToken":1}`) + "\n"
	}
	cancel, last := cancellation("odd")+"\n", request(revision, "odd", "ping")
	for name, c := range map[string]struct {
		odd, then string   // sent after the brief calls, and once those are answered
		want      []string // in the other lines, in order
		calls     int
	}{
		"a slow call":      {odd: call("stuck"), then: cancel},
		"a cancelled call": {odd: call("stuck") + cancel},
		"a question":       {odd: call("ask"), then: cancel, want: []string{"Sure?", protocol.NotificationCancelled}},
		"progress":         {odd: call("progress"), want: []string{protocol.NotificationProgress, `"id":"odd"`}},
		"Goexit":           {odd: call("exit"), want: []string{"Internal error"}},
		"blank lines":      {odd: "\n \r\n"},
		"not JSON":         {odd: "{\n", want: []string{"-32700"}},
		"a partial line":   {odd: last[:9], then: last[9:] + "\n", want: []string{`"id":"odd"`}},
		"a stalled reader": {calls: 5000}, // whose replies fill the pipe
	} {
		for _, more := range []int{0, 50} {
			if more > 0 && name == "a partial line" {
				continue
			}
			t.Run(fmt.Sprint(name, ", and ", more, " more"), func(t *testing.T) {
				cmd, _ := child(t)
				in, _ := cmd.StdinPipe()
				out, _ := cmd.StdoutPipe()
				check(t, cmd.Start())
				lines, waiting := bufio.NewScanner(out), map[string]bool{}
				var others []string
				hear := func() bool {
					if !lines.Scan() {
						return false
					}
					if id := briefID.FindString(lines.Text()); id == "" {
						others = append(others, lines.Text())
					} else if !waiting[id] {
						t.Fatalf("a second reply: %s", lines.Text())
					} else {
						delete(waiting, id)
					}
					return true
				}
				brief := func(n int) string {
					var script strings.Builder
					for range n {
						id := fmt.Sprint("brief", len(waiting))
						waiting[id] = true
						script.WriteString(request(revision, id, "ping") + "\n")
					}
					return script.String()
				}
				fmt.Fprintln(in, request(revision, 0, "initialize", `"protocolVersion":"`+string(revision)+`","capabilities":{"elicitation":{}},"clientInfo":{"name":"a","version":"1"}`))
				lines.Scan()
				for _, odd := range []string{"", c.odd} { // the first round shows the server that these calls are brief
					fmt.Fprint(in, brief(max(c.calls, 200))+odd+brief(more))
					for len(waiting) > 0 || odd == call("ask") && len(others) == 0 {
						if !hear() {
							t.Fatalf("%d replies never came", len(waiting))
						}
					}
				}
				fmt.Fprint(in, c.then+brief(200))
				in.Close()
				for hear() {
				}
				check(t, cmd.Wait())
				equal(t, len(waiting), 0)
				others = slices.DeleteFunc(others, func(line string) bool { return strings.Contains(line, protocol.NotificationToolsChanged) })
				if !slices.EqualFunc(others, c.want, strings.Contains) {
					t.Errorf("got %q, want %q", others, c.want)
				}
			})
		}
	}
}

var briefID = regexp.MustCompile(`brief\d+`)
