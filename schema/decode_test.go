package schema_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfunc/mcpfunc/schema"
)

func TestDecodeAccepts(t *testing.T) {
	for _, c := range []struct {
		tag, sent string
		want      any
	}{
		{``, `"5812"`, 5812},
		{``, `7.0`, 7},
		{``, `"7.0"`, 7},
		{``, `12e2`, 1200},
		{``, `"07"`, 7},
		{``, `-0`, uint(0)},
		{``, `9007199254740993`, int64(9007199254740993)},
		{``, `9007199254740993.0`, int64(9007199254740993)},
		{``, `18446744073709551615`, uint64(1<<64 - 1)},
		{``, `"0.5"`, 0.5},
		{``, `"1.50"`, json.Number("1.50")},
		{``, `"true"`, true},
		{``, `"False"`, false},
		{``, `1.50`, "1.50"},
		{``, `true`, "true"},
		{``, `"007"`, "007"},
		{``, `"{\"a\":1}"`, `{"a":1}`},
		{``, `"a\ud800b"`, "a\ufffdb"},
		{``, "\"a\xffb\"", "a\ufffdb"},
		{``, `"{\"a\":\"1\"}"`, pair{1}},
		{``, `{"\u0061":1}`, pair{1}},
		{``, `"[1,2]"`, []int{1, 2}},
		{``, `["{\"a\":1}"]`, []pair{{1}}},
		{``, `[]`, []int{}},
		{``, `[1,"2"]`, [2]uint8{1, 2}},
		{``, `"{\"k\":1}"`, map[string]int{"k": 1}},
		{``, `{"-3":true}`, map[int]bool{-3: true}},
		{``, `{"high":1}`, map[level]int{1: 1}},
		{``, `"1m30s"`, 90 * time.Second},
		{``, `"2026-01-31T09:30:00.5Z"`, time.Date(2026, 1, 31, 9, 30, 0, 5e8, time.UTC)},
		{`jsonschema:"format=date"`, `"2026-01-31"`, time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)},
		{``, `"https://example.com/a"`, url.URL{Scheme: "https", Host: "example.com", Path: "/a"}},
		{``, `"+/8="`, []byte{0xfb, 0xff}},
		{``, `"-_8"`, []byte{0xfb, 0xff}},
		{``, `"10.0.0.1"`, netip.MustParseAddr("10.0.0.1")},
		{``, `"123456789012345678901"`, must(bigOf("123456789012345678901"))},
		{``, `"high"`, level(1)},
		{``, `[1,2]`, point{1, 2}},
		{``, `{"a": 1}`, json.RawMessage(`{"a": 1}`)},
		{``, `[null,1,"1",true,{"k":[]},9007199254740993]`,
			[]any{nil, 1.0, "1", true, map[string]any{"k": []any{}}, json.Number("9007199254740993")}},
		{`json:"v,string"`, `"12"`, 12},
		{`json:"v,string"`, `12`, new(12)},
		{`json:"v,string"`, `"\"a\""`, "a"},
		{`jsonschema:"default=10"`, `null`, 10},
		{`jsonschema:"default=10"`, `null`, new(10)},
		{`jsonschema:"default=10"`, `0`, 0},
		{`jsonschema:"default=true"`, `false`, false},
		{`jsonschema:"default=1,default=2"`, `null`, []int{1, 2}},
		{`jsonschema:"default=[]"`, `null`, []string{}},
		{`jsonschema:"default=30s"`, `null`, 30 * time.Second},
		{``, `null`, (*int)(nil)},
		{`jsonschema:"multipleOf=0.1"`, `0.3`, 0.3},
		{`jsonschema:"maxLength=2"`, `"éé"`, "éé"},
		{`jsonschema:"enum=1.0,enum=2"`, `"1"`, 1.0},
		{`jsonschema:"pattern=^a{1\\,2}=$"`, `["aa="]`, []string{"aa="}},
		{`jsonschema:"uniqueItems=false"`, `[1,1]`, []int{1, 1}},
		{`jsonschema:"format=color"`, `"anything"`, "anything"},
	} {
		t.Run(fmt.Sprintf("%T %s", c.want, c.sent), func(t *testing.T) {
			in := must(schema.NewInput(holder(reflect.TypeOf(c.want), c.tag), schema.Options{}))
			args := []byte(`{"v":` + c.sent + `}`)
			v, err := in.Decode(args)
			if err != nil {
				t.Fatal(err)
			}
			clear(args) // the value must not depend on it
			if got := v.Field(0).Interface(); !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %#v, want %#v", got, c.want)
			}
		})
	}
}

func bigOf(text string) (*big.Int, error) {
	n := new(big.Int)
	return n, n.UnmarshalText([]byte(text))
}

