package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/bench/internal/wire"
)

// The servers, by their directories under servers/.
const (
	ours  = "mcpfunc"
	goSDK = "gosdk"
	mcpGo = "mcpgo"
)

var allServers = []string{ours, goSDK, mcpGo}

// trialTimeout ends a trial whose server has stopped answering.
const trialTimeout = time.Minute

func build(ctx context.Context, dir string, servers []string) error {
	args := []string{"build", "-buildvcs=false", "-o", dir}
	for _, server := range servers {
		args = append(args, "./servers/"+server)
	}
	if output, err := exec.CommandContext(ctx, "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("building the servers: %w\n%s", err, output)
	}
	return nil
}

type runner struct {
	options
	binaries string
	progress io.Writer
}

// entry is one server's part in one scenario.
type entry struct{ scenario, server string }

// outcome is an entry's figures, round by round, until one fails.
type outcome struct {
	rounds []figures
	failed bool
}

// measure runs the servers back to back within each scenario, a different one
// first in each round, so that drift in the machine's speed falls on all alike.
func (r runner) measure(ctx context.Context) (map[entry]outcome, error) {
	outcomes := map[entry]outcome{}
	var failures []error
	for round := range r.rounds {
		fmt.Fprintf(r.progress, "round %d of %d\n", round+1, r.rounds)
		for _, s := range r.scenarios {
			for i := range r.servers {
				server := r.servers[(round+i)%len(r.servers)]
				key := entry{s.name, server}
				if s.cannot[server] != "" || outcomes[key].failed {
					continue
				}
				measured, err := r.newTrial(s, server).run(ctx, s)
				if ctx.Err() != nil {
					return outcomes, errors.Join(append(failures, context.Cause(ctx))...)
				}
				outcomes[key] = outcome{append(outcomes[key].rounds, measured), err != nil}
				failures = append(failures, err)
			}
		}
	}
	return outcomes, errors.Join(failures...)
}

var unfitForFileName = regexp.MustCompile(`[^a-z0-9]+`)

// profile runs our server through each scenario once more, for longer. Its
// figures are dropped, since profiling slows it.
func (r runner) profile(ctx context.Context) error {
	if err := os.MkdirAll(r.profileDir, 0o755); err != nil {
		return err
	}
	var failures []error
	for _, s := range r.scenarios {
		fmt.Fprintln(r.progress, "profiling", s.name)
		t := r.newTrial(s, ours)
		t.scale = t.lengthened(10)
		t.profile = filepath.Join(r.profileDir, unfitForFileName.ReplaceAllString(strings.ToLower(s.name), "-"))
		_, err := t.run(ctx, s)
		if failures = append(failures, err); ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}

func (r runner) newTrial(s scenario, server string) *trial {
	return &trial{scale: r.scale, command: wire.Command{
		Path:      filepath.Join(r.binaries, server),
		Workload:  string(s.workload),
		Transport: s.transport,
	}}
}

func (t *trial) run(ctx context.Context, s scenario) (figures, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, trialTimeout, fmt.Errorf("not finished in %v", trialTimeout))
	defer cancel()
	runtime.GC() // the last trial's garbage is not collected during this one
	measured, err := s.measure(ctx, t)
	if err != nil {
		return nil, fmt.Errorf("%s on %s: %w", s.name, filepath.Base(t.command.Path), err)
	}
	return measured, nil
}
