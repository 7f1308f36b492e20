// Command mcpfunc measures mcpfunc's client, with default settings.
package main

import (
	"context"

	"github.com/mcpfunc/mcpfunc/bench/clients/internal/drive"
	"github.com/mcpfunc/mcpfunc/bench/clients/internal/ours"
	"github.com/mcpfunc/mcpfunc/bench/workload"
	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
)

func main() { drive.Main(connect) }

func connect(ctx context.Context, server drive.Server) (drive.Client, error) {
	c, err := client.Connect(ctx, ours.Transport(server))
	if err != nil {
		return drive.Client{}, err
	}
	return drive.Client{
		Revision: string(c.Server().Revision),
		Close:    c.Close,
		Add: func(ctx context.Context, args workload.AddArgs) (workload.Sum, error) {
			return client.Call[workload.Sum](ctx, c, workload.AddTool.Name, args)
		},
		Document: func(ctx context.Context) (string, error) {
			return client.Call[string](ctx, c, workload.DocumentTool.Name, nil)
		},
		ToolNames: func(ctx context.Context) ([]string, error) {
			tools, err := client.Collect(c.Tools(ctx))
			return drive.Names(tools, func(tool protocol.Tool) string { return tool.Name }), err
		},
	}, nil
}
