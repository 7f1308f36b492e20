package server

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// Nullable is an optional value that tells null from absence, as a PATCH must. It has the fields Value, Set and Null.
type Nullable[T any] = schema.Nullable[T]

// TypesOf returns the settings about types of the server, this or a mounted one, that has a tool's func. For
// any other name it returns this server's. They may be nil. It is for client.WithTypes. Do not change them.
func (s *Server) TypesOf(tool string) *schema.Types {
	if found, _ := s.gather(nil, nil, KindTool, tool, local); len(found) > 0 {
		return found[0].fn.Types()
	}
	return s.types
}

func typeSetting(name string, add func(*schema.Types) error) Setting {
	return func(s *settings) error {
		s.types = cmp.Or(s.types, new(schema.Types))
		if err := add(s.types); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
}

// WithEnum allows only these values of their type. An integer type with a String method travels by name.
func WithEnum[T comparable](values ...T) Setting {
	return typeSetting("WithEnum", func(ts *schema.Types) error { return schema.AddEnum(ts, values...) })
}

// WithUnion lets the interface T hold one of these structs. In JSON, key names it in snake case, as in {"kind":"assign", ...}.
func WithUnion[T any](key string, members ...T) Setting {
	return typeSetting("WithUnion", func(ts *schema.Types) error { return schema.AddUnion(ts, key, members...) })
}

// WithType makes T travel as W, whatever methods it has. The caller reads an error from parse.
func WithType[T, W any](format func(T) W, parse func(W) (T, error)) Setting {
	return typeSetting("WithType", func(ts *schema.Types) error {
		switch any(*new(W)).(type) {
		case protocol.Result, protocol.Content:
			return fmt.Errorf("%v would be sent as plain data; have the func itself return it", reflect.TypeFor[W]())
		}
		return schema.AddMapping(ts, format, parse)
	})
}

// WithCodec has a family of types carried in their own way. find returns nil for any other type. Package protobuf is built on it.
func WithCodec(find func(reflect.Type) *schema.Codec) Setting {
	return typeSetting("WithCodec", func(ts *schema.Types) error { return appendFunc(&ts.Codecs, find) })
}

// WithValidator gives validate a pointer to each struct of arguments, before any provider runs. The caller reads its error.
func WithValidator(validate func(any) error) Setting {
	return typeSetting("WithValidator", func(ts *schema.Types) error { return appendFunc(&ts.Validators, validate) })
}

// WithRequiredByTag makes an argument's field required only if it is tagged jsonschema:"required".
func WithRequiredByTag() Setting {
	return typeSetting("WithRequiredByTag", func(ts *schema.Types) error { ts.RequiredByTag = true; return nil })
}

// WithErrors is given each error that the caller would not be shown, but never a panic. To show
// one, it returns [Errorf] or a *protocol.Error. If it returns anything else, the next is tried.
func WithErrors(show func(error) error) Setting {
	return func(s *settings) error { return appendFunc(&s.errorMappings, show) }
}

func appendFunc[F any](to *[]F, f F) error {
	if *to = append(*to, f); reflect.ValueOf(f).IsNil() {
		return errors.New("a setting's func is nil")
	}
	return nil
}
