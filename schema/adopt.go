package schema

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// adopt returns a deep copy of a schema from a hook or a Codec, in the form that rules
// and the writer expect. It refuses keywords that they would not enforce.
func (p *planner) adopt(foreign *jsonschema.Schema, withRefs bool) (*jsonschema.Schema, error) {
	s, err := copySchema(foreign, withRefs, 0)
	if err == nil && p.dir == writing {
		dropUnportableFormats(s)
	}
	return s, err
}

func dropUnportableFormats(s *jsonschema.Schema) {
	if s == nil || s == jsonschema.FalseSchema {
		return
	}
	if !isPortableFormat(s.Format) {
		s.Format = ""
	}
	for _, part := range subschemas(s) {
		dropUnportableFormats(*part)
	}
	for _, definition := range s.Definitions {
		dropUnportableFormats(definition)
	}
}

func copySchema(foreign *jsonschema.Schema, withRefs bool, depth int) (s *jsonschema.Schema, err error) {
	const mostDepth = 64
	switch {
	case foreign == nil:
		return nil, nil
	case reflect.DeepEqual(foreign, jsonschema.FalseSchema):
		return jsonschema.FalseSchema, nil
	case depth > mostDepth:
		return nil, errors.New("it contains itself; use a hand-written schema")
	case usesOtherKeywords(foreign) || foreign.Ref != "" && !withRefs:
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
		if *part, err = copySchema(*part, withRefs, depth+1); err != nil {
			return nil, err
		}
	}
	if withRefs && len(foreign.Definitions) > 0 {
		s.Definitions = jsonschema.Definitions{}
		for name, definition := range foreign.Definitions {
			if s.Definitions[name], err = copySchema(definition, true, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return s, adoptValues(s)
}

func usesOtherKeywords(s *jsonschema.Schema) bool {
	return s.DynamicRef != "" || s.If != nil || s.Then != nil || s.Else != nil || s.Contains != nil ||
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
		if !isAnnotation(key) {
			return fmt.Errorf("the extra keyword %q would be published but not enforced; use a hand-written schema", key)
		}
		s.Extras[key] = asJSON(value)
	}
	return err
}
