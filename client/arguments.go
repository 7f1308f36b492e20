package client

import (
	"encoding/json"
	"reflect"
	"slices"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// anyValue writes a value by the plan of its type, and checks no constraint: that is for the server.
var anyValue = sync.OnceValue(func() *schema.Output {
	out, _ := schema.NewOutput(reflect.TypeFor[any](), schema.Options{BareIntegers: true, OmitUnset: true})
	return out
})

// marshalValue writes a caller's own types as package schema reads them, and any that it refuses as plain JSON.
func marshalValue(v any) ([]byte, error) {
	if !isPlain(v, 0) && hasPlan(reflect.TypeOf(v)) {
		if encoded, err := anyValue().AppendBare(make([]byte, 0, 128), reflect.ValueOf(v)); err == nil {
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

// hasPlan reports whether package schema can write all that encoding/json would of a caller's type.
var hasPlan = perType(func(t reflect.Type) bool {
	hides := func(t reflect.Type) bool {
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Tag.Get("jsonschema") == "-" })
	}
	if pointee(t).PkgPath() == reflect.TypeFor[protocol.Meta]().PkgPath() || findStruct(t, hides, map[reflect.Type]bool{}) {
		return false
	}
	_, err := schema.NewOutput(t, schema.Options{})
	return err == nil
})
