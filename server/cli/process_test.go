//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
)

func (p *process) stop(signal syscall.Signal) (status int, text string) {
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
	return p.wait()
}

func TestServesHTTP(t *testing.T) {
	t.Parallel()
	p := start(t, kiosk(t, "-http :0 -owner Ada -lifespan=trace"))
	p.await("address=")
	c, err := client.Connect(t.Context(), client.HTTP{URL: "http://" + p.await(" ") + "/mcp"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, about(t, c), "Ada")
	status, _ := p.stop(syscall.SIGTERM)
	equal(t, status, 0)
}

func TestSignalsEndACallAndCleanUp(t *testing.T) {
	t.Parallel()
	for args, signal := range map[string]syscall.Signal{"hang": syscall.SIGINT, "hang deaf=true": syscall.SIGTERM} {
		p := start(t, kiosk(t, "-odd -lifespan=trace call "+args))
		p.await("hanging")
		status, text := p.stop(signal)
		equal(t, status, 130)
		contains(t, text, "till closed", "kiosk: interrupted")
	}
}

func TestASignalCancelsATask(t *testing.T) {
	t.Parallel()
	p := start(t, kiosk(t, "-odd call brew"))
	p.await("25% Brewing")
	status, text := p.stop(syscall.SIGINT)
	equal(t, status, 130)
	equal(t, strings.TrimSpace(text), "25% Brewing\nThe caller cancelled the task: context canceled\nkiosk: interrupted")
}

func TestClosedOutputStillCleansUp(t *testing.T) {
	t.Parallel()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	r.Close()
	cmd := kiosk(t, "-lifespan=trace list")
	cmd.Stdout = w
	status, text := start(t, cmd).wait()
	equal(t, status, 1)
	contains(t, text, "till closed", "broken pipe")
}

// onlyOnPath leaves one shell script on the PATH.
func onlyOnPath(t *testing.T, name, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

func TestInspectLaunchesTheInspector(t *testing.T) {
	for program, first := range map[string]string{"mcp-inspector": "", "npx": "@modelcontextprotocol/inspector@2|"} {
		onlyOnPath(t, program, `printf '%s|' "$@"`)
		equal(t, succeed(t, command(t, kioskPath, "-owner", "Ada L", "inspect", "-as", "ada", "KEY=v")),
			first+"--web|--protocol-era|auto|-e|KEY=v|--|"+kioskPath+"|-owner=Ada L|-as=ada|")
	}
}

func TestInspectFailures(t *testing.T) {
	for program, want := range map[string]string{"npx": "running the Inspector: exit status 3", "other": "needs Node.js"} {
		onlyOnPath(t, program, "exit 3")
		got := run(t, kiosk(t, "inspect"), "")
		equal(t, got.Status, 1)
		contains(t, got.Stderr, want)
	}
}

func TestInspectPassesOnASignal(t *testing.T) {
	onlyOnPath(t, "mcp-inspector", "trap 'echo closed >&2; exit' TERM; echo open >&2; read line")
	cmd := kiosk(t, "inspect")
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	p := start(t, cmd)
	p.await("open")
	status, text := p.stop(syscall.SIGTERM)
	equal(t, status, 0)
	equal(t, strings.Fields(text), []string{"open", "closed"})
}
