package protobuf

import (
	"fmt"
	"strings"

	"github.com/invopop/jsonschema"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A describer makes the schema of one message. That of an input offers one
// spelling of each value, and that of an output admits all that protojson writes.
type describer struct {
	input       bool
	uses        map[protoreflect.FullName]int // of messages and enums
	definitions jsonschema.Definitions
}

func describe(root protoreflect.MessageDescriptor, input bool) *jsonschema.Schema {
	d := describer{input, map[protoreflect.FullName]int{}, jsonschema.Definitions{}}
	s := d.wellKnown(root)
	if s == nil {
		d.countUses(root)
		s = d.message(root)
	}
	if s.Type == "object" && s.Properties == nil {
		s.Properties = jsonschema.NewProperties() // so that it can be the whole of the arguments
	}
	s.Definitions = d.definitions
	return s
}

// countUses counts at least one type of each cycle twice.
func (d describer) countUses(m protoreflect.MessageDescriptor) {
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		if f.IsMap() {
			f = f.MapValue()
		}
		if f.Enum() != nil {
			d.uses[f.Enum().FullName()]++
		} else if inner := f.Message(); inner != nil && d.wellKnown(inner) == nil {
			if d.uses[inner.FullName()]++; d.uses[inner.FullName()] == 1 {
				d.countUses(inner)
			}
		}
	}
}

// named returns the schema of a type that is used once, and a reference to any other.
func (d describer) named(t protoreflect.Descriptor, inline func() *jsonschema.Schema) *jsonschema.Schema {
	if d.uses[t.FullName()] < 2 {
		return inline()
	}
	name := string(t.FullName())
	if !strings.Contains(name, ".") {
		name = "proto." + name // a Go type may have the bare name
	}
	if _, begun := d.definitions[name]; !begun {
		d.definitions[name] = nil
		d.definitions[name] = inline()
	}
	return reference(name)
}

func (d describer) message(m protoreflect.MessageDescriptor) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Description: comment(m), Properties: jsonschema.NewProperties()}
	if d.input && m.ExtensionRanges().Len() == 0 {
		s.AdditionalProperties = jsonschema.FalseSchema
	}
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		property := d.field(f)
		property.Description = join(comment(f), property.Description)
		if oneof := f.ContainingOneof(); d.input && oneof != nil && oneof.Fields().Len() > 1 {
			property.Description = join(property.Description, fmt.Sprintf("Only one field of the group %q may be set.", oneof.Name()))
		}
		s.Properties.Set(f.JSONName(), property)
		if f.Cardinality() == protoreflect.Required {
			s.Required = append(s.Required, f.JSONName())
		}
	}
	return s
}

func (d describer) field(f protoreflect.FieldDescriptor) *jsonschema.Schema {
	switch {
	case f.IsList():
		return &jsonschema.Schema{Type: "array", Items: d.value(f)}
	case f.IsMap():
		return &jsonschema.Schema{Type: "object", PropertyNames: mapKey(f.MapKey().Kind()), AdditionalProperties: d.value(f.MapValue())}
	}
	return d.value(f)
}

func mapKey(kind protoreflect.Kind) *jsonschema.Schema {
	switch kind {
	case protoreflect.StringKind:
		return nil
	case protoreflect.BoolKind:
		return &jsonschema.Schema{Type: "string", Enum: []any{"true", "false"}}
	}
	return &jsonschema.Schema{Type: "string", Pattern: signedDigits}
}

const signedDigits = `^-?[0-9]+$`

// value describes a single value of a field.
func (d describer) value(f protoreflect.FieldDescriptor) *jsonschema.Schema {
	switch f.Kind() {
	case protoreflect.BoolKind:
		return &jsonschema.Schema{Type: "boolean"}
	case protoreflect.StringKind:
		return &jsonschema.Schema{Type: "string"}
	case protoreflect.BytesKind:
		return &jsonschema.Schema{Type: "string", ContentEncoding: "base64"}
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return &jsonschema.Schema{Type: "integer"}
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return &jsonschema.Schema{Type: "integer", Minimum: "0"}
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return &jsonschema.Schema{Type: "string", Pattern: signedDigits}
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return &jsonschema.Schema{Type: "string", Pattern: `^[0-9]+$`}
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return d.orInOutput(&jsonschema.Schema{Type: "number"}, &jsonschema.Schema{Type: "string", Enum: []any{"NaN", "Infinity", "-Infinity"}})
	case protoreflect.EnumKind:
		if f.Enum().FullName() == "google.protobuf.NullValue" {
			return &jsonschema.Schema{Type: "null"}
		}
		return d.named(f.Enum(), func() *jsonschema.Schema { return d.enum(f.Enum()) })
	}
	if s := d.wellKnown(f.Message()); s != nil {
		return s
	}
	return d.named(f.Message(), func() *jsonschema.Schema { return d.message(f.Message()) })
}

func (d describer) orInOutput(usual, rare *jsonschema.Schema) *jsonschema.Schema {
	if d.input {
		return usual
	}
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{usual, rare}}
}

func (d describer) enum(e protoreflect.EnumDescriptor) *jsonschema.Schema {
	names := &jsonschema.Schema{Type: "string"}
	s := d.orInOutput(names, &jsonschema.Schema{Type: "integer"}) // a value that has no name is written as its number
	s.Description = comment(e)
	for i := range e.Values().Len() {
		v := e.Values().Get(i)
		names.Enum = append(names.Enum, string(v.Name()))
		if text := comment(v); text != "" {
			s.Description = join(s.Description, string(v.Name())+": "+text)
		}
	}
	return s
}

// wellKnown returns nil unless m is one of the types that have a JSON form of their own.
func (d describer) wellKnown(m protoreflect.MessageDescriptor) *jsonschema.Schema {
	if m.FullName().Parent() != "google.protobuf" {
		return nil
	}
	switch m.Name() {
	case "Timestamp":
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case "Duration":
		return &jsonschema.Schema{Type: "string", Pattern: `^-?[0-9]+(\.[0-9]+)?s$`, Description: `Seconds, such as "1.5s".`}
	case "FieldMask":
		return &jsonschema.Schema{Type: "string", Description: `Field paths, such as "title,author.lastName".`}
	case "Any":
		return &jsonschema.Schema{Type: "object", Description: `A message's fields, with its type URL as "@type".`}
	case "Struct":
		return &jsonschema.Schema{Type: "object"}
	case "ListValue":
		return &jsonschema.Schema{Type: "array", Items: d.anyValue()}
	case "Value":
		return d.anyValue()
	case "BoolValue", "StringValue", "BytesValue", "Int32Value", "UInt32Value", "Int64Value", "UInt64Value", "FloatValue", "DoubleValue":
		return d.value(m.Fields().ByName("value"))
	}
	return nil
}

// anyValue lists the types of JSON, since strict hosts refuse a schema that has none.
func (d describer) anyValue() *jsonschema.Schema {
	const name = "google.protobuf.Value"
	d.definitions[name] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{
		{Type: "string"}, {Type: "number"}, {Type: "boolean"}, {Type: "object"}, {Type: "array", Items: reference(name)}, {Type: "null"},
	}}
	return reference(name)
}

func reference(name string) *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/$defs/" + name} }

// comment returns "" for a descriptor without source information, such as one from protoc-gen-go.
func comment(of protoreflect.Descriptor) string {
	at := of.ParentFile().SourceLocations().ByDescriptor(of)
	return join(at.LeadingComments, at.TrailingComments)
}

// join makes one line of two texts.
func join(first, second string) string { return strings.Join(strings.Fields(first+" "+second), " ") }
