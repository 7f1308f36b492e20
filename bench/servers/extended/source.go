package main

import (
	_ "embed"
	"fmt"
	"strings"
	"testing/fstest"

	"github.com/mcpfunc/mcpfunc/bench/servers/internal/launch"
	"github.com/mcpfunc/mcpfunc/bench/servers/internal/ours"
	"github.com/mcpfunc/mcpfunc/server"
)

//go:embed source.go
var thisFile []byte

// Returns the word that it is given.
func documented(word string) string { return word }

const declarations = `
// Query%[1]d narrows a search of shelf %[1]d.
type Query%[1]d struct {
	Words string // from the title
}

// Search%[1]d finds books on shelf %[1]d.
func Search%[1]d(query Query%[1]d, limit int) []string {
	return find(%[1]d, query.Words, limit)
}
`

// documentedBySource gives WithSource this file and config.Size generated
// lines. Those are not compiled, so only the func above is registered.
func documentedBySource(config launch.Config) *server.Server {
	generated := []byte("package main\n")
	for i := range config.Size / strings.Count(declarations, "\n") {
		generated = fmt.Appendf(generated, declarations, i)
	}
	files := fstest.MapFS{"source.go": {Data: thisFile}, "generated.go": {Data: generated}}
	return costed(func() *server.Server {
		return ours.New(func(s *server.Server) { s.Tool(documented) }, server.WithSource(files))
	})
}
