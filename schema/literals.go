package schema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// rawLiteral holds JSON as the value of a keyword.
func rawLiteral(value []byte) any { return json.RawMessage(value) }

func quotedText(text string) []byte { return rawjson.Quote(nil, text) }

func quotedLiteral(text string) any { return rawLiteral(quotedText(text)) }

// literal returns the JSON of a keyword's value, or nil.
func literal(value any) []byte {
	raw, _ := value.(json.RawMessage)
	return raw
}

// identity returns text that equal JSON values share.
func identity(value []byte) string {
	if len(value) > 0 && value[0] == '"' {
		return `"` + string(rawjson.Unquote(value))
	}
	return string(rawjson.Canonical(value))
}

func isNumber(text string) bool {
	value := jsontext.Value(text)
	return value.IsValid() && value.Kind() == '0' && text[0] > ' ' && text[len(text)-1] > ' '
}

// enumOf returns the values of a type that has the method Enum() []T, or the zero Value.
func enumOf(t reflect.Type) (values reflect.Value, err error) {
	if !hasMethods(t) {
		return values, nil
	}
	method := reflect.New(t).MethodByName("Enum")
	if !method.IsValid() {
		return values, nil
	}
	signature := method.Type()
	if signature.NumIn() != 0 || signature.NumOut() != 1 || signature.Out(0).Kind() != reflect.Slice {
		return values, nil // such as the Enum() *T of protocol buffers
	}
	if elem := signature.Out(0).Elem(); elem != t {
		if t.Kind() == reflect.Struct {
			return values, nil // promoted from an embedded field
		}
		return values, fmt.Errorf("%v.Enum returns []%v; make it return []%[1]v", t, elem)
	}
	return method.Call(nil)[0], nil
}

// listChoices allows only the elements of a slice, unless that is the zero Value.
func (n *node) listChoices(values reflect.Value) error {
	if !values.IsValid() {
		return nil
	}
	if values.Len() == 0 || n.recursive {
		return fmt.Errorf("%v.Enum must return at least one value, of a type that is not recursive", n.typ)
	}
	for _, v := range values.Seq2() {
		value, err := encode(nil, n, v, foreignSchema)
		if err != nil {
			return fmt.Errorf("%v.Enum: %w", n.typ, err)
		}
		n.addChoice(value, v)
	}
	return nil
}

// addChoice allows a value, given as JSON and in Go, unless it is allowed already.
func (n *node) addChoice(value []byte, v reflect.Value) {
	if slices.ContainsFunc(n.keywords.Enum, func(e any) bool { return slices.Equal(literal(e), value) }) {
		return
	}
	n.keywords.Enum = append(n.keywords.Enum, rawLiteral(value))
	if labelled, ok := pointerTo(v).(interface{ Label() string }); ok {
		n.labels = append(n.labels, labelled.Label())
	}
}

func isEmptyText(value any) bool { return string(literal(value)) == `""` }

// hasEmptyChoice reports an enum that allows "", which is not published: leaving the key out says the same.
func (n *node) hasEmptyChoice() bool {
	return len(n.keywords.Enum) > 1 && slices.ContainsFunc(n.keywords.Enum, isEmptyText)
}

// readSamples reads the default and the examples of a field.
func (p *planner) readSamples(f *slot, settings []setting) error {
	n := f.node.pointee()
	for _, text := range valuesOf(settings, "example") {
		value, _, err := p.sample(n, "example", []string{text})
		if err != nil {
			return err
		}
		n.keywords.Examples = append(slices.Clip(n.keywords.Examples), rawLiteral(value))
	}
	if texts := valuesOf(settings, "default"); texts != nil {
		value, v, err := p.sample(n, "default", texts)
		if err != nil {
			return err
		}
		n.keywords.Default, f.fallback, f.required = rawLiteral(value), value, false
		if f.node.kind.isPlainScalar() {
			f.preset = v
		}
	}
	return nil
}

// sample turns the text of a tag into JSON that n accepts and, when reading, into a Go value.
func (p *planner) sample(n *node, key string, texts []string) (value []byte, v reflect.Value, err error) {
	if n.recursive {
		return nil, v, fmt.Errorf("jsonschema tag %s does not apply to the recursive type %v; remove it", key, n.typ)
	}
	schema, _ := (&describer{dir: p.dir, withoutNull: true, withEmpty: true}).describe(n, nil)
	whole, err := compileRules(schema)
	if err != nil {
		return nil, v, err
	}
	var problems report.List
	value = whole.shape().Conform(appendTexts(nil, texts, whole.types == loose.Array), false, &problems)
	value, _ = jsontext.AppendFormat(nil, value)
	whole.check(&problems, value)
	if err = errorOf(&problems); err == nil && p.dir == reading {
		v, err = (&decoder{}).run(n, value)
	}
	if err != nil {
		return nil, v, fmt.Errorf("jsonschema tag %s=%s does not fit the field: %s", key, texts[0], err.Error())
	}
	return value, v, nil
}

// appendTexts appends text values as JSON strings, for conversion to take on.
// A list is an array of them, unless its one value is a JSON array already.
func appendTexts(dst []byte, texts []string, list bool) []byte {
	if len(texts) == 1 {
		one := rawjson.Quote(dst, texts[0])
		if !list {
			return one
		}
		if _, isArray := loose.Convert(one[len(dst):], loose.Array); isArray {
			return one
		}
	}
	w := rawjson.Writer{Bytes: dst}
	w.Open("", '[')
	for _, text := range texts {
		w.String("", text)
	}
	w.Close(']')
	return w.Bytes
}
