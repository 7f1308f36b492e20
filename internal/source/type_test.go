package source_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpfunc/mcpfunc/internal/source"
)

// A Book is one title in the catalog.
type Book struct {
	// Title is the book's title.
	Title string `json:"title"`
	Pages int    // Pages counts the pages.
	// Width and Height are in millimetres.
	Width, Height int
	*time.Time    // When it came out.
	Sequel        *Book
	Editions      map[string][]*struct {
		ISBN [13]byte // Digits only.
	}
	Price price
}

type price = struct {
	Cents int // Before tax.
}

type (
	// Reprint is a book printed again.
	Reprint Book
	// Page is a page of results.
	Page[T any] struct {
		Items []T // The results.
	}
	Genre string // Genre is a kind of book.
)

type fields = map[string]*source.Doc

func localByTag() any {
	// Local is tagged.
	type Local struct {
		N int `json:"n"`
	}
	return Local{}
}

func localByType() any {
	// Local is textual.
	type Local struct{ N string }
	return Local{}
}

func localInGeneric[T any]() any {
	// Local is in a generic func.
	type Local struct{ Item T }
	return Local{}
}

func TestTypes(t *testing.T) {
	// Local is numeric.
	type Local struct{ N int }
	bookFields := fields{
		"Title": {Text: "The book's title."}, "Pages": {Text: "Counts the pages."},
		"Width": {Text: "Width and Height are in millimetres."}, "Height": {Text: "Width and Height are in millimetres."},
		"Time":     {Text: "When it came out."},
		"Editions": {Fields: fields{"ISBN": {Text: "Digits only."}}},
		"Price":    {Fields: fields{"Cents": {Text: "Before tax."}}},
	}
	x := testIndex(t)
	for _, c := range []struct {
		value any
		want  *source.Doc
	}{
		{Book{}, &source.Doc{Text: "One title in the catalog.", Fields: bookFields}},
		{Reprint{}, &source.Doc{Text: "A book printed again.", Fields: bookFields}},
		{Page[time.Time]{}, &source.Doc{Text: "A page of results.", Fields: fields{"Items": {Text: "The results."}}}},
		{Genre(""), &source.Doc{Text: "A kind of book."}},
		{Local{}, &source.Doc{Text: "Numeric."}},
		{localByTag(), &source.Doc{Text: "Tagged."}},
		{localByType(), &source.Doc{Text: "Textual."}},
		{localInGeneric[int](), &source.Doc{Text: "In a generic func."}},
		{time.Time{}, nil},
		{struct{}{}, nil},
		{nil, nil},
	} {
		got, err := x.Type(reflect.TypeOf(c.value))
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%T: error %v (-want +got):\n%s", c.value, err, diff)
		}
	}
}

func TestLocalTwinsAreInDoubt(t *testing.T) {
	// Twin is one.
	type Twin struct{ N int }
	first := reflect.TypeFor[Twin]()
	{
		// Twin is the other.
		type Twin struct{ N int }
		for _, twin := range []reflect.Type{first, reflect.TypeFor[Twin]()} {
			doc, err := testIndex(t).Type(twin)
			if doc != nil || err == nil || strings.Count(err.Error(), "type_test.go:") != 2 {
				t.Errorf("got %v, %v; want an error naming both", doc, err)
			}
		}
	}
}
