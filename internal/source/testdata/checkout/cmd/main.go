// Command cmd prints the doc of a literal that was inlined from its module's root.
package main

import (
	"fmt"
	"log"
	"reflect"

	"github.com/mcpfunc/mcpfunc/books"
	"github.com/mcpfunc/mcpfunc/internal/source"
)

func main() {
	x := source.New()
	if err := x.Add(books.Source); err != nil {
		log.Fatal(err)
	}
	f, err := x.Func(reflect.ValueOf(books.Make("x")))
	if f == nil {
		log.Fatal("not found: ", err)
	}
	fmt.Println(f.Text)
}
