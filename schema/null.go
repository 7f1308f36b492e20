package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/column"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// Nullable is an optional value that tells null from absence, as a PATCH must.
// In a result, one that is not Set is left out.
type Nullable[T any] struct {
	Value T
	Set   bool // the key was there
	Null  bool // and its value was null
}

// MarshalJSON writes the value or null. Tag the field omitzero, or one that is not Set is null too.
func (n Nullable[T]) MarshalJSON() ([]byte, error) {
	if n.Null || n.IsZero() {
		return []byte("null"), nil
	}
	return json.Marshal(n.Value)
}

// UnmarshalJSON reads a value or null.
func (n *Nullable[T]) UnmarshalJSON(data []byte) error {
	if *n = (Nullable[T]{Set: true, Null: string(data) == "null"}); n.Null {
		return nil
	}
	return json.Unmarshal(data, &n.Value)
}

// IsZero reports whether n is absent.
func (n Nullable[T]) IsZero() bool { return reflect.ValueOf(n).IsZero() }

func isOwnNullable(t reflect.Type) bool {
	return t.PkgPath() == reflect.TypeFor[Types]().PkgPath() && strings.HasPrefix(t.Name(), "Nullable[")
}

// nullableMap has the methods of oapi-codegen's Nullable, which keeps a value under true and null under false.
type nullableMap interface {
	IsNull() bool
	IsSpecified() bool
}

// buildWrapper plans a type that only adds null to another, and reports whether n is one.
func (p *planner) buildWrapper(n *node) (is bool, err error) {
	var inner reflect.Type
	var a adapter
	t := n.typ
	switch c := column.Of(t); {
	case isOwnNullable(t):
		inner, a = t.Field(0).Type, ownNullableAdapter
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.Bool && implements[nullableMap](t):
		inner, a = t.Elem(), nullableMapAdapter
	case c == nil || n.kind == kindJSON || hooksOf(t) != hookSet{}:
		return false, nil
	case c.Value.Index == nil || n.kind == kindText:
		return true, p.buildWholeColumn(n, c)
	default:
		inner, a = c.Value.Type, columnAdapter(c.Valid, c.Value.Index)
	}
	n.nullable, n.optional = true, true // before a cycle can come back here
	elem, err := p.plan(inner)
	if err == nil {
		n.adapt(elem, a)
	}
	return true, err
}

// buildWholeColumn plans a column that travels as its text, or as an object of its other fields.
func (p *planner) buildWholeColumn(n *node, c *column.Column) error {
	whole := new(*n)
	if whole.kind == kindStruct {
		if err := p.buildStruct(whole); err != nil {
			return err
		}
		all := whole.object.fields
		whole.object = new(object)
		for _, f := range all {
			if !slices.Equal(f.index, c.Valid) {
				whole.object.add(f)
			}
		}
	}
	n.nullable, n.optional = true, true
	n.adapt(whole, columnAdapter(c.Valid, nil))
	return nil
}

func columnAdapter(valid, value []int) adapter {
	return adapter{
		to: func(v reflect.Value) (reflect.Value, error) {
			if !v.FieldByIndex(valid).Bool() {
				return reflect.Value{}, nil
			}
			return v.FieldByIndex(value), nil
		},
		from: func(w, v reflect.Value) error {
			v.FieldByIndex(value).Set(w)
			v.FieldByIndex(valid).SetBool(true)
			return nil
		},
		null: func(reflect.Value) {},
	}
}

var ownNullableAdapter = adapter{
	to: func(v reflect.Value) (reflect.Value, error) {
		if v.Field(2).Bool() || v.IsZero() {
			return reflect.Value{}, nil
		}
		return v.Field(0), nil
	},
	from: func(w, v reflect.Value) error {
		v.Field(0).Set(w)
		v.Field(1).SetBool(true)
		return nil
	},
	null: func(v reflect.Value) {
		v.Field(1).SetBool(true)
		v.Field(2).SetBool(true)
	},
}

var nullableMapAdapter = adapter{
	to: func(v reflect.Value) (reflect.Value, error) {
		if v.Len() == 0 {
			return reflect.Zero(v.Type().Elem()), nil // as its own MarshalJSON does
		}
		return v.MapIndex(reflect.ValueOf(true)), nil
	},
	from: func(w, v reflect.Value) error { putOnly(v, true, w); return nil },
	null: func(v reflect.Value) { putOnly(v, false, reflect.Zero(v.Type().Elem())) },
}

func putOnly(m reflect.Value, key bool, value reflect.Value) {
	m.Set(reflect.MakeMap(m.Type()))
	m.SetMapIndex(reflect.ValueOf(key), value)
}

// isUnset reports whether v is the nil of a type that tells null from absence.
func (f *field) isUnset(v reflect.Value) bool {
	n := f.node
	return (n.kind == kindPointer && n.elem.nullable && !f.required || n.kind == kindMapped && n.optional && v.Kind() == reflect.Map) && v.IsNil()
}

// noteNull marks a type with JSON methods that reads or writes null as a value of its own.
func (p *planner) noteNull(n *node) {
	t := n.typ
	switch {
	case n.kind == kindRaw:
		n.nullable = true
	case n.kind != kindJSON:
	case column.Of(t) != nil || recordsNull(t):
		n.nullable, n.optional = true, true
	case p.dir == writing:
		n.nullable = string(probe(reflect.New(t))) == "null"
	}
}

// recordsNull reports whether a value of t that has read null differs from one that has read nothing.
func recordsNull(t reflect.Type) bool {
	v := reflect.New(t)
	return hasJSONMethod(t, reading) && accepts(v, []byte("null")) && !v.Elem().IsZero() && (!hasJSONMethod(t, writing) || string(probe(v)) == "null")
}

// probe returns what a pointer's own methods write, or nil if they fail.
func probe(pointer reflect.Value) (written []byte) {
	defer func() { _ = recover() }()
	if written, err := rawjson.Marshal(pointer.Interface()); err == nil {
		return written
	}
	return nil
}

// accepts reports whether a pointer's own methods read a value.
func accepts(pointer reflect.Value, value []byte) bool {
	defer func() { _ = recover() }()
	return rawjson.Unmarshal(value, pointer.Interface()) == nil
}

// null decodes null into v, which is zero. It stays so, unless its type records null.
func (d *decoder) null(n *node, v reflect.Value) {
	switch n.kind {
	case kindPointer:
		if n.elem.nullable {
			d.null(n.elem, d.allocate(v))
		}
	case kindRef, kindCustom:
		d.null(n.elem, v)
	case kindRaw, kindJSON:
		d.leaf(n, []byte("null"), v)
	case kindMapped:
		if n.adapter.null != nil {
			n.adapter.null(v)
		} else if w := reflect.New(n.elem.typ).Elem(); n.elem.nullable {
			d.null(n.elem, w)
			d.adapt(n, w, v, []byte("null"))
		}
	}
}
