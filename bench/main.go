// Command bench measures mcpfunc against modelcontextprotocol/go-sdk and
// mark3labs/mcp-go, and prints a Markdown table. Run it from its own directory,
// on Linux:
//
//	go run . [-run REGEXP] [-rounds N] [-only SERVER] [-quick] [-profile DIR]
//
// It builds the three servers, and for every row and round starts each as a
// process of its own, warms it up, measures it and checks every answer. It
// exits with status 1 on a wrong answer, but not on a missed target.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

type options struct {
	scenarios  []scenario
	servers    []string
	rounds     int
	scale      scale
	profileDir string
}

func main() {
	opts, err := parseOptions(os.Args[1:])
	if err == nil {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = run(ctx, opts, os.Stdout, os.Stderr)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseOptions(args []string) (options, error) {
	opts := options{servers: allServers, scale: fullScale}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	pattern := flags.String("run", "", "measure only the rows that match this `regexp`")
	only := flags.String("only", "", fmt.Sprint("measure only this `server`, one of ", allServers))
	quick := flags.Bool("quick", false, "a smoke run, with counts too small for the figures to mean anything")
	flags.IntVar(&opts.rounds, "rounds", 0, "how many times to measure each row (default 5, or 1 with -quick)")
	flags.StringVar(&opts.profileDir, "profile", "", "write mcpfunc's CPU profiles to this `directory`, from an extra run of each row")
	if err := flags.Parse(args); err != nil {
		return opts, err
	}

	if *quick {
		opts.scale = quickScale
	}
	if opts.rounds == 0 {
		opts.rounds = opts.scale.rounds
	}
	if *only != "" {
		opts.servers = []string{*only}
	}
	rows, err := regexp.Compile(*pattern)
	if err != nil {
		return opts, fmt.Errorf("-run: %w", err)
	}
	opts.scenarios = selectRows(allScenarios(), rows)

	switch {
	case flags.NArg() > 0:
		return opts, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case opts.rounds < 0:
		return opts, errors.New("-rounds must be positive")
	case !slices.Contains(allServers, opts.servers[0]):
		return opts, fmt.Errorf("-only: %q is not one of %v", *only, allServers)
	case opts.profileDir != "" && !slices.Contains(opts.servers, ours):
		return opts, errors.New("-profile: only mcpfunc writes profiles")
	case len(opts.scenarios) == 0:
		return opts, fmt.Errorf("-run: no row matches %q", *pattern)
	}
	return opts, nil
}

// run prints the table even if some trials fail, and then returns their errors.
func run(ctx context.Context, opts options, table, progress io.Writer) error {
	binaries, err := os.MkdirTemp("", "mcpfunc-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(binaries)
	if err := build(ctx, binaries, opts.servers); err != nil {
		return err
	}

	r := runner{opts, binaries, progress}
	measured, err := r.measure(ctx)
	writeTable(table, opts, measured)
	if opts.profileDir != "" {
		err = errors.Join(err, r.profile(ctx))
	}
	return err
}
