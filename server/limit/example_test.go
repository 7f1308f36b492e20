package limit_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/limit"
)

func Export() string { return "Exported" }

// exportTwice prints how two calls in a row turn out.
func exportTwice(transport client.Transport) {
	ctx := context.Background()
	c, err := client.Connect(ctx, transport, client.WithName("shop"))
	if err != nil {
		panic(err)
	}
	defer c.Close()
	for range 2 {
		if text, err := client.Call[string](ctx, c, "export", nil); err != nil {
			reason, _, _ := strings.Cut(err.Error(), " Retry in")
			fmt.Println(reason)
		} else {
			fmt.Println(text)
		}
	}
}

func Example() {
	s := server.New("Bookshop")
	s.Use(limit.Rate(600, time.Minute))
	s.Tool(Export, server.Use(limit.Rate(1, time.Hour), limit.Concurrency(2)))

	exportTwice(client.InMemory(s))
	// Output:
	// Exported
	// MCP server "shop": tools/call export: Too many requests: the limit is 1 in 1h0m0s.
}

func ExampleRateBy() {
	s := server.New("Bookshop")
	s.Use(limit.RateBy(2, time.Hour, func(ctx *server.Context) string {
		return ctx.Header().Get("X-Real-IP") // which our own proxy overwrites
	}))
	s.Tool(Export)

	web := httptest.NewServer(s.Handler())
	defer web.Close()
	exportTwice(client.HTTP{URL: web.URL}) // connecting is a request too
	// Output:
	// Exported
	// MCP server "shop": tools/call export: HTTP 429 Too Many Requests: Too many requests: the limit is 2 in 1h0m0s.
}
