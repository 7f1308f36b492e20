package server

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/header"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// Tool registers a func that a model can call. It is for start-up: it panics on
// a signature that cannot be served and on a name that is taken.
//
// A string result is text. Content blocks and a protocol.CallToolResult are sent
// as they are. Anything else is structured content, with an output schema.
func (s *Server) Tool(fn any, options ...Option) { must(s.addTool(fn, options, false)) }

// AddTool is [Server.Tool] for run time: it returns the error, replaces a namesake, and tells every listener.
func (s *Server) AddTool(fn any, options ...Option) error { return s.addTool(fn, options, true) }

// RemoveTool reports whether there was such a tool. Calls that are running finish.
func (s *Server) RemoveTool(name string) bool { return s.remove(&s.tools, name) }

func (s *Server) addTool(fn any, options []Option, replace bool) error {
	e, err := s.newEntry(kindTool, fn, options, (*entry).compileTool)
	if err != nil {
		return err
	}
	if paths := e.input.Unportable(); len(paths) > 0 {
		s.logger.Warn("A tool takes any or a map, which hosts with strict schemas refuse; a struct works everywhere", "tool", e.name, "arguments", paths)
	}
	return s.add(&s.tools, e, replace)
}

func (e *entry) compileTool() error {
	if err := e.deriveName(); err != nil {
		return err
	}
	if len(e.name) > 128 || !consistsOf(e.name, "_-./") {
		return fmt.Errorf("a tool's name has up to 128 ASCII letters, digits, _, -, . and /, and %q does not; give another with server.Name", e.name)
	}
	e.bind = func(c *call.Call) (reflect.Value, error) {
		arguments, err := e.input.Decode(c.Routing.Arguments)
		return arguments, badArguments(err)
	}
	switch t := e.fn.result; {
	case t != nil && isWhole[protocol.CallToolResult](t):
		e.render = e.wholeToolResult
	case t != nil && (!isText(t) && !holds[protocol.Content](t) && !holds[protocol.ResourceContents](t)):
		e.render = e.structuredResult
		if err := e.checkNotForAnother(); err != nil {
			return err
		}
		return e.newOutput()
	case e.outputSchema != nil:
		return errors.New("it has an OutputSchema, but returns no structured value; return one, or remove the option")
	default:
		e.render = contentResult
	}
	return nil
}

func contentResult(_ *call.Call, v reflect.Value) (protocol.Result, error) {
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

func (e *entry) structuredResult(_ *call.Call, v reflect.Value) (protocol.Result, error) {
	if v.Kind() == reflect.Interface {
		if held := v.Elem(); held.IsValid() && (isWhole[protocol.CallToolResult](held.Type()) || holds[protocol.Content](held.Type())) {
			return nil, fmt.Errorf("the tool returned a %v as an %v, which its schema calls data; declare the result as that type", held.Type(), v.Type())
		}
	}
	text, err := encodeWith(e.output.Append, v)
	if err != nil {
		return nil, err
	}
	return &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: text}}, StructuredContent: []byte(text)}, nil
}

func (e *entry) wholeToolResult(_ *call.Call, v reflect.Value) (protocol.Result, error) {
	result, err := single[protocol.CallToolResult](v)
	if err == nil && e.outputSchema != nil && !result.IsError {
		if err := e.outputSchema.Validate(result.StructuredContent); err != nil {
			return nil, fmt.Errorf("the result breaks the tool's output schema: %v", err) //nolint:errorlint // it is not the caller's mistake
		}
	}
	return &result, err
}

func (e *entry) asTool() protocol.Tool {
	tool := protocol.Tool{
		Name: e.name, Title: e.title, Description: e.description, InputSchema: e.input.JSON(), Annotations: e.hints, Icons: e.icons, Meta: e.meta,
	}
	if e.output != nil {
		tool.OutputSchema = e.output.JSON()
	} else if e.outputSchema != nil {
		tool.OutputSchema = e.outputSchema.JSON()
	}
	return tool
}

// checkHeaders makes sure that a proxy that routes on an argument's header saw what the tool will get.
func (e *entry) checkHeaders(c *call.Call) error {
	round := c.Peer.Round()
	if !round.Mirrored {
		return nil
	}
	for _, mirror := range e.input.Headers() {
		value := []byte(c.Routing.Arguments)
		for _, key := range mirror.Path {
			if _, quoted := rawjson.Text(value); quoted {
				return header.Mismatch("%s mirrors a member of an object that was sent as a string", mirror.Name)
			}
			value = rawjson.Lookup(value, key)
		}
		if failure := header.Check(round.Header, mirror.Name, value); failure != nil {
			return failure
		}
	}
	return nil
}
