// Package drive is what the benchmark's clients share: each repeats one
// operation, checks every answer, and prints its own nanoseconds of CPU for one.
package drive

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcpfunc/mcpfunc/bench/internal/profile"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// Revision is the one that every client must agree on.
const Revision = "2026-07-28"

// Server is at URL or, if that is empty, is a command to start.
type Server struct {
	URL     string
	Command string
	Args    []string
}

// Client is a connection, on any library.
type Client struct {
	Revision  string
	Add       func(context.Context, workload.AddArgs) (workload.Sum, error)
	Document  func(context.Context) (string, error)
	ToolNames func(context.Context) ([]string, error)
	Close     func() error
}

// Main parses the command line, connects and measures. It exits on an error.
func Main(connect func(context.Context, Server) (Client, error)) {
	var server Server
	name := flag.String("workload", string(workload.Small), "what the server has registered")
	flag.StringVar(&server.URL, "url", "", "where the server is")
	flag.StringVar(&server.Command, "server", "", "the server to start, if there is no URL")
	most := flag.Int("count", 1, "the most operations to measure")
	window := flag.Duration("window", time.Second, "the longest to measure for")
	flag.Parse()
	server.Args = []string{"-workload", *name}

	err := profile.During(func() error {
		client, err := connect(context.Background(), server)
		if err != nil {
			return err
		}
		if client.Revision != Revision {
			return errors.Join(fmt.Errorf("connected in revision %q", client.Revision), client.Close())
		}
		return errors.Join(measure(client.operation(workload.Name(*name)), *most, *window), client.Close())
	})
	if err != nil {
		log.Fatal(err)
	}
}

// measure warms up with a run as long as the one that counts.
func measure(operate operation, most int, window time.Duration) error {
	if _, err := cpuPerOperation(operate, most, window); err != nil {
		return err
	}
	used, err := cpuPerOperation(operate, most, window)
	if err == nil {
		fmt.Println(used)
	}
	return err
}

func cpuPerOperation(operate operation, most int, window time.Duration) (float64, error) {
	var before, after unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &before)
	done := 0
	for start := time.Now(); err == nil && done < most && time.Since(start) < window; done++ {
		err = operate(context.Background(), done)
	}
	err = errors.Join(err, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &after))
	return float64(after.Nano()-before.Nano()) / float64(done), err
}