func TestDecodeRefuses(t *testing.T) {
	for _, c := range []struct {
		typ        reflect.Type
		sent, want string
	}{
		{holderOf[int](``), `0.5`, `v: expected an integer, got 0.5`},
		{holderOf[int](``), `1.0000000000000000001`, `v: expected an integer, got 1.0000000000000000001`},
		{holderOf[int](``), `""`, `v: expected an integer, got ""`},
		{holderOf[int](``), `"0x10"`, `v: expected an integer, got "0x10"`},
		{holderOf[int](``), `true`, `v: expected an integer, got true`},
		{holderOf[int](``), `null`, `v: expected an integer, got null`},
		{holderOf[uint8](``), `300`, `v: expected an integer from 0 to 255, got 300`},
		{holderOf[uint8](``), `-1`, `v: expected an integer from 0 to 255, got -1`},
		{holderOf[int8](``), `1e99999999999999999999`, `v: expected an integer from -128 to 127, got 1e99999999999999999999`},
		{holderOf[float32](``), `1e39`, `v: expected a number that fits a 32-bit float, got 1e39`},
		{holderOf[float64](``), `"NaN"`, `v: expected a number, got "NaN"`},
		{holderOf[bool](``), `1`, `v: expected true or false, got 1`},
		{holderOf[string](``), `{}`, `v: expected a string, got an object`},
		{holderOf[[]int](``), `"1,2"`, `v: expected an array, got "1,2"`},
		{holderOf[[]int](``), `"\"[1]\""`, `v[0]: expected an integer, got "\"[1]\""`},
		{holderOf[[][]int](``), `"[\"[1]\"]"`, `v[0]: expected an array, got "[1]"`},
		{holderOf[pair](``), `"{\"a\":1,\"a\":2}"`, `v: expected an object, got "{\"a\":1,\"a\":2}"`},
		{holderOf[pair](``), `{"A":1}`, "v.A: unknown key; did you mean a?\nv.a: required, but missing; expected an integer"},
		{holderOf[struct{}](``), `{"a b":1}`, `v["a b"]: unknown key; no keys are allowed here`},
		{holderOf[[]int](``), `[1,null]`, `v[1]: expected an integer, got null`},
		{holderOf[[2]int](``), `[1,2,3]`, `v: expected exactly 2 items, got 3`},
		{holderOf[map[int8]int](``), `{"300":1}`, `v.300: expected an integer from -128 to 127, got 300`},
		{holderOf[map[color]int](``), `{"blue":1}`, `v.blue: expected one of "red", "green", got "blue"`},
		{holderOf[[]byte](``), `"*"`, `v: expected a base64 string, got "*"`},
		{holderOf[[]byte](``), `1234`, `v: expected a base64 string, got 1234`},
		{holderOf[time.Duration](``), `90`, `v: expected a duration such as "1m30s" or "PT1M30S", got "90"`},
		{holderOf[time.Time](``), `"today"`, `v: expected a date and time such as "2026-01-31T09:30:00Z" or "2026-01-31 09:30+02:00", with its zone, got "today"`},
		{holderOf[url.URL](``), `"/a"`, `v: expected an absolute URI such as "https://example.com/a", got "/a"`},
		{holderOf[netip.Addr](``), `"x"`, `v: "x" is not valid: ParseAddr("x"): unable to parse IP`},
		{holderOf[point](``), `3`, `v: 3 is not valid: want [x,y]`},
		{holderOf[level](``), `"other"`, `v: expected one of "low", "high", got "other"`},
		{holderOf[color](`jsonschema:"enum=red"`), `"green"`, `v: expected "red", got "green"`},
		{holderOf[*int](`jsonschema:"required"`), `null`, `v: expected an integer, got null`},
		{holderOf[int](`jsonschema:"minimum=1"`), `"0"`, `v: expected at least 1, got 0`},
		{holderOf[int64](`jsonschema:"maximum=9007199254740992"`), `9007199254740993`,
			`v: expected at most 9007199254740992, got 9007199254740993`},
		{holderOf[float64](`jsonschema:"exclusiveMaximum=1"`), `0.99999999999999999999`, `v: expected less than 1, got 1`},
		{holderOf[json.Number](`jsonschema:"multipleOf=3"`), `1e999999`, `v: expected a multiple of 3, got 1e999999`},
		{holderOf[int64](`header:"N"`), `9007199254740992`, `v: expected at most 9007199254740991, got 9007199254740992`},
		{holderOf[string](`jsonschema:"minLength=1"`), `""`, `v: expected at least 1 character, got 0`},
		{holderOf[[]string](`jsonschema:"pattern=^a"`), `["a","b"]`, `v[1]: expected a match for the pattern ^a, got "b"`},
		{holderOf[[]int](`jsonschema:"maxItems=1"`), `[1,2]`, `v: expected at most 1 item, got 2`},
		{holderOf[[]pair](`jsonschema:"uniqueItems"`), `[{"a":1},{"a":2},{"a":"1.0"}]`, `v[2]: repeats item 0; the items must all differ`},
		{holderOf[[]point](`jsonschema:"uniqueItems"`), `[[1,2], [1,2]]`, `v[1]: repeats item 0; the items must all differ`},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := must(schema.NewInput(c.typ, schema.Options{})).Decode([]byte(`{"v":` + c.sent + `}`))
			wantText(t, problemsOf(t, err), c.want)
		})
	}
}

