package cli_test

import (
	"flag"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/cli"
)

func Greet(name string) string { return "Hello, " + name }

func Example() {
	s := server.New("Greeter")
	s.Tool(Greet, server.Params("name"))
	cli.Main(s)
}

func ExampleParse() {
	polite := flag.Bool("polite", false, "offer the greet tool")
	cli.Parse()

	s := server.New("Greeter")
	if *polite {
		s.Tool(Greet, server.Params("name"))
	}
	cli.Main(s)
}
