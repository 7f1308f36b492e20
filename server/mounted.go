package server

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// rename returns the name that a catalog's tool or prompt has in the server.
func (m *mount) rename(name string) string { return m.before + cmp.Or(m.renames[name], name) }

// gather is [Server.gather] for one mount.
func (m *mount) gather(found []*entrySpec, ctx *Context, kind Kind, name string, where locality) (_ []*entrySpec, err error) {
	if kind&(KindTool|KindPrompt) == 0 {
		return m.gatherAs(found, ctx, kind, name, where)
	}
	name, ours := strings.CutPrefix(name, m.before)
	if !ours {
		return found, nil
	}
	for _, own := range m.renamedTo[name] {
		if found, err = m.gatherAs(found, ctx, kind, own, where); err != nil {
			return nil, err
		}
	}
	if m.renames[name] != "" {
		return found, nil
	}
	return m.gatherAs(found, ctx, kind, name, where)
}

// gatherAs takes the name that the catalog knows.
func (m *mount) gatherAs(found []*entrySpec, ctx *Context, kind Kind, name string, where locality) (_ []*entrySpec, err error) {
	start := len(found)
	if m.child != nil {
		found, err = m.child.gather(found, ctx, kind, name, where)
	} else if where == remote && kind < kindMethod {
		var entries []Entry
		entries, err = m.catalog.Find(ctx, kind, name)
		for _, e := range entries {
			if e.spec == nil {
				return nil, errNotAnEntry
			}
			if e.Kind == kind && e.Name == name || e.spec.template != nil && (kind == KindResource || kind == KindTemplate && e.Name == name) {
				found = append(found, e.spec)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	inner := found[start:]
	found = found[:start]
	for _, e := range inner {
		if !e.builtin {
			found = append(found, m.wrap(e))
		}
	}
	return found, nil
}

// has reports whether the catalog has an entry that it knows by this name. It asks no other if a func does.
func (m *mount) has(ctx *Context, kind Kind, name string) bool {
	found, _ := m.gatherAs(nil, ctx, kind, name, local)
	if len(found) == 0 {
		found, _ = m.gatherAs(nil, ctx, kind, name, remote)
	}
	return len(found) > 0 && found[0].fallback == 0
}

// wrap returns a catalog's entry as the server has it: with its prefix, and the mount's options around its own.
func (m *mount) wrap(inner *entrySpec) *entrySpec {
	for _, e := range inner.outer.load() {
		if e.mount == m {
			return e
		}
	}
	e := new(*inner)
	e.server, e.mount, e.inner, e.handling, e.setUp = m.server, m, inner, handling{}, m.setUp
	_ = e.apply(m.options) // each is left out where it does not apply
	_ = e.apply(m.perEntry[inner.key])
	if e.kind&(KindTool|KindPrompt) != 0 {
		e.Name = m.rename(inner.key)
	}
	e.join(e.inside(inner.serve))
	inner.outer.update(func(all []*entrySpec) []*entrySpec {
		return append(slices.DeleteFunc(all, func(other *entrySpec) bool { return other.mount.life.Err() != nil }), e)
	})
	return m.wrap(inner) // the first, if two were made at once
}

func (e *entrySpec) comesThrough(mounts []*mount) bool {
	return e.mount != nil && (slices.Contains(mounts, e.mount) || e.inner.comesThrough(mounts))
}

// inside returns a handler that runs next within the entry's mount, and maps its errors as the server there does.
func (e *entrySpec) inside(next Handler) Handler {
	server := e.inner.server
	if server == nil {
		return func(ctx *Context) (protocol.Result, error) { return next(e.enter(ctx)) }
	}
	return func(ctx *Context) (protocol.Result, error) {
		server.entered.Add(1)
		defer server.entered.Add(-1)
		if server.layer.Stopping() && call.From(ctx).Parent == nil {
			return nil, call.ErrShutdown
		}
		ctx = e.enter(ctx)
		result, err := next(ctx)
		return result, mapError(ctx, server.errorMappings, err)
	}
}

// enter returns ctx as it is within the entry's mount, where the request has the name without the prefix.
func (e *entrySpec) enter(ctx *Context) *Context {
	r := e.mount.enter(ctx, e.inner.server)
	if r.Converter != nil {
		r.Converter = e.inner
	}
	if r.Name == e.key {
		r.Name = e.inner.key
	}
	return From(r)
}

// enter returns a copy of the request of ctx whose Host is server, or the mount's own if that is nil.
func (m *mount) enter(ctx *Context, server *Server) *call.Request {
	r := call.From(ctx)
	v := &struct {
		request call.Request
		host    mountedHost
	}{*r, mountedHost{host{cmp.Or(server, m.server)}, m, r.Host}}
	v.request.Context, v.request.Host = ctx, &v.host
	return &v.request
}

// A mountedHost is the call.Host within a mount. It sends nested requests out to the server that
// the caller has reached, so that they meet every rule and all the middleware that the caller's own would.
type mountedHost struct {
	host
	mount *mount
	outer call.Host
}

func (h *mountedHost) ServeNested(r *call.Request) (protocol.Result, error) {
	if r.Method == protocol.MethodCallTool && h.mount.has(From(r), KindTool, r.Name) {
		r.Name = h.mount.rename(r.Name)
	}
	r.Host = h.outer
	return h.outer.ServeNested(r)
}

func (h *mountedHost) Admit(r *call.Request) error {
	r.Host = h.outer
	return h.outer.Admit(r)
}

func (h *mountedHost) QuestionTimeout() time.Duration { return h.outer.QuestionTimeout() }

// seenFrom returns ctx as it is in s, if its request has since gone into a mount.
func (s *Server) seenFrom(ctx *Context) *Context {
	r := call.From(ctx)
	for h, ok := r.Host.(*mountedHost); ok; h, ok = h.outer.(*mountedHost) {
		if h.mount.server == s && h.Server != s {
			outside := *r
			outside.Context, outside.Host = ctx, h.outer
			return From(&outside)
		}
	}
	return ctx
}

func (s *Server) hasMiddleware() bool { return s != nil && len(s.middleware) > 0 }

func (e *entrySpec) hasMiddlewareInside() bool {
	return e.inner != nil && (e.inner.server.hasMiddleware() || e.inner.hasMiddlewareInside())
}

// These keys mark a context that is inside a server's middleware, or any server's if that is nil; and one that only checks access.
type (
	passedKey   struct{ server *Server }
	checkingKey struct{ request *call.Request }
)

func hasPassed(ctx context.Context, s *Server) bool {
	return ctx.Value(passedKey{s}) != nil || ctx.Value(passedKey{}) != nil
}

// withoutMiddleware returns a context in which every rule is asked, and no middleware runs.
func withoutMiddleware(ctx context.Context) context.Context {
	return context.WithValue(ctx, passedKey{}, true)
}

// checking marks a request that will not be served. Mounted servers' middleware sees it as a subscription.
func checking(r *call.Request) context.Context {
	return context.WithValue(r, checkingKey{r.Parent}, true)
}

// around runs next inside the middleware of the mounted servers that the entry comes through. next sees the request as ctx has it.
func (e *entrySpec) around(ctx *Context, next Handler) (protocol.Result, error) {
	if !e.hasMiddlewareInside() {
		return next(ctx)
	}
	outer, server := call.From(ctx), e.inner.server
	checks := ctx.Value(checkingKey{outer.Parent}) != nil
	rest := func(ctx *Context) (protocol.Result, error) {
		return e.inner.around(ctx, func(ctx *Context) (protocol.Result, error) {
			back, inner := *outer, call.From(ctx)
			back.Context, back.State, back.Answers = ctx, inner.State, inner.Answers
			return next(From(&back))
		})
	}
	if checks && hasPassed(ctx, server) {
		return rest(e.enter(ctx))
	}
	ctx = e.enter(From(context.WithValue(ctx, passedKey{server}, true)))
	if checks {
		call.From(ctx).Method = protocol.MethodSubscribe
	}
	return Wrap(rest, server.middleware...).serve(ctx)
}
