package schema

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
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
	case k == kindStruct:
	case o.Document == nil:
		return nil, fmt.Errorf("%v is not a JSON object with fields; use a struct, or a hand-written schema", t)
	case k != kindRaw && k != kindMap && k != kindAny && k != kindJSON:
		return nil, fmt.Errorf("%v cannot hold a JSON object; use a struct, a map, any or json.RawMessage", t)
	}
	return planOf(t, reading)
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
		n, err := planOf(p.Type, reading)
		if err != nil {
			return nil, fmt.Errorf("parameter %s: %w", p.Name, err)
		}
		fields[i] = reflect.StructField{Name: "P" + strconv.Itoa(i), Type: p.Type}
		o.Doc.Fields[fields[i].Name] = p.Doc
		plan.object.add(field{name: p.Name, goName: p.Name, index: []int{i}, slot: slot{node: n, required: n.kind != kindPointer}})
	}
	plan.start(reflect.StructOf(fields), kindStruct)
	return newInput(plan, o)
}

func newInput(plan *node, o Options) (in *Input, err error) {
	in = &Input{plan: plan, document: o.Document}
	if o.Document != nil {
		in.mode, in.json, err = bindOnly, o.Document.JSON(), requireObject(o.Document)
	} else {
		if o.AllowUnknown {
			in.mode = tolerant
		}
		var s *jsonschema.Schema
		if s, err = describeArguments(plan, o); err == nil {
			in.json, in.unportable = publish(s), unportable(nil, s, "")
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

func describeArguments(plan *node, o Options) (*jsonschema.Schema, error) {
	d, root := describerOf(reading, o), plan.resolved()
	s, err := d.describe(root, o.Doc)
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
	if args = bytes.TrimSpace(args); rawjson.IsAbsent(args) {
		args = emptyObject
	}
	if in.document != nil {
		var err error
		if args, err = in.document.Conform(args); err != nil {
			if _, ok := errors.AsType[*Error](err); !ok {
				err = &Error{[]Problem{{Message: err.Error()}}}
			}
			return reflect.Value{}, err
		}
	}
	return decode(in.plan, args, in.mode)
}

var emptyObject = []byte("{}")

// DecodeText is like Decode for arguments that arrive as text, such as those
// of a prompt or a URI template. A list takes any number of values, or one
// JSON array. An empty value is absent, unless the argument is free text.
func (in *Input) DecodeText(args map[string][]string) (reflect.Value, error) {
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
	return in.Decode(append(object, '}'))
}
