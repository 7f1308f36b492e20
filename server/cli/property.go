package cli

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// A property is the part of a JSON Schema that says how to type a value in. The zero property allows anything.
type property struct {
	Ref         string            `json:"$ref"`
	Type        json.RawMessage   `json:"type"`
	Title       string            `json:"title"`
	Description string            `json:"description"`
	Default     json.RawMessage   `json:"default"`
	Const       json.RawMessage   `json:"const"`
	Enum        []json.RawMessage `json:"enum"`
	OneOf       []json.RawMessage `json:"oneOf"`
	AnyOf       []json.RawMessage `json:"anyOf"`
	Items       json.RawMessage   `json:"items"`
	Properties  json.RawMessage   `json:"properties"`
	Others      json.RawMessage   `json:"additionalProperties"`
	Required    []string          `json:"required"`
	Minimum     *float64          `json:"minimum"`
	Maximum     *float64          `json:"maximum"`
	MinLength   *float64          `json:"minLength"`
	MaxLength   *float64          `json:"maxLength"`
	MinItems    *float64          `json:"minItems"`
	MaxItems    *float64          `json:"maxItems"`

	root     []byte // what a Ref points into
	depth    int
	nullable bool
}

// maxDepth ends the walk of a schema that refers to itself.
const maxDepth = 8

func parseSchema(schema []byte) property { return property{root: schema}.child(schema) }

// child parses a schema within p's, and follows its $ref.
func (p property) child(schema []byte) property {
	c := property{root: p.root, depth: p.depth + 1}
	if c.depth > maxDepth || rawjson.Unmarshal(schema, &c) != nil {
		return property{}
	}
	if pointer, ok := strings.CutPrefix(c.Ref, "#"); ok && c.Type == nil {
		target := c.child(rawjson.Lookup(c.root, strings.Split(pointer, "/")[1:]...))
		target.Description = cmp.Or(c.Description, target.Description)
		return target
	}
	if len(c.AnyOf) < 2 {
		return c
	}
	first := c.child(c.AnyOf[0])
	for _, other := range c.AnyOf[1:] { // null, and the digits of a large integer, are not kinds of value to offer
		if string(rawjson.Lookup(other, "type")) == `"null"` {
			first.nullable = true
		} else if !first.is("integer") || textOf(rawjson.Lookup(other, "pattern")) != `^-?[0-9]+$` {
			return c
		}
	}
	if first.Title, first.Description = cmp.Or(c.Title, first.Title), cmp.Or(c.Description, first.Description); c.Default != nil {
		first.Default = c.Default
	}
	return first
}

func (p property) member(name string) property {
	if schema := rawjson.Lookup(p.Properties, name); schema != nil {
		return p.child(schema)
	}
	return p.child(p.Others)
}

// A field is a property of an object.
type field struct {
	name     string
	required bool
	property
}

// fields returns an object's fields in the schema's order.
func (p property) fields() (fields []field) {
	r := rawjson.NewReader(p.Properties)
	defer r.Close()
	r.Object(func(key []byte) {
		name := string(key)
		fields = append(fields, field{name, slices.Contains(p.Required, name), p.child(r.Value())})
	})
	return fields
}

func (p property) branches() (branches []property) {
	for _, schema := range slices.Concat(p.OneOf, p.AnyOf) {
		branches = append(branches, p.child(schema))
	}
	return branches
}

// as returns p, or its first branch, that names the type.
func (p property) as(name string) (property, bool) {
	if strings.Contains(string(p.Type), `"`+name+`"`) {
		return p, true
	}
	for _, branch := range p.branches() {
		if found, ok := branch.as(name); ok {
			return found, true
		}
	}
	return property{}, false
}

func (p property) is(name string) bool {
	_, ok := p.as(name)
	return ok
}

// items returns the schema of the elements, if p is a list.
func (p property) items() (property, bool) {
	list, ok := p.as("array")
	return list.child(list.Items), ok
}

// A choice is one value of an enum.
type choice struct {
	value       json.RawMessage
	text, title string
}

func (p property) choices() (choices []choice) {
	for _, value := range p.Enum {
		choices = append(choices, choice{value, textOf(value), ""})
	}
	for _, branch := range p.branches() {
		if branch.Const != nil {
			choices = append(choices, choice{branch.Const, textOf(branch.Const), branch.Title})
		}
	}
	return choices
}

// textOf returns the text of a string, and the JSON of anything else.
func textOf(value []byte) string {
	if text, ok := rawjson.Text(value); ok {
		return text
	}
	return string(value)
}

// placeholder stands for a value in a synopsis.
func (p property) placeholder() string {
	if items, ok := p.items(); ok && items.is("array") {
		return "JSON..."
	} else if ok {
		return items.placeholder() + "..."
	}
	var texts []string
	for _, c := range p.choices() {
		texts = append(texts, c.text)
	}
	if texts != nil {
		return strings.Join(texts, "|")
	}
	for _, name := range []string{"string", "integer", "number", "boolean"} {
		if p.is(name) {
			return strings.ToUpper(name)
		}
	}
	return "JSON"
}

// encode returns the JSON for the values of one key. It fails if there are several and p is not a list.
func (p property) encode(values []string) (_ json.RawMessage, ok bool) {
	items, isList := p.items()
	if len(values) == 1 && (!isList || p.is("string") || p.nullable && values[0] == "null" || items.isListed(values[0])) {
		return p.encodeOne(values[0]), true
	}
	encoded := make([]json.RawMessage, len(values))
	for i, value := range values {
		encoded[i] = items.encodeOne(value)
	}
	list, err := rawjson.Marshal(encoded)
	return list, isList && err == nil
}

// isListed reports whether text is a whole JSON list of p, and not one element.
func (p property) isListed(text string) bool {
	var elements []json.RawMessage
	if rawjson.Unmarshal([]byte(text), &elements) != nil || elements == nil {
		return false
	}
	return len(elements) == 0 || !p.is("array") || elements[0][0] == '['
}

// encodeOne sends as a string whatever may be one or is not JSON. The server says what it expected instead.
func (p property) encodeOne(text string) json.RawMessage {
	for _, c := range p.choices() {
		if c.text == text {
			return c.value
		}
	}
	var value json.RawMessage
	if p.is("string") && (!p.nullable || text != "null") || rawjson.Unmarshal([]byte(text), &value) != nil {
		return rawjson.Quote(nil, text)
	}
	return value
}
