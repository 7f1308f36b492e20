package schema

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/source"
)

// An Input is the schema of a set of arguments, and their decoder. It is safe
// for concurrent use. The slices that its methods return must not be changed.
type Input struct {
	plan       *node
	mode       mode
	readOnly   bool
	validators []func(any) error
	ofParams   bool // the root of the plan stands for no struct of the author's
	document   Document
	json       []byte
	headers    []Header
	unportable []string

	indexOnce sync.Once
	fields    []Field
	asText    map[string]textUse // by name
}

// A Param is a parameter of a func that is one argument.
type Param struct {
	// Name is the argument's key in JSON.
	Name string
	// Type is the Go type. A pointer is optional.
	Type reflect.Type
	// Doc is the parameter's comment. It may be nil.
	Doc *source.Doc
}

// NewInput returns the Input whose arguments are the fields of t, a struct or
// a pointer to one. With a Document, t may also be json.RawMessage, a map or any.
func NewInput(t reflect.Type, o Options) (*Input, error) {
	plan, err := planOfArguments(t, o)
	if err != nil {
		return nil, err
	}
	return newInput(plan, o)
}

func planOfArguments(t reflect.Type, o Options) (*node, error) {
	k := kindOf(indirect(t), reading)
	switch {
	case k == kindStruct || o.Types.IsObject(t):
	case o.Document == nil:
		return nil, fmt.Errorf("%v is not a JSON object with fields; use a struct, or a hand-written schema", t)
	case k != kindRaw && k != kindMap && k != kindAny && k != kindJSON:
		return nil, fmt.Errorf("%v cannot hold a JSON object; use a struct, a map, any or json.RawMessage", t)
	}
	return planOf(t, reading, o)
}

// NewParams returns the Input that has one argument for each parameter. It
// decodes to a struct whose Field(i) is parameter i.
func NewParams(params []Param, o Options) (*Input, error) {
	plan := &node{object: &object{}}
	fields := make([]reflect.StructField, len(params))
	o.Doc = &source.Doc{Fields: map[string]*source.Doc{}}
	for i, p := range params {
		if _, taken := plan.object.byName[p.Name]; taken || p.Name == "" {
			return nil, fmt.Errorf("parameter %d is called %q; give each parameter a name of its own", i+1, p.Name)
		}
		n, err := planOf(p.Type, reading, o)
		if err != nil {
			return nil, fmt.Errorf("parameter %s: %w", p.Name, err)
		}
		fields[i] = reflect.StructField{Name: "P" + strconv.Itoa(i), Type: p.Type}
		o.Doc.Fields[fields[i].Name] = p.Doc
		plan.object.add(field{name: p.Name, goName: p.Name, index: []int{i}, slot: slot{node: n, required: p.Type.Kind() != reflect.Pointer && !n.optional && !n.carrier().hasEmptyChoice()}})
	}
	plan.start(reflect.StructOf(fields), kindStruct)
	in, err := newInput(plan, o)
	if err == nil {
		in.ofParams = true
	}
	return in, err
}

func newInput(plan *node, o Options) (in *Input, err error) {
	in = &Input{plan: plan, document: o.Document, readOnly: o.ReadOnly, validators: o.Types.orPlain().Validators}
	if o.Document != nil {
		in.mode, in.json, err = bindOnly, o.Document.JSON(), requireObject(o.Document)
	} else {
		if o.AllowUnknown {
			in.mode = tolerant
		}
		var s *jsonschema.Schema
		if s, err = describerOf(reading, o).describeArguments(plan, o.Doc); err == nil {
			in.json, in.unportable = publish(s), slices.Compact(unportable(nil, s, ""))
		}
	}
	if err != nil {
		return nil, err
	}
	if in.headers, err = headersOf(in.json); err != nil {
		return nil, err
	}
	return in, nil
}

