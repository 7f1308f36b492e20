package client

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// marshalValue writes a caller's own types as package schema reads them, and any that it refuses as plain JSON.
// Under a server's settings it never does that, since a mapped value could then be read as another.
func marshalValue(types *schema.Types, v any) ([]byte, error) {
	switch {
	case isPlain(v, 0):
	case types != nil:
		return types.Marshal(v)
	case fitsPlan(reflect.TypeOf(v)):
		if encoded, err := types.Marshal(v); err == nil {
			return encoded, nil
		}
	}
	return rawjson.Marshal(v)
}

// isPlain reports whether v holds nothing but JSON's own kinds of value, which need no plan.
func isPlain(v any, depth int) bool {
	const deepest = 32 // and so a cycle ends
	switch v := v.(type) {
	case nil, bool, string, int, int64, float64, json.Number, json.RawMessage, []string, map[string]string, map[string]json.RawMessage:
		return true
	case []any:
		return depth < deepest && !slices.ContainsFunc(v, func(item any) bool { return !isPlain(item, depth+1) })
	case map[string]any:
		for _, member := range v {
			if depth >= deepest || !isPlain(member, depth+1) {
				return false
			}
		}
		return true
	}
	return false
}

// fitsPlan reports whether package schema would write all that encoding/json would of a caller's type.
var fitsPlan = perType(func(t reflect.Type) bool {
	hides := func(t reflect.Type) bool {
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool {
			return f.Tag.Get("jsonschema") == "-" && f.Tag.Get("json") != "-"
		})
	}
	return pointee(t).PkgPath() != reflect.TypeFor[protocol.Meta]().PkgPath() && !findStruct(t, hides, map[reflect.Type]bool{})
})
