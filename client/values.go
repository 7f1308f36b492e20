package client

import (
	"encoding"
	"encoding/json"
	"errors"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/mcpfunc/mcpfunc/internal/column"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema"
)

// valueOptions reads a caller's own types as encoding/json does, and as package schema writes them.
var valueOptions = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv2.WithUnmarshalers(valueUnmarshalers))

// onePass spares a value its check before decoding. It also refuses tags that encoding/json would pass over.
var onePass = jsonv2.JoinOptions(valueOptions, jsonv1.ReportErrorsWithLegacySemantics(false))

var valueUnmarshalers = jsonv2.JoinUnmarshalers(
	jsonv2.UnmarshalFunc(func(data []byte, u *url.URL) error {
		var text string
		if err := json.Unmarshal(data, &text); err != nil {
			return err
		}
		return u.UnmarshalBinary([]byte(text))
	}),
	jsonv2.UnmarshalFunc(func(data []byte, n *json.Number) error { return json.Unmarshal(data, n) }),
	jsonv2.UnmarshalFunc(func(data []byte, d *time.Duration) (err error) {
		text, ok := rawjson.Text(data)
		if !ok {
			return json.Unmarshal(data, d)
		}
		if *d, err = time.ParseDuration(text); err != nil && json.Unmarshal([]byte(text), d) == nil { // under ",string"
			return nil
		}
		return err
	}),
)

// A valueReader reads a caller's own types. The zero value knows of no server's settings.
type valueReader struct {
	types   *schema.Types
	inTypes func(reflect.Type) bool
}

func readerFor(types *schema.Types) valueReader {
	if types == nil {
		return valueReader{}
	}
	return valueReader{types, perType(types.Has)}
}

// unmarshalValue sets a value. It looks at each part in turn only if there are settings, the value has a column, or the plain way fails.
func unmarshalValue[T any](r valueReader, data []byte, value *T) error {
	if *value = *new(T); r.types == nil && !hasColumn(reflect.TypeFor[T]()) && jsonv2.Unmarshal(data, value, onePass) == nil {
		return nil
	}
	*value = *new(T)
	return r.parts(data, value, nil)
}

// parts gives each part to r.part, but for the one that except points to.
func (r valueReader) parts(data []byte, pointer, except any) error {
	part := jsonv2.UnmarshalFromFunc(func(d *jsontext.Decoder, pointer any) error {
		if pointer == except {
			return errors.ErrUnsupported
		}
		return r.part(d, pointer)
	})
	return jsonv2.Unmarshal(data, pointer, valueOptions, jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(part, valueUnmarshalers)))
}

// part reads a type that has a setting, a large integer from its string, a date, a column from its value or null, and what package protocol forgives.
func (r valueReader) part(d *jsontext.Decoder, pointer any) error {
	v := reflect.ValueOf(pointer).Elem()
	c := column.Of(v.Type())
	switch own := readsItself(v.Type()) || reflect.PointerTo(v.Type()).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()); {
	case r.types != nil && r.inTypes(v.Type()):
		data, err := d.ReadValue()
		if err != nil {
			return err
		}
		return r.types.Unmarshal(data, pointer)
	case c != nil && !own:
		return r.column(d, c, v)
	case isNullable(v.Type()) && d.PeekKind() != 'n':
		v.FieldByName("Set").SetBool(true)
		return jsonv2.UnmarshalDecode(d, v.FieldByName("Value").Addr().Interface())
	case v.Kind() == reflect.Map && v.Type().Implements(reflect.TypeFor[interface{ IsSpecified() bool }]()) && v.Type().Key() == reflect.TypeFor[bool]() && d.PeekKind() != 'n': // oapi-codegen's Nullable
		value := reflect.New(v.Type().Elem())
		v.Set(reflect.MakeMap(v.Type()))
		err := jsonv2.UnmarshalDecode(d, value.Interface())
		v.SetMapIndex(reflect.ValueOf(true), value.Elem())
		return err
	case v.Type() == reflect.TypeFor[[]byte]() && d.PeekKind() == '"', (v.Type() == reflect.TypeFor[int]() || v.Type() == reflect.TypeFor[int64]()) && d.PeekKind() == '0':
		data, err := d.ReadValue()
		if err != nil {
			return err
		}
		return unmarshalSpelling(data, pointer)
	case d.PeekKind() != '"' || !own && !v.CanInt() && !v.CanUint() || v.Type() == reflect.TypeFor[time.Duration]():
		return errors.ErrUnsupported
	}
	data, err := d.ReadValue()
	if err != nil {
		return err
	}
	if moment, ok := pointer.(*time.Time); ok {
		if *moment, err = time.Parse(time.DateOnly, string(rawjson.Unquote(data))); err == nil {
			return nil
		}
	}
	if err = jsonv2.Unmarshal(data, pointer, valueOptions); err != nil && jsonv2.Unmarshal(rawjson.Unquote(data), pointer, valueOptions) == nil {
		return nil
	}
	return err
}

// isNullable reports whether t is a [schema.Nullable].
func isNullable(t reflect.Type) bool {
	return strings.HasPrefix(t.Name(), "Nullable[") && t.PkgPath() == reflect.TypeFor[schema.Types]().PkgPath()
}

func (r valueReader) column(d *jsontext.Decoder, c *column.Column, v reflect.Value) error {
	data, err := d.ReadValue()
	if err != nil || data.Kind() == 'n' {
		return err
	}
	if data.Kind() == '{' && rawjson.Lookup(data, "Valid") != nil && (c.Value.Index == nil || rawjson.Lookup(data, c.Value.Name) != nil) { // as encoding/json writes it
		return jsonv2.Unmarshal(data, v.Addr().Interface(), valueOptions)
	}
	if v.FieldByIndex(c.Valid).SetBool(true); c.Value.Index != nil {
		return r.parts(data, v.FieldByIndex(c.Value.Index).Addr().Interface(), nil)
	}
	return r.parts(data, v.Addr().Interface(), v.Addr().Interface())
}

var hasColumn = perType(func(t reflect.Type) bool {
	return findStruct(t, func(t reflect.Type) bool { return column.Of(t) != nil }, map[reflect.Type]bool{})
})

// perType remembers what test says of each type.
func perType(test func(reflect.Type) bool) func(reflect.Type) bool {
	var answers sync.Map
	return func(t reflect.Type) bool {
		known, ok := answers.Load(t)
		if !ok {
			known = test(t)
			answers.Store(t, known)
		}
		return known.(bool)
	}
}

// findStruct reports whether t is or holds a struct that matches. It does not look inside a type that reads itself.
func findStruct(t reflect.Type, match func(reflect.Type) bool, seen map[reflect.Type]bool) bool {
	if seen[t] || readsItself(t) && !isNullable(t) {
		return false
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return findStruct(t.Elem(), match, seen)
	case reflect.Struct:
		return match(t) || slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return findStruct(f.Type, match, seen) })
	}
	return false
}
