// Package peerschema derives the peers' schemas from the workload's types.
//
// Both peers derive schemas with google/jsonschema-go, which has no tags for
// constraints and takes descriptions from the tag that mcpfunc takes
// constraints from. So that library derives the shape, and this package adds
// what the tags say, as a user of either peer would by hand.
package peerschema

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

var (
	derived = map[reflect.Type]*jsonschema.Schema{}
	encoded = map[reflect.Type]json.RawMessage{}
)

// written has the schemas that the library cannot derive.
var written = map[reflect.Type]string{
	reflect.TypeFor[workload.Payment](): workload.PaymentSchema,
	reflect.TypeFor[workload.Category](): `{
		"type": "object", "additionalProperties": false, "required": ["name", "books", "children"],
		"properties": {
			"name": {"type": "string", "minLength": 1},
			"books": {"type": "integer", "minimum": 0},
			"children": {"type": "array", "items": {"$ref": "#"}}
		}
	}`,
}

// Of returns the schema of t, derived once. It is for start-up: it panics on a
// type or tag that it cannot express, and is not safe for concurrent use.
func Of(t reflect.Type) *jsonschema.Schema {
	if derived[t] == nil {
		derived[t] = derive(t)
	}
	return derived[t]
}

func derive(t reflect.Type) *jsonschema.Schema {
	if text, ok := written[t]; ok {
		schema := new(jsonschema.Schema)
		return must(schema, json.Unmarshal([]byte(text), schema))
	}
	schema := must(jsonschema.ForType(withoutConstraints(t), nil))
	annotate(schema, t)
	return schema
}

// standIn returns the type whose schema mcpfunc publishes for a t that encodes itself, or nil.
func standIn(t reflect.Type) reflect.Type {
	switch {
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return reflect.TypeFor[string]()
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
		return reflect.TypeFor[any]()
	}
	return nil
}

// JSON is [Of], encoded once.
func JSON(t reflect.Type) json.RawMessage {
	if encoded[t] == nil {
		encoded[t] = must(json.Marshal(Of(t)))
	}
	return encoded[t]
}

// withoutConstraints returns t less the jsonschema tags, which the library refuses.
func withoutConstraints(t reflect.Type) reflect.Type {
	if plain := standIn(t); plain != nil {
		return plain
	}
	switch t.Kind() {
	case reflect.Slice:
		return reflect.SliceOf(withoutConstraints(t.Elem()))
	case reflect.Struct:
		var fields []reflect.StructField
		changed := false
		for field := range t.Fields() {
			plain := withoutConstraints(field.Type)
			changed = changed || plain != field.Type || field.Tag.Get("jsonschema") != ""
			tag := reflect.StructTag("json:" + strconv.Quote(field.Tag.Get("json")))
			fields = append(fields, reflect.StructField{Name: field.Name, Type: plain, Tag: tag})
		}
		if changed {
			return reflect.StructOf(fields)
		}
	}
	return t
}

func annotate(schema *jsonschema.Schema, t reflect.Type) {
	if standIn(t) != nil {
		return
	}
	switch t.Kind() {
	case reflect.Slice:
		schema.Type, schema.Types = "array", nil // never null, as in mcpfunc
		annotate(schema.Items, t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := schema.Properties[name]
			property.Description = field.Tag.Get("doc")
			if constraints := field.Tag.Get("jsonschema"); constraints != "" {
				for constraint := range strings.SplitSeq(constraints, ",") {
					constrain(property, constraint)
				}
			}
			annotate(property, field.Type)
		}
	}
}

func constrain(schema *jsonschema.Schema, constraint string) {
	switch key, value, _ := strings.Cut(constraint, "="); key {
	case "enum":
		schema.Enum = append(schema.Enum, value)
	case "minimum":
		schema.Minimum = new(must(strconv.ParseFloat(value, 64)))
	case "maximum":
		schema.Maximum = new(must(strconv.ParseFloat(value, 64)))
	case "minLength":
		schema.MinLength = new(must(strconv.Atoi(value)))
	case "maxLength":
		schema.MaxLength = new(must(strconv.Atoi(value)))
	case "minItems":
		schema.MinItems = new(must(strconv.Atoi(value)))
	case "maxItems":
		schema.MaxItems = new(must(strconv.Atoi(value)))
	default:
		panic(fmt.Sprintf("peerschema: unknown constraint %q", constraint))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("peerschema: %w", err))
	}
	return value
}
