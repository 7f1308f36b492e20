package main

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/mcpfunc/mcpfunc/bench/internal/check"
	"github.com/mcpfunc/mcpfunc/bench/internal/wire"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// scenario is one way to load a server. It yields a row of the table for each
// metric that it reports.
type scenario struct {
	name      string
	workload  workload.Name
	transport wire.Transport
	measure   func(context.Context, *trial) (figures, error)
	rows      []row
	cannot    map[string]string // by server, why it cannot do the job
}

type row struct {
	metric metric
	target float64 // the better peer's figure over ours, or noTarget
}

const noTarget = 0

func (s scenario) title(r row) string { return s.name + ": " + r.metric.name }

// selectRows keeps the rows whose titles match, and the scenarios that have any.
func selectRows(scenarios []scenario, pattern *regexp.Regexp) []scenario {
	var selected []scenario
	for _, s := range scenarios {
		s.rows = slices.DeleteFunc(slices.Clone(s.rows), func(r row) bool { return !pattern.MatchString(s.title(r)) })
		if len(s.rows) > 0 {
			selected = append(selected, s)
		}
	}
	return selected
}

// metric is something to measure. Less is always better.
type metric struct {
	name string
	unit unit
}

var (
	cpu            = metric{"CPU", nanoseconds}
	roundTrip      = metric{"round trip", nanoseconds}
	p99Latency     = metric{"p99 latency", nanoseconds}
	peakMemory     = metric{"peak memory", byteCount}
	streamMemory   = metric{"memory per idle stream", byteCount}
	cpuPerDelivery = metric{"CPU per delivery", nanoseconds}
	wallTime       = metric{"time", nanoseconds}
)

// figures are what one trial measured.
type figures map[metric]float64

// scale bounds the load of a trial.
type scale struct {
	rounds        int           // unless -rounds says otherwise
	maxWarmUp     int           // operations per connection
	window        time.Duration // how long operations are measured for,
	maxOperations int           // unless a connection has done this many
	streams       int
	publishes     int // to every stream
	launches      int
}

var (
	fullScale = scale{
		rounds: 5, maxWarmUp: math.MaxInt, window: 400 * time.Millisecond, maxOperations: 100_000,
		streams: 5000, publishes: 5, launches: 7,
	}
	quickScale = scale{
		rounds: 1, maxWarmUp: 1, window: time.Second, maxOperations: 2,
		streams: 20, publishes: 2, launches: 1,
	}
)

// lengthened returns s with more to measure of the same load.
func (s scale) lengthened(factor int) scale {
	s.window *= time.Duration(factor)
	s.maxOperations *= factor
	s.publishes *= factor
	s.launches *= factor
	return s
}

// trial is one scenario on one server in one round.
type trial struct {
	scale
	command  wire.Command
	profile  string // the path of the CPU profile less its suffix, or empty
	launched int
}

// withServer calls use with a new server process, and stops it afterwards.
// Profiles after a trial's first are numbered; pprof merges those it is given.
func (t *trial) withServer(ctx context.Context, use func(*wire.Process) error) error {
	command := t.command
	if t.launched++; t.profile != "" {
		path := t.profile + ".prof"
		if t.launched > 1 {
			path = fmt.Sprintf("%s.%d.prof", t.profile, t.launched)
		}
		command.Env = []string{workload.ProfileVariable + "=" + path}
	}
	server, err := wire.Start(ctx, command)
	if err != nil {
		return err
	}
	return server.Stop(use(server))
}

// exchange sends a request and checks the reply, outside the time that it returns.
func exchange(conn wire.Conn, request *wire.Request, verify check.Message) (time.Duration, error) {
	reply, err := conn.Exchange(request)
	if err != nil {
		return 0, err
	}
	return reply.Took, verify(reply.Body, reply.ID)
}

// cpuDuring returns the nanoseconds of CPU that the server uses while work runs.
func cpuDuring(server *wire.Process, work func() error) (float64, error) {
	before, err := server.CPU()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := server.CPU()
	return float64(after - before), err
}
