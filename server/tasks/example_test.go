package tasks_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

func Export(ctx *server.Context) string {
	const shelves = 3
	for shelf := range shelves {
		ctx.ReportProgress(float64(shelf), shelves, fmt.Sprint("Exporting shelf ", shelf+1))
	}
	return "Exported every shelf."
}

func Example() {
	s := server.New("Shop")
	s.Tool(Export, tasks.Optional())

	ctx := context.Background()
	c, err := client.Connect(ctx, client.InMemory(s))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	fmt.Println(client.Call[string](ctx, c, "export", nil))
	// Output: Exported every shelf. <nil>
}
