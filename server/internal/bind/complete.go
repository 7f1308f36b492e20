package bind

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	mcp "github.com/mcpfunc/mcpfunc/context"
	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

var filledType = reflect.TypeFor[map[string]string]()

// compileCompleters keys the funcs of server.Complete by their arguments' names.
func (h *Handler) compileCompleters() error {
	for argument, fn := range h.options.Completers {
		field, ok := h.fieldCalled(argument)
		if !ok {
			return fmt.Errorf("server.Complete names %q, and the arguments are %v; name one of those", argument, h.fieldNames())
		}
		completer, err := h.binder.newCompleter(fn)
		if err != nil {
			return fmt.Errorf("completing %s: %w", argument, err)
		}
		h.completers = with(h.completers, field.Name, completer)
	}
	return nil
}

func (b *Binder) newCompleter(fn any) (*function, error) {
	f, err := b.newFunction(fn, nil)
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

// Complete suggests values for an argument.
func (h *Handler) Complete(ctx *mcp.Context, asked *protocol.CompleteParams) (protocol.Result, error) {
	field := h.fields[asked.Argument.Name]
	fn := h.completers[field.Name]
	if fn == nil {
		typed := strings.ToLower(asked.Argument.Value)
		return suggestions(slices.DeleteFunc(slices.Clone(field.Enum), func(value string) bool { return !strings.HasPrefix(strings.ToLower(value), typed) })), nil
	}
	v := invocation{Handler: h, request: call.From(ctx), argument: func(i int) reflect.Value {
		if fn.arguments[i].typ == filledType {
			return reflect.ValueOf(asked.Context.Arguments)
		}
		return reflect.ValueOf(asked.Argument.Value)
	}}
	return v.run(ctx, fn, func(_ *call.Request, v reflect.Value) (protocol.Result, error) {
		values := make([]string, v.Len())
		for i := range values {
			values[i] = v.Index(i).String()
		}
		return suggestions(values), nil
	})
}

func suggestions(values []string) protocol.Result {
	return &protocol.CompleteResult{Completion: protocol.Completion{Values: values, Total: len(values)}}
}
