// Command mcpgo measures the client of mark3labs/mcp-go.
package main

import (
	"context"
	"errors"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpfunc/mcpfunc/bench/clients/internal/drive"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

func main() { drive.Main(connect) }

func transportTo(server drive.Server) (transport.Interface, error) {
	if server.URL == "" {
		return transport.NewStdio(server.Command, nil, server.Args...), nil
	}
	return transport.NewStreamableHTTP(server.URL)
}

func connect(ctx context.Context, server drive.Server) (drive.Client, error) {
	way, err := transportTo(server)
	if err != nil {
		return drive.Client{}, err
	}
	c := connection{client.NewClient(way)}
	if err := c.Start(ctx); err != nil {
		return drive.Client{}, err
	}
	var hello mcp.InitializeRequest
	hello.Params.ClientInfo = mcp.Implementation{Name: "bench", Version: "1.0.0"}
	if _, err := c.Initialize(ctx, hello); err != nil {
		return drive.Client{}, errors.Join(err, c.Close())
	}
	return drive.Client{Revision: c.ProtocolVersion(), Close: c.Close, Add: c.add, Document: c.document, ToolNames: c.toolNames}, nil
}

type connection struct{ *client.Client }

func (c connection) add(ctx context.Context, args workload.AddArgs) (workload.Sum, error) {
	result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: workload.AddTool.Name, Arguments: args}})
	if err != nil {
		return workload.Sum{}, err
	}
	return drive.SumOf(result.StructuredContent)
}

func (c connection) document(ctx context.Context) (string, error) {
	result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: workload.DocumentTool.Name}})
	if err != nil || len(result.Content) != 1 {
		return "", err
	}
	return mcp.GetTextFromContent(result.Content[0]), nil
}

func (c connection) toolNames(ctx context.Context) ([]string, error) {
	list, err := c.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return nil, err
	}
	return drive.Names(list.Tools, func(tool mcp.Tool) string { return tool.Name }), nil
}
