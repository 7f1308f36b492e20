package protobuf_test

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/protobuf"
)

// Registry has the methods of a gRPC service.
type Registry struct{}

func (Registry) GetAPI(_ context.Context, file *sourcecontextpb.SourceContext) (*apipb.Api, error) {
	return &apipb.Api{Name: "Shop", SourceContext: file}, nil
}

func ExampleMessages() {
	s := server.New("Registry", protobuf.Messages())
	s.Tool(Registry{}.GetAPI, server.Description("Returns the API that a file declares."), server.ReadOnly())

	ctx := context.Background()
	c, err := client.Connect(ctx, client.InMemory(s))
	if err != nil {
		panic(err)
	}
	defer c.Close()
	result, err := c.CallTool(ctx, "get_api", map[string]any{"fileName": "shop.proto"})
	if err != nil {
		panic(err)
	}
	fmt.Println(client.Text(result))
	// Output: {"name":"Shop","sourceContext":{"fileName":"shop.proto"}}
}
