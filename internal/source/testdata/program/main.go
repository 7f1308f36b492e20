// Command program looks up its own declarations and those of its imports, and
// prints every answer that is wrong, or "ok".
package main

import (
	"embed"
	"fmt"
	"reflect"

	"github.com/mcpfunc/mcpfunc/internal/source"
	east "github.com/mcpfunc/mcpfunc/internal/source/testdata/program/east/tools"
	hidden "github.com/mcpfunc/mcpfunc/internal/source/testdata/program/hidden/tools"
	books "github.com/mcpfunc/mcpfunc/internal/source/testdata/program/impl"
	"github.com/mcpfunc/mcpfunc/internal/source/testdata/program/rack"
	"github.com/mcpfunc/mcpfunc/internal/source/testdata/program/shelf"
	"github.com/mcpfunc/mcpfunc/internal/source/testdata/program/store.v2"
	west "github.com/mcpfunc/mcpfunc/internal/source/testdata/program/west/tools"
)

//go:embed main.go east west
var files embed.FS

// Args is the main input.
type Args struct{ Query string }

// Search searches the program.
func Search(text string) string { return text }

type clerk struct{}

// Get gets from the clerk.
func (clerk) Get(item string) string { return item }

type wideGetter interface {
	west.Getter
	fmt.Stringer
}

type wide struct{ west.Store }

func (*wide) String() string { return "" }

// global greets the caller.
var global = func(who string) string { return who }

func double(n int) int { return n * 2 }

func generic[T any](zero T) func(T) T {
	// Made by a generic.
	return func(value T) T { return zero }
}

func inlined(n int) func(int) int {
	// Made by an inlined func.
	return func(m int) int { return n + m }
}

// Echo returns its input.
func Echo[T any](value T) T { return value }

const absent = "not embedded"

type check struct {
	subject any
	want    string
}

func checks() []check {
	// leaf starts with an inlined callee.
	leaf := func(n int) int {
		return double(n)
	}
	// Holds its own twin.
	outer := func(a int) int {
		return func(b int) int { return b * 3 }(a)
	}
	return []check{
		{Search, "Searches the program. [text]"},
		{clerk{}.Get, "Gets from the clerk. [item]"},
		{Args{}, "The main input."},
		{global, "Greets the caller. [who]"},
		{leaf, "Starts with an inlined callee. [n]"},
		{outer, "Holds its own twin. [a]"},
		{inlined(1), "Made by an inlined func. [m]"},
		{generic(1), "Made by a generic. [value]"},
		{Echo[string], "Returns its input. [value]"},
		{wideGetter(&wide{}).Get, "Gets through the west interface. [west]"},
		{new(wide).Get, "Gets from the west. [west]"},

		{east.Search, "Searches the east. [east]"},
		{west.Search, "Searches the west. [west]"},
		{hidden.Search, absent},
		{new(east.Store).Get, "Gets from the east. [east]"},
		{new(hidden.Store).Get, absent},
		{east.Make("x"), "Made in the east. [east]"},
		{west.Make("x"), "Made in the west. [west]"},
		{hidden.Make("x"), absent},
		{east.Args{}, "The east input."},
		{west.Args{}, "The west input."},
		{hidden.Args{}, absent},
		{east.Twin{}, "The " + east.Edition + " twin."},
		{east.Twin{}.Do, "Does the " + east.Edition + " thing. [" + east.Edition + "]"},

		{shelf.Search, "Searches the shelf. [shelf]"},
		{shelf.Store{}.Get, "Gets from the shelf. [shelf]"},
		{shelf.Make("x"), "Made in the shelf. [shelf]"},
		{shelf.Args{}, "The shelf input."},
		{rack.Search, absent},
		{rack.Store{}.Get, absent},
		{rack.Make("x"), absent},
		{rack.Args{}, absent},
		{books.Search, "Searches the books. [books]"},
		{books.Store{}.Get, "Gets from the books. [books]"},
		{books.Make("x"), "Made in the books. [books]"},
		{books.Args{}, "The books input."},
		{store.Search, "Searches the store. [store]"},
		{store.Store{}.Get, "Gets from the store. [store]"},
		{store.Make("x"), "Made in the store. [store]"},
	}
}

func lookUp(x *source.Index, subject reflect.Value) (string, error) {
	if subject.Kind() != reflect.Func {
		doc, err := x.Type(subject.Type())
		if doc == nil {
			return absent, err
		}
		return doc.Text, nil
	}
	f, err := x.Func(subject)
	if f == nil {
		return absent, err
	}
	return fmt.Sprintf("%s [%s]", f.Text, f.Params[0].Name), nil
}

func report() (out string) {
	x := source.New()
	for _, fsys := range []embed.FS{files, shelf.Source, books.Source, store.Source} {
		if err := x.Add(fsys); err != nil {
			return err.Error()
		}
	}
	for i, c := range checks() {
		if got, err := lookUp(x, reflect.ValueOf(c.subject)); got != c.want || err != nil {
			out += fmt.Sprintf("check %d: got %q, %v; want %q\n", i, got, err, c.want)
		}
	}
	if out == "" {
		return "ok"
	}
	return out
}

func main() { fmt.Println(report()) }
