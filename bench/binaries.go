package main

import (
	"context"
	"debug/buildinfo"
	"os"

	"github.com/mcpfunc/mcpfunc/bench/internal/wire"
)

func binaryTable() table {
	return table{
		title:   "Binaries",
		note:    "One typed tool on stdio, from a plain go build. The modules include the framework's own.",
		columns: besidePeers("minimal"), compare: lead, exact: true,
		scenarios: []scenario{{
			name: "minimal server", transport: wire.Stdio,
			measure: measureBinary, rows: []row{{binarySize, noTarget}, {linkedModules, noTarget}},
		}},
	}
}

// measureBinary first proves that the program validates and answers a call.
func measureBinary(ctx context.Context, t *trial) (figures, error) {
	err := t.withServer(ctx, func(server *wire.Process) error {
		_, err := smallCall().measure(server, quickScale, wire.Modern, 1)
		return err
	})
	if err != nil {
		return nil, err
	}
	file, err := os.Stat(t.command.Path)
	if err != nil {
		return nil, err
	}
	info, err := buildinfo.ReadFile(t.command.Path)
	if err != nil {
		return nil, err
	}
	return figures{binarySize: float64(file.Size()), linkedModules: float64(len(info.Deps))}, nil
}
