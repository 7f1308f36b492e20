package schema_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/source"
	"github.com/mcpfunc/mcpfunc/schema"
)

func propertyOf(published []byte) []byte { return rawjson.Lookup(published, "properties", "v") }

func TestInputProperties(t *testing.T) {
	for _, c := range []struct {
		typ  reflect.Type
		want string
	}{
		{holderOf[int](``), `{"type":"integer"}`},
		{holderOf[*int8](``), `{"type":"integer","minimum":-128,"maximum":127}`},
		{holderOf[uint64](``), `{"anyOf":[{"type":"integer","minimum":0},{"type":"string","pattern":"^-?[0-9]+$"}]}`},
		{holderOf[int64](`jsonschema:"minimum=1,maximum=9"`), `{"type":"integer","minimum":1,"maximum":9}`},
		{holderOf[uint8](`jsonschema:"minimum=1,maximum=300"`), `{"type":"integer","minimum":1,"maximum":255}`},
		{holderOf[json.Number](``), `{"type":"number"}`},
		{holderOf[any](``), `{}`},
		{holderOf[[]json.RawMessage](``), `{"type":"array","items":{}}`},
		{holderOf[point](``), `{}`},
		{holderOf[[]byte](``), `{"type":"string","contentEncoding":"base64"}`},
		{holderOf[time.Time](``), `{"type":"string","format":"date-time"}`},
		{holderOf[time.Duration](`doc:"Wait."`), `{"type":"string","description":"Wait. A duration such as \"1m30s\"."}`},
		{holderOf[*url.URL](``), `{"type":"string","format":"uri"}`},
		{holderOf[netip.Addr](``), `{"type":"string"}`},
		{holderOf[slog.Level](``), `{"type":"string"}`},
		{holderOf[level](`jsonschema:"default=high"`), `{"type":"string","enum":["low","high"],"default":"high"}`},
		{holderOf[[2]bool](``), `{"type":"array","minItems":2,"maxItems":2,"items":{"type":"boolean"}}`},
		{holderOf[map[int]bool](``),
			`{"type":"object","propertyNames":{"type":"string","pattern":"^(0|-?[1-9][0-9]*)$"},"additionalProperties":{"type":"boolean"}}`},
		{holderOf[bool](`json:"v,string"`), `{"type":"string","enum":["true","false"]}`},
		{holderOf[struct{}](``), `{"type":"object","properties":{},"additionalProperties":false}`},
		{holderOf[[]int](`jsonschema:"minItems=1,uniqueItems,minimum=0,default=1,default=2"`),
			`{"type":"array","minItems":1,"uniqueItems":true,"items":{"type":"integer","minimum":0},"default":[1,2]}`},
		{holderOf[string](`jsonschema:"title=T,description=a\\, b,example=x,readOnly" jsonschema_extras:"x-a=true,x-b=c"`),
			`{"type":"string","title":"T","description":"a, b","examples":["x"],"readOnly":true,"x-a":true,"x-b":"c"}`},
		{holderOf[string](`doc:"Wins, always." jsonschema:"description=loses,minLength=1"`),
			`{"type":"string","description":"Wins, always.","minLength":1}`},
	} {
		published := must(schema.NewInput(c.typ, schema.Options{})).JSON()
		wantText(t, propertyOf(published), c.want)
		compileOracle(t, published)
	}
}

func TestOutputSaysMayBeNull(t *testing.T) {
	for tag, want := range map[string]string{
		`doc:"D"`:            `{"description":"D","anyOf":[{"type":"integer"},{"type":"null"}]}`,
		`json:"v,omitempty"`: `{"type":"integer"}`,
		`json:"v,omitzero" header:"of another library"`: `{"type":"integer"}`,
	} {
		wantText(t, propertyOf(must(schema.NewOutput(holderOf[*int](tag), schema.Options{BareIntegers: true})).JSON()), want)
	}
}

