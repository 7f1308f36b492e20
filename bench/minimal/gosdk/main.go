// Command gosdk is the least server on modelcontextprotocol/go-sdk: one typed tool, on stdio.
package main

import (
	"context"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

func main() {
	s := mcp.NewServer(&mcp.Implementation{Name: "minimal"}, nil)
	mcp.AddTool(s, &mcp.Tool{Name: "add"}, func(_ context.Context, _ *mcp.CallToolRequest, args workload.AddArgs) (*mcp.CallToolResult, workload.Sum, error) {
		return nil, workload.Add(args), nil
	})
	if err := s.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
