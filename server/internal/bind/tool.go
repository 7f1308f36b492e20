package bind

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// AsTool compiles the func as a tool.
func (h *Handler) AsTool() error {
	if err := h.compile(h.compileTool); err != nil {
		return err
	}
	d := h.descriptor
	if d.InputSchema = h.input.JSON(); h.output != nil {
		d.OutputSchema = h.output.JSON()
	} else if h.options.OutputSchema != nil {
		d.OutputSchema = schema.WithoutFormats(h.options.OutputSchema)
	}
	if paths := h.input.Unportable(); len(paths) > 0 {
		h.binder.Logger.Warn("A tool takes any or a map, which hosts with strict schemas refuse; a struct works everywhere", "tool", d.Name, "arguments", paths)
	}
	return nil
}

func (h *Handler) compileTool() error {
	h.read = func(r *call.Request) ([]byte, error) { return r.ToolArguments(), nil }
	switch t := h.fn.result; {
	case t != nil && isWhole[protocol.CallToolResult](t):
		h.render = h.wholeToolResult
	case t != nil && (h.binder.Types.IsMapped(t) || !isText(t) && !holds[protocol.Content](t) && !holds[protocol.ResourceContents](t)):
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

// AsMethod compiles the func as a JSON-RPC method, whose params are its arguments.
func (h *Handler) AsMethod(name string) error {
	h.descriptor.Name, h.descriptor.Description, h.options.AllowUnknown = name, name, true
	h.read = func(r *call.Request) ([]byte, error) { return r.Params, nil }
	h.render = h.methodResult
	return h.compile(func() error {
		if t := h.fn.result; t == nil || t.Implements(resultType) {
			return nil
		}
		return h.newOutput()
	})
}

func (h *Handler) methodResult(_ *call.Request, v reflect.Value) (protocol.Result, error) {
	if !v.IsValid() {
		return &protocol.EmptyResult{}, nil
	}
	if h.output == nil {
		result, _ := reflect.TypeAssert[protocol.Result](v)
		return result, nil
	}
	encoded, err := h.output.Append(nil, v)
	if err != nil {
		return nil, err
	}
	return protocol.NewRawResult(json.RawMessage(encoded))
}
