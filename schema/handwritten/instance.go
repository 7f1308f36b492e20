package handwritten

import (
	"bytes"
	"encoding/json"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// instanceOf reads the next value in the form that the validator takes. It
// refuses a number such as 1e999999, which the validator would spell out in full.
func instanceOf(c *rawjson.Reader, problems *report.List) any {
	switch c.Peek() {
	case '{':
		object := map[string]any{}
		for c.Enter(); c.More(); {
			name := string(rawjson.Unquote(c.Value()))
			problems.Enter(name)
			object[name] = instanceOf(c, problems)
			problems.Leave()
		}
		return object
	case '[':
		array := []any{}
		for c.Enter(); c.More(); {
			problems.EnterIndex(len(array))
			array = append(array, instanceOf(c, problems))
			problems.Leave()
		}
		return array
	}
	value := c.Value()
	switch loose.TypeOf(value) {
	case loose.Null:
		return nil
	case loose.Boolean:
		return value[0] == 't'
	case loose.String:
		return string(rawjson.Unquote(value))
	}
	number := loose.ParseNumber(value)
	if !number.IsModest() {
		problems.Expected("a number of at most 400 digits", value)
		return nil
	}
	const mostKept = 32 // as written, for messages; a longer one may hide any number of zeros
	if len(value) <= mostKept && !bytes.ContainsAny(value, "eE") {
		return json.Number(value)
	}
	return json.Number(number.Plain())
}
