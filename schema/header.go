package schema

import (
	"encoding/json"
	"strconv"

	"github.com/mcpfunc/mcpfunc/internal/header"
)

// A Header is an argument that clients mirror into an Mcp-Param- header.
type Header struct {
	// Name is the whole name of the header, in canonical form.
	Name string
	// Path holds the keys that lead from the arguments to the value.
	Path []string
}

const headerKeyword = "x-mcp-header"

// limitToSafeIntegers keeps an integer in the range that MCP allows in a header.
func (n *node) limitToSafeIntegers() error {
	if n.kind != kindInt && n.kind != kindUint || n.typ.Bits() < 64 || n.keywords.Enum != nil {
		return nil
	}
	most := json.Number(strconv.FormatInt(mostSafeInteger, 10))
	tighten(&n.keywords, "-"+most, most)
	return n.compile()
}

// headersOf finds the headers of a schema. It checks them as clients do, who
// drop a tool that has a bad one.
func headersOf(schema []byte) (headers []Header, err error) {
	mirrors, err := header.Mirrors(schema)
	for _, mirror := range mirrors {
		headers = append(headers, Header(mirror))
	}
	return headers, err
}
