package schema

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
)

// The methods by which a type tells invopop/jsonschema about itself.
type (
	schemaHook   interface{ JSONSchema() *jsonschema.Schema }
	extendHook   interface{ JSONSchemaExtend(*jsonschema.Schema) }
	aliasHook    interface{ JSONSchemaAlias() any }
	propertyHook interface{ JSONSchemaProperty(string) any }
)

// readHooks turns n into a custom node if its type supplies a schema. That
// schema is then published and enforced; the plan beneath it only moves values.
func (p *planner) readHooks(n *node) error {
	custom, err := p.customSchema(n)
	if custom == nil || err != nil {
		return err
	}
	if n.recursive {
		return fmt.Errorf("the recursive type %v cannot supply its own schema; use a hand-written one", n.typ)
	}
	if custom, err = adopt(custom, 0); err != nil {
		return fmt.Errorf("the schema that %v supplies: %w", n.typ, err)
	}
	if custom == jsonschema.FalseSchema {
		return fmt.Errorf("the schema that %v supplies allows no value", n.typ)
	}
	if carried := n.keywords.Type; loose.Named(carried)&loose.Named(custom.Type) == 0 {
		return fmt.Errorf("the schema that %v supplies says %q, but JSON carries it as %q; give it JSON or text methods to match", n.typ, custom.Type, carried)
	}
	plain := new(*n)
	if err := plain.compile(); err != nil {
		return err
	}
	*n = node{kind: kindCustom, typ: n.typ, keywords: *custom}
	if custom.Enum == nil && plain.keywords.Enum != nil {
		n.keywords.Enum = plain.keywords.Enum
	}
	if reflect.DeepEqual(n.keywords.Enum, plain.keywords.Enum) {
		n.labels = plain.labels
	}
	n.holding(plain)
	return nil
}

func (p *planner) customSchema(n *node) (s *jsonschema.Schema, err error) {
	derived := describer{dir: p.dir}
	switch t := n.typ; {
	case implements[propertyHook](t):
		return nil, fmt.Errorf("%v has a JSONSchemaProperty method, which is not supported; give the field's own type a JSONSchema method", t)
	case implements[aliasHook](t):
		alias, err := p.plan(reflect.TypeOf(zero[aliasHook](t).JSONSchemaAlias()))
		if err != nil {
			return nil, err
		}
		n.inherit(alias)
		if n.recursive {
			return new(jsonschema.Schema), nil
		}
		return derived.describe(alias.pointee(), nil)
	case implements[schemaHook](t):
		return zero[schemaHook](t).JSONSchema(), nil
	case implements[extendHook](t):
		if n.recursive {
			return new(jsonschema.Schema), nil
		}
		s, _ = derived.describe(n, nil)
		if s, err = adopt(s, 0); err == nil { // a copy, which the method may change
			zero[extendHook](t).JSONSchemaExtend(s)
		}
		return s, err
	case t == reflect.TypeFor[big.Int]():
		return &jsonschema.Schema{Type: "integer"}, nil
	case n.kind == kindJSON && hasTextMethod(t, p.dir) && marshalsToString(t):
		return &jsonschema.Schema{Type: "string"}, nil
	}
	return nil, nil
}

func zero[I any](t reflect.Type) I { return reflect.New(t).Interface().(I) }

// marshalsToString reports whether the zero value of t is a JSON string.
func marshalsToString(t reflect.Type) (is bool) {
	defer func() { is = recover() == nil && is }()
	value, _ := rawjson.Marshal(zero[any](t))
	return bytes.HasPrefix(value, []byte(`"`))
}

// adopt returns a deep copy of a schema from a hook, in the form that rules
// and the writer expect. It refuses keywords that they would not enforce.
func adopt(foreign *jsonschema.Schema, depth int) (s *jsonschema.Schema, err error) {
	const mostDepth = 64
	switch {
	case foreign == nil:
		return nil, nil
	case reflect.DeepEqual(foreign, jsonschema.FalseSchema):
		return jsonschema.FalseSchema, nil
	case depth > mostDepth:
		return nil, errors.New("it contains itself; use a hand-written schema")
	case usesOtherKeywords(foreign):
		return nil, errors.New("it uses references, conditions, patternProperties, prefixItems or contains, which need a hand-written schema")
	}
	s = new(*foreign)
	s.Required, s.Definitions = slices.Clone(s.Required), nil
	s.AllOf, s.AnyOf, s.OneOf = slices.Clone(s.AllOf), slices.Clone(s.AnyOf), slices.Clone(s.OneOf)
	if s.Properties != nil {
		s.Properties = jsonschema.NewProperties()
		for name, property := range foreign.Properties.FromOldest() {
			s.Properties.Set(name, property)
		}
	}
	if s.Type == "array" && s.Items == nil {
		s.Items = new(jsonschema.Schema)
	}
	for _, part := range subschemas(s) {
		if *part, err = adopt(*part, depth+1); err != nil {
			return nil, err
		}
	}
	return s, adoptValues(s)
}

func usesOtherKeywords(s *jsonschema.Schema) bool {
	return s.Ref != "" || s.DynamicRef != "" || s.If != nil || s.Then != nil || s.Else != nil || s.Contains != nil ||
		len(s.DependentSchemas)+len(s.DependentRequired)+len(s.PrefixItems)+len(s.PatternProperties) > 0
}

// subschemas returns the places in s that may hold a schema.
func subschemas(s *jsonschema.Schema) []**jsonschema.Schema {
	parts := []**jsonschema.Schema{&s.Items, &s.AdditionalProperties, &s.PropertyNames, &s.Not}
	for _, list := range [...][]*jsonschema.Schema{s.AllOf, s.AnyOf, s.OneOf} {
		for i := range list {
			parts = append(parts, &list[i])
		}
	}
	for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
		parts = append(parts, &pair.Value)
	}
	return parts
}

// adoptValues replaces the Go values in s with their JSON.
func adoptValues(s *jsonschema.Schema) (err error) {
	asJSON := func(value any) any {
		raw, failure := rawjson.Marshal(value)
		err = errors.Join(err, failure)
		return rawLiteral(raw)
	}
	for _, value := range [...]*any{&s.Const, &s.Default} {
		if *value != nil {
			*value = asJSON(*value)
		}
	}
	for _, list := range [...]*[]any{&s.Enum, &s.Examples} {
		values := *list
		*list = nil
		for _, value := range values {
			*list = append(*list, asJSON(value))
		}
	}
	extras := s.Extras
	s.Extras = map[string]any{}
	for key, value := range extras {
		if !strings.HasPrefix(key, "x-") {
			return fmt.Errorf("the extra keyword %q would be published but not enforced; only x- keys are allowed", key)
		}
		s.Extras[key] = asJSON(value)
	}
	return err
}
