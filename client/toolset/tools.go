package toolset

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/toolset/internal/strict"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A Tool is a function that a model may call. It encodes as the function definition that most model APIs take.
type Tool struct {
	Name        string          `json:"name"` // at most 64 of A-Z, a-z, 0-9, _ and -, with a letter first
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"` // a JSON Schema of an object
	Strict      bool            `json:"strict"`     // whether Parameters was rewritten for strict mode

	Server     string        `json:"-"`
	Definition protocol.Tool `json:"-"` // as the server lists it, under its own name
}

// Tools lists the tools that the run of ctx may use, asking the servers in
// parallel. They are the caller's to change, and in the order of the Config.
// A server that fails is left out and is in [Set.Failed]; with RequireAll it is an error.
func (s *Set) Tools(ctx context.Context) ([]Tool, error) {
	lists := make([][]*entry, len(s.members))
	errs := s.each(func(i int, m *member) error {
		return m.retry(ctx, func() (err error) {
			lists[i], err = m.list(ctx)
			return err
		})
	})
	if err := s.stopped(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(errs...); err != nil && s.config.RequireAll {
		return nil, err
	}
	var tools []Tool
	for i, m := range s.members {
		for _, e := range lists[i] {
			if m.offers(ctx, e) {
				tools = append(tools, e.tool())
			}
		}
	}
	return tools, nil
}

// stopped returns the reason, if there is one, that the run of ctx cannot go on.
func (s *Set) stopped(ctx context.Context) error {
	if s.closed.Load() {
		return ErrClosed
	}
	return ctx.Err()
}

// list returns the member's tools, from the cache if that is allowed.
func (m *member) list(ctx context.Context) ([]*entry, error) {
	c, err := m.connection()
	if err != nil {
		return nil, err
	}
	if entries, valid, _ := c.cache.load(); valid && c.cachable {
		return entries, nil
	}
	return m.fetch(ctx, c)
}

// fetch lists the server's tools, and keeps those that Allow and Block let through.
func (m *member) fetch(ctx context.Context, c *connection) ([]*entry, error) {
	if c.Server().Capabilities.Tools == nil {
		return nil, nil
	}
	_, _, version := c.cache.load()
	limited, cancel := within(ctx, m.set.config.ListTimeout, "ListTimeout")
	defer cancel()
	listed, err := client.Collect(c.Tools(limited))
	if err != nil {
		if ctx.Err() == nil {
			c.cache.invalidate()
			m.report(c, err)
		}
		m.set.warn(ctx, "a server did not list its tools", err)
		return nil, unsent{err}
	}
	entries := m.admit(ctx, listed)
	c.cache.store(entries, version)
	m.report(c, nil)
	return entries, nil
}

// admit leaves out what is not allowed, and what a model API would refuse along with all the rest.
func (m *member) admit(ctx context.Context, listed []protocol.Tool) []*entry {
	names, count := make([]string, len(listed)), map[string]int{}
	for i, tool := range listed {
		names[i] = m.nameOf(tool.Name)
		count[names[i]]++
	}
	var entries []*entry
	for i, tool := range listed {
		allowed := m.Allow == nil || slices.Contains(m.Allow, tool.Name)
		blocked := slices.Contains(m.Block, tool.Name) || slices.Contains(m.Block, names[i])
		if !allowed || blocked || hiddenFromModels(tool) {
			continue
		}
		e, err := m.newEntry(names[i], tool)
		if count[names[i]] > 1 { // rules would judge one definition, and the server might run the other
			err = errors.New("it is listed more than once")
		}
		if err != nil {
			m.set.warn(ctx, "leaving out a tool", m.named(fmt.Errorf("tool %.200q: %w", tool.Name, err)))
			continue
		}
		entries = append(entries, e)
	}
	return entries
}

// hiddenFromModels reports whether a tool is only for the views of the MCP Apps extension.
func hiddenFromModels(tool protocol.Tool) bool {
	ui, _ := tool.Meta["ui"].(map[string]any)
	audience, limited := ui["visibility"].([]any)
	return limited && !slices.Contains(audience, any("model"))
}

// offers reports whether the filters let a tool through.
func (m *member) offers(ctx context.Context, e *entry) bool {
	for _, r := range m.rules {
		if r.Filter != nil && !r.Filter(ctx, e.tool()) {
			return false
		}
	}
	return true
}

// An entry is a listed tool. It never changes, and only copies of it are handed out.
type entry struct {
	member     *member
	name       string // the model's
	ownName    string // the server's
	definition []byte // the protocol.Tool, encoded
	parameters []byte
	strict     func() *strict.Schema // nil if parameters is what the model sees
	repeatable bool
}

func (m *member) newEntry(name string, tool protocol.Tool) (*entry, error) {
	parameters, err := strict.Object(tool.InputSchema)
	if err != nil {
		return nil, err
	}
	if rawjson.IsAbsent(tool.InputSchema) {
		tool.InputSchema = parameters
	}
	e := &entry{member: m, name: name, ownName: tool.Name, parameters: parameters}
	if hints := tool.Annotations; hints != nil {
		e.repeatable = hints.ReadOnly != nil && *hints.ReadOnly || hints.Idempotent != nil && *hints.Idempotent
	}
	e.strict = sync.OnceValue(func() *strict.Schema {
		if !m.set.config.StrictSchemas {
			return nil
		}
		converted, err := strict.Convert(parameters)
		if err != nil {
			m.set.config.Logger.Debug("a schema cannot be made strict", "tool", name, "reason", err)
		}
		return converted
	})
	e.definition, err = rawjson.Marshal(tool)
	return e, err
}

// tool returns a copy that shares no memory with the entry.
func (e *entry) tool() Tool {
	t := Tool{Name: e.name, Parameters: e.parameters, Server: e.member.Name}
	_ = rawjson.Unmarshal(e.definition, &t.Definition) // it was encoded from this type
	t.Description = cmp.Or(t.Definition.Description, t.Definition.Title)
	if converted := e.strict(); converted != nil {
		t.Parameters, t.Strict = converted.JSON, true
	}
	t.Parameters = bytes.Clone(t.Parameters)
	return t
}

// sameAs reports whether two entries define a tool alike.
func (e *entry) sameAs(other *entry) bool {
	return e == other || bytes.Equal(rawjson.Canonical(e.definition), rawjson.Canonical(other.definition))
}
