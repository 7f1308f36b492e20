package handwritten_test

import (
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/schema/handwritten"
)

func TestTheValuesThatACallerSendsAreBounded(t *testing.T) {
	document := handwritten.MustCompile(`{"type":"object","properties":{"v":{"type":"array"}}}`)
	list := func(count int) string { return "[" + strings.Repeat("0,", count-1) + "0]" }
	for value, refused := range map[string]bool{list(499_998): false, list(499_999): true, `"` + list(499_999) + `"`: true} {
		_, err := document.Conform([]byte(`{"v":` + value + `}`))
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "limit of 500000 values") {
			t.Errorf("%d bytes: %v", len(value), err)
		}
	}
}
