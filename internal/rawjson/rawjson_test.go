package rawjson_test

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

func TestMarshal(t *testing.T) {
	got, err := rawjson.Marshal(struct {
		List    []int
		Empty   map[string]int
		Sorted  map[string]int
		Dropped int `json:",omitempty"`
		Number  json.Number
		Raw     json.RawMessage
		Text    string
	}{Sorted: map[string]int{"c": 1, "b": 2, "a": 3}, Number: "9007199254740993", Raw: []byte("[\n1 ]"), Text: "<\xff"})
	const want = `{"List":[],"Empty":{},"Sorted":{"a":3,"b":2,"c":1},"Number":9007199254740993,"Raw":[1],"Text":"<` + "\uFFFD" + `"}`
	if string(got) != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestUnmarshalMatchesCaseAndMendsText(t *testing.T) {
	var got struct{ A, B string }
	if err := rawjson.Unmarshal([]byte(`{"A":"\ud800","b":"x"}`), &got); err != nil || got.A != "\uFFFD" || got.B != "" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestText(t *testing.T) {
	for value, want := range map[string]string{`"a"`: "a", `"\n\u00e9"`: "\né", "\"\xff\"": "\uFFFD", `"\ud800"`: "\uFFFD", `1`: "", ``: ""} {
		if got, ok := rawjson.Text([]byte(value)); got != want || ok != (want != "") {
			t.Errorf("Text(%q) = %q, %t", value, got, ok)
		}
	}
}

func TestCanonical(t *testing.T) {
	for value, want := range map[string]string{
		`{ "b":1.0, "a":{"d":1e2,"c":"\u0061"} }`: `{"a":{"c":"a","d":100},"b":1}`,
		`[2, 9007199254740993]`:                   `[2,9007199254740993]`,
	} {
		input := []byte(value)
		if got := rawjson.Canonical(input); string(got) != want || string(input) != value {
			t.Errorf("Canonical(%s) = %s, and left %s", value, got, input)
		}
	}
}

func TestDeeperThan(t *testing.T) {
	for text, depth := range map[string]int{`[]`: 1, `[[],[],{}]`: 2, `{"a":[{}]}`: 3, `["[[[\"[["]`: 1, `["\\",[]]`: 2, `[[[`: 3} {
		if rawjson.DeeperThan([]byte(text), depth) || !rawjson.DeeperThan([]byte(text), depth-1) {
			t.Errorf("%s should be %d deep", text, depth)
		}
	}
}

func TestLookup(t *testing.T) {
	data := []byte(` {"a": {"\u0062": [1, 2], "c": null}, "b": 3}`)
	for path, want := range map[string]string{"b": "3", "a b": "[1, 2]", "a c": "null", "A": "", "b c": "", "x y": ""} {
		got := rawjson.Lookup(data, strings.Fields(path)...)
		if string(got) != want || cap(got) != len(got) {
			t.Errorf("Lookup(%s) = %q with capacity %d, want %q with none to spare", path, got, cap(got), want)
		}
	}
}

func TestElements(t *testing.T) {
	for text, c := range map[string]struct {
		want  []string
		valid bool
	}{
		`[]`:              {nil, true},
		`[ 1, {"a":[]} ]`: {[]string{`1`, `{"a":[]}`}, true},
		`[1,]`:            {[]string{`1`}, false},
		`[1`:              {[]string{`1`}, false},
		`[1] 2`:           {[]string{`1`}, false},
	} {
		r := rawjson.NewReader([]byte(text))
		var got []string
		for element := range r.Elements() {
			got = append(got, string(element))
		}
		if err := r.Close(); !slices.Equal(got, c.want) || (err == nil) != c.valid {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

func TestReaderErrors(t *testing.T) {
	walk := func(text string) error {
		r := rawjson.NewReader([]byte(text))
		r.Object(func([]byte) { r.Value() })
		return r.Close()
	}
	if err := walk(`{"a":1,"\u0061":2}`); !rawjson.IsDuplicate(err) {
		t.Errorf("a key twice: %v", err)
	}
	for _, text := range []string{``, `{`, `{"a"`, `{"a":1`} {
		if err := walk(text); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestWriter(t *testing.T) {
	w := rawjson.Writer{Bytes: []byte("> ")}
	w.Open("", '{')
	w.Members([]byte(`{}`))
	w.Optional("absent", "")
	w.Optional("s", "\"\n")
	w.Open("list", '[')
	w.Int("", -1)
	w.Float("", 0.5)
	w.Base64("", []byte{1})
	w.Raw("", []byte("[\n\"\xff\", 9007199254740993 ]"))
	w.Close(']')
	w.Fields(map[string]bool{"f": true})
	w.Fields((*struct{})(nil))
	w.Value("v", []int(nil))
	w.Close('}')
	const want = `> {"s":"\"\n","list":[-1,0.5,"AQ==",["` + "\uFFFD" + `",9007199254740993]],"f":true,"v":[]}`
	if string(w.Bytes) != want || w.Err != nil {
		t.Errorf("got %q, %v; want %q", w.Bytes, w.Err, want)
	}
}

func TestWriterKeepsItsFirstFailure(t *testing.T) {
	for name, write := range map[string]func(*rawjson.Writer){
		"NaN":           func(w *rawjson.Writer) { w.Float("a", math.NaN()) },
		"two values":    func(w *rawjson.Writer) { w.Raw("a", []byte("1 2")) },
		"no value":      func(w *rawjson.Writer) { w.Raw("a", nil) },
		"a channel":     func(w *rawjson.Writer) { w.Value("a", make(chan int)) },
		"not an object": func(w *rawjson.Writer) { w.Fields("text") },
	} {
		var w rawjson.Writer
		write(&w)
		if w.Fail(io.EOF); errors.Is(w.Err, io.EOF) {
			t.Errorf("%s was written as %s", name, w.Bytes)
		}
	}
}

func TestAppendFloatAgreesWithTheStandardLibrary(t *testing.T) {
	for _, value := range []float64{0, 1, -1.5, 0.1, 1e-6, 9.9e-7, -1e-7, 1e-10, 1e20, 1e21, 123456789.125, math.MaxFloat32, math.SmallestNonzeroFloat64} {
		for bits, typed := range map[int]any{32: float32(value), 64: value} {
			want, _ := json.Marshal(typed)
			if got := rawjson.AppendFloat(nil, value, bits); string(got) != string(want) {
				t.Errorf("%v in %d bits is %s, want %s", value, bits, got, want)
			}
		}
	}
}
