// Package launch is the command line that the benchmark servers share.
package launch

import (
	"flag"
	"log"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// How every server introduces itself.
const (
	Name    = "bench"
	Version = "1.0.0"
)

// Config is what the driver asks of a server.
type Config struct {
	Workload  workload.Name
	Addr      string // empty for stdio
	Handshake bool   // the HTTP clients will open sessions
}

// Main parses the command line and calls serve with the func that registers
// the chosen workload. It exits on an error.
func Main[Server any](workloads map[workload.Name]func(Server), serve func(Config, func(Server)) error) {
	var config Config
	flag.StringVar((*string)(&config.Workload), "workload", string(workload.Small), "what to register")
	flag.StringVar(&config.Addr, "http", "", "serve HTTP on this `address` in place of stdio")
	flag.BoolVar(&config.Handshake, "handshake", false, "expect handshake clients over HTTP")
	flag.Parse()

	register, ok := workloads[config.Workload]
	if !ok {
		log.Fatalf("unknown workload %q", config.Workload)
	}
	if err := serve(config, register); err != nil {
		log.Fatal(err)
	}
}
