package toolset

import (
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A Result is the outcome of a call. Parts and IsError are for the model, and the rest for the program.
type Result struct {
	Parts   []Part
	IsError bool // the tool reported a failure, or Err is set

	Pending *Pending                 // set if the call has not run because it awaits approval
	Err     error                    // why there is no result from the server: a failure or a rejection
	Raw     *protocol.CallToolResult // the server's result, or nil
}

// A Part is text or, if Image is not nil, a picture. Any other kind of block is text: its JSON.
type Part struct {
	Text     string
	Image    []byte
	MIMEType string // of Image
}

// Text returns the parts as lines, for a model that takes only text. A picture is just mentioned.
func (r *Result) Text() string {
	lines := make([]string, len(r.Parts))
	for i, part := range r.Parts {
		if lines[i] = part.Text; part.Image != nil {
			lines[i] = "[" + part.MIMEType + " not shown]"
		}
	}
	return strings.Join(lines, "\n")
}

func failedResult(text string, err error) *Result {
	return &Result{Parts: []Part{{Text: text}}, IsError: true, Err: err}
}

func mapResult(raw *protocol.CallToolResult, preferStructured bool) *Result {
	result := &Result{IsError: raw.IsError, Raw: raw}
	structured := raw.StructuredContent
	if len(raw.Content) == 0 && !rawjson.IsAbsent(structured) || preferStructured && !raw.IsError && !isEmpty(structured) {
		result.Parts = []Part{{Text: string(structured)}}
		return result
	}
	for _, block := range raw.Content {
		result.Parts = append(result.Parts, mapBlock(block))
	}
	return result
}

func isEmpty(value []byte) bool {
	return rawjson.IsAbsent(value) || slices.Contains([]string{"{}", "[]"}, string(rawjson.Canonical(value)))
}

func mapBlock(block protocol.Content) Part {
	switch block := block.(type) {
	case protocol.TextContent:
		return Part{Text: block.Text}
	case protocol.ImageContent:
		return Part{Image: block.Data, MIMEType: block.MIMEType}
	}
	encoded, err := block.MarshalJSON()
	if err != nil {
		return Part{Text: "[a block that cannot be shown: " + err.Error() + "]"}
	}
	return Part{Text: string(encoded)}
}
