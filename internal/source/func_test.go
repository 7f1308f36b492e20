package source_test

import (
	"context"
	"embed"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpfunc/mcpfunc/internal/source"
)

//go:embed func_test.go type_test.go
var testFiles embed.FS

func testIndex(t *testing.T) *source.Index {
	t.Helper()
	x := source.New()
	if err := x.Add(testFiles); err != nil {
		t.Fatal(err)
	}
	return x
}

// SearchBooks searches the catalog
// by title or author.
//
//go:noinline
func SearchBooks(_ context.Context, query string, tags ...string) {}

func unnamed(int, string) {}

type shop struct{}

// Open opens the shop.
func (shop) Open(hour int) {}

// Close closes the shop.
func (s *shop) Close(reason string) {}

type mall struct{ *shop }

type opener interface {
	// Open opens anything.
	Open(when int)
}

type door interface {
	opener
	Close(why string) // Close shuts the door.
}

type cache[K comparable, V any] struct{}

// Put stores a value.
func (*cache[Key, Val]) Put(key Key, value Val) {}

// Len counts the entries.
func (cache[K, V]) Len(prefix K) int { return 0 }

// First returns the first item.
func First[T any](items []T) T { return items[0] }

// Outer is not the doc of its literal.
func Outer() func(int) { return func(inner int) {} }

func summary(f *source.Func, err error) string {
	if f == nil {
		return fmt.Sprint(err)
	}
	var names []string
	for _, p := range f.Params {
		names = append(names, p.Name)
	}
	return fmt.Sprintf("%s(%s)", f.Text, strings.Join(names, ","))
}

func TestFuncsAndMethods(t *testing.T) {
	type local interface {
		// Open opens locally.
		Open(at int)
	}
	x := testIndex(t)
	for _, c := range []struct {
		fn                any
		short, full, want string
	}{
		{SearchBooks, "SearchBooks", "source_test.SearchBooks", "Searches the catalog by title or author.(_,query,tags)"},
		{unnamed, "unnamed", "source_test.unnamed", "(,)"},
		{shop{}.Open, "Open", "source_test.shop.Open", "Opens the shop.(hour)"},
		{new(shop).Close, "Close", "source_test.shop.Close", "Closes the shop.(reason)"},
		{mall{&shop{}}.Close, "Close", "source_test.shop.Close", "Closes the shop.(reason)"},
		{(*shop).Close, "Close", "source_test.shop.Close", "Closes the shop.(s,reason)"},
		{(*shop).Open, "Open", "source_test.shop.Open", "Opens the shop.(,hour)"},
		{opener(shop{}).Open, "Open", "source_test.opener.Open", "Opens anything.(when)"},
		{door(&shop{}).Open, "Open", "source_test.door.Open", "Opens anything.(when)"},
		{door(&shop{}).Close, "Close", "source_test.door.Close", "Shuts the door.(why)"},
		{local(shop{}).Open, "Open", "source_test.local.Open", "Opens locally.(at)"},
		{new(cache[string, shop]).Put, "Put", "source_test.cache.Put", "Stores a value.(key,value)"},
		{cache[int, int]{}.Len, "Len", "source_test.cache.Len", "Counts the entries.(prefix)"},
		{First[*strings.Builder], "First", "source_test.First", "Returns the first item.(items)"},
		{strings.ToUpper, "ToUpper", "strings.ToUpper", "<nil>"},
		{interface{ Open(int) }(shop{}).Open, "Open", "Open", "<nil>"},
		{reflect.ValueOf(shop{}).Method(0).Interface(), "", "func(int)", "<nil>"},
		{(func())(nil), "", "func()", "<nil>"},
		{nil, "", "nil", "<nil>"},
	} {
		fn := reflect.ValueOf(c.fn)
		if short, full := source.Name(fn); short != c.short || full != c.full {
			t.Errorf("Name = %q, %q; want %q, %q", short, full, c.short, c.full)
		}
		if got := summary(x.Func(fn)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.full, got, c.want)
		}
	}
}

func TestLiterals(t *testing.T) {
	x := testIndex(t)
	check := func(want string, fn any) {
		t.Helper()
		if got := summary(x.Func(reflect.ValueOf(fn))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		short, full := source.Name(reflect.ValueOf(fn))
		if short != "" || !regexp.MustCompile(`^func literal at func_test.go:\d+$`).MatchString(full) {
			t.Errorf("%s: Name = %q, %q", want, short, full)
		}
	}
	// Directly above.
	check("Directly above.(a)", func(a int) {})
	// Too far above.

	check("(b)", func(b int) {}) // Trails the line before.
	check("(c)", func(c int) {})
	check("(inner)", Outer())
	func() {
		// Nested.
		check("Nested.(d)", func(d int) int {
			return d + 1
		})
	}()
	for range slices.Values([]int{1}) {
		// In a loop over a func.
		check("In a loop over a func.(e)", func(e int) {})
	}
	pair := []any{func(n int) {}, func(s string) {}}
	check("(n)", pair[0])
	check("(s)", pair[1])
}

func TestLiteralsOnOneLineAreInDoubt(t *testing.T) {
	pair := []any{func(width int) {}, func(height int) {}}
	f, err := testIndex(t).Func(reflect.ValueOf(pair[1]))
	if f != nil || err == nil || strings.Count(err.Error(), "func_test.go:") != 3 {
		t.Errorf("got %v, %v; want an error naming the func and both candidates", f, err)
	}
}

func commented( // Not a parameter's.
	// above is the first
	// parameter.
	above string,
	after int, // After.
	/* Before. */ before bool, plain, other /* Beside. */ int,
	x, y float64, // A coordinate.
	left int /* Left. */, right int,
	// Above.
	both int, // And after.
	filter []*struct {
		Year int // Year is when it came out.
	},
) (result map[string]struct {
	// Count is how many.
	Count int
}, err error) { // Not a parameter's either.
	return nil, nil
}

func TestParameterComments(t *testing.T) {
	text := func(s string) *source.Doc { return &source.Doc{Text: s} }
	want := &source.Func{
		Params: []source.Param{
			{"above", text("The first parameter.")}, {"after", text("After.")},
			{"before", text("Before.")}, {"plain", nil}, {"other", text("Beside.")},
			{"x", text("A coordinate.")}, {"y", text("A coordinate.")},
			{"left", text("Left.")}, {"right", nil}, {"both", text("Above.\nAnd after.")},
			{"filter", &source.Doc{Fields: map[string]*source.Doc{"Year": text("When it came out.")}}},
		},
		Result: &source.Doc{Fields: map[string]*source.Doc{"Count": text("How many.")}},
	}
	got, err := testIndex(t).Func(reflect.ValueOf(commented))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}
