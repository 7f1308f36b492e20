package schema_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	oracle "github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/mcpfunc/mcpfunc/schema"
)

// A specimen is a generated Go type, the constraints that suit it, and a source of its values.
type specimen struct {
	typ         reflect.Type
	constraints []string
	fill        func(t *rapid.T, v reflect.Value)
}

func leaf[T any](values *rapid.Generator[T], constraints ...string) specimen {
	return specimen{reflect.TypeFor[T](), constraints, func(t *rapid.T, v reflect.Value) {
		v.Set(reflect.ValueOf(new(values.Draw(t, "leaf"))).Elem())
	}}
}

func leaves() []specimen {
	numeric := []string{"minimum=1", "exclusiveMaximum=100", "multipleOf=2", "enum=0,enum=1", "exclusiveMinimum=-2.5", "maximum=1e10"}
	return []specimen{
		leaf(rapid.Bool()),
		leaf(rapid.Int8(), numeric[:4]...),
		leaf(rapid.Uint16(), numeric...),
		leaf(rapid.Int64(), numeric...),
		leaf(rapid.Uint64(), numeric...),
		leaf(rapid.Float32(), numeric...),
		leaf(rapid.Float64(), append(numeric, "multipleOf=0.5")...),
		leaf(rapid.String(), "minLength=1", "maxLength=3", "pattern=^[^a]*$", "enum=é,enum=ab"),
		leaf(rapid.SampledFrom([]color{"red", "green"}), "enum=red"),
		leaf(rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) []byte { return append([]byte{}, b...) })),
		leaf(rapid.Map(rapid.Int64(), func(n int64) time.Time { return time.Unix(0, n).UTC() })),
		leaf(rapid.SampledFrom([]json.Number{"0", "-1.5e3", "123456789012345678901"}), numeric...),
		leaf(rapid.SampledFrom([]any{1.5, "a", []any{nil}, map[string]any{"k": true}})),
		leaf(rapid.SampledFrom([]tree{{Name: "a"}, {Kids: []tree{{Name: "b"}}}})),
	}
}

// A generator draws types. Only a nilable one puts nil in its values.
type generator struct{ constrained, nilable bool }

func (g generator) draw(t *rapid.T, depth int) specimen {
	shape := rapid.IntRange(0, 6).Draw(t, "shape")
	if depth == 0 || shape < 2 {
		return rapid.SampledFrom(leaves()).Draw(t, "type")
	}
	if shape == 2 {
		return g.drawStruct(t, depth)
	}
	elem := g.draw(t, depth-1)
	s := map[int]func(specimen) specimen{3: pointerTo, 4: sliceOf, 5: arrayOf, 6: mapOf}[shape](elem)
	if fill := s.fill; g.nilable && s.typ.Kind() != reflect.Array {
		s.fill = func(t *rapid.T, v reflect.Value) {
			if rapid.Bool().Draw(t, "set") {
				fill(t, v)
			}
		}
	}
	return s
}

func pointerTo(elem specimen) specimen {
	return specimen{reflect.PointerTo(elem.typ), elem.constraints, func(t *rapid.T, v reflect.Value) {
		v.Set(reflect.New(elem.typ))
		elem.fill(t, v.Elem())
	}}
}

func sliceOf(elem specimen) specimen {
	constraints := []string{"minItems=1", "maxItems=2"}
	if !strings.Contains(elem.typ.String(), "tree") {
		constraints = append(constraints, "uniqueItems")
	}
	return specimen{reflect.SliceOf(elem.typ), constraints, func(t *rapid.T, v reflect.Value) {
		length := rapid.IntRange(0, 3).Draw(t, "length")
		v.Set(reflect.MakeSlice(v.Type(), length, length))
		arrayOf(elem).fill(t, v)
	}}
}

func arrayOf(elem specimen) specimen {
	return specimen{reflect.ArrayOf(2, elem.typ), nil, func(t *rapid.T, v reflect.Value) {
		for _, element := range v.Seq2() {
			elem.fill(t, element)
		}
	}}
}

func mapOf(elem specimen) specimen {
	key := leaf(rapid.String())
	if elem.typ.Size()%16 == 0 {
		key = leaf(rapid.Int16())
	}
	return specimen{reflect.MapOf(key.typ, elem.typ), nil, func(t *rapid.T, v reflect.Value) {
		v.Set(reflect.MakeMap(v.Type()))
		for range rapid.IntRange(0, 2).Draw(t, "size") {
			v.SetMapIndex(key.value(t), elem.value(t))
		}
	}}
}

