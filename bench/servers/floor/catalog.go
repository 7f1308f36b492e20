package main

import (
	"log"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// listCatalog encodes the list once, and each type's schema once.
func listCatalog() handler {
	type listed struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		InputSchema jsontext.Value `json:"inputSchema"`
	}
	var tools []listed
	schemas := map[reflect.Type]jsontext.Value{}
	for _, tool := range workload.Catalog() {
		if schemas[tool.Args] == nil {
			schemas[tool.Args] = encode(schemaOf(tool.Args))
		}
		tools = append(tools, listed{tool.Name, tool.Description, schemas[tool.Args]})
	}
	return constant(encode(map[string]any{"resultType": "complete", "tools": tools}))
}

func encode(value any) []byte {
	encoded, err := json.Marshal(value, unchecked)
	if err != nil {
		log.Fatal(err)
	}
	return encoded
}

type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitzero"`
	Items       *schema           `json:"items,omitzero"`
	Properties  map[string]schema `json:"properties,omitzero"`
	Required    []string          `json:"required,omitzero"`
	Additional  *bool             `json:"additionalProperties,omitzero"`
}

func schemaOf(args reflect.Type) schema {
	object := schema{Type: "object", Properties: map[string]schema{}, Additional: new(false)}
	for field := range args.Fields() {
		name, _, optional := strings.Cut(field.Tag.Get("json"), ",")
		property := schema{Type: workload.JSONType(field.Type), Description: field.Tag.Get("doc")}
		if field.Type.Kind() == reflect.Slice {
			property.Items = &schema{Type: workload.JSONType(field.Type.Elem())}
		}
		object.Properties[name] = property
		if !optional {
			object.Required = append(object.Required, name)
		}
	}
	return object
}
