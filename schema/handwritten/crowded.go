package handwritten

import (
	"fmt"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema"
)

// mostValues bounds what a caller sends, since the validator keeps hundreds of bytes for each value that fails.
const mostValues = 500_000

func isCrowded(value []byte) bool {
	if len(value) < 2*mostValues {
		return false
	}
	c := rawjson.Reread(value)
	defer c.Close()
	return countValues(c) > mostValues
}

func countValues(c *rawjson.Reader) int {
	kind, count := c.Peek(), 1
	if kind != '{' && kind != '[' {
		c.Value()
		return count
	}
	for c.Enter(); c.More(); count += countValues(c) {
		if kind == '{' {
			c.Value()
		}
	}
	return count
}

func tooManyValues() error {
	return &schema.Error{Problems: []schema.Problem{{Message: fmt.Sprintf("over the limit of %d values; send fewer at a time", mostValues)}}}
}
