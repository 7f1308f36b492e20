package header_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/internal/header"
)

func TestMirrors(t *testing.T) {
	const marked = `{"type":"string","x-mcp-header":"A"}`
	for properties, want := range map[string]string{
		`"a":{"type":"string"}`: "[]",
		`"a":{"x-mcp-header":"tenant-ID","type":["integer","null"]},"b":{"properties":{"c":` + marked + `}}`: "[{Mcp-Param-Tenant-Id [a]} {Mcp-Param-A [b c]}]",
		`"x-mcp-header":{"type":"object","default":` + marked + `}`:                                          "[]",
		`"a":{"type":"string","x-mcp-header":""}`:                                                            "not an HTTP token",
		`"a":{"type":"string","x-mcp-header":"a b"}`:                                                         "not an HTTP token",
		`"a":{"type":"string","x-mcp-header":3}`:                                                             "not an HTTP token",
		`"a":{"type":"number","x-mcp-header":"A"}`:                                                           "not on a string",
		`"a":{"x-mcp-header":"A"}`:                                                                           "not on a string",
		`"a":` + marked + `,"b":{"type":"boolean","x-mcp-header":"a"}`:                                       "used twice",
		`"a":{"items":{"properties":{"b":` + marked + `}}}`:                                                  "only properties lead to",
		`"a":{"anyOf":[true,` + marked + `]}`:                                                                "only properties lead to",
		`"a":{"$defs":{"b":` + marked + `}}`:                                                                 "only properties lead to",
		`"a":` + strings.Repeat(`{"properties":{"a":`, 70) + marked + strings.Repeat("}}", 70):               "over the limit",
	} {
		found, err := header.Mirrors([]byte(`{"type":"object","properties":{` + properties + "}}"))
		if err == nil && fmt.Sprint(found) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s: got %v, %v; want %s", properties, found, err, want)
		}
	}
}
