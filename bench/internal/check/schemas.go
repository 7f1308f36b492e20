package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

type objectSchema struct {
	Type       string
	Properties map[string]struct{ Type, Description string }
	Required   []string
}

// describes verifies that s gives each field of the struct t its type and
// description, and requires the right ones.
func (s objectSchema) describes(t reflect.Type) error {
	if s.Type != "object" || len(s.Properties) != t.NumField() {
		return fmt.Errorf("want an object schema with %d properties", t.NumField())
	}
	for field := range t.Fields() {
		name, _, optional := strings.Cut(field.Tag.Get("json"), ",omitempty")
		property := s.Properties[name]
		if property.Type != workload.JSONType(field.Type) || property.Description != field.Tag.Get("doc") {
			return fmt.Errorf("property %s is %+v", name, property)
		}
		if slices.Contains(s.Required, name) == optional {
			return fmt.Errorf("property %s: want required to be %t", name, !optional)
		}
	}
	return nil
}

// ToolList expects exactly these tools, in any order, on one page.
func ToolList(want []workload.CatalogTool) Message {
	type listed struct {
		Name, Description string
		InputSchema       objectSchema
	}
	return resultOf(func(result struct{ Tools []listed }) error {
		if len(result.Tools) != len(want) {
			return fmt.Errorf("got %d tools, want %d", len(result.Tools), len(want))
		}
		for _, tool := range want {
			i := slices.IndexFunc(result.Tools, func(got listed) bool { return got.Name == tool.Name })
			if i < 0 || result.Tools[i].Description != tool.Description {
				return fmt.Errorf("tool %s is missing or wrongly described", tool.Name)
			}
			if err := result.Tools[i].InputSchema.describes(tool.Args); err != nil {
				return fmt.Errorf("tool %s: %w", tool.Name, err)
			}
		}
		return nil
	})
}

// Asked is what the retry of a call must echo.
type Asked struct {
	Key   string
	State json.RawMessage // nil if the server keeps none
}

// Question expects a call to ask the user one question, with a form for the
// struct type form, and records in asked how to answer it.
func Question(message string, form reflect.Type, asked *Asked) Message {
	type inputRequired struct {
		ResultType    string
		RequestState  json.RawMessage
		InputRequests map[string]struct {
			Method string
			Params struct {
				Message         string
				RequestedSchema objectSchema
			}
		}
	}
	return resultOf(func(result inputRequired) error {
		if result.ResultType != "input_required" || len(result.InputRequests) != 1 {
			return errors.New("want one input request")
		}
		for key := range result.InputRequests {
			*asked = Asked{key, result.RequestState}
		}
		request := result.InputRequests[asked.Key]
		if request.Method != "elicitation/create" || request.Params.Message != message {
			return fmt.Errorf("want the question %q", message)
		}
		return request.Params.RequestedSchema.describes(form)
	})
}
