package schema_test

import (
	"net/http"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/schema"
)

func TestMalformedTags(t *testing.T) {
	for tag, want := range map[string]string{
		`jsonschema:"pattern=^\d+$"`:         "jsonschema",
		`json:"f", jsonschema:"minLength=1"`: "jsonschema",
		`json:"f",jsonschema:"minLength=1"`:  "jsonschema",
		`jsonschema: "minLength=1"`:          "jsonschema",
		`doc:"open`:                          "doc",
		`header:Region`:                      "header",
		`db:f json:"f"`:                      "json",
	} {
		_, err := schema.NewInput(holderOf[string](tag), schema.Options{})
		wantError(t, err, "field V", "its "+want+" tag", `\\d`)
	}
	for _, tag := range []string{`doc:"as in header:"`, `mydoc:"x" x-header:"y"`, `check:"\d" mydoc:"x" doc:"y"`} {
		if _, err := schema.NewInput(holderOf[string](tag), schema.Options{}); err != nil {
			t.Errorf("%s: %v", tag, err)
		}
	}
}

type (
	Described struct{ A int }
	Aliased   struct{ A int }
	Stars     = rating

	redescribed[T any] struct {
		Described
		B T
	}
	rewritten struct {
		shipment
		B int
	}
)

func (Described) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Title: "inner"}
}
func (Aliased) JSONSchemaAlias() any                         { return pair{} }
func (redescribed[T]) JSONSchemaExtend(s *jsonschema.Schema) { s.Title = "outer" }
func (*rewritten) JSONSchemaExtend(s *jsonschema.Schema)     { s.Title = "outer" }

func TestHooksOfEmbeddedTypes(t *testing.T) {
	for _, value := range []any{
		struct {
			Described
			B int
		}{},
		struct {
			*Aliased
			B int
		}{},
		struct {
			shipment
			B int
		}{},
	} {
		_, err := schema.NewInput(reflect.TypeOf(value), schema.Options{})
		wantError(t, err, "embeds schema_test.", "give the embedded field a json name")
	}
	wantText(t, inputOf[struct{ Described }]().JSON(), `{"type":"object","title":"inner","properties":{}}`)
	wantText(t, inputOf[struct {
		Described `json:"d"`
		Stars
	}]().JSON(), `{"type":"object","properties":{"d":{"type":"object","title":"inner"},`+
		`"Stars":{"type":"integer","minimum":0,"maximum":5,"examples":[3],"x-unit":"stars"}},"required":["d","Stars"],"additionalProperties":false}`)
	for _, in := range []*schema.Input{inputOf[redescribed[int]](), inputOf[rewritten]()} {
		_, err := in.Decode([]byte(`{"A":1}`))
		wantError(t, err, "B: required")
	}
}

type moment time.Time

func TestResultsThatWouldLoseTheirData(t *testing.T) {
	for typ, want := range map[reflect.Type]string{
		holderOf[moment](``):          "struct{ time.Time }",
		holderOf[struct{ n int }](``): "export its fields",
		holderOf[[]error](``):         "use a string",
	} {
		_, err := schema.NewOutput(typ, schema.Options{})
		wantError(t, err, "field V", want)
	}
	_, err := schema.NewInput(holderOf[moment](``), schema.Options{})
	wantError(t, err, "struct{ time.Time }")
	outputOf[struct {
		sync.Mutex
		Set map[string]struct{}
	}]()
}

type (
	Page struct {
		Limit int `json:"limit" jsonschema:"default=20"`
	}
	Ring struct{ *Arc }
	Arc  struct {
		N    int  `jsonschema:"default=1"`
		Ring Ring `json:",omitzero"`
	}
)

func TestAbsentStructsGetTheirDefaults(t *testing.T) {
	type args struct {
		Page    Page                `json:"page,omitzero"`
		Deep    struct{ Page Page } `json:",omitzero"`
		Ship    shipment            `json:",omitzero"`
		Pointer *Page
	}
	want := args{Page: Page{20}, Deep: struct{ Page Page }{Page{20}}, Ship: shipment{Weight: 1}}
	for _, sent := range []string{`{}`, `{"page":null}`, `{"page":{}}`} {
		if got := must(inputOf[args]().Decode([]byte(sent))).Interface(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", sent, got, want)
		}
	}
	if got := must(inputOf[Ring]().Decode(nil)).Interface().(Ring); got.N != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAForgottenDepIsNamedWhole(t *testing.T) {
	client := reflect.TypeFor[*http.Client]()
	_, err := schema.NewInput(client, schema.Options{})
	wantError(t, err, "server.Dep[*http.Client]")
	_, err = schema.NewParams([]schema.Param{{Name: "c", Type: client}}, schema.Options{})
	wantError(t, err, "server.Dep[*http.Client]")
}
