package server

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A locality says which entries to look among. The local ones come first, so that no other can displace or delay them.
type locality uint8

const (
	local  locality = iota // the funcs of the server, and of the servers in it
	remote                 // the entries of any other catalog
)

// Find implements [Catalog].
func (s *Server) Find(ctx *Context, kind Kind, name string) ([]Entry, error) {
	found, _ := s.gather(nil, ctx, kind, name, local)
	found, err := s.gather(found, ctx, kind, name, remote)
	return entriesOf(found), err
}

// candidates is gather, with no copy for a server that has no mounts.
func (s *Server) candidates(ctx *Context, kind Kind, name string, where locality) ([]*entrySpec, error) {
	if where == local && len(s.mounts.load()) == 0 {
		return s.registry.find(kind, name), nil
	}
	return s.gather(nil, ctx, kind, name, where)
}

// gather appends the entries that a name may mean, best first. It asks no access rule.
func (s *Server) gather(found []*entrySpec, ctx *Context, kind Kind, name string, where locality) (_ []*entrySpec, err error) {
	start, mounts := len(found), s.mounts.load()
	if where == local {
		found = append(found, s.registry.find(kind, name)...)
	}
	for _, m := range mounts {
		if found, err = m.gather(found, ctx, kind, name, where); err != nil {
			return nil, err
		}
	}
	if len(mounts) > 0 && len(found)-start > 1 {
		slices.SortStableFunc(found[start:], byPrecedence)
	}
	return found, nil
}

// byPrecedence orders entries that one name may mean. A catalog cannot take a name from one whose prefix says more.
func byPrecedence(a, b *entrySpec) int {
	switch {
	case a.rank() != b.rank():
		return cmp.Compare(a.rank(), b.rank())
	case a.key != b.key && a.template != nil:
		return uritemplate.BySpecificity(a.template, b.template)
	case a.fn == nil && a.template == nil:
		return cmp.Compare(b.prefixLength(), a.prefixLength())
	}
	return 0
}

func (e *entrySpec) rank() int {
	if e.fn == nil || e.fallback > 0 {
		return 1 + e.fallback
	}
	return 0
}

func (e *entrySpec) prefixLength() int {
	if e.mount == nil {
		return 0
	}
	return len(e.mount.before) + e.inner.prefixLength()
}

// isLocal reports whether every entry is a func.
func (s *Server) isLocal() bool {
	return !slices.ContainsFunc(s.mounts.load(), func(m *mount) bool { return m.child == nil || !m.child.isLocal() })
}

func targetOf(r *call.Request) (Kind, string) {
	switch r.Method {
	case protocol.MethodCallTool:
		return KindTool, r.Name
	case protocol.MethodGetPrompt:
		return KindPrompt, r.Name
	case protocol.MethodReadResource:
		return KindResource, r.Name
	}
	return kindMethod, r.Method
}

// reach calls use with the first entry that a name means and that the caller may see, inside the middleware of the servers that it comes through.
func (s *Server) reach(ctx *Context, kind Kind, name string, use func(*Context, *entrySpec) (protocol.Result, error)) (protocol.Result, error) {
	var failure error
	r := call.From(ctx)
	for where := local; where <= remote; where++ {
		found, err := s.candidates(ctx, kind, name, where)
		if err != nil {
			return nil, err
		}
		for len(found) > 0 {
			e, rest := found[0], found[1:]
			if !e.match(r) || !e.visibleTo(ctx) {
				found = rest
				continue
			}
			result, reached, err := protocol.Result(nil), true, error(nil)
			sharesTurn := e.fallback > 0 && len(rest) > 0 && rest[0].fallback == e.fallback
			if e.hasMiddlewareInside() {
				for len(rest) > 0 && e.comesAlongside(rest[0]) {
					rest = rest[1:]
				}
				result, reached, err = reachInside(ctx, found[:len(found)-len(rest)], errUnknown(kind, name), use)
			} else if sharesTurn && kind == KindResource {
				result, err = timed(fallbackTimeout, func(ctx *Context) (protocol.Result, error) { return use(ctx, e) })(ctx)
			} else {
				result, err = use(ctx, e)
			}
			if reached && (err == nil || e.fallback == 0 || !givesWay(kind, err, sharesTurn || len(rest) == 0) || ctx.Err() != nil) {
				return result, err
			}
			if found = rest; failure == nil && !errors.Is(err, ErrNotFound) {
				failure = err
			}
		}
	}
	if failure != nil {
		return nil, failure
	}
	return nil, errUnknown(kind, name)
}

