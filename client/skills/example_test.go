package skills_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/skills"
	"github.com/mcpfunc/mcpfunc/server"
	served "github.com/mcpfunc/mcpfunc/server/skills"
)

func Example() {
	ctx, s := context.Background(), server.New("Support")
	err := served.Add(s, fstest.MapFS{
		"refunds/SKILL.md":             {Data: []byte("---\nname: refunds\ndescription: Refund an order.\n---\nSend templates/apology.md.")},
		"refunds/templates/apology.md": {Data: []byte("We are sorry.")},
	})
	if err != nil {
		log.Fatal(err)
	}
	c, err := client.Connect(ctx, client.InMemory(s))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	listed, err := client.Collect(skills.List(ctx, c))
	if err != nil {
		log.Print(err)
	}
	for _, skill := range listed {
		fmt.Printf("%s: %s\n", skill.Name, skill.Description)
	}
	instructions, err := listed[0].Load(ctx)
	fmt.Printf("%q %v\n", instructions, err)
	apology, err := listed[0].ReadFile(ctx, "templates/apology.md")
	fmt.Printf("%q %v\n", apology, err)
	// Output:
	// refunds: Refund an order.
	// "---\nname: refunds\ndescription: Refund an order.\n---\nSend templates/apology.md." <nil>
	// "We are sorry." <nil>
}
