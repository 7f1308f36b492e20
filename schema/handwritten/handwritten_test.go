package handwritten_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
)

func TestPublishedAsGiven(t *testing.T) {
	got := handwritten.MustCompile(`{ "z": 1.50, "title": "\u00e9 <",
		"$schema": "https://json-schema.org/draft/2020-12/schema" }`).JSON()
	if want := `{"z":1.50,"title":"\u00e9 <","$schema":"https://json-schema.org/draft/2020-12/schema"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCompileRefuses(t *testing.T) {
	for text, want := range map[string]string{
		``:                     "not valid JSON",
		`{} {}`:                "not valid JSON",
		`{"a":1,"a":2}`:        "not valid JSON",
		`{"type":"text"}`:      "/type",
		`{"$ref":"#/$defs/a"}`: "not found",
		`{"pattern":"("}`:      "pattern",
	} {
		if _, err := handwritten.Compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want one that says %q", text, err, want)
		}
	}
	defer func() {
		if recover() == nil {
			t.Error("MustCompile did not panic")
		}
	}()
	handwritten.MustCompile(`{`)
}

func TestNothingIsFetched(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer site.Close()
	file := filepath.Join(t.TempDir(), "a.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, keyword := range []string{"$ref", "$schema"} {
		for _, address := range []string{site.URL, "file://" + filepath.ToSlash(file)} {
			_, err := handwritten.Compile(fmt.Sprintf(`{%q:%q}`, keyword, address))
			if err == nil || !strings.Contains(err.Error(), "never fetched") {
				t.Errorf("%s of %s: error = %v", keyword, address, err)
			}
		}
	}
}

func TestConform(t *testing.T) {
	const recursive = `{"$ref":"#/$defs/n","$defs":{"n":{"type":"object","properties":{"v":{"type":"integer"},"n":{"$ref":"#/$defs/n"}}}}}`
	for _, c := range []struct{ schema, sent, want string }{
		{`{"type":"integer"}`, `"7.0"`, `7`},
		{`{"type":"integer"}`, `9007199254740993`, `9007199254740993`},
		{`{"type":["string","integer"]}`, `"7"`, `"7"`},
		{`{"enum":[1,2]}`, `"2"`, `2`},
		{`{"const":"1"}`, `1`, `"1"`},
		{`{"minimum":0}`, `0e999999999`, `0e999999999`},
		{`{}`, `"[1]"`, `"[1]"`},
		{`{"type":"array","prefixItems":[{"type":"string"}],"items":{"type":"boolean"}}`, `"[1, \"true\"]"`, `["1",true]`},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","items":{"type":"number"}}`, `["1.5"]`, `[1.5]`},
		{`{"additionalProperties":{"type":"integer"}}`, `{"a":"1"}`, `{"a":1}`},
		{`{"patternProperties":{"a":{}},"additionalProperties":{"type":"integer"}}`, `{"a":"1"}`, `{"a":"1"}`},
		{`{"allOf":[{"properties":{"a":{"type":"integer"}}},{"properties":{"b":{"default":1.50}}}]}`, `{"a":"1"}`, `{"a":1,"b":1.50}`},
		{`{"properties":{"a":{"type":"integer","default":5},"b":{"type":"integer","default":5}}}`, `{"a":null,"b":0}`, `{"b":0,"a":5}`},
		{`{"properties":{"a":{"type":["integer","null"],"default":5}}}`, `{"a":null}`, `{"a":null}`},
		{`{"properties":{"a":{"type":"string","default":null}}}`, `{}`, `{}`},
		{`{"anyOf":[{"type":"array","items":{"type":"integer"}},{"type":"null"}]}`, `"[\"1\"]"`, `[1]`},
		{recursive, `{"n":{"n":"{\"v\":\"1\"}"}}`, `{"n":{"n":{"v":1}}}`},
	} {
		d := handwritten.MustCompile(c.schema)
		if got, err := d.Conform([]byte(c.sent)); err != nil || string(got) != c.want {
			t.Errorf("%s under %s = %s, %v; want %s", c.sent, c.schema, got, err, c.want)
		}
		if err := d.Validate([]byte(c.want)); err != nil {
			t.Errorf("%s under %s: %v", c.want, c.schema, err)
		}
	}
}

