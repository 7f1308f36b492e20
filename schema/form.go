package schema

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"weak"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// A formKey does not keep its Source alive.
type formKey struct {
	typ    reflect.Type
	source weak.Pointer[Source]
}

// NewForm returns the Input for an elicitation form whose fields are those of
// the flat struct t. A field is a string, a number, a bool, a string enum or a
// slice of one. If an enum has the method Label() string, that titles its
// choices. Answers may carry unknown keys. Forms are cached.
func NewForm(t reflect.Type, o Options) (*Input, error) {
	if o.Document != nil || o.Doc != nil {
		return newForm(t, o)
	}
	key, forms := formKey{t, weak.Make(o.Source)}, &o.Types.orPlain().forms
	if cached, ok := forms.Load(key); ok {
		return cached.(*Input), nil
	}
	form, err := newForm(t, o)
	if err != nil {
		return nil, err
	}
	if _, raced := forms.LoadOrStore(key, form); !raced && o.Source != nil {
		runtime.AddCleanup(o.Source, func(key formKey) { forms.Delete(key) }, key)
	}
	return form, nil
}

func newForm(t reflect.Type, o Options) (*Input, error) {
	plan, err := planOfArguments(t, o)
	if err != nil {
		return nil, err
	}
	form := &Input{plan: plan, mode: tolerant, document: o.Document, readOnly: true} // a control that is left blank has no answer
	if o.Document != nil {
		form.mode, form.json, err = bindOnly, o.Document.JSON(), requireObject(o.Document)
	} else {
		form.json, err = deriveForm(plan, o)
	}
	if err != nil {
		return nil, err
	}
	properties := rawjson.Lookup(form.json, "properties")
	if !rawjson.IsObject(properties) {
		return nil, errors.New(`a form needs "properties"`)
	}
	eachMember(properties, func(name string, property []byte) {
		if failure := checkControl(property); failure != nil {
			err = cmp.Or(err, fmt.Errorf("field %s of the form %v: %w", name, t, failure))
		}
	})
	if err != nil {
		return nil, err
	}
	return form, nil
}

func deriveForm(plan *node, o Options) ([]byte, error) {
	s, err := (&describer{source: o.Source, allowUnknown: true, withoutNull: true}).describeArguments(plan, o.Doc)
	if err != nil {
		return nil, err
	}
	if root := plan.resolved(); root.object != nil {
		for _, f := range root.object.fields {
			property, n := s.Properties.Value(f.name), f.node.carrier()
			switch {
			case n.labels != nil && property.Type == "string":
				property.OneOf, property.Enum = titledChoices(n), nil
			case property.Items != nil && property.Items.Type == "string" && n.elem.carrier().labels != nil:
				property.Items = &jsonschema.Schema{AnyOf: titledChoices(n.elem.carrier())}
			}
		}
	}
	return publish(s), nil
}

func titledChoices(n *node) (choices []*jsonschema.Schema) {
	for i, value := range n.keywords.Enum {
		if !isEmptyText(value) {
			choices = append(choices, &jsonschema.Schema{Const: value, Title: cmp.Or(n.labels[i], asText(literal(value)))})
		}
	}
	return choices
}

// checkControl checks that a client has a control for a property.
func checkControl(property []byte) error {
	switch rawjson.TextAt(property, "type") {
	case "string":
		if format := rawjson.TextAt(property, "format"); !slices.Contains([]string{"", "email", "uri", "date", "date-time"}, format) {
			return fmt.Errorf("a form cannot show the format %s; use email, uri, date or date-time", format)
		}
	case "integer", "number", "boolean":
		if choicesOf(property) != nil {
			return errors.New("the choices of a form must be strings; use a string type, or give the type text methods")
		}
	case "array":
		titled := rawjson.Lookup(property, "items", "anyOf") != nil
		if choicesOf(property) == nil || !titled && rawjson.TextAt(property, "items", "type") != "string" {
			return errors.New("the only list that a form can show is a multiple choice; use a slice of a string enum")
		}
	default:
		return errors.New("a form is flat; use a string, a number, a bool, a string enum or a slice of one, or map this type to one with server.WithType")
	}
	return nil
}
