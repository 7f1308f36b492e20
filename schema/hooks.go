package schema

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/column"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
)

// The methods by which a type tells invopop/jsonschema about itself.
type (
	schemaHook   interface{ JSONSchema() *jsonschema.Schema }
	extendHook   interface{ JSONSchemaExtend(*jsonschema.Schema) }
	aliasHook    interface{ JSONSchemaAlias() any }
	propertyHook interface{ JSONSchemaProperty(string) any }
	fieldDocHook interface{ GetFieldDocString(string) string }
)

// A hookSet says which schema methods apply to a type.
type hookSet struct{ schema, extend, alias bool }

func hooksOf(t reflect.Type) hookSet {
	return hookSet{implements[schemaHook](t), implements[extendHook](t), implements[aliasHook](t)}
}

// hooksFor returns the hooks that describe n. Those promoted from an embedded
// type count only if the struct has that type's JSON and no more.
func hooksFor(n *node) (hookSet, error) {
	if n.kind != kindStruct {
		return hooksOf(n.typ), nil
	}
	if own := declaredHooks(n.typ); own != (hookSet{}) {
		return own, nil
	}
	embedded, ok := describedPart(n)
	if !ok {
		return hookSet{}, nil
	}
	depth := len(embedded.Index)
	if slices.ContainsFunc(n.object.fields, func(f field) bool { return !slices.Equal(f.index[:min(depth, len(f.index))], embedded.Index) }) {
		return hookSet{}, fmt.Errorf("%v embeds %v, whose own schema does not cover the other fields; "+
			"give the embedded field a json name, or declare JSONSchemaExtend or JSONSchema on the outer struct", n.typ, indirect(embedded.Type))
	}
	return hooksOf(n.typ), nil
}

// describedPart returns the first struct that lends n fields and declares a hook.
func describedPart(n *node) (reflect.StructField, bool) {
	for _, f := range n.object.fields {
		for depth := 1; depth < len(f.index); depth++ {
			if part := n.typ.FieldByIndex(f.index[:depth]); declaredHooks(indirect(part.Type)) != (hookSet{}) {
				part.Index = f.index[:depth]
				return part, true
			}
		}
	}
	return reflect.StructField{}, false
}

// declaredHooks returns the hooks of a struct that it does not have by promotion.
func declaredHooks(t reflect.Type) hookSet {
	h := hooksOf(t)
	if h == (hookSet{}) {
		return h
	}
	for f := range t.Fields() {
		if !f.Anonymous {
			continue
		}
		// Only constant names let the linker drop the program's unused methods.
		inner, p := hooksOf(indirect(f.Type)), reflect.PointerTo(t)
		h.schema = h.schema && (!inner.schema || isWritten(t.MethodByName("JSONSchema")) || isWritten(p.MethodByName("JSONSchema")))
		h.extend = h.extend && (!inner.extend || isWritten(t.MethodByName("JSONSchemaExtend")) || isWritten(p.MethodByName("JSONSchemaExtend")))
		h.alias = h.alias && (!inner.alias || isWritten(t.MethodByName("JSONSchemaAlias")) || isWritten(p.MethodByName("JSONSchemaAlias")))
	}
	return h
}

// refuseLostFields refuses a struct that travels by the methods of a type that it embeds, and has fields which those know nothing of.
// One that has written some such method of its own has thought of its fields, but for those with a json tag.
func refuseLostFields(t reflect.Type, dir direction) error {
	k := kindOf(t, dir)
	if t.Kind() != reflect.Struct || k != kindJSON && k != kindText || column.Of(t) != nil || writesMethod(t, k, dir) {
		return nil
	}
	fields := reflect.VisibleFields(t)
	at := slices.IndexFunc(fields, func(f reflect.StructField) bool {
		return f.Anonymous && len(f.Index) == 1 && (hasJSONMethod(indirect(f.Type), dir) || k == kindText && hasTextMethod(indirect(f.Type), dir))
	})
	if at < 0 {
		return nil
	}
	lender := fields[at]
	thoughtful := writesMethod(t, kindJSON, reading) || writesMethod(t, kindJSON, writing) || writesMethod(t, kindText, reading) || writesMethod(t, kindText, writing)
	for _, f := range fields {
		tag := f.Tag.Get("json")
		if f.Index[0] != lender.Index[0] && f.IsExported() && f.Type.Size() > 0 && tag != "-" && t.Field(f.Index[0]).Tag.Get("json") != "-" && (tag != "" || !thoughtful) {
			return fmt.Errorf(`%v has the JSON or text methods of the %v that it embeds, which would lose its field %s; `+
				`make that an ordinary field, tag the others json:"-", or map the struct with server.WithType`, t, lender.Type, f.Name)
		}
	}
	return refuseLostFields(indirect(lender.Type), dir)
}

