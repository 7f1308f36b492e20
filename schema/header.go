package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// A Header is an argument that clients mirror into an Mcp-Param- header.
type Header struct {
	// Name is what follows "Mcp-Param-".
	Name string
	// Path holds the keys that lead from the arguments to the value.
	Path []string
}

const (
	headerKeyword   = "x-mcp-header"
	mostSafeInteger = 1<<53 - 1 // of a float64
)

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
func headersOf(schema []byte) ([]Header, error) {
	if !bytes.Contains(schema, []byte(headerKeyword)) {
		return nil, nil
	}
	var f headerFinder
	f.search(schema, nil, true)
	return f.headers, f.err
}

type headerFinder struct {
	headers []Header
	err     error
}

// search visits a schema, or an array of them. It is reachable if only "properties" leads to it.
func (f *headerFinder) search(schema []byte, path []string, reachable bool) {
	for _, element := range elementsOf(schema) {
		f.search(element, path, false)
	}
	eachMember(schema, func(keyword string, value []byte) {
		switch keyword {
		case headerKeyword:
			if err := f.add(value, schema, path, reachable); err != nil {
				f.err = cmp.Or(f.err, fmt.Errorf("the header %s of argument %q: %w", value, strings.Join(path, "."), err))
			}
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			eachMember(value, func(name string, inner []byte) {
				f.search(inner, append(slices.Clip(path), name), reachable && keyword == "properties")
			})
		case "items", "prefixItems", "contains", "unevaluatedItems", "additionalProperties", "unevaluatedProperties",
			"propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			f.search(value, path, false)
		}
	})
}

func (f *headerFinder) add(value, schema []byte, path []string, reachable bool) error {
	name, _ := rawjson.Text(value)
	types := rawjson.Lookup(schema, "type")
	names := slices.DeleteFunc(textsOf(types), func(name string) bool { return name == "null" })
	if len(names) != 1 {
		names = []string{asText(types)}
	}
	switch {
	case !consistsOf(name, "!#$%&'*+-.^_`|~"):
		return errors.New("the name must be an HTTP token, such as Region or Tenant-ID")
	case !reachable:
		return errors.New("it is inside a list, a map, a choice or a recursive type; move it to a field that only objects lead to")
	case !slices.Contains([]string{"string", "integer", "boolean"}, names[0]):
		return errors.New("only a string, an integer or a boolean can be a header")
	case slices.ContainsFunc(f.headers, func(h Header) bool { return strings.EqualFold(h.Name, name) }):
		return errors.New("another argument has that header; names must differ in more than case")
	}
	f.headers = append(f.headers, Header{name, path})
	return nil
}
