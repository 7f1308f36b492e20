// Command counter is a replica of a server whose state is one number in Redis.
package main

import (
	"context"
	"flag"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/cli"
	"github.com/mcpfunc/mcpfunc/server/tasks"
	"github.com/mcpfunc/mcpfunc/subscriptions/redis"
)

func main() {
	addr := flag.String("redis", "", "the address of Redis")
	cli.Parse()
	rdb := goredis.NewClient(&goredis.Options{Addr: *addr})
	s := server.New("Counter", redis.Replicas(rdb))
	s.Resource("count://", func(ctx context.Context) (string, error) { return rdb.Get(ctx, "count").Result() })
	s.Tool(func(ctx *server.Context, ticket string) (string, error) {
		var signer struct {
			Name string `json:"name"`
		}
		if err := ctx.Elicit("Who signs?", &signer); err != nil {
			return "", err
		}
		defer ctx.NotifyResourceUpdated("count://")
		return ticket + " signed by " + signer.Name, rdb.Incr(ctx, "count").Err()
	}, server.Name("sign"), server.Params("ticket"))
	s.Tool(func(ctx *server.Context) {
		ctx.ReportProgress(1, 0, "Started")
		<-ctx.Done()
	}, server.Name("linger"), tasks.Required())
	cli.Main(s)
}
