package schema_test

import (
	_ "embed"
	"reflect"
	"testing"
	"testing/fstest"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/source"
	"github.com/mcpfunc/mcpfunc/schema"
)

//go:embed source_test.go
var thisFile []byte

// An order for books.
type order struct {
	paging
	// Who pays.
	Buyer string
	// Overruled.
	Note  string `doc:"From the tag."`
	Genre genre
	Lines []struct {
		// How many.
		Count int
	}
}

type paging struct {
	// Where to go on.
	Cursor string
}

// A kind of book.
type genre string

func TestDescriptionsFromSource(t *testing.T) {
	index := source.New()
	if err := index.Add(fstest.MapFS{"source_test.go": {Data: thisFile}}); err != nil {
		t.Fatal(err)
	}
	documented := schema.Options{Source: index}
	in := must(schema.NewInput(reflect.TypeFor[order](), documented))
	for i, want := range []string{"Where to go on.", "Who pays.", "From the tag.", "A kind of book.", ""} {
		wantText(t, in.Fields()[i].Description, want)
	}
	wantText(t, rawjson.Lookup(in.JSON(), "properties", "Lines", "items", "properties", "Count", "description"), `"How many."`)
	wantText(t, rawjson.Lookup(in.JSON(), "description"), "")
	wantText(t, rawjson.Lookup(must(schema.NewOutput(reflect.TypeFor[order](), documented)).JSON(), "description"), `"An order for books."`)

	// What is cached for one Source does not show under another.
	wantText(t, inputOf[order]().Fields()[1].Description, "")
	wantText(t, must(schema.NewForm(reflect.TypeFor[paging](), documented)).Fields()[0].Description, "Where to go on.")
	wantText(t, must(schema.NewForm(reflect.TypeFor[paging](), schema.Options{})).Fields()[0].Description, "")
}

func TestDescriptionsOfAnAnonymousStruct(t *testing.T) {
	doc := &source.Doc{Fields: map[string]*source.Doc{"N": {Text: "A count."}}}
	in := must(schema.NewInput(reflect.TypeFor[*struct{ N int }](), schema.Options{Doc: doc}))
	wantText(t, in.Fields()[0].Description, "A count.")
}
