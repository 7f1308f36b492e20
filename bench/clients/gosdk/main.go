// Command gosdk measures the client of modelcontextprotocol/go-sdk.
package main

import (
	"context"
	"os/exec"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfunc/mcpfunc/bench/clients/internal/drive"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

func main() { drive.Main(connect) }

func connect(ctx context.Context, server drive.Server) (drive.Client, error) {
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: server.URL, DisableStandaloneSSE: true}
	if server.URL == "" {
		transport = &mcp.CommandTransport{Command: exec.Command(server.Command, server.Args...)}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1.0.0"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return drive.Client{}, err
	}
	c := connection{session}
	return drive.Client{
		Revision: session.InitializeResult().ProtocolVersion,
		Close:    session.Close, Add: c.add, Document: c.document, ToolNames: c.toolNames,
	}, nil
}

type connection struct{ *mcp.ClientSession }

func (c connection) add(ctx context.Context, args workload.AddArgs) (workload.Sum, error) {
	result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: workload.AddTool.Name, Arguments: args})
	if err != nil {
		return workload.Sum{}, err
	}
	return drive.SumOf(result.StructuredContent)
}

func (c connection) document(ctx context.Context) (string, error) {
	result, err := c.CallTool(ctx, &mcp.CallToolParams{Name: workload.DocumentTool.Name})
	if err != nil || len(result.Content) != 1 {
		return "", err
	}
	return result.Content[0].(*mcp.TextContent).Text, nil
}

func (c connection) toolNames(ctx context.Context) ([]string, error) {
	list, err := c.ListTools(ctx, nil)
	if err != nil {
		return nil, err
	}
	return drive.Names(list.Tools, func(tool *mcp.Tool) string { return tool.Name }), nil
}
