package schema_test

import (
	"fmt"
	"net/url"
	"reflect"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/testkit/spectest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
)

type survey struct {
	Email   string    `json:"email" doc:"For the receipt." jsonschema:"title=Email,format=email"`
	Copies  uint8     `json:"copies" jsonschema:"default=1"`
	Tip     *float64  `json:"tip" jsonschema:"minimum=0.5"`
	Gift    bool      `json:"gift,omitempty"`
	Day     time.Time `json:"day,omitzero" jsonschema:"format=date"`
	Site    *url.URL  `json:"site"`
	Color   color     `json:"color,omitempty"`
	Colors  []color   `json:"colors,omitempty" jsonschema:"maxItems=2"`
	Volume  level     `json:"volume" jsonschema:"default=high"`
	Volumes []level   `json:"volumes,omitempty" jsonschema:"enum=high"`
}

func surveyForm() *schema.Input {
	return must(schema.NewForm(reflect.TypeFor[survey](), schema.Options{}))
}

func TestFormControls(t *testing.T) {
	for name, want := range map[string]string{
		"email":   `{"type":"string","title":"Email","description":"For the receipt.","format":"email"}`,
		"colors":  `{"type":"array","maxItems":2,"items":{"type":"string","enum":["red","green"]}}`,
		"volume":  `{"type":"string","oneOf":[{"title":"Quiet","const":"low"},{"title":"Loud","const":"high"}],"default":"high"}`,
		"volumes": `{"type":"array","items":{"anyOf":[{"title":"Loud","const":"high"}]}}`,
	} {
		wantText(t, rawjson.Lookup(surveyForm().JSON(), "properties", name), want)
	}
}

func TestFormFitsTheSpecification(t *testing.T) {
	spectest.Require(t)
	params := fmt.Sprintf(`"method":"elicitation/create","params":{"mode":"form","message":"?","requestedSchema":%s}`, surveyForm().JSON())
	spectest.ValidateExact(t, protocol.Revision("2025-11-25"), "", []byte(`{"jsonrpc":"2.0","id":1,`+params+`}`))
	spectest.ValidateExact(t, protocol.Revision("2026-07-28"), "tools/call",
		[]byte(`{"jsonrpc":"2.0","id":1,"result":{"resultType":"input_required","inputRequests":{"q":{`+params+`}}}}`))
}

func TestFormAnswers(t *testing.T) {
	got := must(surveyForm().Decode([]byte(`{"email":"a@example.com","colors":["red"],"extra":1}`))).Interface()
	if want := (survey{Email: "a@example.com", Copies: 1, Colors: []color{"red"}, Volume: 1}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	_, err := surveyForm().Decode([]byte(`{"email":"a","volumes":["low"]}`))
	wantText(t, problemsOf(t, err), "email: expected an email address, got \"a\"\nvolumes[0]: expected \"high\", got \"low\"")
}

func TestFormRefuses(t *testing.T) {
	for typ, want := range map[reflect.Type]string{
		reflect.TypeFor[string]():                    "use a struct",
		holderOf[pair](``):                           "a form is flat",
		holderOf[any](``):                            "a form is flat",
		holderOf[*link](``):                          "a form is flat",
		holderOf[[]string](``):                       "a slice of a string enum",
		holderOf[[][]color](``):                      "a slice of a string enum",
		holderOf[[]int](`jsonschema:"enum=1"`):       "a slice of a string enum",
		holderOf[int](`jsonschema:"enum=1"`):         "must be strings",
		holderOf[string](`jsonschema:"format=uuid"`): "cannot show the format uuid",
	} {
		_, err := schema.NewForm(typ, schema.Options{})
		wantError(t, err, want)
	}
}

func TestHandwrittenForm(t *testing.T) {
	const text = `{"type":"object","properties":{"a":{"type":"integer","default":4}}}`
	form := must(schema.NewForm(reflect.TypeFor[pair](), schema.Options{Document: handwritten.MustCompile(text)}))
	wantText(t, form.JSON(), text)
	if got := must(form.Decode(nil)).Interface(); got != (pair{4}) {
		t.Errorf("got %v", got)
	}
	nested := handwritten.MustCompile(`{"type":"object","properties":{"a":{"type":"object"}}}`)
	_, err := schema.NewForm(reflect.TypeFor[pair](), schema.Options{Document: nested})
	wantError(t, err, "field a", "a form is flat")
}