// writesMethod reports whether t itself declares the method by which a kind travels.
func writesMethod(t reflect.Type, k kind, dir direction) bool {
	return slices.ContainsFunc([]reflect.Type{t, reflect.PointerTo(t)}, func(t reflect.Type) bool {
		switch {
		case k == kindText && dir == writing:
			return isWritten(t.MethodByName("MarshalText"))
		case k == kindText:
			return isWritten(t.MethodByName("UnmarshalText"))
		case dir == writing:
			return isWritten(t.MethodByName("MarshalJSON")) || isWritten(t.MethodByName("MarshalJSONTo"))
		}
		return isWritten(t.MethodByName("UnmarshalJSON")) || isWritten(t.MethodByName("UnmarshalJSONFrom"))
	})
}

// isWritten reports whether a method exists, and is not a wrapper that the compiler made.
func isWritten(m reflect.Method, exists bool) bool {
	if !exists {
		return false
	}
	for pc := m.Func.Pointer() + 1; ; pc++ { // past any inlined callee
		if frame, _ := runtime.CallersFrames([]uintptr{pc}).Next(); frame.Func != nil || frame.Entry == 0 {
			return frame.Func != nil && frame.File != "<autogenerated>"
		}
	}
}

// readHooks makes n a custom node if its type supplies a schema.
func (p *planner) readHooks(n *node) error {
	custom, err := p.customSchema(n)
	if custom == nil || err != nil {
		return err
	}
	return p.customize(n, custom)
}

// readFieldHooks returns the plan and the description that a struct's own methods give one of its fields.
func (p *planner) readFieldHooks(t reflect.Type, f field) (n *node, description string, err error) {
	if implements[fieldDocHook](t) {
		description = zero[fieldDocHook](t).GetFieldDocString(f.goName)
	}
	if !implements[propertyHook](t) || zero[propertyHook](t).JSONSchemaProperty(f.name) == nil {
		return f.node, description, nil
	}
	s, err := p.schemaOfAlias(f.node, zero[propertyHook](t).JSONSchemaProperty(f.name))
	if n = new(*f.node); err == nil {
		err = p.customize(n, s)
	}
	return n, description, cmp.Or(err, p.compile(n))
}

func (p *planner) schemaOfAlias(n *node, value any) (*jsonschema.Schema, error) {
	alias, err := p.plan(reflect.TypeOf(value))
	if err != nil {
		return nil, err
	}
	if alias.recursive {
		return nil, errRecursive(n)
	}
	return (&describer{dir: p.dir}).describe(alias.pointee(), nil)
}

func errRecursive(n *node) error {
	return fmt.Errorf("the recursive type %v cannot supply its own schema; use a hand-written one", n.typ)
}

// customize has a schema published and enforced for n. The plan beneath it only moves values.
func (p *planner) customize(n *node, custom *jsonschema.Schema) (err error) {
	if n.recursive {
		return errRecursive(n)
	}
	if custom, err = p.adopt(custom, false); err != nil {
		return fmt.Errorf("the schema that %v supplies: %w", n.typ, err)
	}
	if custom == jsonschema.FalseSchema {
		return fmt.Errorf("the schema that %v supplies allows no value", n.typ)
	}
	plain := new(*n)
	if n.kind == kindCustom {
		plain = new(*n.elem)
	}
	carried := plain.carrier().keywords.Type
	converts := p.dir == reading && plain.kind.isPlainScalar() && custom.Type == "string"
	if loose.Named(carried)&loose.Named(custom.Type) == 0 && !converts {
		return fmt.Errorf("the schema that %v supplies says %q, but JSON carries it as %q; give it JSON or text methods to match", n.typ, custom.Type, carried)
	}
	if err := plain.compile(); err != nil {
		return err
	}
	*n = node{kind: kindCustom, typ: n.typ, keywords: *custom, nullable: n.nullable, optional: n.optional}
	if custom.Enum == nil && !converts || custom.Enum == nil && carried == "string" {
		n.keywords.Enum = plain.keywords.Enum
	}
	if reflect.DeepEqual(n.keywords.Enum, plain.keywords.Enum) {
		n.labels = plain.labels
	}
	return n.holding(plain).compile()
}

func (p *planner) customSchema(n *node) (s *jsonschema.Schema, err error) {
	hooks, err := hooksFor(n)
	if err != nil {
		return nil, err
	}
	switch t := n.typ; {
	case hooks.alias:
		return p.schemaOfAlias(n, zero[aliasHook](t).JSONSchemaAlias())
	case hooks.schema:
		return zero[schemaHook](t).JSONSchema(), nil
	case hooks.extend || n.object != nil && n.object.groups != nil:
		if n.recursive {
			return nil, errRecursive(n)
		}
		s, _ = (&describer{dir: p.dir}).describe(n, nil)
		if s, err = p.adopt(s, false); err == nil && hooks.extend { // a copy, which the method may change
			zero[extendHook](t).JSONSchemaExtend(s)
		}
		return s, err
	case n.kind == kindJSON:
		return p.inferSchema(t), p.checkHeld(t)
	}
	return nil, nil
}

func zero[I any](t reflect.Type) I { return reflect.New(t).Interface().(I) }
