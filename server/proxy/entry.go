package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/apps"
)

// Unlisted is the Name of the [server.Entry] through which a proxy reads the resources that its upstream does not list.
const Unlisted = "{+uri}"

// parse leaves out a descriptor that would break the list which it is in.
func (l *list) parse(descriptors []json.RawMessage) []server.Entry {
	u, kind := l.upstream, l.kind
	entries, histories := make([]server.Entry, 0, len(descriptors)), make(map[string]*history, len(descriptors))
	for _, descriptor := range descriptors {
		option := u.resourceOptions()
		switch kind {
		case server.KindTool:
			descriptor, option = asTool(descriptor)
		case server.KindPrompt:
			option = server.CompleteWith(u.complete)
		}
		var h *history
		entry, err := server.ParseEntry(kind, descriptor, func(ctx *server.Context) (protocol.Result, error) { return u.forward(ctx, h) }, option)
		if err != nil {
			u.noise.Do(func() { u.logger.Warn("Leaving out an entry of an upstream", "error", err) })
		} else if kind != server.KindTool || u.pool.allows(entry.Name) {
			h = cmp.Or(l.histories[entry.Name], new(history))
			entries, histories[entry.Name] = append(entries, entry), h
		}
	}
	l.histories = histories
	return entries
}

// resourceOptions leave it to the upstream to judge a URI.
func (u *upstream) resourceOptions() server.Option {
	return server.Options(server.AllowUnsafePaths(), server.CompleteWith(u.complete), server.OnSubscribe(u.subscribe))
}

// asTool takes out how a tool is to be run in 2025-11-25, which is between the proxy and
// its upstream. A tool that is only for an app is hidden from the hosts that would offer it to a model,
// and one that stands in for forms from those that have them.
func asTool(descriptor json.RawMessage) (json.RawMessage, server.Option) {
	var members map[string]json.RawMessage
	if bytes.Contains(descriptor, []byte(`"execution"`)) && json.Unmarshal(descriptor, &members) == nil {
		var execution struct{ TaskSupport string }
		if _ = json.Unmarshal(members["execution"], &execution); execution.TaskSupport != "" && execution.TaskSupport != "forbidden" {
			delete(members, "execution")
			descriptor, _ = json.Marshal(members) // they were parsed
		}
	}
	var tool struct {
		Meta protocol.Meta `json:"_meta"`
	}
	if bytes.Contains(descriptor, []byte(`"visibility"`)) && json.Unmarshal(descriptor, &tool) == nil && !apps.ForModel(tool.Meta) {
		return descriptor, server.VisibleIf(apps.Supported)
	}
	if bytes.Contains(descriptor, []byte(protocol.MetaFormless)) && json.Unmarshal(descriptor, &tool) == nil && tool.Meta[protocol.MetaFormless] == true {
		return descriptor, server.VisibleIf(mayLackForms)
	}
	return descriptor, server.Options()
}

// mayLackForms includes another proxy, which lists for all its callers.
func mayLackForms(ctx *server.Context) bool {
	r := ctx.Request()
	return new(protocol.ElicitParams).Needs(r.Revision(), r.ClientCapabilities()) != nil || r.Meta()[protocol.MetaVia] != nil
}

func (u *upstream) unlisted(turn int) []server.Entry {
	var h history
	read := func(ctx *server.Context) (protocol.Result, error) {
		result, err := u.forward(ctx, &h)
		if errors.Is(err, server.ErrNotFound) {
			u.links.forget(ctx.Request().Name())
		}
		return result, err
	}
	entry, _ := server.NewEntry(protocol.ResourceTemplate{URITemplate: Unlisted}, read, u.resourceOptions(), server.Fallback(turn)) // which is valid
	return []server.Entry{entry}
}

// findResource returns one entry, so that a rule which hides that cannot be passed by way of another.
func (u *upstream) findResource(ctx *server.Context, kind server.Kind, name string) []server.Entry {
	resources := u.lists[server.KindResource].get(ctx)
	if found := resources.find(kind, name); found != nil {
		return found
	}
	templates := u.lists[server.KindTemplate].get(ctx)
	switch found := templates.find(kind, name); {
	case found == nil && u.links.has(name):
		return u.linked
	case found != nil || !resources.offered || resources.down || templates.down:
		return found
	}
	return u.others
}

func (u *upstream) complete(ctx *server.Context, asked protocol.CompleteParams) (*protocol.CompleteResult, error) {
	c, err := u.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer u.calls.end()
	asked.Meta = nil
	result, err := c.Complete(ctx, asked)
	if failure, ok := errors.AsType[*client.Error](err); ok && failure.Code == protocol.CodeMethodNotFound {
		return new(protocol.CompleteResult), nil
	}
	return result, u.explain(ctx, c, err)
}