func (d *describer) describeArguments(plan *node, doc *source.Doc) (*jsonschema.Schema, error) {
	root := plan.resolved()
	s, err := d.describeInline(root, doc)
	if err != nil {
		return nil, err
	}
	if s.Type != "object" {
		return nil, fmt.Errorf(`the schema that %v supplies needs the type "object"`, root.typ)
	}
	if s.Properties == nil {
		s.Properties = jsonschema.NewProperties()
	}
	// The comment on a struct of arguments is for programmers; the func's is for the model.
	s.Description, s.Definitions = root.keywords.Description, d.definitions
	return s, nil
}

// JSON returns the schema to publish.
func (in *Input) JSON() []byte { return in.json }

// Headers lists the arguments that clients mirror into HTTP headers.
func (in *Input) Headers() []Header { return in.headers }

// Unportable lists the paths of the arguments that are any or a map, which
// some hosts refuse. It is empty for a Document.
func (in *Input) Unportable() []string { return in.unportable }

// Decode converts and checks args, which is valid JSON with no duplicate keys;
// nothing, or null, reads as {}. The value shares no memory with args. Bad
// arguments are an [*Error].
func (in *Input) Decode(args []byte) (reflect.Value, error) {
	v, err := in.decode(args, nil)
	if err != nil || len(in.validators) == 0 {
		return v, err
	}
	c := validation{validators: in.validators}
	if !in.ofParams {
		c.visit(in.plan, v)
	}
	for i := 0; in.ofParams && i < v.NumField(); i++ {
		c.Enter(in.plan.object.names[i])
		c.visit(in.plan.object.fields[i].node, v.Field(i))
		c.Leave()
	}
	return v, errorOf(&c.List)
}

// Convert returns the JSON of what Decode makes of args: each value as its Go type has it, and the defaults.
// It runs no validator. Arguments that cannot be decoded are an [*Error].
func (in *Input) Convert(args []byte) ([]byte, error) {
	var converted echo
	if _, err := in.decode(args, &converted); err != nil {
		return nil, err
	}
	return converted.out, nil
}

// A readOnlyDocument is a Document that can drop the blanks of a call that changes nothing.
type readOnlyDocument interface {
	ConformReadOnly([]byte) ([]byte, error)
}

func (in *Input) decode(args []byte, to *echo) (_ reflect.Value, err error) {
	if args = rawjson.AsObject(bytes.TrimSpace(args)); rawjson.IsAbsent(args) {
		args = emptyObject
	}
	if document, ok := in.document.(readOnlyDocument); ok && in.readOnly {
		args, err = document.ConformReadOnly(args)
	} else if in.document != nil {
		args, err = in.document.Conform(args)
	}
	if err != nil {
		if _, ok := errors.AsType[*Error](err); !ok {
			err = &Error{[]Problem{{Message: err.Error()}}}
		}
		return reflect.Value{}, err
	}
	d := decoders.Get().(*decoder)
	d.mode, d.readOnly, d.echo = in.mode, in.readOnly, to
	v, err := d.run(in.plan, args)
	d.release() // but not after a panic in a type's own method, which leaves it half-way
	return v, err
}

var emptyObject = []byte("{}")

// DecodeText is [Input.Decode] of what [Input.FromText] returns.
func (in *Input) DecodeText(args map[string][]string) (reflect.Value, error) {
	return in.Decode(in.FromText(args))
}

// FromText returns as JSON the arguments that arrive as text, such as those
// of a prompt or a URI template. A list takes any number of values, or one
// JSON array. An empty value is absent, unless the argument is free text.
func (in *Input) FromText(args map[string][]string) []byte {
	in.indexOnce.Do(in.index)
	object := append(make([]byte, 0, 128), '{')
	for _, name := range sortedKeys(args) {
		texts, use := args[name], in.asText[name]
		if len(texts) == 1 && texts[0] == "" && use != freeText {
			continue
		}
		if len(texts) == 0 && use != listOfText {
			continue
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = appendTexts(append(rawjson.Quote(object, name), ':'), texts, use == listOfText)
	}
	return append(object, '}')
}
