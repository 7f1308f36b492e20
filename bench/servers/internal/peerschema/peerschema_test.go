package peerschema_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/mcpfunc/mcpfunc/bench/servers/internal/peerschema"
)

func TestTagsReachNestedFields(t *testing.T) {
	type line struct {
		Count int    `json:"count" doc:"How many." jsonschema:"minimum=1,maximum=9"`
		Size  string `json:"size,omitempty" jsonschema:"enum=s,enum=xl,minLength=1,maxLength=2"`
	}
	type order struct {
		Lines []line `json:"lines" jsonschema:"minItems=1,maxItems=3"`
	}
	const schema = `{"type":"object","additionalProperties":false,"required":["lines"],"properties":{
		"lines":{"type":"array","minItems":1,"maxItems":3,"items":{
			"type":"object","additionalProperties":false,"required":["count"],"properties":{
				"count":{"type":"integer","description":"How many.","minimum":1,"maximum":9},
				"size":{"type":"string","enum":["s","xl"],"minLength":1,"maxLength":2}}}}}}`

	derived := peerschema.JSON(reflect.TypeFor[order]())
	var got, want any
	if json.Unmarshal(derived, &got) != nil || json.Unmarshal([]byte(schema), &want) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s\nwant %s", derived, schema)
	}
}
