package schema

import (
	"cmp"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/source"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
)

// A describer turns a plan and its doc comments into a schema.
type describer struct {
	dir          direction
	source       *Source
	allowUnknown bool

	definitions jsonschema.Definitions
	names       map[reflect.Type]string // of definitions
}

func describerOf(dir direction, o Options) *describer {
	return &describer{dir: dir, source: o.Source, allowUnknown: o.AllowUnknown && dir == reading}
}

// describe returns a new schema for n. doc documents the place where n stands, and may be nil.
func (d *describer) describe(n *node, doc *source.Doc) (*jsonschema.Schema, error) {
	if n.kind == kindPointer {
		s, err := d.describe(n.pointee(), doc)
		if err != nil || d.dir == reading {
			return s, err
		}
		return orNull(s), nil
	}
	own, err := d.source.Type(n.typ)
	if err != nil {
		return nil, err
	}
	s := new(n.keywords)
	s.Description = cmp.Or(s.Description, textOf(doc))
	if n.kind != kindRef {
		s.Description = cmp.Or(s.Description, textOf(own))
	}
	inner := &source.Doc{Fields: fieldsOf(cmp.Or(own, doc))}
	switch n.kind {
	case kindInt, kindUint:
		addRange(s, n)
	case kindDuration:
		s.Description = describeUnit(s.Description, n)
	case kindSlice, kindArray:
		s.Items, err = d.describe(n.elem, inner)
	case kindMap:
		if n.key.rules != nil {
			s.PropertyNames = new(n.key.keywords)
		}
		s.AdditionalProperties, err = d.describe(n.elem, inner)
	case kindStruct:
		err = d.describeFields(s, n, inner)
	case kindRef:
		s.Ref, err = d.define(n.elem)
	case kindCustom:
		return d.describeCustom(s, n, inner)
	}
	return s, err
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

// orNull allows null beside s, and moves the annotations of s outside.
func orNull(s *jsonschema.Schema) *jsonschema.Schema {
	outer := &jsonschema.Schema{Title: s.Title, Description: s.Description, Default: s.Default}
	s.Title, s.Description, s.Default = "", "", nil
	outer.AnyOf = []*jsonschema.Schema{s, {Type: "null"}}
	return outer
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
		if value.kind == kindPointer && (f.omitEmpty || f.omitZero) {
			value = value.elem // nil is left out, never null
		}
		property, err := d.describe(value, fieldDoc)
		if err != nil {
			return inField(f.goName, err)
		}
		if f.description != "" {
			property.Description = describeUnit(f.description, value.pointee())
		}
		s.Properties.Set(f.name, property)
		if f.required {
			s.Required = append(s.Required, f.name)
		}
	}
	return nil
}

// docOfField finds the comment of a field in the struct that declares it.
func (d *describer) docOfField(t reflect.Type, index []int, doc *source.Doc) (_ *source.Doc, err error) {
	last := len(index) - 1
	if last > 0 {
		t = indirect(t.FieldByIndex(index[:last]).Type)
		doc, err = d.source.Type(t)
	}
	if fieldsOf(doc) == nil {
		return nil, err
	}
	return doc.Fields[t.Field(index[last]).Name], nil
}

// define returns the reference to a recursive type, describing it the first time.
func (d *describer) define(n *node) (ref string, err error) {
	name, ok := d.names[n.typ]
	if !ok {
		if d.names == nil {
			d.names, d.definitions = map[reflect.Type]string{}, jsonschema.Definitions{}
		}
		base, _, _ := strings.Cut(n.typ.Name(), "[")
		if !consistsOf(base, "_") {
			base = "Type"
		}
		name = base
		for i := 2; d.definitions[name] != nil; i++ {
			name = base + strconv.Itoa(i)
		}
		d.names[n.typ], d.definitions[name] = name, jsonschema.TrueSchema // holds the name meanwhile
		d.definitions[name], err = d.describe(n, nil)
	}
	return "#/$defs/" + name, err
}

// describeCustom copies the schema that a type supplies, and fills in the
// descriptions that its properties lack from the comments of the fields.
func (d *describer) describeCustom(s *jsonschema.Schema, n *node, doc *source.Doc) (*jsonschema.Schema, error) {
	s, err := adopt(s, 0)
	if err != nil {
		return nil, err
	}
	derived, err := d.describe(n.elem, doc)
	if err != nil {
		return nil, err
	}
	if n.elem.kind == kindInt || n.elem.kind == kindUint {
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

// integerRange returns the least and greatest values of an integer type.
func integerRange(n *node) (least, most json.Number) {
	spare := 64 - n.typ.Bits()
	if n.kind == kindUint {
		return "0", json.Number(strconv.FormatUint(math.MaxUint64>>spare, 10))
	}
	return json.Number(strconv.FormatInt(math.MinInt64>>spare, 10)), json.Number(strconv.FormatInt(math.MaxInt64>>spare, 10))
}

// addRange states the limits of a sized integer. Those of 64 bits go unsaid:
// hosts that read numbers as doubles would round them.
func addRange(s *jsonschema.Schema, n *node) {
	wide := n.typ.Bits() == 64
	if s.Enum != nil || wide && n.kind == kindInt {
		return
	}
	least, most := integerRange(n)
	if wide {
		most = ""
	}
	tighten(s, least, most)
}

// tighten narrows the bounds of s to least and, unless it is empty, most.
func tighten(s *jsonschema.Schema, least, most json.Number) {
	beyond := func(a, b json.Number, side int) bool {
		return a == "" || loose.ParseNumber([]byte(a)).Compare(loose.ParseNumber([]byte(b))) == side
	}
	if beyond(s.Minimum, least, -1) && beyond(s.ExclusiveMinimum, least, -1) {
		s.Minimum = least
	}
	if most != "" && beyond(s.Maximum, most, 1) && beyond(s.ExclusiveMaximum, most, 1) {
		s.Maximum = most
	}
}

// unportable lists the paths under s at which any value, or any key, is allowed.
func unportable(paths []string, s *jsonschema.Schema, path string) []string {
	if s == nil || s == jsonschema.FalseSchema {
		return paths
	}
	untyped := s.Type == "" && s.Ref == "" && s.Enum == nil && s.AnyOf == nil && s.OneOf == nil && s.AllOf == nil
	if untyped || s.Type == "object" && s.Properties == nil {
		return append(paths, path)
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
