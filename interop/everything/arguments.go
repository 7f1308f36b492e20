package main

import (
	"cmp"
	"fmt"

	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
)

func addArgumentTools(s *server.Server) {
	s.Tool(reachContact, server.Name("json_schema_2020_12_tool"), server.InputSchema(contactSchema))
	s.Tool(testRoutedQuery)
}

// contactSchema has the keywords that the suite looks for, none of which a Go type can say.
var contactSchema = handwritten.MustCompile(`{
	"$schema": "https://json-schema.org/draft/2020-12/schema",
	"type": "object",
	"additionalProperties": false,
	"properties": {
		"name": {"type": "string"},
		"phone": {"type": "string"},
		"email": {"type": "string"},
		"contactMethod": {"type": "string", "enum": ["phone", "email"]},
		"address": {"$ref": "#/$defs/address"}
	},
	"allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
	"if": {"required": ["contactMethod"], "properties": {"contactMethod": {"const": "phone"}}},
	"then": {"required": ["phone"]},
	"else": {"required": ["email"]},
	"$defs": {
		"address": {
			"$anchor": "addressDef",
			"type": "object",
			"properties": {"street": {"type": "string"}, "city": {"type": "string"}}
		}
	}
}`)

type contact struct {
	Name  string `json:"name"`
	Phone string `json:"phone"`
	Email string `json:"email"`
}

// reachContact says how to reach a person.
func reachContact(c contact) string {
	return fmt.Sprintf("Reach %s at %s.", cmp.Or(c.Name, "them"), cmp.Or(c.Email, c.Phone))
}

type routedQuery struct {
	Region string `json:"region" header:"Region"` // Where to run the query.
}

// testRoutedQuery takes an argument that HTTP clients repeat in a header.
func testRoutedQuery(query routedQuery) string { return "Routed to " + query.Region }
