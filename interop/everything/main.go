// Command everything is the server that the MCP conformance suite expects: a
// fixture for each of its scenarios, written on the public API alone.
package main

import (
	"context"
	"embed"
	"flag"
	"log"

	"github.com/mcpfunc/mcpfunc/server"
)

//go:embed content.go media.go arguments.go notifications.go questions.go rounds.go resources.go prompts.go
var source embed.FS

func main() {
	addr := flag.String("http", "", "serve HTTP at this address instead of stdio")
	flag.Parse()
	s := newServer()
	var err error
	if *addr == "" {
		err = s.ServeStdio(context.Background())
	} else {
		err = s.ListenAndServe(context.Background(), *addr)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func newServer(settings ...server.Setting) *server.Server {
	defaults := []server.Setting{server.WithSource(source), server.WithVersion("1.0.0")}
	s := server.New("Everything", append(defaults, settings...)...)
	addContentTools(s)
	addArgumentTools(s)
	addNotifyingTools(s)
	addAskingTools(s)
	addRoundTools(s)
	addResources(s)
	addPrompts(s)
	return s
}
