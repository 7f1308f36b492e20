package schema

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/schema/internal/portable"
)

// ErrNilResult is the error for a nil pointer as a whole result, which no object schema allows.
var ErrNilResult = errors.New("the result is a nil pointer")

// An Output is the schema of a result, and its encoder. It is safe for concurrent use.
type Output struct {
	plan     *node
	wrapped  bool
	style    style
	document Document
	json     []byte
}

const resultKey = "result"

// NewOutput returns the Output for results of type t.
func NewOutput(t reflect.Type, o Options) (*Output, error) {
	plan, err := planOf(t, writing, o)
	if err != nil {
		return nil, err
	}
	root := plan.resolved()
	carried := root.carrier().keywords.Type
	nilIsAnError := root.kind == kindUnion
	out := &Output{plan: plan, wrapped: carried != "object" || root.nullable && !nilIsAnError, document: o.Document, style: style{bareIntegers: o.BareIntegers}}
	if o.Document != nil {
		if err := requireObject(o.Document); err != nil {
			return nil, err
		}
		// A type that may be anything is taken to be the object itself.
		out.wrapped, out.json, out.style = out.wrapped && carried != "", WithoutFormats(o.Document), foreignSchema
		return out, nil
	}
	d := describerOf(writing, o)
	d.shared = repeated(root)
	s, err := d.describeInline(root, o.Doc)
	if err != nil {
		return nil, err
	}
	if out.wrapped {
		if root.nullable {
			s = orNull(s)
		}
		properties := jsonschema.NewProperties()
		properties.Set(resultKey, s)
		s = &jsonschema.Schema{Type: "object", Properties: properties, Required: []string{resultKey}, AdditionalProperties: jsonschema.FalseSchema}
	}
	s.Type, s.Definitions = "object", d.definitions
	out.json = publish(s)
	return out, nil
}

// WithoutFormats returns a Document as the schema of a result. It checks no format, and a client that does would throw.
func WithoutFormats(d Document) []byte {
	return portable.Rewrite(d.JSON(), func(keyword string, value []byte) []byte {
		if keyword == "format" {
			return nil
		}
		return value
	})
}

// JSON returns the schema to publish, which must not be changed. It always
// describes an object: any other result is wrapped as {"result": ...}.
func (o *Output) JSON() []byte { return o.json }

// Append appends v as one line of JSON that the schema allows. If there is no
// such JSON, it returns dst and an error that is meant for the server's log.
func (o *Output) Append(dst []byte, v reflect.Value) ([]byte, error) {
	return o.append(dst, v, o.wrapped)
}

// AppendBare is like Append, but never wraps v.
func (o *Output) AppendBare(dst []byte, v reflect.Value) ([]byte, error) {
	return o.append(dst, v, false)
}

func (o *Output) append(dst []byte, v reflect.Value, wrap bool) ([]byte, error) {
	n := o.plan
	for ; n.kind == kindPointer; n, v = n.elem, v.Elem() {
		if !v.IsValid() || v.IsNil() {
			return dst, ErrNilResult
		}
	}
	if n.resolved().kind == kindUnion && (!v.IsValid() || v.IsNil() || !reflect.Indirect(v.Elem()).IsValid()) {
		return dst, ErrNilResult
	}
	out := dst
	if wrap {
		out = append(out, `{"`+resultKey+`":`...)
	}
	out, err := encode(out, n, v, o.style)
	if err != nil {
		return dst, fmt.Errorf("the result cannot be sent: %w", err)
	}
	if wrap {
		out = append(out, '}')
	} else if !o.wrapped && string(out[len(dst):]) == "null" {
		return dst, ErrNilResult
	}
	if o.document != nil && wrap == o.wrapped {
		if err := o.document.Validate(out[len(dst):]); err != nil {
			return dst, errors.New("the result cannot be sent: " + err.Error())
		}
	}
	return out, nil
}
