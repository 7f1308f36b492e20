package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/mcpfunc/mcpfunc/server"
)

// inspectorPackage is held to the major version whose arguments inspect knows.
const inspectorPackage = "@modelcontextprotocol/inspector@2"

// inspect has the Inspector launch this program as a host would. Even under go run, the binary outlasts it.
func inspect(ctx context.Context, _ *server.Server, inv *invocation) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	argv, err := findInspector()
	if err != nil {
		return err
	}
	argv = append(argv, "--web", "--protocol-era", "auto")
	env := inv.environment()
	for _, key := range slices.Sorted(maps.Keys(env)) {
		argv = append(argv, "-e", key+"="+env[key])
	}
	cmd := exec.CommandContext(ctx, argv[0], slices.Concat(argv[1:], []string{"--", self}, inv.own)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	if err := cmd.Run(); err != nil && ctx.Err() == nil { // a signal is the usual way to close it
		return fmt.Errorf("running the Inspector: %w", err)
	}
	return nil
}

func findInspector() ([]string, error) {
	if path, err := exec.LookPath("mcp-inspector"); err == nil {
		return []string{path}, nil
	}
	if path, err := exec.LookPath("npx"); err == nil {
		return []string{path, inspectorPackage}, nil
	}
	return nil, errors.New("the Inspector needs Node.js: neither mcp-inspector nor npx is on the PATH")
}
