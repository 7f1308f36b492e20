package schema_test

import (
	"fmt"
	"log"
	"reflect"

	"github.com/mcpfunc/mcpfunc/schema"
)

type Binding string

func (Binding) Enum() []Binding { return []Binding{"hardback", "paperback"} }

type Search struct {
	Query   string   `json:"query" doc:"Words from the title." jsonschema:"minLength=1"`
	Limit   int      `json:"limit" jsonschema:"minimum=1,maximum=50,default=10"`
	Binding *Binding `json:"binding"`
}

func Example() {
	in, err := schema.NewInput(reflect.TypeFor[Search](), schema.Options{})
	if err != nil {
		log.Fatal(err)
	}

	// A number where a string belongs is converted, and null takes the default.
	v, _ := in.Decode([]byte(`{"query": 1984, "limit": null}`))
	fmt.Printf("%+v\n", v)

	_, err = in.Decode([]byte(`{"Query": "dune", "limit": "99", "binding": "scroll"}`))
	fmt.Println(err)
	// Output:
	// {Query:1984 Limit:10 Binding:<nil>}
	// Query: unknown key; did you mean query?
	// limit: expected at most 50, got 99
	// binding: expected one of "hardback", "paperback", got "scroll"
	// query: required, but missing; expected a string
}

func ExampleOutput() {
	out, err := schema.NewOutput(reflect.TypeFor[[]Binding](), schema.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, _ := out.Append(nil, reflect.ValueOf([]Binding(nil)))
	fmt.Printf("%s\n", result)

	_, err = out.Append(nil, reflect.ValueOf([]Binding{"scroll"}))
	fmt.Println(err)
	// Output:
	// {"result":[]}
	// the result cannot be sent: [0]: expected one of "hardback", "paperback", got "scroll"
}

type Delivery string

func (Delivery) Enum() []Delivery { return []Delivery{"post", "pickup"} }

func (d Delivery) Label() string {
	return map[Delivery]string{"post": "By post", "pickup": "At the shop"}[d]
}

type Checkout struct {
	Delivery Delivery `json:"delivery" jsonschema:"title=Delivery,default=post"`
}

func ExampleNewForm() {
	form, err := schema.NewForm(reflect.TypeFor[Checkout](), schema.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", form.JSON())
	// Output:
	// {"type":"object","properties":{"delivery":{"type":"string","title":"Delivery","oneOf":[{"title":"By post","const":"post"},{"title":"At the shop","const":"pickup"}],"default":"post"}}}
}
