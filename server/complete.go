package server

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const maxSuggestions = 100

var filledType = reflect.TypeFor[map[string]string]()

// compileCompleters keys the funcs of [Complete] by their arguments' names.
func (e *entry) compileCompleters() error {
	for argument, fn := range e.completers {
		field, ok := e.fieldCalled(argument)
		if !ok {
			return fmt.Errorf("server.Complete names %q, and the arguments are %v; name one of those", argument, e.fieldNames())
		}
		completer, err := newCompleter(fn)
		if err != nil {
			return fmt.Errorf("completing %s: %w", argument, err)
		}
		if e.suggest == nil {
			e.suggest = map[string]*function{}
		}
		e.suggest[field.Name] = completer
	}
	return nil
}

func newCompleter(fn any) (*function, error) {
	f, err := newFunction(fn, nil)
	if err != nil {
		return nil, err
	}
	if f.readResults(false) != nil || f.result == nil || f.result.Kind() != reflect.Slice || f.result.Elem().Kind() != reflect.String {
		return nil, errors.New("the func must return []string or ([]string, error)")
	}
	for _, p := range f.arguments {
		if p.typ != reflect.TypeFor[string]() && p.typ != filledType {
			return nil, fmt.Errorf("the func takes a %v; it may take a string, a map[string]string, the Context and Deps", p.typ)
		}
	}
	return f, nil
}

func (s *Server) complete(ctx *Context, c *call.Call) (protocol.Result, error) {
	var asked protocol.CompleteParams
	if err := rawjson.Unmarshal(c.Params, &asked); err != nil {
		return nil, invalidParams("Invalid params: %s needs a ref and an argument: %.200v", c.Method, err)
	}
	e, err := s.referent(ctx, c, asked.Ref)
	if err != nil {
		return nil, err
	}
	field := e.fields[asked.Argument.Name]
	fn := e.suggest[field.Name]
	if fn == nil {
		return suggestions(withPrefix(field.Enum, asked.Argument.Value)), nil
	}
	run := invocation{entry: e, call: c, argument: func(i int) reflect.Value {
		if fn.arguments[i].typ == filledType {
			return reflect.ValueOf(asked.Context.Arguments)
		}
		return reflect.ValueOf(asked.Argument.Value)
	}}
	return run.perform(ctx, fn, func(_ *call.Call, v reflect.Value) (protocol.Result, error) {
		values := make([]string, v.Len())
		for i := range values {
			values[i] = v.Index(i).String()
		}
		return suggestions(values), nil
	})
}

// referent returns the prompt or resource that ref names, if the caller may use it.
func (s *Server) referent(ctx *Context, c *call.Call, ref protocol.CompleteRef) (e *entry, err error) {
	switch ref.Type {
	case protocol.RefPrompt:
		e, err = s.prompts.get(ref.Name), errUnknownPrompt(ref.Name)
	case protocol.RefResource:
		e, err = cmp.Or(s.templates.get(ref.URI), s.resources.get(ref.URI)), invalidParams("Unknown resource template: %.200s", ref.URI)
	default:
		err = invalidParams("Invalid params: ref.type must be %s or %s", protocol.RefPrompt, protocol.RefResource)
	}
	if !e.visibleTo(ctx, c) {
		return nil, err
	}
	return e, e.checkGuards(ctx, c)
}

func withPrefix(values []string, typed string) (matching []string) {
	typed = strings.ToLower(typed)
	for _, value := range values {
		if strings.HasPrefix(strings.ToLower(value), typed) {
			matching = append(matching, value)
		}
	}
	return matching
}

func suggestions(values []string) protocol.Result {
	return &protocol.CompleteResult{Completion: protocol.Completion{
		Values: values[:min(len(values), maxSuggestions)], Total: len(values), HasMore: len(values) > maxSuggestions,
	}}
}
