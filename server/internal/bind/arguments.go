package bind

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	mcp "github.com/mcpfunc/mcpfunc/context"
	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/schema"
)

// newInput compiles the decoder of the func's arguments.
func (h *Handler) newInput() (*schema.Input, error) {
	b, f, o := h.binder, h.fn, h.options
	settings := h.schemaOptions(o.InputSchema)
	if f.whole = len(f.arguments) == 1 && o.Params == nil && b.holdsAll(f.arguments[0].typ, o); f.whole {
		settings.Doc = f.arguments[0].doc
		return compiled(b, f.arguments[0].typ, settings, b.newWholeInput)
	}
	if err := f.nameArguments(o.Params); err != nil {
		return nil, err
	}
	params := make([]schema.Param, len(f.arguments))
	for i, p := range f.arguments {
		if p.name == "" {
			return nil, f.errUnnamed(p)
		}
		if k := p.typ.Kind(); (k == reflect.Func || k == reflect.Chan) && !b.Types.IsMapped(p.typ) && p.typ.NumMethod() == 0 {
			return nil, fmt.Errorf("a caller cannot give the %v of parameter %s; wrap the func, and pass one of your own, such as one that calls ctx.ReportProgress", p.typ, p.name)
		}
		if err := b.checkFillable(p.typ); err != nil {
			return nil, err
		}
		params[i] = schema.Param{Name: p.name, Type: p.typ, Doc: p.doc}
	}
	if f.value.Type().IsVariadic() && f.parameters[len(f.parameters)-1].role == roleArgument { // it may be left out
		last := &params[len(params)-1]
		last.Type = reflect.PointerTo(last.Type)
	}
	in, err := schema.NewParams(params, settings)
	if err == nil && len(params) == 1 && o.Params == nil && readsItself(params[0].Type) && slices.Contains(in.Unportable(), params[0].Name) {
		return nil, fmt.Errorf("%v has an UnmarshalJSON method, so its fields do not say what it accepts; remove the method and use jsonschema tags for defaults and checks, "+
			"give a server.InputSchema, or make it one argument with server.Params(%q)", params[0].Type, params[0].Name)
	}
	return in, err
}

// readsItself reports whether t looks like a struct of arguments, but has an UnmarshalJSON method.
func readsItself(t reflect.Type) bool {
	t = indirect(t)
	return t.Kind() == reflect.Struct && reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) &&
		slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.IsExported() && !f.Anonymous })
}

func (b *Binder) newWholeInput(t reflect.Type, settings schema.Options) (*schema.Input, error) {
	if err := b.checkFillable(t); err != nil {
		return nil, err
	}
	return schema.NewInput(t, settings)
}

type codecKey[T any] struct {
	typ      reflect.Type
	settings schema.Options
}

// compiled returns the server's one decoder or encoder for a type.
func compiled[T any](b *Binder, t reflect.Type, settings schema.Options, compile func(reflect.Type, schema.Options) (*T, error)) (*T, error) {
	if settings.Document != nil {
		return compile(t, settings)
	}
	key := codecKey[T]{t, settings}
	if known, ok := b.codecs.Load(key); ok {
		return known.(*T), nil
	}
	codec, err := compile(t, settings)
	if err == nil {
		b.codecs.Store(key, codec)
	}
	return codec, err
}

func (b *Binder) checkFillable(t reflect.Type) error {
	if path, found := b.findInjected(t, map[reflect.Type]bool{}); found != nil {
		return fmt.Errorf("%s%s is a %s, which a caller must never fill; make it a parameter of its own: *server.Context, *server.Server or server.Dep[T]",
			spelt(t), path, spelt(found))
	}
	return nil
}

// spelt names a type as users write it. Reflection calls ours context.Context, as it does the standard one.
func spelt(t reflect.Type) string {
	if indirect(t) == reflect.TypeFor[mcp.Context]() {
		return strings.Replace(t.String(), "context.", "server.", 1)
	}
	return t.String()
}

func (b *Binder) holdsAll(t reflect.Type, o *Options) bool {
	untyped := t == reflect.TypeFor[json.RawMessage]() || t.Kind() == reflect.Map || t.Kind() == reflect.Interface
	return b.Types.IsObject(t) || o.InputSchema != nil && (untyped || readsItself(t))
}

// findInjected looks in an argument for a type that only the framework may fill.
func (b *Binder) findInjected(t reflect.Type, seen map[reflect.Type]bool) (path string, found reflect.Type) {
	if b.Types.IsMapped(t) {
		return "", nil
	} else if b.roleOf(t) != roleArgument || t == reflect.TypeFor[mcp.Context]() || t == b.Server.Type().Elem() {
		return "", t
	}
	if seen[t] {
		return "", nil
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		seen[t] = true
		return b.findInjected(t.Elem(), seen)
	case reflect.Struct:
		seen[t] = true
		for field := range t.Fields() {
			// A library's struct may have a context.Context that JSON leaves out, as Stripe's do.
			if !field.IsExported() && !field.Anonymous || field.Tag.Get("json") == "-" && b.roleOf(field.Type) == roleStandardContext {
				continue
			}
			if path, found := b.findInjected(field.Type, seen); found != nil {
				return "." + field.Name + path, found
			}
		}
	}
	return "", nil
}

// Convert returns the arguments of a request as the func would get them, or nil if it would not be called.
func (h *Handler) Convert(r *call.Request) (converted []byte) {
	if sent, err := h.read(r); err == nil {
		converted, _ = h.input.Convert(sent)
	}
	return converted
}

// argument returns argument i of those that newInput's decoder read.
func (f *function) argument(decoded reflect.Value, i int) reflect.Value {
	if f.whole {
		return decoded
	}
	value := decoded.Field(i)
	if want := f.arguments[i].typ; value.Type() != want { // variadic
		if value.IsNil() {
			return reflect.Zero(want)
		}
		return value.Elem()
	}
	return value
}
