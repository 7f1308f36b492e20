// Command agent runs a toolset over the bookshop, with a script in place of a model.
//
//	go run ./examples/agent [COMMAND [ARG...]]
//
// COMMAND starts the bookshop. The default works at the root of the repository.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/toolset"
)

// script is what a model might ask for, mistakes included.
var script = []struct{ tool, arguments string }{
	{"shop__search_books", `{"query":"ariel"}`},
	{"shop__order_book", `{"isbn":"9780060732608"}`},
	{"shop__restock", `{"isbn":"9780060732608","copies":4}`},
}

func main() {
	command := os.Args[1:]
	if len(command) == 0 {
		command = []string{"go", "run", "./examples/bookshop"}
	}
	shop := client.Stdio{Command: command[0], Args: command[1:], Env: os.Environ()}
	if err := run(context.Background(), shop, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, shop client.Transport, in io.Reader, out io.Writer) error {
	set, err := toolset.Connect(ctx, toolset.Config{
		Servers: []*toolset.Server{{
			Name:       "shop",
			Transport:  shop,
			Block:      []string{"order_book"},
			Rules:      toolset.Rules{NeedsApproval: toolset.Except("search_books", "describe_catalog")},
			CacheTools: true,
		}},
		StrictSchemas:  true,
		RequireAll:     true,
		ConnectTimeout: time.Minute, // go run may have to compile
	})
	if err != nil {
		return err
	}
	defer set.Close()

	tools, err := set.Tools(ctx)
	if err != nil {
		return err
	}
	for _, tool := range tools {
		fmt.Fprintf(out, "%s: %s\n", tool.Name, tool.Description)
	}

	answers := bufio.NewScanner(in)
	for _, step := range script {
		fmt.Fprintf(out, "\n> %s %s\n", step.tool, step.arguments)
		result, err := set.Call(ctx, step.tool, json.RawMessage(step.arguments))
		if err == nil && result.Pending != nil {
			fmt.Fprint(out, "Allow it? [y/N] ")
			if answers.Scan() && strings.EqualFold(strings.TrimSpace(answers.Text()), "y") {
				result, err = set.Resume(ctx, result.Pending.ID)
			} else {
				result, err = set.Decline(result.Pending.ID, "The user said no.")
			}
		}
		if err != nil {
			return err
		}
		fmt.Fprintln(out, result.Text())
	}
	return nil
}
