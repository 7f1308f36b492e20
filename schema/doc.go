// Package schema derives JSON Schemas from Go types, and reads and writes JSON
// that obeys them. Package server uses it for every handler; use it directly
// to see, or to test, what a type publishes and accepts.
//
// An [Input] turns arguments into a Go value, and an [Output] turns a result
// into JSON. Each follows one plan, built once for its type, both to publish a
// schema and to move values, so what is published is what is enforced.
//
// # Types and tags
//
// The json tag means what it means to encoding/json, except that keys match by
// exact case and that nil slices and maps are written as [] and {}. A field is
// optional if it is a pointer, has omitempty or omitzero, or has a default.
//
//	type Search struct {
//		Query  string `json:"query" doc:"Words from the title." jsonschema:"minLength=1"`
//		Limit  int    `json:"limit" jsonschema:"minimum=1,maximum=50,default=10"`
//		Region string `json:"region,omitempty" header:"Region"`
//	}
//
// The jsonschema tag holds constraints, in the syntax of invopop/jsonschema. A
// key that is unknown, or that does not fit its field, is an error from the
// constructor. Descriptions come from the doc tag, or else from the comments in
// a [Source]. A type T with the method Enum() []T allows only those values.
//
// # Reading
//
// Models send "5" for 5 and JSON inside strings. [Input.Decode] converts a
// value to its declared type whenever that loses nothing, gives absent and null
// keys their defaults, and checks the constraints, all in one pass. What is
// still wrong comes back as an [*Error] that names each bad value by path and
// says what was expected, so that the model can try again.
//
// # Writing
//
// [Output.Append] checks a result as it writes it. A value that breaks its own
// schema is an error, because a client that validates would refuse it.
//
// # Beyond Go types
//
// [Types] says how to carry types that cannot be changed: enums, unions, mappings and a [Codec].
// A type may describe itself with invopop's JSONSchema, JSONSchemaExtend or
// JSONSchemaAlias method. For the rest of JSON Schema, compile a [Document]
// with package handwritten and pass it in [Options].
package schema
