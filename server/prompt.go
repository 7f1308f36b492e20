package server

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

// Prompt registers a func that a user can pick to start a conversation. It is for
// start-up: it panics on a signature that cannot be served and on a name that is taken.
//
// A string result is one message from the user, as is each content block.
// Messages and a protocol.GetPromptResult are sent as they are.
func (s *Server) Prompt(fn any, options ...Option) { must(s.addPrompt(fn, options, false)) }

// AddPrompt is [Server.Prompt] for run time: it returns the error, replaces a namesake, and tells every listener.
func (s *Server) AddPrompt(fn any, options ...Option) error { return s.addPrompt(fn, options, true) }

// RemovePrompt reports whether there was such a prompt.
func (s *Server) RemovePrompt(name string) bool { return s.remove(&s.prompts, name) }

func (s *Server) addPrompt(fn any, options []Option, replace bool) error {
	e, err := s.newEntry(kindPrompt, fn, options, (*entry).compilePrompt)
	if err != nil {
		return err
	}
	return s.add(&s.prompts, e, replace)
}

func errUnknownPrompt(name string) error { return invalidParams("Unknown prompt: %.200s", name) }

func (e *entry) compilePrompt() error {
	e.fields = map[string]schema.Field{}
	for _, field := range e.input.Fields() {
		e.fields[field.Name] = field
	}
	e.bind, e.render = e.bindPrompt, e.promptResult
	switch t := e.fn.result; {
	case t == nil:
		return errNoResult
	case !isText(t) && !holds[protocol.Content](t) && !holds[protocol.PromptMessage](t) && !isWhole[protocol.GetPromptResult](t):
		return fmt.Errorf("it returns %v; return a string, content blocks, protocol.PromptMessages or a protocol.GetPromptResult", t)
	}
	return e.deriveName()
}

// bindPrompt takes a blank for an optional argument as none, since forms send every field.
func (e *entry) bindPrompt(c *call.Call) (reflect.Value, error) {
	var sent map[string]json.RawMessage
	if !rawjson.IsAbsent(c.Routing.Arguments) && rawjson.Unmarshal(c.Routing.Arguments, &sent) != nil {
		return reflect.Value{}, invalidParams("Invalid params: arguments must be an object")
	}
	texts := make(map[string][]string, len(sent))
	for name, value := range sent {
		text, isText := rawjson.Text(value)
		if !isText {
			text = string(value)
		}
		if field, known := e.fields[name]; !rawjson.IsAbsent(value) && (text != "" || field.Required || !known) {
			texts[name] = []string{text}
		}
	}
	arguments, err := e.input.DecodeText(texts)
	return arguments, badArguments(err)
}

func (e *entry) promptResult(_ *call.Call, v reflect.Value) (_ protocol.Result, err error) {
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
	result.Description = cmp.Or(result.Description, e.description)
	return &result, err
}

func (e *entry) asPrompt() protocol.Prompt {
	prompt := protocol.Prompt{Name: e.name, Title: e.title, Description: e.description, Icons: e.icons, Meta: e.meta}
	for _, field := range e.input.Fields() {
		prompt.Arguments = append(prompt.Arguments, protocol.PromptArgument{
			Name: field.Name, Title: field.Title, Description: field.Description, Required: field.Required,
		})
	}
	return prompt
}
