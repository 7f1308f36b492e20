package clientside

import (
	"context"
	"fmt"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/otel"
	"github.com/mcpfunc/mcpfunc/server"
)

func Example() {
	exporter := tracetest.NewInMemoryExporter()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter))
	s := server.New("Bookshop")
	s.Tool(func() int { return 42 }, server.Name("count_books"))
	ctx, transport := context.Background(), client.InMemory(s)

	traced := client.WithInterceptor(otel.Interceptor(otel.Config{TracerProvider: provider}))
	c, err := client.Connect(ctx, transport, traced)
	if err != nil {
		panic(err)
	}
	defer c.Close()

	fmt.Println(client.Call[int](ctx, c, "count_books", nil))
	for _, span := range exporter.GetSpans() {
		fmt.Println(span.Name)
	}
	// Output:
	// 42 <nil>
	// server/discover
	// tools/call count_books
}
