package client

import (
	"encoding"
	"encoding/json"
	"errors"
	"net/url"
	"path"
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
)

// valueOptions reads a caller's own types as package schema writes them.
var valueOptions = jsonv2.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsonv1.StringifyWithLegacySemantics(true),
	jsonv1.FormatByteArrayAsArray(true),
	jsonv2.WithUnmarshalers(valueUnmarshalers),
)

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
		*d, err = time.ParseDuration(text)
		return err
	}),
)

// unmarshalValue sets a value. It looks at each part in turn only if the value has a column, or the plain way fails.
func unmarshalValue[T any](data []byte, value *T) error {
	if *value = *new(T); !hasColumn(reflect.TypeFor[T]()) && jsonv2.Unmarshal(data, value, valueOptions) == nil {
		return nil
	}
	*value = *new(T)
	return unmarshalParts(data, value)
}

func unmarshalParts(data []byte, pointer any) error {
	return jsonv2.Unmarshal(data, pointer, valueOptions, jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(jsonv2.UnmarshalFromFunc(unmarshalPart), valueUnmarshalers)))
}

// unmarshalPart reads a large integer from its string, and a column from its value or null.
func unmarshalPart(d *jsontext.Decoder, pointer any) error {
	v := reflect.ValueOf(pointer).Elem()
	c := column.Of(v.Type())
	switch own := readsItself(v.Type()) || reflect.PointerTo(v.Type()).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()); {
	case c != nil && !own:
		return unmarshalColumn(d, c, v)
	case isNullable(v.Type()) && d.PeekKind() != 'n':
		v.FieldByName("Set").SetBool(true)
		return jsonv2.UnmarshalDecode(d, v.FieldByName("Value").Addr().Interface())
	case d.PeekKind() != '"' || !own && !v.CanInt() && !v.CanUint() || v.Type() == reflect.TypeFor[time.Duration]():
		return errors.ErrUnsupported
	}
	data, err := d.ReadValue()
	if err != nil {
		return err
	}
	if err = jsonv2.Unmarshal(data, pointer, valueOptions); err != nil && jsonv2.Unmarshal(rawjson.Unquote(data), pointer, valueOptions) == nil {
		return nil
	}
	return err
}

// isNullable reports whether t is a server.Nullable, which this package may not import.
func isNullable(t reflect.Type) bool {
	return strings.HasPrefix(t.Name(), "Nullable[") && t.PkgPath() == path.Join(reflect.TypeFor[Client]().PkgPath(), "../schema")
}

func unmarshalColumn(d *jsontext.Decoder, c *column.Column, v reflect.Value) error {
	data, err := d.ReadValue()
	if err != nil || data.Kind() == 'n' {
		return err
	}
	if data.Kind() == '{' && rawjson.Lookup(data, "Valid") != nil && (c.Value.Index == nil || rawjson.Lookup(data, c.Value.Name) != nil) { // as encoding/json writes it
		return jsonv2.Unmarshal(data, v.Addr().Interface(), valueOptions)
	}
	if v.FieldByIndex(c.Valid).SetBool(true); c.Value.Index != nil {
		return unmarshalParts(data, v.FieldByIndex(c.Value.Index).Addr().Interface())
	}
	return jsonv2.Unmarshal(data, v.Addr().Interface(), valueOptions)
}

var withColumns sync.Map // of reflect.Type to bool

func hasColumn(t reflect.Type) bool {
	known, ok := withColumns.Load(t)
	if !ok {
		known = findColumn(t, map[reflect.Type]bool{})
		withColumns.Store(t, known)
	}
	return known.(bool)
}

func findColumn(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] || readsItself(t) {
		return false
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return findColumn(t.Elem(), seen)
	case reflect.Struct:
		return column.Of(t) != nil || slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return findColumn(f.Type, seen) })
	}
	return false
}
