package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"reflect"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/schema"
)

func TestAppend(t *testing.T) {
	type lists struct {
		L []int
		M map[string][]int
		B []byte
		A any
	}
	for _, c := range []struct {
		value any
		want  string
	}{
		{pair{1}, `{"a":1}`},
		{&pair{1}, `{"a":1}`},
		{struct{}{}, `{}`},
		{map[string]int{"b": 1, "a": 2}, `{"a":2,"b":1}`},
		{map[string]int(nil), `{}`},
		{map[int]bool{-1: true}, `{"-1":true}`},
		{map[level]*int{1: nil}, `{"high":null}`},
		{lists{M: map[string][]int{"k": nil}, A: []int(nil)}, `{"L":[],"M":{"k":[]},"B":"","A":[]}`},
		{link{&link{}}, `{"next":{"next":null}}`},
		{[]tree{{Name: "a"}}, `{"result":[{"name":"a"}]}`},
		{[]int(nil), `{"result":[]}`},
		{int64(9007199254740993), `{"result":"9007199254740993"}`},
		{int64(-9007199254740991), `{"result":-9007199254740991}`},
		{float32(0.1), `{"result":0.1}`},
		{json.Number("1.50"), `{"result":1.50}`},
		{json.Number(""), `{"result":0}`},
		{false, `{"result":false}`},
		{"a\xffb\n<", "{\"result\":\"a\ufffdb\\n<\"}"},
		{90 * time.Second, `{"result":"1m30s"}`},
		{time.Date(2026, 1, 31, 9, 30, 0, 0, time.UTC), `{"result":"2026-01-31T09:30:00Z"}`},
		{url.URL{Scheme: "https", Host: "example.com"}, `{"result":"https://example.com"}`},
		{level(1), `{"result":"high"}`},
		{slog.LevelWarn, `{"result":"WARN"}`},
		{must(bigOf("123456789012345678901")), `{"result":"123456789012345678901"}`},
		{point{1, 2}, `{"result":[1,2]}`},
		{json.RawMessage("{\n\"a\": 1}"), `{"result":{"a":1}}`},
		{json.RawMessage(nil), `{"result":null}`},
		{struct {
			Day time.Time `jsonschema:"format=date"`
		}{time.Date(2026, 1, 31, 9, 30, 0, 0, time.UTC)}, `{"Day":"2026-01-31"}`},
	} {
		t.Run(fmt.Sprintf("%T", c.value), func(t *testing.T) {
			out := must(schema.NewOutput(reflect.TypeOf(c.value), schema.Options{}))
			got := must(out.Append([]byte("> "), reflect.ValueOf(c.value)))
			wantText(t, got, "> "+c.want)
			if err := verdict(compileOracle(t, out.JSON()), got[2:]); err != nil {
				t.Errorf("against %s: %v", out.JSON(), err)
			}
			var root struct{ Type string }
			if err := json.Unmarshal(out.JSON(), &root); err != nil || root.Type != "object" {
				t.Errorf("%s is not an object schema", out.JSON())
			}
		})
	}
}

func TestAppendBare(t *testing.T) {
	wantText(t, must(outputOf[[]int]().AppendBare(nil, reflect.ValueOf([]int{1}))), `[1]`)
	wantText(t, must(outputOf[any]().AppendBare(nil, reflect.ValueOf(pair{1}))), `{"a":1}`)
	wantText(t, must(outputOf[any]().AppendBare(nil, reflect.ValueOf(nil))), `null`)
}

func TestNilResult(t *testing.T) {
	out := outputOf[**pair]()
	for _, value := range []**pair{nil, new(*pair)} {
		if _, err := out.Append(nil, reflect.ValueOf(value)); !errors.Is(err, schema.ErrNilResult) {
			t.Errorf("error = %v, want ErrNilResult", err)
		}
	}
}

type brokenJSON struct{}

func (brokenJSON) MarshalJSON() ([]byte, error) { return []byte(`{"a":`), nil }

