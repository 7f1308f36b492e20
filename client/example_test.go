package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
)

func Example() {
	ctx, shop := context.Background(), newShop()

	c, err := client.Connect(ctx, client.InMemory(shop))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	books, err := client.Call[[]Book](ctx, c, "search_books", map[string]any{"query": "dune"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Server().Name, "has", books[0].Title)
	// Output: Bookshop has Dune
}

func ExampleTransport() {
	token := os.Getenv("SHOP_TOKEN")

	local := client.Stdio{Command: "./bookshop", Env: []string{"SHELF=fiction"}}
	remote := client.HTTP{
		URL:    "https://example.com/mcp?tenant=7",
		Header: http.Header{"Authorization": {"Bearer " + token}},
	}
	fmt.Println(local, remote)
	// Output: bookshop https://example.com/mcp
}

func connectToShop(opts ...client.Option) *client.Client {
	c, err := client.Connect(context.Background(), client.InMemory(newShop()), opts...)
	if err != nil {
		log.Fatal(err)
	}
	return c
}

func ExampleClient_Prompts() {
	ctx, c := context.Background(), connectToShop()
	defer c.Close()

	for prompt, err := range c.Prompts(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(prompt.Name)
	}
	// Output: review
}

func ExampleCallbacks() {
	ctx := context.Background()

	answering := client.WithCallbacks(client.Callbacks{
		Elicit: func(_ context.Context, form *protocol.ElicitParams) (*protocol.ElicitResult, error) {
			fmt.Println(form.Message)
			return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: json.RawMessage(`{"name":"Ada"}`)}, nil
		},
	})
	c := connectToShop(answering)
	defer c.Close()

	receipt, err := client.Call[string](ctx, c, "order", nil, client.OnProgress(func(p protocol.ProgressParams) {
		fmt.Printf("%v of %v: %s\n", p.Progress, p.Total, p.Message)
	}))
	fmt.Println(receipt, err)
	// Output:
	// 1 of 2: Asking
	// Whose order is it?
	// 2 of 2: Packing
	// Ordered for Ada <nil>
}

func ExampleClient_Listen() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	c := connectToShop()
	defer c.Close()

	changes, err := c.Listen(ctx, protocol.Filter{Tools: true, URIs: []string{"catalog://genres"}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := c.CallTool(ctx, "restock", nil); err != nil {
		log.Fatal(err)
	}
	change := <-changes
	fmt.Println(change.Kind, change.Key)
	// Output: notifications/resources/updated catalog://genres
}

func ExampleError() {
	ctx, c := context.Background(), connectToShop(client.WithName("shop"))

	_, err := client.Call[string](ctx, c, "reserve", nil)
	fmt.Println(err)

	c.Close()
	_, err = c.CallTool(ctx, "reserve", nil)
	fmt.Println("safe to retry:", errors.Is(err, client.ErrNotRun))
	// Output:
	// MCP server "shop": tools/call reserve: the tool failed: Out of stock.
	// safe to retry: true
}

func ExampleWithInterceptor() {
	tracing := client.WithInterceptor(func(ctx context.Context, req *client.Request, next func(context.Context) error) error {
		req.Meta["com.example/tenant"] = "north"
		err := next(ctx)
		fmt.Println(req.Method, "failed:", err != nil)
		return err
	})
	c := connectToShop(tracing)
	defer c.Close()
	_, _ = c.ReadResource(context.Background(), "catalog://nothing")
	// Output:
	// server/discover failed: false
	// resources/read failed: true
}
