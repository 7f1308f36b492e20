package schema

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/source"
)

// A describer turns a plan and its doc comments into a schema.
type describer struct {
	dir          direction
	source       *Source
	allowUnknown bool
	withoutNull  bool // as a form must be
	withEmpty    bool // it lists "" among an enum's values
	withStrings  bool // it allows a string where an integer may be large

	shared      map[reflect.Type]bool // the types to define once, besides the recursive ones
	definitions jsonschema.Definitions
	names       map[reflect.Type]string // of definitions
}

func describerOf(dir direction, o Options) *describer {
	return &describer{dir: dir, source: o.Source, allowUnknown: o.AllowUnknown && dir == reading, withStrings: !o.BareIntegers}
}

// describe returns a new schema for n. doc documents the place where n stands, and may be nil.
func (d *describer) describe(n *node, doc *source.Doc) (s *jsonschema.Schema, err error) {
	switch {
	case n.kind == kindPointer:
		s, err = d.describe(n.pointee(), doc)
	case n.kind == kindRef || d.shared[n.typ] && (n.kind == kindStruct || n.kind == kindUnion):
		s = annotated(&jsonschema.Schema{Description: textOf(doc)}, &n.keywords)
		s.Ref, err = d.define(n.resolved())
	default:
		s, err = d.describeInline(n, doc)
	}
	if err == nil && !d.withoutNull && (n.nullable || n.kind == kindPointer && d.dir == writing) {
		s = orNull(s)
	}
	return s, err
}

// describeInline is describe for all of a type's values but null, and never returns a reference to it.
func (d *describer) describeInline(n *node, doc *source.Doc) (*jsonschema.Schema, error) {
	own, err := d.source.Type(n.typ)
	if err != nil {
		return nil, err
	}
	s := new(n.keywords)
	s.Description = cmp.Or(s.Description, textOf(doc), textOf(own))
	inner := &source.Doc{Fields: fieldsOf(cmp.Or(own, doc))}
	switch n.kind {
	case kindInt, kindUint:
		addRange(s, n)
	case kindDuration:
		s.Description = describeUnit(s.Description, n)
	case kindSlice, kindArray:
		s.Items, err = d.describe(n.elem, inner)
	case kindMap:
		if key := n.key.carrier(); key.rules != nil {
			s.PropertyNames = d.withoutEmpty(new(key.keywords))
		}
		s.AdditionalProperties, err = d.describe(n.elem, inner)
	case kindStruct:
		err = d.describeFields(s, n, inner)
	case kindUnion:
		s.Type, err = "", d.describeMembers(s, n.union) // strict hosts take no keyword beside anyOf
	case kindMapped:
		return d.describeMapped(n, textOf(doc), textOf(own))
	case kindCodec:
		d.include(s.Definitions)
		s.Definitions = nil
	case kindCustom:
		s, err = d.describeCustom(s, n, inner)
	}
	if err != nil {
		return nil, err
	}
	if d.withStrings && n.mayBeLarge() && !isSafe(s) && (d.dir == writing || n.isForLarge()) {
		return d.orDigits(s), nil
	}
	return d.withoutEmpty(s), nil
}

func (d *describer) describeMapped(n *node, place, own string) (*jsonschema.Schema, error) {
	if n.adapter.null != nil { // what it holds has more to say than "a string that may be null"
		own = ""
	}
	s, err := d.describe(n.elem, &source.Doc{Text: cmp.Or(n.keywords.Description, place, own)})
	if err != nil {
		return nil, err
	}
	description := s.Description
	annotated(s, &n.keywords).Description = description
	return s, nil
}

func (d *describer) describeMembers(s *jsonschema.Schema, u *union) error {
	for _, member := range u.members {
		branch, err := d.describeInline(member, nil)
		if err != nil {
			return err
		}
		s.AnyOf = append(s.AnyOf, branch)
	}
	return nil
}

// withoutEmpty takes "" out of an enum, since Gemini refuses a schema that lists it. A result may still have it.
func (d *describer) withoutEmpty(s *jsonschema.Schema) *jsonschema.Schema {
	if d.withEmpty || len(s.Enum) < 2 || !slices.ContainsFunc(s.Enum, isEmptyText) {
		return s
	}
	if s.Enum = slices.DeleteFunc(slices.Clone(s.Enum), isEmptyText); d.dir == writing {
		return either(s, &jsonschema.Schema{Type: "string", MaxLength: new(uint64(0))})
	}
	return s
}

// describeUnit adds to a description what no keyword can tell a model.
func describeUnit(description string, n *node) string {
	if n.kind != kindDuration {
		return description
	}
	return strings.TrimSpace(description + ` A duration such as "1m30s".`)
}

func textOf(doc *source.Doc) string {
	if doc == nil {
		return ""
	}
	return doc.Text
}

func fieldsOf(doc *source.Doc) map[string]*source.Doc {
	if doc == nil {
		return nil
	}
	return doc.Fields
}