func TestFormatsAreEnforced(t *testing.T) {
	for format, c := range map[string]struct{ good, bad string }{
		"date-time": {"2026-01-31t09:30:00+01:00", "2026-01-31 09:30"},
		"date":      {"2024-02-29", "2026-02-29"},
		"time":      {"09:30:00Z", "9:30"},
		"email":     {"a.b+c@example.com", "a..b@example.com"},
		"hostname":  {"a-1.example.com", "-a.example.com"},
		"ipv4":      {"10.0.0.1", "::1"},
		"ipv6":      {"::1", "10.0.0.1"},
		"uri":       {"urn:isbn:1", "example.com"},
		"uuid":      {"123e4567-E89B-12d3-a456-426614174000", "123e4567-e89b-12d3-a456-42661417400g"},
	} {
		in := must(schema.NewInput(holderOf[string](`jsonschema:"format=`+format+`"`), schema.Options{}))
		if _, err := in.DecodeText(map[string][]string{"v": {c.good}}); err != nil {
			t.Errorf("%s: %v", format, err)
		}
		_, err := in.DecodeText(map[string][]string{"v": {c.bad}})
		wantError(t, err, "v: expected ", c.bad)
	}
}

func TestAbsentArgumentsAreAnEmptyObject(t *testing.T) {
	type args struct {
		Tags []string `jsonschema:"default=a"`
	}
	for _, sent := range []string{"", "null", " {} "} {
		got := must(inputOf[*args]().Decode([]byte(sent))).Interface().(*args)
		if len(got.Tags) != 1 || got.Tags[0] != "a" {
			t.Errorf("%q gives %v", sent, got)
		}
		got.Tags[0] = "changed" // must not reach the next call
	}
	_, err := inputOf[args]().Decode([]byte(`[1]`))
	wantText(t, problemsOf(t, err), "expected an object, got an array")
	_, err = inputOf[args]().Decode([]byte(`{"Tags":[`))
	wantError(t, err, "not valid JSON")
}

func TestAllowUnknown(t *testing.T) {
	in := must(schema.NewInput(holderOf[pair](``), schema.Options{AllowUnknown: true}))
	if v := must(in.Decode([]byte(`{"x":[1],"v":{"y":2,"a":3}}`))); v.Field(0).Interface() != (pair{3}) {
		t.Errorf("got %v", v)
	}
	if strings.Contains(string(in.JSON()), "additionalProperties") {
		t.Errorf("the schema is closed: %s", in.JSON())
	}
}

func TestEveryBadFieldIsNamed(t *testing.T) {
	type args struct {
		Lines []pair `json:"lines"`
		Color color  `json:"color"`
	}
	_, err := inputOf[args]().Decode([]byte(`{"lines":[{"a":1},{"a":"x"},{}],"colour":"red"}`))
	wantText(t, problemsOf(t, err), `lines[1].a: expected an integer, got "x"
lines[2].a: required, but missing; expected an integer
colour: unknown key; the valid keys are lines, color
color: required, but missing; expected one of "red", "green"`)
}

func TestErrorsAreBounded(t *testing.T) {
	long := strings.Repeat("é\\n", 1<<16)
	for name, sent := range map[string]string{
		"many": `{"name":"","kids":[` + strings.Repeat(`1,`, 100_000) + `1]}`,
		"long": `{"name":"","` + long + `":1,"kids":"` + long + `"}`,
		"deep": strings.Repeat(`{"kids":[`, 250) + strings.Repeat(`]}`, 250),
	} {
		_, err := inputOf[tree]().Decode([]byte(sent))
		text := problemsOf(t, err)
		bad, _ := errors.AsType[*schema.Error](err)
		if len(bad.Problems) > 21 || len(text) > 4096 || strings.Count(text, "\n") != len(bad.Problems)-1 {
			t.Errorf("%s: %d problems in %d bytes:\n%.500s", name, len(bad.Problems), len(text), text)
		}
		if more := strings.HasSuffix(text, "further problems are not shown"); more == (name == "long") {
			t.Errorf("%s: says that there are more = %v", name, more)
		}
	}
}

