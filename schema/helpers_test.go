package schema_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	oracle "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpfunc/mcpfunc/schema"
)

// TestMain seeds the property tests; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inputOf[T any]() *schema.Input {
	return must(schema.NewInput(reflect.TypeFor[T](), schema.Options{}))
}

func outputOf[T any]() *schema.Output {
	return must(schema.NewOutput(reflect.TypeFor[T](), schema.Options{}))
}

// holder returns a struct type with one field, V, whose key is "v" unless tag says otherwise.
func holder(t reflect.Type, tag string) reflect.Type {
	if !strings.Contains(tag, `json:"`) {
		tag = `json:"v" ` + tag
	}
	return reflect.StructOf([]reflect.StructField{{Name: "V", Type: t, Tag: reflect.StructTag(tag)}})
}

func holderOf[T any](tag string) reflect.Type { return holder(reflect.TypeFor[T](), tag) }

// compileOracle compiles a published schema with an independent validator.
func compileOracle(t failer, published []byte) *oracle.Schema {
	t.Helper()
	compiler := oracle.NewCompiler()
	if err := compiler.AddResource("schema:///test.json", must(oracle.UnmarshalJSON(bytes.NewReader(published)))); err != nil {
		t.Fatalf("%v", err)
	}
	compiled, err := compiler.Compile("schema:///test.json")
	if err != nil {
		t.Fatalf("%s is not a valid schema: %v", published, err)
	}
	return compiled
}

func verdict(s *oracle.Schema, value []byte) error {
	return s.Validate(must(oracle.UnmarshalJSON(bytes.NewReader(value))))
}

// problemsOf returns the text of an *Error, and fails for anything else.
func problemsOf(t *testing.T, err error) string {
	t.Helper()
	if _, ok := errors.AsType[*schema.Error](err); !ok {
		t.Fatalf("error = %v, want a *schema.Error", err)
	}
	return err.Error()
}

func wantText[T ~string | ~[]byte](t *testing.T, got T, want string) {
	t.Helper()
	if string(got) != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one that says %q", err, part)
		}
	}
}

type color string

func (color) Enum() []color { return []color{"red", "green"} }

// A level is a number in Go and a word in JSON. Its methods have mixed receivers.
type level int

func (level) Enum() []level   { return []level{0, 1} }
func (l level) Label() string { return [...]string{"Quiet", "Loud"}[l] }
func (l *level) MarshalText() ([]byte, error) {
	return []byte([...]string{"low", "high", "other"}[min(*l, 2)]), nil
}

func (l *level) UnmarshalText(text []byte) error {
	if string(text) == "high" {
		*l = 1
	}
	return nil
}

// A point marshals itself as [x,y].
type point struct{ x, y int }

func (p point) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, "[%d,\n%d]", p.x, p.y), nil }

func (p *point) UnmarshalJSON(data []byte) error {
	if _, err := fmt.Sscanf(string(data), "[%d,%d]", &p.x, &p.y); err != nil {
		return errors.New("want [x,y]")
	}
	return nil
}

type tree struct {
	Name string `json:"name"`
	Kids []tree `json:"kids,omitempty"`
}

type link struct {
	Next *link `json:"next"`
}

type pair struct {
	A int `json:"a"`
}