// givesWay reports whether a fallback's failure leaves the request to the next. Only one that lacks the name gives way to a later turn.
func givesWay(kind Kind, err error, withinTurn bool) bool {
	if errors.Is(err, ErrInputRequired) || call.IsUncertain(err) {
		return false
	} else if failure, ok := errors.AsType[*protocol.Error](err); ok && kind == KindTool { // after any other, the tool may have run
		return failure.Code == protocol.CodeInvalidParams
	}
	return withinTurn || errors.Is(err, ErrNotFound)
}

// fallbackTimeout keeps a fallback that hangs from holding up the next for long.
const fallbackTimeout = 5 * time.Second

// comesAlongside reports whether two entries come through the same mounts, and are not fallbacks.
func (e *entrySpec) comesAlongside(other *entrySpec) bool {
	return e.mount == other.mount && other.fallback == 0 && (e.inner == nil || e.inner.comesAlongside(other.inner))
}

// reachInside picks among entries once the middleware of their servers has run. If that refuses
// the caller, or the caller may see none, they are not reached, and the error is the refusal or nil.
func reachInside(ctx *Context, entries []*entrySpec, unknown error, use func(*Context, *entrySpec) (protocol.Result, error)) (_ protocol.Result, reached bool, _ error) {
	r := call.From(ctx)
	if len(entries) > 1 {
		r.Converter = nil // middleware that asks is given the caller's variant
	}
	var picked atomic.Bool
	result, err := entries[0].around(ctx, func(ctx *Context) (protocol.Result, error) {
		for _, e := range entries {
			if e.match(call.From(ctx)) && e.visibleTo(ctx) {
				picked.Store(true)
				return use(ctx, e)
			}
		}
		return nil, unknown
	})
	if errors.Is(err, unknown) {
		return nil, false, nil
	}
	return result, picked.Load() || !isRefusal(r, err), err
}

// best returns the entry that fits a request best, whoever may see it; of variants, the caller's. It gives the request its variables.
func (s *Server) best(r *call.Request) (*entrySpec, error) {
	kind, name := targetOf(r)
	for where := local; where <= remote; where++ {
		found, err := s.gather(nil, From(r), kind, name, where)
		if err != nil {
			return nil, err
		}
		first := slices.IndexFunc(found, func(e *entrySpec) bool { return e.match(r) })
		if first < 0 {
			continue
		}
		best := found[first]
		if variants := slices.DeleteFunc(found, func(e *entrySpec) bool { return e.key != best.key }); len(variants) > 1 {
			best = variants[max(0, slices.IndexFunc(variants, func(e *entrySpec) bool { return e.match(r) && e.visibleTo(From(withoutMiddleware(r))) }))]
			best.match(r)
		}
		return best, nil
	}
	return nil, nil
}

// EntryOf returns the tool, prompt, resource or template that the request of ctx means, and
// whether there is one. Middleware may ask before the access rules have run: see [Entry.VisibleTo].
// Of variants it returns the one whose rules admit ctx, so if those need a value of later middleware, decide in a [Guard].
func EntryOf(ctx *Context) (Entry, bool) {
	r := call.From(ctx)
	if r.Converter == nil && call.CanAsk(r.Method) {
		r = r.Host.Match(r)
	}
	if e, ok := r.Converter.(*entrySpec); ok && e.kind != kindMethod {
		return e.entry(), true
	}
	return Entry{}, false
}
