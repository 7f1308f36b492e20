// Command mcpfunc is the least server on mcpfunc: one typed tool, on stdio.
package main

import (
	"context"
	"log"

	"github.com/mcpfunc/mcpfunc/bench/workload"
	"github.com/mcpfunc/mcpfunc/server"
)

func main() {
	s := server.New("minimal")
	s.Tool(workload.Add)
	if err := s.ServeStdio(context.Background()); err != nil {
		log.Fatal(err)
	}
}
