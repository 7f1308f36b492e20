// Command hello is the smallest useful server: one func, served over stdio or HTTP.
package main

import (
	"embed"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/cli"
)

//go:embed main.go
var source embed.FS

// Greet says hello to somebody.
func Greet(name string) string { return "Hello, " + name }

func main() {
	s := server.New("Greeter", server.WithSource(source))
	s.Tool(Greet)
	cli.Main(s)
}
