package client

import (
	"encoding/json"
	"fmt"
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
	case types != nil && hidesField(reflect.TypeOf(v)):
		return nil, fmt.Errorf(`a %T has a field tagged jsonschema:"-", which the server's types would leave out; tag it json:"-", or pass a map`, v)
	case types != nil:
		return types.Marshal(v)
	case !hidesField(reflect.TypeOf(v)) && pointee(reflect.TypeOf(v)).PkgPath() != reflect.TypeFor[protocol.Meta]().PkgPath():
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

// hidesField reports whether package schema would leave out a field that encoding/json writes.
var hidesField = perType(func(t reflect.Type) bool {
	hides := func(t reflect.Type) bool {
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool {
			return f.Tag.Get("jsonschema") == "-" && f.Tag.Get("json") != "-"
		})
	}
	return findStruct(t, hides, map[reflect.Type]bool{})
})