func TestAppendRefuses(t *testing.T) {
	ring := &link{}
	ring.Next = ring
	knot := map[string]any{}
	knot["a"], knot["b"] = knot, knot
	for _, c := range []struct {
		value     any
		tag, want string
	}{
		{[]float64{1, math.NaN()}, ``, "v[1]: JSON cannot hold NaN"},
		{map[string]any{"k": math.Inf(1)}, ``, "v.k: JSON cannot hold +Inf"},
		{ring, ``, "does the value contain itself?"},
		{knot, ``, "does the value contain itself?"},
		{[]any{make(chan int)}, ``, "v[0]: JSON cannot carry chan int"},
		{json.Number("1,2"), ``, `"1,2" is not a number`},
		{json.RawMessage(`1 2`), ``, "v: "},
		{brokenJSON{}, ``, "v: "},
		{time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC), ``, "year"},
		{map[string]int{"\xfe": 1, "\xff": 2}, ``, "two keys"},
		{color("blue"), ``, `v: expected one of "red", "green", got "blue"`},
		{level(2), ``, `v: expected one of "low", "high", got "other"`},
		{0, `jsonschema:"minimum=1"`, "v: expected at least 1, got 0"},
		{[]int(nil), `jsonschema:"minItems=1"`, "v: expected at least 1 item, got 0"},
		{[]int{1, 1}, `jsonschema:"uniqueItems"`, "v[1]: repeats item 0"},
		{"", `json:"v,omitempty" jsonschema:"required"`, "v: required, but missing"},
	} {
		t.Run(c.want, func(t *testing.T) {
			v := reflect.New(holder(reflect.TypeOf(c.value), c.tag)).Elem()
			v.Field(0).Set(reflect.ValueOf(c.value))
			got, err := must(schema.NewOutput(v.Type(), schema.Options{})).Append([]byte("kept"), v)
			wantError(t, err, c.want)
			wantText(t, got, "kept")
			if _, blamesCaller := errors.AsType[*schema.Error](err); blamesCaller {
				t.Error("a bad result is reported as bad input")
			}
		})
	}
}

type (
	Base struct {
		ID     int `json:"id"`
		Shadow string
		Clash  int
		Tagged int `json:"Won"`
	}
	Other struct {
		Clash int
		Won   string
	}
	Extra struct {
		Note string `json:"note"`
	}
	hidden struct{ Promoted int }
	Self   struct {
		*Self
		N int
	}
	Left  struct{ Other }
	Right struct{ Other }

	// A neverZero is not zero even when all its bits are.
	neverZero struct{ N int }

	embedding struct {
		Base
		Other
		*Extra
		hidden
		Shadow  bool
		Dash    int   `json:"-,"` //nolint:staticcheck // the odd spelling is the case under test
		Skipped int   `json:"-"`
		Named   Other `json:"named,omitzero"`
	}
	omitting struct {
		N int        `json:",omitempty"`
		B bool       `json:",omitempty"`
		L []int      `json:",omitempty"`
		S pair       `json:",omitzero"`
		T time.Time  `json:",omitzero"`
		Z neverZero  `json:",omitzero"`
		P *neverZero `json:",omitzero"`
		Q *float64   `json:",string"`
	}
)

func (*neverZero) IsZero() bool { return false }

func TestFieldsAgreeWithEncodingJSON(t *testing.T) {
	for _, value := range []any{
		embedding{},
		embedding{Base: Base{ID: 1, Tagged: 2}, Extra: &Extra{"n"}, hidden: hidden{3}, Shadow: true, Dash: 4, Named: Other{Clash: 5}},
		Self{N: 1},
		struct {
			Left
			Right
			N int
		}{N: 1},
		omitting{Q: new(0.0)},
		omitting{N: 1, B: true, L: []int{1}, S: pair{1}, T: time.Unix(1, 0).UTC(), P: &neverZero{}, Q: new(1.5)},
	} {
		typ := reflect.TypeOf(value)
		out, in := must(schema.NewOutput(typ, schema.Options{})), must(schema.NewInput(typ, schema.Options{}))
		got := must(out.Append(nil, reflect.ValueOf(value)))
		wantText(t, got, string(must(json.Marshal(value))))
		for _, published := range [][]byte{out.JSON(), in.JSON()} {
			if err := verdict(compileOracle(t, published), got); err != nil {
				t.Errorf("%s against %s: %v", got, published, err)
			}
		}
		if back := must(in.Decode(got)).Interface(); !reflect.DeepEqual(back, value) {
			t.Errorf("%s reads back as %+v, want %+v", got, back, value)
		}
	}
}