func TestMessages(t *testing.T) {
	for _, c := range []struct{ schema, sent, want string }{
		{`{}`, `{`, `not valid JSON`},
		{`{"type":"integer"}`, `"1"`, `expected an integer, got "1"`},
		{`{"items":{"properties":{"0":{"minimum":0.5}}}}`, `[{"0":0}]`, `[0].0: expected at least 0.5, got 0`},
		{`{"properties":{"b":{"maximum":1},"a":{"multipleOf":2}}}`, `{"b":2,"a":1}`,
			"a: expected a multiple of 2, got 1\nb: expected at most 1, got 2"},
		{`{"items":{"properties":{"b":{},"a":{}},"additionalProperties":false}}`, `[{"c":1}]`, `[0].c: unknown key; the valid keys are a, b`},
		{`{"required":["a"]}`, `{}`, `a: required, but missing`},
		{`{"enum":["a",1]}`, `[]`, `expected one of "a", 1, got an array`},
		{`{"pattern":"^a"}`, `"b"`, `expected a match for the pattern ^a, got "b"`},
		{`{"minLength":2}`, `"b"`, `expected at least 2 characters, got 1`},
		{`{"uniqueItems":true}`, `[1,2,1.0]`, `[2]: repeats item 0; the items must all differ`},
		{`{"properties":{"a":false}}`, `{"a":1}`, `a: 1 is not allowed here`},
		{`{"unevaluatedProperties":false}`, `{"a":1}`, `a: 1 is not allowed here`},
		{`{"if":{"required":["a"]},"then":{"required":["b"]}}`, `{"a":1}`, `b: required, but missing`},
		{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{}`, `expected a string or null, got an object`},
		{`{"anyOf":[{"type":"array","minItems":1},{"type":"null"}]}`, `[]`, `expected at least 1 item, got 0`},
		{`{"oneOf":[{"required":["a"]},{"required":["b"]}]}`, `{}`,
			"matches none of 2 alternatives; fix the problems of any one, which follow\na: required, but missing\nb: required, but missing"},
		{`{"oneOf":[{},{}]}`, `1`, `matches more than one of the schemas under oneOf`},
		{`{"contains":{"const":1},"maxContains":1}`, `[1,1]`, `does not satisfy the keyword maxContains`},
		{`{"items":{"minimum":0}}`, `[1e999999]`, `[0]: expected a number of at most 400 digits, got 1e999999`},
	} {
		err := handwritten.MustCompile(c.schema).Validate([]byte(c.sent))
		if _, ok := errors.AsType[*schema.Error](err); !ok || err.Error() != c.want {
			t.Errorf("%s under %s:\n got %v\nwant %s", c.sent, c.schema, err, c.want)
		}
	}
}

func TestErrorsAreBounded(t *testing.T) {
	long := `"` + strings.Repeat("x", 1000) + `"`
	_, err := handwritten.MustCompile(`{"items":{"type":"integer"}}`).Conform([]byte("[" + strings.Repeat(long+",", 1000) + "1]"))
	if bad, ok := errors.AsType[*schema.Error](err); !ok || len(bad.Problems) != 21 || len(err.Error()) > 4096 {
		t.Errorf("error = %.5000v", err)
	}
}

func TestSchemaDoesNotLinkTheValidator(t *testing.T) {
	imports, err := exec.Command("go", "list", "-deps", "..").Output()
	if err != nil || strings.Contains(string(imports), "santhosh-tekuri") {
		t.Errorf("go list: %v\n%s", err, imports)
	}
}
