// Command everything is the server that the MCP conformance suite expects: a
// fixture for each of its scenarios, written on the public API alone.
package main

import (
	"embed"
	"flag"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mcpfunc/mcpfunc/interop/everything/skillfixture"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/cli"
	"github.com/mcpfunc/mcpfunc/subscriptions/redis"
)

//go:embed content.go media.go arguments.go notifications.go questions.go rounds.go resources.go prompts.go tasks.go
var source embed.FS

func main() {
	shared := flag.String("redis", "", "be one replica of several, through the Redis at this address")
	cli.Parse()
	var settings []server.Setting
	if *shared != "" {
		settings = append(settings, redis.Replicas(goredis.NewClient(&goredis.Options{Addr: *shared})))
	}
	cli.Main(newServer(settings...))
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
	addTasks(s)
	skillfixture.Add(s)
	return s
}
