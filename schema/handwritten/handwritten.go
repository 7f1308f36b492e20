// Package handwritten compiles hand-written JSON Schemas, for what Go types
// and tags cannot say: conditions, unions, or a schema that arrives at run time.
//
// It is a package of its own because its validator,
// santhosh-tekuri/jsonschema, adds milliseconds to the start of any program
// that links it.
package handwritten

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// Compile compiles a schema in JSON Schema 2020-12, or in the draft that its
// $schema names. The schema is published compacted, but otherwise as given.
// A $ref must point inside it: nothing is read from a file or the network.
//
// A pattern is ECMA-262, read with the u flag. One that is valid only in the
// syntax of package regexp is published as its translation. A value is refused
// if the patterns that package regexp cannot match, such as those with a
// lookahead or a backreference, take more than a second over it.
func Compile(text string) (schema.Document, error) {
	compact, err := jsontext.AppendFormat(nil, text, jsontext.PreserveRawStrings(true))
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid JSON: %w", err)
	}
	published, originals := translatePatterns(compact)
	patterns := &engine{originals: originals, timeLeft: matchTime}
	d, err := compile(published, patterns)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid: %w", err)
	}
	if patterns.backtracks.Load() {
		return newTimedDocument(d, patterns), nil
	}
	return d, nil
}

// MustCompile is like [Compile], but panics on an error.
func MustCompile(text string) schema.Document {
	d, err := Compile(text)
	if err != nil {
		panic("handwritten: " + err.Error())
	}
	return d
}

func compile(text []byte, patterns *engine) (*document, error) {
	const location = "schema:///document.json"
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(noLoader{})
	compiler.UseRegexpEngine(patterns.compile)
	if err := compiler.AddResource(location, parsed); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return nil, err
	}
	schemas := map[string]*jsonschema.Schema{}
	index(schemas, compiled)
	return &document{json: text, compiled: compiled, shape: shapesOf(text).of(compiled), schemas: schemas}, nil
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("other documents are never fetched; copy the definition into $defs")
}

type document struct {
	json     []byte
	compiled *jsonschema.Schema
	shape    *loose.Shape
	schemas  map[string]*jsonschema.Schema // by location
}

func (d *document) JSON() []byte { return d.json }

func (d *document) Conform(value []byte) ([]byte, error) { return d.conform(value, false) }

// ConformReadOnly is Conform for a call that changes nothing, where a blank for an optional argument means none.
func (d *document) ConformReadOnly(value []byte) ([]byte, error) { return d.conform(value, true) }

func (d *document) conform(value []byte, readOnly bool) ([]byte, error) {
	if !isJSON(value) {
		return nil, notJSON()
	}
	if isCrowded(value) {
		return nil, tooManyValues()
	}
	var problems report.List
	if value = d.shape.Conform(value, readOnly, &problems); isCrowded(value) { // defaults, and JSON out of strings, add to it
		return nil, tooManyValues()
	}
	if problems.Len() > 0 {
		return nil, &schema.Error{Problems: report.Problems[schema.Problem](&problems)}
	}
	if err := d.validate(value); err != nil {
		return nil, err
	}
	return value, nil
}

func (d *document) Validate(value []byte) error {
	if !isJSON(value) {
		return notJSON()
	}
	return d.validate(value)
}

func isJSON(value []byte) bool {
	return jsontext.Value(value).IsValid(jsontext.AllowInvalidUTF8(true))
}

func notJSON() error { return &schema.Error{Problems: []schema.Problem{{Message: "not valid JSON"}}} }

func (d *document) validate(value []byte) error {
	var problems report.List
	c := rawjson.Reread(value)
	instance := instanceOf(c, &problems)
	if c.Close(); problems.Len() == 0 {
		if failure, ok := errors.AsType[*jsonschema.ValidationError](d.compiled.Validate(instance)); ok {
			explainer{&problems, instance, d.schemas}.explain(failure)
		}
	}
	if problems.Len() == 0 {
		return nil
	}
	return &schema.Error{Problems: report.Problems[schema.Problem](&problems)}
}