func TestWideStruct(t *testing.T) {
	var fields []reflect.StructField
	var members []string
	for i := range 200 {
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("Field", i), Type: reflect.TypeFor[int]()})
		members = append(members, fmt.Sprintf(`"Field%d":%[1]d`, i))
	}
	in := must(schema.NewInput(reflect.StructOf(fields), schema.Options{}))
	_, err := in.Decode([]byte(`{"x":1,` + strings.Join(members[:199], ",") + `}`))
	wantError(t, err, "Field199: required", " more\n")
}

func TestDecodeText(t *testing.T) {
	type args struct {
		N     int       `json:"n" jsonschema:"default=3"`
		Text  *string   `json:"text"`
		IDs   []int     `json:"ids,omitempty"`
		Words []string  `json:"words,omitempty"`
		Pair  *pair     `json:"pair"`
		Color color     `json:"color,omitempty"`
		When  time.Time `json:"when,omitzero"`
	}
	type texts = map[string][]string
	for _, c := range []struct {
		sent texts
		want args
	}{
		{nil, args{N: 3}},
		{texts{"n": {"07"}, "text": {"007"}, "pair": {`{"a":1}`}}, args{N: 7, Text: new("007"), Pair: &pair{1}}},
		{texts{"ids": {"1", "2"}, "words": {"[a]"}}, args{N: 3, IDs: []int{1, 2}, Words: []string{"[a]"}}},
		{texts{"ids": {"5"}, "words": {`["a","b"]`}}, args{N: 3, IDs: []int{5}, Words: []string{"a", "b"}}},
		{texts{"ids": {}, "n": {}}, args{N: 3, IDs: []int{}}},
		{texts{"n": {""}, "text": {""}, "ids": {""}, "pair": {""}, "color": {""}, "when": {""}}, args{N: 3, Text: new("")}},
	} {
		if v, err := inputOf[args]().DecodeText(c.sent); err != nil || !reflect.DeepEqual(v.Interface(), c.want) {
			t.Errorf("%v gives %+v, %v; want %+v", c.sent, v, err, c.want)
		}
	}
	_, err := inputOf[args]().DecodeText(texts{"n": {"1", "2"}, "ids": {"x"}})
	wantText(t, problemsOf(t, err), "ids[0]: expected an integer, got \"x\"\nn: expected an integer, got an array")
}

func TestConcurrentUse(t *testing.T) {
	in, out := inputOf[tree](), outputOf[tree]()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			sent := fmt.Sprintf(`{"name":"a\n%d","kids":[{"name":"b"}]}`, i)
			for range 100 {
				wantText(t, must(out.Append(nil, must(in.Decode([]byte(sent))))), sent)
				wantText(t, in.Fields()[1].Name, "kids")
			}
		})
	}
	group.Wait()
}

// FuzzDecode checks that whatever is accepted arrives as a value that obeys the published schema.
func FuzzDecode(f *testing.F) {
	type args struct {
		I uint8           `json:"i,omitempty" jsonschema:"multipleOf=2"`
		F float32         `json:"f,omitempty" jsonschema:"exclusiveMaximum=1"`
		S string          `json:"s,omitempty" jsonschema:"maxLength=4"`
		Q int             `json:"q,omitempty,string"`
		B []byte          `json:"b,omitempty"`
		D time.Duration   `json:"d,omitempty"`
		L []int           `json:"l,omitempty" jsonschema:"uniqueItems,maxItems=3"`
		M map[int16]color `json:"m,omitempty"`
		T *tree           `json:"t,omitempty"`
		H *shipment       `json:"h,omitempty"`
	}
	for _, seed := range []string{
		`{"i":"2.0","f":"0.5","s":12,"q":3,"b":"AA","d":"1s"}`, `{"l":"[1,\"2\"]","m":{"-1":"red"}}`,
		`{"t":"{\"name\":\"\\ud800\",\"kids\":[]}","i":null}`, `{"h":{"weight":"2","to":"a"},"i":1e2}`, `"{}"`, `{"i":`,
	} {
		f.Add([]byte(seed))
	}
	in, out := inputOf[args](), outputOf[args]()
	published := compileOracle(f, in.JSON())
	f.Fuzz(func(t *testing.T, sent []byte) {
		v, err := in.Decode(sent)
		if err != nil {
			if text := problemsOf(t, err); len(text) > 32<<10 {
				t.Fatalf("an error of %d bytes", len(text))
			}
			return
		}
		if !hasUniqueKeys(sent) {
			return
		}
		written, err := out.Append(nil, v)
		if err == nil {
			err = verdict(published, written)
		}
		if err != nil {
			t.Fatalf("%s was accepted as %s: %v", sent, written, err)
		}
	})
}

func hasUniqueKeys(data []byte) bool {
	return jsontext.Value(data).IsValid(jsontext.AllowInvalidUTF8(true))
}
