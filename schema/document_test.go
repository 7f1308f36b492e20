package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
)

func withDocument(text string) schema.Options {
	return schema.Options{Document: handwritten.MustCompile(text)}
}

const query = `{"type":"object","required":["n"],"properties":{` +
	`"n":{"type":"integer","minimum":1,"x-mcp-header":"N"},` +
	`"tags":{"type":"array","description":"Labels.","items":{"enum":["a","b"]},"default":["a"]}}}`

func TestInputWithDocument(t *testing.T) {
	// The Document alone decides: the tags of the struct do not count.
	type args struct {
		N     uint8 `json:"n" jsonschema:"maximum=1"`
		Other int
	}
	for _, want := range []any{
		args{N: 2},
		json.RawMessage(`{"n":2,"tags":["a"]}`),
		map[string]any{"n": 2.0, "tags": []any{"a"}},
	} {
		in := must(schema.NewInput(reflect.TypeOf(want), withDocument(query)))
		wantText(t, in.JSON(), query)
		if got := must(in.Decode([]byte(`{"n":"2"}`))).Interface(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v", got, want)
		}
		_, err := in.Decode([]byte(`{"n":0}`))
		wantText(t, problemsOf(t, err), "n: expected at least 1, got 0")
	}
	_, err := must(schema.NewInput(reflect.TypeFor[args](), withDocument(query))).Decode([]byte(`{"n":300}`))
	wantText(t, problemsOf(t, err), "n: expected an integer from 0 to 255, got 300")
}

func TestDocumentArguments(t *testing.T) {
	in := must(schema.NewInput(reflect.TypeFor[any](), withDocument(query)))
	wantText(t, fmt.Sprint(in.Headers(), in.Fields()), "[{Mcp-Param-N [n]}] [{n    true false <nil> [] []} {tags   Labels. false true <nil> [] [a b]}]")
	wantText(t, fmt.Sprint(must(in.DecodeText(map[string][]string{"n": {"3"}, "tags": {"b"}}))), "map[n:3 tags:[b]]")
}

func TestDocumentRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"type":"array"}`: `"type":"object"`,
		`true`:             `"type":"object"`,
		`{"type":"object","$defs":{"a":{"type":"string","x-mcp-header":"A"}}}`:                  "only properties lead to",
		`{"type":"object","anyOf":[{"properties":{"a":{"type":"string","x-mcp-header":"A"}}}]}`: "only properties lead to",
		`{"type":"object","properties":{"a":{"type":"string","x-mcp-header":1}}}`:               "HTTP token",
	} {
		_, err := schema.NewInput(reflect.TypeFor[any](), withDocument(text))
		wantError(t, err, want)
	}
	_, err := schema.NewInput(reflect.TypeFor[[]int](), withDocument(query))
	wantError(t, err, "cannot hold a JSON object")
	_, err = schema.NewOutput(reflect.TypeFor[[]int](), withDocument(`{"type":"array"}`))
	wantError(t, err, `"type":"object"`)
}

func TestOutputWithDocument(t *testing.T) {
	out := must(schema.NewOutput(reflect.TypeFor[any](), withDocument(query)))
	wantText(t, out.JSON(), query)
	wantText(t, must(out.Append([]byte("> "), reflect.ValueOf(map[string]int{"n": 1}))), `> {"n":1}`)
	_, err := out.Append(nil, reflect.ValueOf(map[string]string{"n": "1"}))
	wantError(t, err, `n: expected an integer, got "1"`)
	if _, blamesCaller := errors.AsType[*schema.Error](err); blamesCaller {
		t.Error("a bad result is reported as bad input")
	}

	list := must(schema.NewOutput(reflect.TypeFor[[]int](), withDocument(`{"type":"object","properties":{"result":{"maxItems":1}}}`)))
	wantText(t, must(list.Append(nil, reflect.ValueOf([]int{1}))), `{"result":[1]}`)
	_, err = list.Append(nil, reflect.ValueOf([]int{1, 2}))
	wantError(t, err, "result: expected at most 1 item")
}
