package redis_test

import (
	"context"
	"log"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions/redis"
)

func Example() {
	rdb := goredis.NewClient(&goredis.Options{Addr: "localhost:6379"})
	s := server.New("Shop", redis.Replicas(rdb))
	log.Fatal(s.ListenAndServe(context.Background(), "0.0.0.0:8000"))
}

// addSale registers a tool on every replica, and shows it only while a shared flag is set.
func addSale(s *server.Server, rdb *goredis.Client) {
	onSale := func(ctx *server.Context) bool { return rdb.Exists(ctx, "sale").Val() == 1 }
	s.Tool(func() string { return "Half price." }, server.Name("sale_prices"), server.VisibleIf(onSale))
	s.Tool(func(ctx *server.Context) error {
		defer ctx.NotifyToolsChanged()
		return rdb.Set(ctx, "sale", "on", 0).Err()
	}, server.Name("start_sale"))
}
