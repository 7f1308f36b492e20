package serverside

import (
	"context"
	"fmt"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/otel"
)

func CountBooks(ctx context.Context) int {
	_, span := trace.SpanFromContext(ctx).TracerProvider().Tracer("bookshop").Start(ctx, "query")
	defer span.End()
	return 42
}

func Example() {
	exporter := tracetest.NewInMemoryExporter()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter))

	s := server.New("Bookshop")
	s.Use(otel.Middleware(otel.Config{TracerProvider: provider}))
	s.Tool(CountBooks)

	ctx := context.Background()
	c, err := client.Connect(ctx, client.InMemory(s))
	if err != nil {
		panic(err)
	}
	defer c.Close()
	fmt.Println(client.Call[int](ctx, c, "count_books", nil))
	for _, span := range exporter.GetSpans() {
		fmt.Printf("%s: %d within\n", span.Name, span.ChildSpanCount)
	}
	// Output:
	// 42 <nil>
	// server/discover: 0 within
	// query: 0 within
	// tools/call count_books: 1 within
}
