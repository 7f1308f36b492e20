package bind

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// AsPrompt compiles the func as a prompt.
func (h *Handler) AsPrompt() error { return h.compile(h.compilePrompt) }

func (h *Handler) compilePrompt() error {
	h.fields = map[string]schema.Field{}
	for _, field := range h.input.Fields() {
		h.fields[field.Name] = field
		h.descriptor.Arguments = append(h.descriptor.Arguments, protocol.PromptArgument{
			Name: field.Name, Title: field.Title, Description: field.Description, Required: field.Required,
		})
	}
	h.read, h.render = h.readPrompt, h.promptResult
	switch t := h.fn.result; {
	case t == nil:
		return errNoResult
	case !isText(t) && !holds[protocol.Content](t) && !holds[protocol.PromptMessage](t) && !isWhole[protocol.GetPromptResult](t):
		return fmt.Errorf("it returns %v; return a string, content blocks, protocol.PromptMessages or a protocol.GetPromptResult", t)
	}
	return nil
}

// readPrompt takes a blank for an optional argument as none, since forms send every field.
func (h *Handler) readPrompt(r *call.Request) ([]byte, error) {
	var sent map[string]json.RawMessage
	if !rawjson.IsAbsent(r.Arguments) && rawjson.Unmarshal(r.Arguments, &sent) != nil {
		return nil, protocol.Errorf(protocol.CodeInvalidParams, "Invalid params: arguments must be an object")
	}
	texts := make(map[string][]string, len(sent))
	for name, value := range sent {
		text, isText := rawjson.Text(value)
		if !isText {
			text = string(value)
		}
		if field, known := h.fields[name]; !rawjson.IsAbsent(value) && (text != "" || field.Required || !known) {
			texts[name] = []string{text}
		}
	}
	return h.input.FromText(texts), nil
}

func (h *Handler) promptResult(_ *call.Request, v reflect.Value) (_ protocol.Result, err error) {
	var result protocol.GetPromptResult
	switch t := v.Type(); {
	case isWhole[protocol.GetPromptResult](t):
		result, err = single[protocol.GetPromptResult](v)
	case holds[protocol.PromptMessage](t):
		result.Messages, err = collect[protocol.PromptMessage](v)
	default:
		var blocks protocol.Blocks
		blocks, err = blocksOf(v)
		for _, block := range blocks {
			result.Messages = append(result.Messages, protocol.PromptMessage{Role: protocol.RoleUser, Content: block})
		}
	}
	result.Description = cmp.Or(result.Description, h.descriptor.Description)
	return &result, err
}