func TestTagsStayOnTheirField(t *testing.T) {
	type args struct {
		A color `jsonschema:"enum=red,title=A"`
		B color `json:",omitempty"`
		C color `jsonschema:"-"`
	}
	wantText(t, inputOf[args]().JSON(), `{"type":"object","properties":{"A":{"type":"string","title":"A","enum":["red"]},`+
		`"B":{"type":"string","enum":["red","green"]}},"required":["A"],"additionalProperties":false}`)
}

type (
	chain[T any] struct {
		Value T
		Next  *chain[T]
	}
	nest map[string]nest
)

func TestRecursiveTypes(t *testing.T) {
	const body = `{"type":"object","properties":{"next":{"$ref":"#/$defs/link"}},"additionalProperties":false`
	wantText(t, inputOf[link]().JSON(), body+`,"$defs":{"link":`+body+`}}}`)

	type args struct {
		Ints  chain[int]
		Bools chain[bool]
		Nest  nest
	}
	in := inputOf[args]()
	published := compileOracle(t, in.JSON())
	for sent, valid := range map[string]bool{
		`{"Ints":{"Value":1,"Next":{"Value":2}},"Bools":{"Value":true,"Next":{"Value":true}},"Nest":{"a":{}}}`: true,
		`{"Ints":{"Value":1},"Bools":{"Value":true,"Next":{"Value":2}},"Nest":{}}`:                             false,
		`{"Ints":{"Value":1},"Bools":{"Value":true},"Nest":{"a":{"b":1}}}`:                                     false,
	} {
		_, err := in.Decode([]byte(sent))
		if theirs := verdict(published, []byte(sent)); (err == nil) != valid || (theirs == nil) != valid {
			t.Errorf("%s: Decode says %v and the schema %v; want valid = %v", sent, err, theirs, valid)
		}
	}
}

type (
	author struct{ Books []book }
	book   struct{ Authors []author }
)

func TestMutualRecursionIgnoresEarlierPlans(t *testing.T) {
	for _, in := range []*schema.Input{inputOf[author](), inputOf[book]()} {
		var published struct {
			Defs map[string]any `json:"$defs"`
		}
		if err := json.Unmarshal(in.JSON(), &published); err != nil || len(published.Defs) != 1 {
			t.Errorf("want one definition in %s: %v", in.JSON(), err)
		}
		compileOracle(t, in.JSON())
	}
	wantText(t, rawjson.Lookup(inputOf[book]().JSON(), "properties", "Authors", "items", "properties", "Books", "items"), `{"$ref":"#/$defs/book"}`)
	_, err := inputOf[book]().Decode([]byte(`{"Authors":[{"Books":[{}]}]}`))
	wantText(t, problemsOf(t, err), "Authors[0].Books[0].Authors: required, but missing; expected an array")
}

type (
	wrongEnum string
	emptyEnum string
	loop      *loop
)

func (wrongEnum) Enum() []string    { return []string{"a"} }
func (emptyEnum) Enum() []emptyEnum { return nil }

