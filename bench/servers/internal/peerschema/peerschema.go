// Package peerschema derives the peers' schemas from the workload's types.
//
// Both peers derive schemas with google/jsonschema-go, which has no tags for
// constraints and takes descriptions from the tag that mcpfunc takes
// constraints from. So that library derives the shape, and this package adds
// what the tags say, as a user of either peer would by hand.
package peerschema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

var (
	derived = map[reflect.Type]*jsonschema.Schema{}
	encoded = map[reflect.Type]json.RawMessage{}
)

// Of returns the schema of t, derived once. It is for start-up: it panics on a
// type or tag that it cannot express, and is not safe for concurrent use.
func Of(t reflect.Type) *jsonschema.Schema {
	if derived[t] == nil {
		schema := must(jsonschema.ForType(withoutConstraints(t), nil))
		annotate(schema, t)
		derived[t] = schema
	}
	return derived[t]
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
