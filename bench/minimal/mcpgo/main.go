// Command mcpgo is the least server on mark3labs/mcp-go: one typed tool, on stdio.
package main

import (
	"context"
	"log"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

func main() {
	s := server.NewMCPServer("minimal", "1", server.WithInputSchemaValidation())
	tool := mcp.NewTool("add", mcp.WithInputSchema[workload.AddArgs](), mcp.WithOutputSchema[workload.Sum]())
	s.AddTool(tool, mcp.NewStructuredToolHandler(func(_ context.Context, _ mcp.CallToolRequest, args workload.AddArgs) (workload.Sum, error) {
		return workload.Add(args), nil
	}))
	if err := server.ServeStdio(s); err != nil {
		log.Fatal(err)
	}
}
