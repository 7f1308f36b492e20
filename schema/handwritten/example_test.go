package handwritten_test

import (
	"fmt"

	"github.com/mcpfunc/mcpfunc/schema/handwritten"
)

func Example() {
	payment := handwritten.MustCompile(`{
		"type": "object",
		"properties": {
			"card":   {"type": "string"},
			"expiry": {"type": "string"},
			"cents":  {"type": "integer", "default": 100}
		},
		"dependentRequired": {"card": ["expiry"]}
	}`)

	args, _ := payment.Conform([]byte(`{"card": 4242, "expiry": "01/30"}`))
	fmt.Printf("%s\n", args)

	_, err := payment.Conform([]byte(`{"card": "4242"}`))
	fmt.Println(err)
	// Output:
	// {"card":"4242","expiry":"01/30","cents":100}
	// expiry: required, but missing; expected it together with "card"
}
