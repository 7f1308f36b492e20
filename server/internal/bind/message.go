package bind

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	mcp "github.com/mcpfunc/mcpfunc/context"
	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/source"
	"github.com/mcpfunc/mcpfunc/schema"
)

// A Message is a func that makes text of a tool's arguments.
type Message struct {
	provider
	tool  *Handler // nil unless it is a func
	input *schema.Input
	feeds []feed
}

// CheckMessage returns an error unless fn returns text.
func (b *Binder) CheckMessage(fn any) error {
	_, err := b.messageFunc(fn)
	return err
}

func (b *Binder) messageFunc(fn any) (*function, error) {
	f, err := b.newFunction(fn, b.Source)
	if err == nil && (f.readResults(false) != nil || f.result == nil || f.result.Kind() != reflect.String) {
		err = errors.New("the func must return string or (string, error)")
	}
	return f, err
}

// NewMessage connects fn to the arguments of a tool. If that is no func, tool is nil, and only its input schema is known.
func (b *Binder) NewMessage(fn any, tool *Handler, inputSchema []byte) (_ *Message, err error) {
	f, err := b.messageFunc(fn)
	if err != nil {
		return nil, err
	}
	m := &Message{provider: provider{binder: b, fn: f}}
	if err = m.connect(tool, inputSchema); err != nil {
		return nil, fmt.Errorf("server.Confirm(%s): %w", f.label, err)
	}
	return m, nil
}

func (m *Message) connect(tool *Handler, inputSchema []byte) error {
	needs, err := m.binder.providersOf(m.fn)
	if slices.ContainsFunc(needs, func(p *provider) bool { return !p.lifespan }) {
		err = errors.New("it runs before any provider, so it can take only the Deps of lifespans")
	}
	if err = errors.Join(err, m.fn.nameArguments(nil)); err != nil {
		return err
	}
	if tool == nil {
		return m.readItself(inputSchema)
	}
	m.tool, m.input = tool, tool.input
	for _, wanted := range m.fn.arguments {
		feed, err := tool.feedOf(&m.provider, wanted)
		if err != nil {
			return err
		}
		m.feeds = append(m.feeds, feed)
	}
	return nil
}

// readItself decodes the func's own parameters, under the names that the schema has for them.
func (m *Message) readItself(inputSchema []byte) (err error) {
	own := &Handler{binder: m.binder, fn: m.fn, options: &Options{AllowUnknown: true}}
	var properties map[string]struct{}
	_ = rawjson.Unmarshal(rawjson.Lookup(inputSchema, "properties"), &properties) // then it has none
	names := slices.Sorted(maps.Keys(properties))
	for i, wanted := range m.fn.arguments {
		m.feeds = append(m.feeds, func(arguments reflect.Value) reflect.Value { return m.fn.argument(arguments, i) })
		if len(m.fn.arguments) == 1 && m.binder.holdsAll(wanted.typ, own.options) {
			break
		}
		at := slices.IndexFunc(names, func(name string) bool { return source.SnakeCase(name) == wanted.name })
		if wanted.name == "" {
			return m.fn.errUnnamed(wanted)
		} else if at < 0 {
			return fmt.Errorf("it takes the argument %q, and the tool's arguments are %v; rename it", wanted.name, names)
		}
		own.options.Params = append(own.options.Params, names[at])
	}
	m.input, err = own.newInput()
	return err
}

// For validates the arguments of the request, by checked too unless that is nil, and returns their text.
func (m *Message) For(ctx *mcp.Context, checked *schema.Input) (_ string, err error) {
	sent := call.From(ctx).Arguments
	if m.tool != nil {
		sent = call.From(ctx).ToolArguments()
	} else if checked != nil {
		if sent, err = checked.Convert(sent); err != nil {
			return "", BadArguments(err)
		}
	}
	arguments, err := m.input.Decode(sent)
	if err != nil {
		return "", BadArguments(err)
	}
	text, _, err := m.binder.apply(ctx, m.fn,
		func(_ context.Context, p *provider) (reflect.Value, error) { return p.value, nil },
		func(i int) reflect.Value { return m.feeds[i](arguments) })
	if err != nil {
		return "", err
	}
	return text.String(), nil
}
