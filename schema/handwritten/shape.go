package handwritten

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
)

// shapes works out, once for each schema, how to convert values for it.
type shapes struct {
	made     map[*jsonschema.Schema]*loose.Shape
	document any // as JSON, since the validator keeps no format that it does not check
}

func shapesOf(document []byte) shapes {
	known := shapes{made: map[*jsonschema.Schema]*loose.Shape{}}
	_ = rawjson.Unmarshal(document, &known.document) // it has compiled
	return known
}

func (known shapes) of(s *jsonschema.Schema) *loose.Shape {
	if s == nil {
		return nil
	}
	if shape, ok := known.made[s]; ok {
		return shape
	}
	shape := &loose.Shape{Types: typesOf(s, map[*jsonschema.Schema]loose.Types{}), Properties: map[string]*loose.Shape{}}
	known.made[s] = shape
	for _, part := range partsOf(nil, s) {
		known.addText(shape, part)
		known.addMembers(shape, part)
		known.addItems(shape, part)
	}
	return shape
}

// addText adds what part says of a string.
func (known shapes) addText(shape *loose.Shape, part *jsonschema.Schema) {
	shape.NotEmpty = shape.NotEmpty || part.MinLength != nil && *part.MinLength > 0 || part.Pattern != nil && !part.Pattern.MatchString("")
	shape.Format = cmp.Or(shape.Format, known.formatOf(part))
	for i := 0; part.Enum != nil && i < len(part.Enum.Values); i++ {
		if text, ok := part.Enum.Values[i].(string); ok && !slices.Contains(shape.Choices, text) {
			shape.Choices = append(shape.Choices, text)
		}
	}
}

func (known shapes) formatOf(s *jsonschema.Schema) string {
	location, err := url.Parse(s.Location)
	if err != nil {
		return ""
	}
	at := known.document
	for _, step := range strings.Split(location.Fragment+"/format", "/")[1:] {
		list, _ := at.([]any)
		object, _ := at.(map[string]any)
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(list) {
			at = list[i]
		} else {
			at = object[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		}
	}
	format, _ := at.(string)
	return format
}

// addMembers adds what part says of an object's members. Earlier parts win.
func (known shapes) addMembers(shape *loose.Shape, part *jsonschema.Schema) {
	shape.Required = append(shape.Required, part.Required...)
	for _, name := range slices.Sorted(maps.Keys(part.Properties)) {
		property := part.Properties[name]
		if earlier := shape.Properties[name]; earlier == nil || earlier.Types == loose.Any {
			shape.Properties[name] = known.of(property)
		}
		given := slices.ContainsFunc(shape.Defaults, func(d loose.Default) bool { return d.Name == name })
		if value := defaultOf(property); value != nil && !given {
			shape.Defaults = append(shape.Defaults, loose.Default{Name: name, Value: value})
		}
	}
	if others, ok := part.AdditionalProperties.(*jsonschema.Schema); ok && shape.Others == nil && len(part.PatternProperties) == 0 {
		shape.Others = known.of(others)
	}
}

func (known shapes) addItems(shape *loose.Shape, part *jsonschema.Schema) {
	if shape.Items != nil || shape.Prefix != nil {
		return
	}
	prefix, rest := part.PrefixItems, part.Items2020
	switch items := part.Items.(type) { // of older drafts
	case *jsonschema.Schema:
		rest = items
	case []*jsonschema.Schema:
		prefix = items
	}
	for _, item := range prefix {
		shape.Prefix = append(shape.Prefix, known.of(item))
	}
	shape.Items = known.of(rest)
}

// defaultOf returns the default of s as JSON, if it has one that it accepts.
func defaultOf(s *jsonschema.Schema) []byte {
	for _, part := range partsOf(nil, s) {
		if part.Default != nil && s.Validate(*part.Default) == nil {
			return jsonOf(*part.Default)
		}
	}
	return nil
}

// conjuncts returns the schemas that a value of s must also match.
func conjuncts(s *jsonschema.Schema) []*jsonschema.Schema {
	all := slices.Clone(s.AllOf)
	if s.Ref != nil {
		all = append(all, s.Ref)
	}
	return all
}

// partsOf appends s and the schemas that hold wherever it does. A choice counts
// only if it is between one schema and null: otherwise conversion would be a guess.
func partsOf(parts []*jsonschema.Schema, s *jsonschema.Schema) []*jsonschema.Schema {
	if slices.Contains(parts, s) {
		return parts
	}
	parts = append(parts, s)
	for _, part := range conjuncts(s) {
		parts = partsOf(parts, part)
	}
	for _, branches := range [...][]*jsonschema.Schema{s.AnyOf, s.OneOf} {
		branches = slices.DeleteFunc(slices.Clone(branches), func(b *jsonschema.Schema) bool { return ownTypes(b) == loose.Null })
		if len(branches) == 1 {
			parts = partsOf(parts, branches[0])
		}
	}
	return parts
}

// typesOf returns the types that a value of s may have.
func typesOf(s *jsonschema.Schema, known map[*jsonschema.Schema]loose.Types) loose.Types {
	if types, ok := known[s]; ok {
		return types
	}
	known[s] = loose.Any // ends a cycle
	types := ownTypes(s)
	for _, part := range conjuncts(s) {
		types &= typesOf(part, known)
	}
	for _, branches := range [...][]*jsonschema.Schema{s.AnyOf, s.OneOf} {
		var union loose.Types
		for _, branch := range branches {
			union |= typesOf(branch, known)
		}
		if len(branches) > 0 {
			types &= union
		}
	}
	known[s] = types
	return types
}

func ownTypes(s *jsonschema.Schema) (types loose.Types) {
	switch {
	case s.Types != nil:
		return typesNamed(s.Types.ToStrings())
	case s.Const != nil:
		return loose.TypeOf(jsonOf(*s.Const))
	case s.Enum != nil:
		for _, value := range s.Enum.Values {
			types |= loose.TypeOf(jsonOf(value))
		}
		return types
	}
	return loose.Any
}

func typesNamed(names []string) (types loose.Types) {
	for _, name := range names {
		types |= loose.Named(name)
	}
	return types
}

// jsonOf returns the JSON of a value that came from JSON.
func jsonOf(value any) []byte {
	text, _ := rawjson.Marshal(value)
	return text
}
