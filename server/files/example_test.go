package files_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/files"
)

func Example() {
	s := server.New("Manual")
	if err := files.Add(s, "docs:///", files.Dir("testdata/manual")); err != nil {
		log.Fatal(err)
	}

	printResources(s)
	// Output:
	// docs:///guide/getting%20started.md text/markdown
	// docs:///staff/rota.txt text/plain
}

// A rule finds the name of the file in question in the variable "path".
func ExampleConfig_Add() {
	s := server.New("Manual")
	staffOnly := server.VisibleIf(func(ctx *server.Context) bool {
		path, _ := ctx.Request().Variable("path")
		return ctx.Principal() != nil || !strings.HasPrefix(path, "staff/")
	})
	err := files.Config{MaxBytes: 1 << 20}.Add(s, "docs:///", files.Dir("testdata/manual"), staffOnly)
	if err != nil {
		log.Fatal(err)
	}

	printResources(s)
	// Output: docs:///guide/getting%20started.md text/markdown
}

func ExampleURI() {
	fmt.Println(files.URI("docs:///", "notes/50% off?.txt"))
	// Output: docs:///notes/50%25%20off%3F.txt
}

func printResources(s *server.Server) {
	ctx := context.Background()
	c, err := client.Connect(ctx, client.InMemory(s))
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	for resource, err := range c.Resources(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(resource.URI, resource.MIMEType)
	}
}
