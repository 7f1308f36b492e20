// Command mcpfunc serves the main table's workloads on mcpfunc, with default settings.
package main

import (
	"github.com/mcpfunc/mcpfunc/bench/servers/internal/launch"
	"github.com/mcpfunc/mcpfunc/bench/servers/internal/ours"
	"github.com/mcpfunc/mcpfunc/server"
)

func main() {
	launch.Main(ours.Workloads, func(config launch.Config, register func(*server.Server)) error {
		return ours.Serve(config, ours.New(register))
	})
}
