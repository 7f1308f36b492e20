//go:build !race

// The race detector makes sync.Pool drop items, so counts mean nothing under it.

package schema_test

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/schema"
)

type search struct {
	Query string  `json:"query" doc:"What to find." jsonschema:"minLength=1"`
	Limit int     `json:"limit" jsonschema:"minimum=1,default=10"`
	Price float64 `json:"price,omitempty"`
	Color color   `json:"color,omitempty"`
}

type page struct {
	Hits []search  `json:"hits"`
	At   time.Time `json:"at"`
}

func TestAllocations(t *testing.T) {
	in, out, trees := inputOf[search](), outputOf[page](), inputOf[tree]()
	args := []byte(`{"query":"go","limit":5,"price":9.5,"color":"red"}`)
	result := reflect.ValueOf(page{Hits: []search{{"a", 1, 2.5, "red"}, {"b", 2, 0, ""}}, At: time.Unix(1, 0)})
	manyErrors := []byte(`{"kids":[` + strings.Repeat(`1,`, 100_000) + `1]}`)
	buffer := make([]byte, 0, 1024)
	for _, c := range []struct {
		name string
		most float64
		run  func()
	}{
		{"Decode of a struct with two strings", 3, func() { must(in.Decode(args)) }},
		{"Append", 0, func() { must(out.Append(buffer, result)) }},
		{"NewForm again", 0, func() { surveyForm() }},
		{"Decode of 100,000 bad items", 200, func() { _, _ = trees.Decode(manyErrors) }},
	} {
		if got := testing.AllocsPerRun(20, c.run); got > c.most {
			t.Errorf("%s: %v allocations, want at most %v", c.name, got, c.most)
		}
	}
}

func bytesAllocated(run func()) uint64 {
	var before, after runtime.MemStats
	least := ^uint64(0)
	for range 5 { // a collection may empty the pools
		runtime.ReadMemStats(&before)
		run()
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	return least
}

func TestLargeStringIsAllocatedOnce(t *testing.T) {
	const size = 1 << 20
	in := inputOf[search]()
	for _, unit := range []string{"abcd", `abc\n`} {
		args := []byte(`{"query":"` + strings.Repeat(unit, size/4) + `"}`)
		if got := bytesAllocated(func() { must(in.Decode(args)) }); got > size+size/10 {
			t.Errorf("%s: %d bytes for a string of %d", unit, got, size)
		}
	}
}

func TestCostIsLinear(t *testing.T) {
	unique := must(schema.NewInput(holderOf[[]pair](`jsonschema:"uniqueItems"`), schema.Options{}))
	for name, decode := range map[string]func(n int) func(){
		"depth": func(n int) func() {
			in, args := inputOf[tree](), []byte(strings.Repeat(`{"name":"abc","kids":[`, n)+strings.Repeat(`]}`, n))
			return func() { must(in.Decode(args)) }
		},
		"uniqueItems": func(n int) func() {
			args := []byte(`{"v":[{"a":-1}`)
			for i := range 20 * n {
				args = fmt.Appendf(args, `,{"a":%d}`, i)
			}
			args = append(args, "]}"...)
			return func() { must(unique.Decode(args)) }
		},
	} {
		if small, large := bytesAllocated(decode(25)), bytesAllocated(decode(250)); large > 20*small {
			t.Errorf("%s: ten times the input takes %d bytes, from %d", name, large, small)
		}
	}
}

func TestRegistrationAllocations(t *testing.T) {
	var types []reflect.Type
	for i := range 201 {
		fields := reflect.VisibleFields(reflect.TypeFor[search]())
		fields[2].Name = fmt.Sprint("Price", i)
		types = append(types, reflect.StructOf(fields))
	}
	const most = 69
	got := testing.AllocsPerRun(200, func() {
		must(schema.NewInput(types[0], schema.Options{}))
		types = types[1:]
	})
	if got > most {
		t.Errorf("%v allocations for a new type, want at most %v", got, most)
	}
}
