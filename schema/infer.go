package schema

import (
	"bytes"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/column"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
)

// The methods by which a type tells Kubernetes' generators about itself.
type (
	openAPIType   interface{ OpenAPISchemaType() []string }
	openAPIFormat interface{ OpenAPISchemaFormat() string }
	openAPIChoice interface{ OpenAPIV3OneOfTypes() []string }
)

// inferSchema returns the schema of a type that has JSON methods, or nil if it may be any value.
func (p *planner) inferSchema(t reflect.Type) *jsonschema.Schema {
	c := column.Of(t)
	switch {
	case t == reflect.TypeFor[big.Int]():
		return &jsonschema.Schema{Type: "integer"}
	case implements[openAPIType](t):
		return openAPISchema(t)
	case c != nil:
		if s := p.schemaOfHeld(t, c.Value.Type); s != nil {
			return s
		}
		return p.probeColumn(t, c)
	case isOptional(t):
		return p.schemaOfHeld(t, heldBy(t))
	case hasTextMethod(t, p.dir):
		return scalarSchema(probe(reflect.New(t)), "uuid")
	}
	return nil
}

// isOptional reports whether t is an Optional[T] of the author's own.
func isOptional(t reflect.Type) bool { return strings.Contains(t.Name(), "[") && recordsNull(t) }

// checkHeld refuses an Optional[T] whose own methods would pass over the setting for T.
func (p *planner) checkHeld(t reflect.Type) error {
	held := heldBy(t)
	if held != nil && isOwnNullable(held) && t.Field(0).Anonymous {
		held = held.Field(0).Type
	} else if held == nil || !isOptional(t) {
		return nil
	}
	if n, err := p.plan(held); err == nil && n.respelled {
		return fmt.Errorf("the JSON methods of %v do not know the enum, union or mapping in %v; use server.Nullable[%[2]v], or map it to that with server.WithType", t, held)
	}
	return nil
}

func openAPISchema(t reflect.Type) *jsonschema.Schema {
	types := zero[openAPIType](t).OpenAPISchemaType()
	if implements[openAPIChoice](t) {
		types = zero[openAPIChoice](t).OpenAPIV3OneOfTypes()
	}
	if len(types) != 1 {
		return &jsonschema.Schema{AnyOf: schemasOfTypes(types)}
	}
	s := &jsonschema.Schema{Type: types[0]}
	if implements[openAPIFormat](t) {
		s.Format = zero[openAPIFormat](t).OpenAPISchemaFormat()
	}
	return s
}

func schemasOfTypes(names []string) (schemas []*jsonschema.Schema) {
	for _, name := range names {
		schemas = append(schemas, &jsonschema.Schema{Type: name})
	}
	return schemas
}

// heldBy returns the type of the one field of a struct that is not a flag, or nil.
func heldBy(t reflect.Type) (held reflect.Type) {
	if t.Kind() != reflect.Struct {
		return nil
	}
	for f := range t.Fields() {
		switch isFlag := f.Type.Kind() == reflect.Bool && !strings.HasSuffix(t.Name(), "[bool]"); {
		case isFlag:
		case held != nil && held != indirect(f.Type):
			return nil
		default:
			held = indirect(f.Type)
		}
	}
	return held
}

// schemaOfHeld returns the schema of the value that t holds, if t's own methods spell that as a plan does.
func (p *planner) schemaOfHeld(t, held reflect.Type) *jsonschema.Schema {
	if held == nil || !hasJSONMethod(t, reading) {
		return nil
	}
	n, err := p.plan(held)
	if err != nil || n.recursive || n.respelled || n.kind == kindBytes {
		return nil
	}
	sample, err := encode(nil, n, reflect.New(held).Elem(), foreignSchema)
	if choices := n.keywords.Enum; choices != nil {
		sample, err = literal(choices[0]), nil
	}
	v := reflect.New(t)
	if err != nil || !accepts(v, sample) || p.dir == writing && (scalarSchema(sample) == nil || !bytes.Equal(probe(v), sample)) {
		return nil
	}
	s, _ := (&describer{dir: p.dir}).describe(n, nil)
	return s
}

// scalarSchema returns the type of a sample, with the first of the formats that it has. It is nil for anything but a scalar.
func scalarSchema(sample []byte, formats ...string) *jsonschema.Schema {
	if len(sample) == 0 {
		return nil
	}
	switch have := loose.TypeOf(sample); {
	case have == loose.Boolean:
		return &jsonschema.Schema{Type: "boolean"}
	case have&loose.Real != 0:
		return &jsonschema.Schema{Type: "number"}
	case have != loose.String:
		return nil
	}
	for _, name := range formats {
		if formatNamed(name).accepts(string(rawjson.Unquote(sample))) {
			return &jsonschema.Schema{Type: "string", Format: name}
		}
	}
	return &jsonschema.Schema{Type: "string"}
}

// probeColumn learns what a column writes: first for an ordinary value, and then with each flag and small integer set, as for "infinity".
func (p *planner) probeColumn(t reflect.Type, c *column.Column) *jsonschema.Schema {
	ordinary, formats := reflect.New(t).Elem(), []string{"uuid"}
	ordinary.FieldByIndex(c.Valid).SetBool(true)
	for f, value := range ordinary.Fields() {
		if f.Type == reflect.TypeFor[time.Time]() && f.IsExported() {
			if value.Set(reflect.ValueOf(time.Date(2026, 1, 31, 9, 30, 0, 0, time.UTC))); p.dir == reading { // a database has years that no format allows
				formats = []string{"date", "date-time"}
			}
		}
	}
	sample := probe(ordinary.Addr())
	s := scalarSchema(sample, formats...)
	if s == nil || s.Type == "string" && s.Format == "" {
		if s != nil {
			s.Examples = []any{rawLiteral(sample)}
		}
		return s
	}
	usual, _ := compileRules(s)
	special := &jsonschema.Schema{Type: "string"}
	for _, written := range variations(ordinary) {
		if written != nil && written[0] == '"' && !usual.accepts(written) {
			special.Enum = append(special.Enum, rawLiteral(written))
		}
	}
	if special.Enum == nil {
		return s
	}
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, special}}
}

// variations returns the different things that a struct writes with one bool set, or one int8 at 1 or -1.
func variations(v reflect.Value) (written [][]byte) {
	for i := range v.NumField() {
		for _, sign := range [...]int64{1, -1} {
			changed := reflect.New(v.Type())
			changed.Elem().Set(v)
			switch f := changed.Elem().Field(i); {
			case f.CanSet() && f.Kind() == reflect.Bool:
				f.SetBool(true)
			case f.CanSet() && f.Kind() == reflect.Int8:
				f.SetInt(sign)
			}
			if text := probe(changed); !slices.ContainsFunc(written, func(other []byte) bool { return bytes.Equal(other, text) }) {
				written = append(written, text)
			}
		}
	}
	return written
}