func (g generator) drawStruct(t *rapid.T, depth int) specimen {
	var parts []specimen
	var fields []reflect.StructField
	for i := range rapid.IntRange(1, 4).Draw(t, "fields") {
		part := g.draw(t, depth-1)
		name := rapid.SampledFrom([]string{"", fmt.Sprint("k", i), fmt.Sprint("é ", i)}).Draw(t, "name")
		option := rapid.SampledFrom([]string{"", ",omitempty", ",omitzero", ",string"}).Draw(t, "option")
		tag := fmt.Sprintf(`json:"%s%s"`, name, option)
		if g.constrained && part.constraints != nil && option != ",string" {
			tag += fmt.Sprintf(` jsonschema:"%s"`, rapid.SampledFrom(part.constraints).Draw(t, "constraint"))
		}
		parts = append(parts, part)
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", i), Type: part.typ, Tag: reflect.StructTag(tag)})
	}
	return specimen{reflect.StructOf(fields), nil, func(t *rapid.T, v reflect.Value) {
		for i, part := range parts {
			part.fill(t, v.Field(i))
		}
	}}
}

func (s specimen) value(t *rapid.T) reflect.Value {
	v := reflect.New(s.typ).Elem()
	s.fill(t, v)
	return v
}

// standardJSON encodes v with encoding/json, which differs only in how it escapes.
func standardJSON(v reflect.Value) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v.Interface()); err != nil {
		panic(err)
	}
	return text.Bytes()
}

func sameJSON(a, b []byte) bool {
	plain := strings.NewReplacer(`\\u2028`, "\u2028", `\\u2029`, "\u2029") // inside a ",string" field
	parse := func(text []byte) any {
		return must(oracle.UnmarshalJSON(strings.NewReader(plain.Replace(string(text)))))
	}
	return reflect.DeepEqual(parse(a), parse(b))
}

func TestResultsObeyTheirSchema(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := generator{constrained: rapid.Bool().Draw(t, "constrained"), nilable: true}
		s := sliceOf(g.drawStruct(t, 3))
		out := must(schema.NewOutput(s.typ, schema.Options{}))
		published := compileOracle(t, out.JSON())
		for range 5 {
			written, err := out.Append(nil, s.value(t))
			if err != nil && g.constrained {
				continue
			}
			if err == nil {
				err = verdict(published, written)
			}
			if err != nil || bytes.ContainsAny(written, "\r\n") {
				t.Fatalf("%s against %s: %v", written, out.JSON(), err)
			}
		}
	})
}

func TestCodecAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := generator{}.drawStruct(t, 3)
		v := s.value(t)
		got := must(must(schema.NewOutput(s.typ, schema.Options{BareIntegers: true})).Append(nil, v))
		if want := standardJSON(v); !sameJSON(got, want) {
			t.Fatalf("wrote %s, want %s", got, want)
		}
		want := reflect.New(s.typ)
		if err := json.Unmarshal(got, want.Interface()); err != nil {
			t.Fatal(err)
		}
		back, err := must(schema.NewInput(s.typ, schema.Options{})).Decode(got)
		if err != nil || !reflect.DeepEqual(back.Interface(), want.Elem().Interface()) {
			t.Fatalf("%s reads as %+v, %v; want %+v", got, back, err, want.Elem())
		}
		in := must(schema.NewInput(s.typ, schema.Options{}))
		converted := must(in.Convert(got))
		if again, err := in.Decode(converted); err != nil || !reflect.DeepEqual(again.Interface(), back.Interface()) {
			t.Fatalf("%s converts to %s, which reads as %+v, %v; want %+v", got, converted, again, err, back)
		}
	})
}

func TestChecksAgreeWithTheOracle(t *testing.T) {
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		s := generator{constrained: true}.drawStruct(t, 2)
		in, out := must(schema.NewInput(s.typ, schema.Options{})), must(schema.NewOutput(s.typ, schema.Options{}))
		published := compileOracle(t, in.JSON())
		for range 10 {
			v := s.value(t)
			sent := standardJSON(v)
			theirs := verdict(published, sent)
			_, reading := in.Decode(sent)
			_, writing := out.Append(nil, v)
			if (reading == nil) != (theirs == nil) || (writing == nil) != (theirs == nil) {
				t.Fatalf("%s against %s:\nDecode: %v\nAppend: %v\noracle: %v", sent, in.JSON(), reading, writing, theirs)
			}
			verdicts[theirs == nil]++
		}
	})
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("the values were all on one side: %v", verdicts)
	}
}
