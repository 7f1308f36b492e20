package server_test

import (
	"context"
	"embed"
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

//go:embed example_test.go
var source embed.FS

// CountWords counts the words in a text.
func CountWords(text string, ctx *server.Context) string {
	ctx.ReportProgress(1, 1, "Counted")
	return fmt.Sprint(len(strings.Fields(text)), " words")
}

// try calls a tool as a host would.
func try(s *server.Server, tool string, arguments any) {
	c, err := client.Connect(context.Background(), client.InMemory(s))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	result, err := c.CallTool(context.Background(), tool, arguments)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Text(result))
}

func Example() {
	s := server.New("Words", server.WithSource(source))
	s.Tool(CountWords, server.ReadOnly())

	try(s, "count_words", map[string]string{"text": "Fear is the mind-killer."})
	// Output: 4 words
}

func ExampleParams() {
	s := server.New("Maths")
	s.Tool(func(a, b int) int { return a + b }, server.Name("add"), server.Params("a", "b"))

	try(s, "add", map[string]any{"a": 1, "b": "2"})
	// Output: {"result":3}
}

func ExampleErrorf() {
	s := server.New("Shop")
	s.Tool(func() error { return server.Errorf("The shop opens at %d.", 9) }, server.Name("order"))

	try(s, "order", nil)
	// Output: The shop opens at 9.
}

func ExampleServer_Provide() {
	type Ledger struct{ Name string }
	s := server.New("Shop")
	s.Provide(func() (*Ledger, func(error) error, error) {
		return &Ledger{"sales"}, func(outcome error) error {
			fmt.Println("closed with", outcome)
			return nil
		}, nil
	})
	s.Tool(func(ledger server.Dep[*Ledger]) string { return "wrote to " + ledger.Value.Name }, server.Name("sell"))

	try(s, "sell", nil)
	// Output:
	// closed with <nil>
	// wrote to sales
}

func ExampleServer_Use() {
	s := server.New("Shop")
	s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		fmt.Println(ctx.Request().Method())
		return next(ctx)
	})
	s.Tool(func() string { return "open" }, server.Name("status"))

	try(s, "status", nil)
	// Output:
	// server/discover
	// tools/call
	// open
}

func ExampleServer_Handler() {
	s := server.New("Shop")
	if err := s.Start(context.Background()); err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/api/mcp", s.Handler())
	log.Fatal(http.ListenAndServe("localhost:8000", mux))
}
