package bind

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// AsTool compiles the func as a tool, and returns what the func says of it.
func (h *Handler) AsTool(o Options) (protocol.Tool, error) {
	if err := h.compile(o, h.compileTool); err != nil {
		return protocol.Tool{}, err
	}
	tool := protocol.Tool{Name: h.fn.snakeName, Description: h.fn.description(), InputSchema: h.input.JSON()}
	if h.output != nil {
		tool.OutputSchema = h.output.JSON()
	} else if o.OutputSchema != nil {
		tool.OutputSchema = o.OutputSchema.JSON()
	}
	return tool, nil
}

// Unportable returns the paths of the arguments that hosts with strict schemas refuse.
func (h *Handler) Unportable() []string { return h.input.Unportable() }

func (h *Handler) compileTool() error {
	h.bind = func(r *call.Request) (reflect.Value, error) { return h.input.Decode(r.Arguments) }
	switch t := h.fn.result; {
	case t != nil && isWhole[protocol.CallToolResult](t):
		h.render = h.wholeToolResult
	case t != nil && (!isText(t) && !holds[protocol.Content](t) && !holds[protocol.ResourceContents](t)):
		h.render = h.structuredResult
		if err := h.checkNotForAnother("tool"); err != nil {
			return err
		}
		return h.newOutput()
	case h.options.OutputSchema != nil:
		return errors.New("it has an OutputSchema, but returns no structured value; return one, or remove the option")
	default:
		h.render = contentResult
	}
	return nil
}

func contentResult(_ *call.Request, v reflect.Value) (protocol.Result, error) {
	blocks, err := blocksOf(v)
	return &protocol.CallToolResult{Content: blocks}, err
}

// blocksOf returns the content in nothing, text, content blocks or a resource's contents.
func blocksOf(v reflect.Value) (protocol.Blocks, error) {
	switch {
	case !v.IsValid():
		return nil, nil
	case v.Kind() == reflect.String:
		return protocol.Blocks{protocol.TextContent{Text: v.String()}}, nil
	case holds[protocol.Content](v.Type()):
		return collect[protocol.Content](v)
	}
	contents, err := collect[protocol.ResourceContents](v)
	blocks := make(protocol.Blocks, len(contents))
	for i := range contents {
		blocks[i] = protocol.EmbeddedResource{Resource: contents[i]}
	}
	return blocks, err
}

func (h *Handler) structuredResult(_ *call.Request, v reflect.Value) (protocol.Result, error) {
	if v.Kind() == reflect.Interface {
		if held := v.Elem(); held.IsValid() && (isWhole[protocol.CallToolResult](held.Type()) || holds[protocol.Content](held.Type())) {
			return nil, fmt.Errorf("the tool returned a %v as an %v, which its schema calls data; declare the result as that type", held.Type(), v.Type())
		}
	}
	text, err := encodeWith(h.output.Append, v)
	if err != nil {
		return nil, err
	}
	return &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: text}}, StructuredContent: []byte(text)}, nil
}

func (h *Handler) wholeToolResult(_ *call.Request, v reflect.Value) (protocol.Result, error) {
	result, err := single[protocol.CallToolResult](v)
	if err == nil && h.options.OutputSchema != nil && !result.IsError {
		if err := h.options.OutputSchema.Validate(result.StructuredContent); err != nil {
			return nil, fmt.Errorf("the result breaks the tool's output schema: %v", err) //nolint:errorlint // it is not the caller's mistake
		}
	}
	return &result, err
}