// annotated gives s the annotations that from has, and returns s.
func annotated(s, from *jsonschema.Schema) *jsonschema.Schema {
	s.Title, s.Description = cmp.Or(from.Title, s.Title), cmp.Or(from.Description, s.Description)
	s.ReadOnly, s.WriteOnly, s.Deprecated = s.ReadOnly || from.ReadOnly, s.WriteOnly || from.WriteOnly, s.Deprecated || from.Deprecated
	if from.Default != nil {
		s.Default = from.Default
	}
	if from.Examples != nil {
		s.Examples = from.Examples
	}
	if len(from.Extras) > 0 {
		s.Extras = from.Extras
	}
	return s
}

// either allows other beside s, and moves the title, description and default of s outside.
func either(s, other *jsonschema.Schema) *jsonschema.Schema {
	if s.Type == "" && s.Ref == "" && s.Enum == nil && s.OneOf == nil && s.AnyOf != nil {
		s.AnyOf = append(slices.Clip(s.AnyOf), other)
		return s
	}
	outer := &jsonschema.Schema{Title: s.Title, Description: s.Description, Default: s.Default}
	s.Title, s.Description, s.Default = "", "", nil
	outer.AnyOf = []*jsonschema.Schema{s, other}
	return outer
}

// orNull allows null beside s, unless s does.
func orNull(s *jsonschema.Schema) *jsonschema.Schema {
	isNull := func(branch *jsonschema.Schema) bool { return branch.Type == "null" }
	if isUntyped(s) || s.Type == "" && (slices.ContainsFunc(s.AnyOf, isNull) || slices.ContainsFunc(s.OneOf, isNull)) {
		return s
	}
	return either(s, &jsonschema.Schema{Type: "null"})
}

func isUntyped(s *jsonschema.Schema) bool {
	return s.Type == "" && s.Ref == "" && s.Const == nil && s.Enum == nil && s.AnyOf == nil && s.OneOf == nil && s.AllOf == nil && s.Not == nil
}

func (d *describer) describeFields(s *jsonschema.Schema, n *node, doc *source.Doc) error {
	s.Properties = jsonschema.NewProperties()
	if !d.allowUnknown {
		s.AdditionalProperties = jsonschema.FalseSchema
	}
	for _, f := range n.object.fields {
		fieldDoc, err := d.docOfField(n.typ, f.index, doc)
		if err != nil {
			return err
		}
		value := f.node
		if omits := d.dir == writing && (f.omitEmpty || f.omitZero); omits && value.kind == kindPointer {
			value = value.elem // nil is left out, never null
		}
		property, err := d.describe(value, fieldDoc)
		if err != nil {
			return inField(f.goName, err)
		}
		if f.description != "" {
			property.Description = describeUnit(f.description, value.carrier())
		}
		s.Properties.Set(f.name, property)
		if f.required {
			s.Required = append(s.Required, f.name)
		}
	}
	for _, g := range n.object.groups {
		if branch := (&jsonschema.Schema{Title: g.value, Required: g.names}); g.key == "oneof_required" {
			s.OneOf = append(s.OneOf, branch)
		} else {
			s.AnyOf = append(s.AnyOf, branch)
		}
	}
	return nil
}

// docOfField finds the comment of a field in the struct that declares it.
func (d *describer) docOfField(t reflect.Type, index []int, doc *source.Doc) (_ *source.Doc, err error) {
	if len(index) > 1 {
		t = declarer(t, index)
		doc, err = d.source.Type(t)
	}
	if fieldsOf(doc) == nil || index == nil {
		return nil, err
	}
	return doc.Fields[t.Field(index[len(index)-1]).Name], nil
}

// describeCustom copies the schema that a type supplies, and fills in the
// descriptions that its properties lack from the comments of the fields.
func (d *describer) describeCustom(s *jsonschema.Schema, n *node, doc *source.Doc) (*jsonschema.Schema, error) {
	s, err := copySchema(s, false, 0)
	if err != nil {
		return nil, err
	}
	derived, err := (&describer{dir: d.dir, source: d.source, withoutNull: true}).describe(n.elem, doc)
	if err != nil {
		return nil, err
	}
	if (n.elem.kind == kindInt || n.elem.kind == kindUint) && s.Type != "string" {
		addRange(s, n.elem)
	}
	borrowDescriptions(s, derived)
	return s, nil
}

func borrowDescriptions(s, from *jsonschema.Schema) {
	if s == nil || from == nil || s == jsonschema.FalseSchema {
		return
	}
	s.Description = cmp.Or(s.Description, from.Description)
	borrowDescriptions(s.Items, from.Items)
	if from.Properties != nil {
		for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
			borrowDescriptions(pair.Value, from.Properties.Value(pair.Key))
		}
	}
}

// unportable lists the paths under s at which any value, or any key, is allowed.
func unportable(paths []string, s *jsonschema.Schema, path string) []string {
	if s == nil || s == jsonschema.FalseSchema {
		return paths
	}
	if isUntyped(s) && s.Required == nil || s.Type == "object" && s.Properties == nil {
		return append(paths, path)
	}
	for _, branch := range s.AnyOf {
		paths = unportable(paths, branch, path)
	}
	if s.Items != nil {
		paths = unportable(paths, s.Items, path+"[]")
	}
	if path != "" {
		path += "."
	}
	for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
		paths = unportable(paths, pair.Value, path+pair.Key)
	}
	for _, name := range sortedKeys(s.Definitions) {
		paths = unportable(paths, s.Definitions[name], "$defs."+name)
	}
	return paths
}
