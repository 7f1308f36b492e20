package toolset

import (
	"bytes"
	"cmp"
	"sync"

	"github.com/mcpfunc/mcpfunc/client/toolset/internal/strict"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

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