func TestRegistrationErrors(t *testing.T) {
	type inner struct{ C chan int }
	for _, c := range []struct {
		typ  reflect.Type
		want string
	}{
		{reflect.TypeFor[int](), "use a struct"},
		{reflect.TypeFor[map[string]int](), "hand-written"},
		{reflect.TypeFor[*sql.DB](), "server.Dep[*sql.DB]"},
		{holderOf[*sql.DB](``), "field V: sql.DB has no exported fields"},
		{reflect.TypeFor[struct{ sure bool }](), "export its fields"},
		{reflect.TypeFor[struct {
			*sql.DB
			Q string
		}](), "field DB: sql.DB has no exported fields"},
		{reflect.TypeFor[struct{ *hidden }](), "embed the struct by value"},
		{holderOf[[]inner](``), `field V.C: JSON cannot carry chan int; use another type, or tag the field json:"-"`},
		{holderOf[func(func(int) bool)](``), `field V: JSON cannot carry the iterator func(func(int) bool); collect it into a slice or a map`},
		{holderOf[func()](``), "cannot carry func()"},
		{holderOf[struct {
			time.Time
			Who string
		}](``), "methods of the time.Time that it embeds, which would lose its field Who"},
		{holderOf[[]struct {
			Slots int
			*netip.Addr
		}](``), "would lose its field Slots"},
		{holderOf[time.Duration](`jsonschema:"maximum=1h"`), "a bound applies only to a number"},
		{holderOf[complex128](``), "cannot carry complex128"},
		{holderOf[io.Reader](``), "server.Dep[io.Reader]"},
		{holderOf[map[pair]int](``), "map key"},
		{holderOf[loop](``), "named pointer"},
		{holderOf[wrongEnum](``), "make it return []schema_test.wrongEnum"},
		{holderOf[emptyEnum](``), "at least one value"},
		{holderOf[int](`jsonschema:"minimun=1"`), `field V: unknown jsonschema tag key "minimun"`},
		{holderOf[int](`jsonschema:"enum=1,2"`), `write a comma inside a value as \\,`},
		{holderOf[int](`jsonschema:"minimum"`), "needs a value"},
		{holderOf[int](`jsonschema:"minimum=+1"`), "write a JSON number"},
		{holderOf[int](`jsonschema:"minimum=2,maximum=1"`), "no number is both at least 2 and at most 1"},
		{holderOf[int](`jsonschema:"multipleOf=0"`), "above zero"},
		{holderOf[int](`jsonschema:"minLength=1"`), "minLength applies to a string"},
		{holderOf[int](`jsonschema:"default=x"`), `default=x does not fit the field: expected an integer`},
		{holderOf[int](`jsonschema:"default=0,minimum=1"`), "expected at least 1"},
		{holderOf[int](`jsonschema_extras:"minContains=1"`), "not enforced"},
		{holderOf[time.Duration](`jsonschema:"default=5"`), "expected a duration"},
		{holderOf[time.Time](`jsonschema:"format=email"`), "date-time or date"},
		{holderOf[color](`jsonschema:"enum=blue"`), "enum=blue does not fit"},
		{holderOf[string](`jsonschema:"maxLength=-1"`), "whole number"},
		{holderOf[string](`jsonschema:"minLength=2,maxLength=1"`), "above the greatest"},
		{holderOf[string](`jsonschema:"pattern=(?=a)"`), "package regexp"},
		{holderOf[[]int](`jsonschema:"uniqueItems=yes"`), "true or false"},
		{holderOf[[2]int](`jsonschema:"maxItems=3"`), "fixed length"},
		{holderOf[[]tree](`jsonschema:"uniqueItems"`), "recursive"},
		{holderOf[*link](`jsonschema:"default={}"`), "recursive"},
		{holderOf[string](`header:""`), "HTTP token"},
		{holderOf[string](`header:"A B"`), `"A B" of "v" is not an HTTP token`},
		{holderOf[float64](`header:"A"`), "not on a string, an integer or a boolean"},
		{holder(reflect.SliceOf(holderOf[int](`header:"A"`)), ``), "only properties lead to"},
		{reflect.TypeFor[struct {
			A string `header:"Region"`
			B string `header:"region"`
		}](), "more than case"},
	} {
		_, err := schema.NewInput(c.typ, schema.Options{})
		wantError(t, err, c.want)
	}
	_, err := schema.NewOutput(holderOf[int](`jsonschema:"default=x"`), schema.Options{})
	wantError(t, err, "field V", "expected an integer")
}

func TestIsObject(t *testing.T) {
	for _, c := range []struct {
		value any
		want  bool
	}{
		{pair{}, true}, {&pair{}, true}, {struct{}{}, true},
		{new(*pair), false}, {time.Time{}, false}, {&url.URL{}, false}, {point{}, false}, {brokenJSON{}, false},
		{netip.Addr{}, false}, {map[string]int{}, false}, {struct{ time.Time }{}, false},
	} {
		if got := new(schema.Types).IsObject(reflect.TypeOf(c.value)); got != c.want {
			t.Errorf("IsObject(%T) = %v", c.value, got)
		}
	}
}

