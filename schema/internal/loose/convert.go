// Package loose reads JSON as models write it. It converts a value to the type
// that a schema declares, whenever that loses nothing.
package loose

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// Types is a set of the types of JSON Schema.
type Types uint8

// The types. Real, JSON Schema's "number", includes Integer.
const (
	Null Types = 1 << iota
	Boolean
	Integer
	fraction
	String
	Array
	Object

	Real = Integer | fraction
	Any  = Null | Boolean | Real | String | Array | Object
)

var typeNames = [...]struct {
	types        Types
	name, phrase string
}{
	{String, "string", "a string"},
	{Real, "number", "a number"},
	{Integer, "integer", "an integer"},
	{Boolean, "boolean", "true or false"},
	{Array, "array", "an array"},
	{Object, "object", "an object"},
	{Null, "null", "null"},
}

// Named returns the type with a JSON Schema name: Any for "", and none for an unknown name.
func Named(name string) Types {
	if name == "" {
		return Any
	}
	for _, t := range typeNames {
		if t.name == name {
			return t.types
		}
	}
	return 0
}

// String describes the set in words, such as "a string or null".
func (t Types) String() string {
	if t == Any {
		return "any JSON value"
	}
	var phrases []string
	for _, named := range typeNames {
		if t&named.types == named.types {
			phrases, t = append(phrases, named.phrase), t&^named.types
		}
	}
	return strings.Join(phrases, " or ")
}

// TypeOf returns the narrowest type of a valid JSON value.
func TypeOf(value []byte) Types {
	switch value[0] {
	case '"':
		return String
	case 't', 'f':
		return Boolean
	case 'n':
		return Null
	case '[':
		return Array
	case '{':
		return Object
	}
	if IsDigits(value) || ParseNumber(value).IsInteger() {
		return Integer
	}
	return fraction
}

// IsDigits reports whether a JSON number has neither a point nor an exponent.
func IsDigits(number []byte) bool {
	for _, c := range number {
		if c == '.' || c > '9' {
			return false
		}
	}
	return true
}

// Convert returns a valid JSON value as one of the wanted types, or as it is
// and false. The result may alias value.
func Convert(value []byte, want Types) ([]byte, bool) {
	switch have := TypeOf(value); {
	case have == Integer && want&Real == Integer && !IsDigits(value):
		if n := ParseNumber(value); n.point <= mostSpeltDigits {
			return n.Plain(), true
		}
		return value, true
	case have&want != 0:
		return value, true
	case have&(Real|Boolean) != 0 && want&String != 0:
		return rawjson.Quote(nil, string(value)), true
	case have == String:
		if inner := unwrap(value); inner != nil && TypeOf(inner)&want&^(Null|String) != 0 {
			return Convert(inner, want)
		}
	}
	return value, false
}

const (
	mostSpeltDigits = 40 // keeps 1e999999 short
	mostNesting     = 512
)

// unwrap returns the JSON that a string holds, or nil. It allows "True" and "07".
func unwrap(quoted []byte) []byte {
	text := bytes.TrimSpace(rawjson.Unquote(quoted))
	for _, word := range [...]string{"true", "false"} {
		if len(text) == len(word) && strings.EqualFold(string(text), word) {
			return []byte(word)
		}
	}
	for len(text) > 1 && text[0] == '0' && '0' <= text[1] && text[1] <= '9' {
		text = text[1:]
	}
	if rawjson.DeeperThan(text, mostNesting) || !jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil
	}
	return text
}
