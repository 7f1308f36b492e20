package server_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// Answers serves a tool for each key, which returns that key's text.
type Answers map[string]string

func (a Answers) Find(_ *server.Context, kind server.Kind, name string) ([]server.Entry, error) {
	text, ok := a[name]
	if !ok || kind != server.KindTool {
		return nil, nil
	}
	entry, err := server.NewEntry(protocol.Tool{Name: name}, func(*server.Context) (protocol.Result, error) {
		return &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: text}}}, nil
	}, server.ReadOnly())
	return []server.Entry{entry}, err
}

func (a Answers) List(ctx *server.Context, kind server.Kind) (all []server.Entry, version uint64, err error) {
	for name := range a {
		found, err := a.Find(ctx, kind, name)
		if err != nil {
			return nil, 0, err
		}
		all = append(all, found...)
	}
	return all, 1, nil // the map never changes, so one version will do
}

func (Answers) Watch(context.Context, *subscriptions.Hub) {}

func ExampleCatalog() {
	s := server.New("Shop")
	s.Mount("faq", Answers{"hours": "9 to 5", "returns": "Within 30 days."})

	ctx := context.Background()
	c, err := client.Connect(ctx, client.InMemory(s))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	for tool, err := range c.Tools(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		text, err := client.Call[string](ctx, c, tool.Name, nil)
		fmt.Println(tool.Name, text, err)
	}
	// Output:
	// faq_hours 9 to 5 <nil>
	// faq_returns Within 30 days. <nil>
}