func TestFieldsHeadersAndUnportable(t *testing.T) {
	type args struct {
		Base `json:"-"`
		Extra
		Colors []color `json:"colors" jsonschema:"title=Colors" doc:"Some colors."`
		Scope  *struct {
			Region string `json:"region" header:"Region"`
			Loose  []any  `json:"loose"`
		} `json:"scope"`
		Meta map[string]int `json:"meta,omitempty"`
	}
	in := inputOf[args]()
	sameType := cmp.Comparer(func(a, b reflect.Type) bool { return a == b })
	if diff := cmp.Diff([]schema.Field{
		{Name: "note", GoName: "Note", Required: true, Type: reflect.TypeFor[string](), Index: []int{1, 0}},
		{Name: "colors", GoName: "Colors", Title: "Colors", Description: "Some colors.", List: true, Required: true,
			Type: reflect.TypeFor[[]color](), Index: []int{2}, Enum: []string{"red", "green"}},
	}, in.Fields()[:2], sameType); diff != "" {
		t.Error(diff)
	}
	wantText(t, fmt.Sprint(in.Headers(), in.Unportable()), "[{Mcp-Param-Region [scope region]}] [scope.loose[] meta]")
	wantText(t, rawjson.Lookup(in.JSON(), "properties", "scope", "properties", "region"), `{"type":"string","x-mcp-header":"Region"}`)
}

func TestParams(t *testing.T) {
	in := must(schema.NewParams([]schema.Param{
		{Name: "query", Type: reflect.TypeFor[string](), Doc: &source.Doc{Text: "What to find."}},
		{Name: `a,"b`, Type: reflect.TypeFor[*int]()},
	}, schema.Options{}))
	wantText(t, in.JSON(), `{"type":"object","properties":{"query":{"type":"string","description":"What to find."},`+
		`"a,\"b":{"type":"integer"}},"required":["query"],"additionalProperties":false}`)
	if v := must(in.Decode([]byte(`{"a,\"b":"2","query":"go"}`))); v.Field(0).String() != "go" || v.Field(1).Elem().Int() != 2 {
		t.Errorf("got %v", v)
	}
	wantText(t, must(schema.NewParams(nil, schema.Options{})).JSON(), `{"type":"object","properties":{},"additionalProperties":false}`)

	_, err := schema.NewParams([]schema.Param{{Name: "db", Type: reflect.TypeFor[*sql.DB]()}}, schema.Options{})
	wantError(t, err, "parameter db", "server.Dep")
	twice := schema.Param{Name: "n", Type: reflect.TypeFor[int]()}
	_, err = schema.NewParams([]schema.Param{twice, twice}, schema.Options{})
	wantError(t, err, "a name of its own")
}

type (
	stamped struct {
		time.Time
		Zone string
	}
	keyed struct{ ID int }
	noted struct {
		time.Time
		Note string `json:"note"`
	}
	flagged struct {
		time.Time
		Parsed bool
	}
)

func (*noted) UnmarshalJSON([]byte) error   { return nil }
func (*flagged) UnmarshalJSON([]byte) error { return nil }

func TestAnEmbeddedTypesMethodsLoseNoField(t *testing.T) {
	for want, typ := range map[string]reflect.Type{
		"its field Zone": reflect.TypeFor[struct{ stamped }](),
		"its field Note": reflect.TypeFor[noted](),
		"its field ID": reflect.TypeFor[struct {
			time.Time
			keyed
		}](),
	} {
		if _, err := schema.NewOutput(typ, schema.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", typ, err, want)
		}
	}
	must(schema.NewOutput(reflect.TypeFor[flagged](), schema.Options{}))
	must(schema.NewOutput(reflect.TypeFor[struct{ time.Time }](), schema.Options{}))
}
