package portable

import (
	"bytes"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// Rewrite replaces the value of each keyword of a valid, compact JSON Schema,
// and of its subschemas in any draft, with what edit returns. Nil drops the
// keyword. Every other byte is kept. The subschemas in a value are rewritten
// before edit sees it, and edit must not write to it.
func Rewrite(schemaJSON []byte, edit func(keyword string, value []byte) []byte) []byte {
	return editMembers(schemaJSON, func(keyword string, value []byte) []byte {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
			value = editMembers(value, func(_ string, schema []byte) []byte { return Rewrite(schema, edit) })
		case "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema",
			"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
			"additionalProperties", "unevaluatedProperties", "propertyNames":
			value = rewriteEach(value, edit)
		}
		return edit(keyword, value)
	})
}

// rewriteEach rewrites a schema, or an array of them.
func rewriteEach(value []byte, edit func(string, []byte) []byte) []byte {
	if value[0] != '[' {
		return Rewrite(value, edit)
	}
	r := rawjson.Reread(value)
	defer r.Close()
	var schemas [][]byte
	for schema := range r.Elements() {
		schemas = append(schemas, Rewrite(schema, edit))
	}
	return join("[", schemas, "]")
}

// editMembers edits the values of an object and keeps the spelling of its keys.
// It returns any other value as it is.
func editMembers(object []byte, edit func(key string, value []byte) []byte) []byte {
	if !rawjson.IsObject(object) {
		return object
	}
	r := rawjson.Reread(object)
	defer r.Close()
	var members [][]byte
	for r.Enter(); r.More(); {
		key := r.Value()
		if value := edit(string(rawjson.Unquote(key)), slices.Clip(r.Value())); value != nil {
			members = append(members, slices.Concat(key, []byte(":"), value))
		}
	}
	return join("{", members, "}")
}

func join(open string, parts [][]byte, end string) []byte {
	return slices.Concat([]byte(open), bytes.Join(parts, []byte(",")), []byte(end))
}
