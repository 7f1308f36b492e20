package schema_test

import (
	"reflect"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/schema"
)

// A code supplies its schema through a pointer receiver.
type code string

func (*code) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: "^[0-9]+$", Default: "0"}
}

// A shipment goes either to an address or to a locker.
type shipment struct {
	Weight uint8  `json:"weight" jsonschema:"default=1"`
	To     string `json:"to,omitempty" jsonschema:"minLength=1"`
	Locker []int  `json:"locker,omitempty" jsonschema:"minItems=1,uniqueItems"`
}

func (shipment) JSONSchemaExtend(s *jsonschema.Schema) {
	s.OneOf = []*jsonschema.Schema{{Required: []string{"to"}}, {Required: []string{"locker"}}}
	s.Properties.Value("weight").Not = &jsonschema.Schema{Const: 13}
}

type location struct{ point }

func (location) JSONSchemaAlias() any { return [2]int{} }

// An either is an array or a bool.
type either struct{ point }

func (either) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array"}, {Type: "boolean"}}}
}

type rating uint8

func (rating) JSONSchemaExtend(s *jsonschema.Schema) {
	s.Maximum, s.Examples, s.Extras = "5", []any{3}, map[string]any{"x-unit": "stars"}
}

func TestHooksArePublished(t *testing.T) {
	for typ, want := range map[reflect.Type]string{
		holderOf[code](`jsonschema:"maxLength=3"`): `{"type":"string","maxLength":3,"pattern":"^[0-9]+$","default":"0"}`,
		holderOf[rating](``):                       `{"type":"integer","minimum":0,"maximum":5,"examples":[3],"x-unit":"stars"}`,
		holderOf[location](``):                     `{"type":"array","minItems":2,"maxItems":2,"items":{"type":"integer"}}`,
		holderOf[either](``):                       `{"anyOf":[{"type":"array","items":{}},{"type":"boolean"}]}`,
	} {
		wantText(t, propertyOf(must(schema.NewInput(typ, schema.Options{})).JSON()), want)
	}
}

func TestHooksConvertAndApplyDefaults(t *testing.T) {
	type args struct {
		A, B  code
		Where location
		What  shipment
	}
	got := must(inputOf[args]().Decode([]byte(`{"A":12,"Where":"[\"1\",2.0]","What":{"to":null,"locker":["4"]}}`))).Interface()
	if want := (args{"12", "0", location{point{1, 2}}, shipment{Weight: 1, Locker: []int{4}}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestHooksAreEnforced(t *testing.T) {
	in := inputOf[shipment]()
	published := compileOracle(t, in.JSON())
	for sent, want := range map[string]string{
		`{}`:                      "expected exactly one of these: to, locker",
		`{"to":"a","locker":[1]}`: "expected exactly one of these: to, locker",
		`{"to":"a","weight":13}`:  "weight: 13 is not allowed here",
		`{"to":"a","weight":256}`: "weight: expected at most 255, got 256",
		`{"to":"a","x":1}`:        "x: unknown key; the valid keys are weight, to, locker",
		`{"locker":[1,1]}`:        "locker[1]: repeats item 0; the items must all differ",
		`{"locker":{}}`:           "locker: expected an array, got an object",
	} {
		_, err := in.Decode([]byte(sent))
		wantText(t, problemsOf(t, err), want)
		if verdict(published, []byte(sent)) == nil {
			t.Errorf("the schema allows %s", sent)
		}
	}
	_, err := outputOf[[]shipment]().Append(nil, reflect.ValueOf([]shipment{{Weight: 13, To: "a"}}))
	wantError(t, err, "[0].weight: 13 is not allowed here")
	_, err = inputOf[struct{ V either }]().Decode([]byte(`{"V":{}}`))
	wantError(t, err, "V: expected a match for one of the schemas under anyOf, got an object")
}

type (
	refHook       int
	cyclicHook    int
	panickingHook int
	stringHook    struct{ A int }
	recursiveHook struct{ Next *recursiveHook }
)

func (refHook) JSONSchema() *jsonschema.Schema            { return &jsonschema.Schema{Ref: "#/$defs/x"} }
func (panickingHook) JSONSchema() *jsonschema.Schema      { panic("boom") }
func (stringHook) JSONSchema() *jsonschema.Schema         { return &jsonschema.Schema{Type: "string"} }
func (recursiveHook) JSONSchemaExtend(*jsonschema.Schema) {}

func (cyclicHook) JSONSchema() *jsonschema.Schema {
	s := &jsonschema.Schema{}
	s.Items = s
	return s
}

func TestHooksThatCannotBeEnforced(t *testing.T) {
	for typ, want := range map[reflect.Type]string{
		holderOf[refHook](``):       "hand-written",
		holderOf[cyclicHook](``):    "contains itself",
		holderOf[panickingHook](``): "panicked on the zero value: boom",
		holderOf[stringHook](``):    `says "string", but JSON carries it as "object"`,
		holderOf[recursiveHook](``): "recursive",
	} {
		_, err := schema.NewInput(typ, schema.Options{})
		wantError(t, err, "field V", want)
	}
}
