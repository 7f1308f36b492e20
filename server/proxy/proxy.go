// Package proxy serves another MCP server's tools, prompts and resources as a [server.Catalog].
//
//	s.Mount("files", proxy.New(client.Stdio{Command: "mcp-files"}))
//
// Callers and the upstream may be of any revisions. Arguments and results pass through as
// bytes, and so do progress, log messages, cancellation, completion, tasks, changes and
// questions. No token or header of a caller's goes upstream, unless [PerCaller] puts it there.
//
// The upstream is connected as the server starts, and again whenever it is lost. While
// it is down its entries are left out of lists, and calls of them fail. A call that failed is not repeated.
package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A Proxy is a [server.Catalog] of an upstream's entries. It is connected only while it is mounted in a server
// that runs. If it has several mounts, its errors and logs name the first. The zero value has no upstream until [Proxy.Connect].
type Proxy struct {
	// MaxCallers bounds the connections of a [PerCaller] proxy; 0 means 100. Set it before the server starts.
	MaxCallers int
	// PassUnlisted keeps an upstream's tool search, and forwards a call of a tool that it does not list. A rule about one name
	// can then be passed through call_tool, or by any other spelling that the upstream takes. Set it before the server starts.
	PassUnlisted bool

	transport    client.Transport
	perCaller    func(*server.Context) (client.Transport, error)
	options      []client.Option
	allow, block []string // tools, as a host's config has them
	hub          subscriptions.Hub
	path         path

	mu     sync.Mutex
	mounts int
	pool   atomic.Pointer[pool] // nil while it is not mounted
}

// New returns a Proxy that has one connection for all callers. The options are those
// of that connection, such as [client.WithTimeout]; the callbacks are the proxy's own.
func New(upstream client.Transport, options ...client.Option) *Proxy {
	if upstream == nil {
		panic(errors.New("mcpfunc: proxy.New needs a transport"))
	}
	return &Proxy{transport: upstream, options: slices.Clone(options)}
}

// PerCaller returns a Proxy that reaches the upstream with each caller's own credentials.
// upstream runs for each request. If it returns an error or no transport, the caller sees no entries.
//
// Requests share a connection, and its lists, only if they have one verified caller, application and set of scopes, or no
// verified caller, and their transports are equal. When there are too many, the one that has been idle longest is closed.
// A verified caller's transports count as equal though their http.Clients differ, and each request is sent with its own.
func PerCaller(upstream func(ctx *server.Context) (client.Transport, error), options ...client.Option) *Proxy {
	if upstream == nil {
		panic(errors.New("mcpfunc: proxy.PerCaller needs a func"))
	}
	return &Proxy{perCaller: upstream, options: slices.Clone(options)}
}

// Watch implements [server.Catalog]. The last mount to end closes the connections, once their calls are over.
func (p *Proxy) Watch(ctx context.Context, hub *subscriptions.Hub) {
	at, mounted := server.MountOf(ctx)
	if !mounted {
		return
	}
	tasks.Enable(at.Server)
	p.hub.Forward(ctx, hub)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mounts++; p.mounts == 1 {
		p.pool.Store(newPool(p, at))
	}
	at.Go(func() {
		<-ctx.Done()
		if last := p.unmount(); last != nil {
			last.close()
		}
	})
}

func (p *Proxy) unmount() (last *pool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.mounts--; p.mounts > 0 {
		return nil
	}
	return p.pool.Swap(nil)
}

// List implements [server.Catalog]. It waits only briefly for an upstream that is slow.
func (p *Proxy) List(ctx *server.Context, kind server.Kind) ([]server.Entry, uint64, error) {
	pool := p.pool.Load()
	if pool == nil {
		return nil, noEntries, nil
	}
	if longer, err := p.path.extend(ctx); err != nil {
		return nil, 0, err
	} else if longer {
		pool.refresh()
	}
	u, _ := pool.upstreamOf(ctx)
	if u == nil {
		return nil, noEntries, nil
	}
	if u.isCopy {
		return nil, 0, protocol.Errorf(protocol.CodeInvalidRequest, loopMessage)
	}
	if err := u.require(ctx, kind); err != nil {
		return nil, 0, err
	}
	listed := u.lists[kind].get(ctx)
	switch {
	case !listed.down:
		return listed.entries, listed.version, nil
	case pool.needsWhole(ctx):
		return nil, 0, u.unavailable(listed.err)
	}
	return nil, noEntries, nil
}

// Find implements [server.Catalog].
func (p *Proxy) Find(ctx *server.Context, kind server.Kind, name string) ([]server.Entry, error) {
	pool := p.pool.Load()
	if pool == nil {
		return nil, nil
	}
	u, failure := pool.upstreamOf(ctx)
	if u != nil {
		if err := u.require(ctx, kind); err != nil {
			return nil, err
		}
	}
	if u != nil && (kind == server.KindResource || kind == server.KindTemplate) {
		return u.findResource(ctx, kind, name), nil
	}
	if u != nil {
		listed := u.lists[kind].get(ctx)
		found := listed.find(kind, name)
		if found == nil && pool.at.Prefix != "" && !listed.down { // it is meant for this upstream, and the news of it may be on its way
			u.lists[kind].invalidate(false)
			listed = u.lists[kind].get(ctx)
			found = listed.find(kind, name)
		}
		if found == nil && !listed.down && p.PassUnlisted && kind == server.KindTool {
			return fallback(kind, name, func(ctx *server.Context) (protocol.Result, error) { return u.forward(ctx, new(history)) })
		}
		if found != nil || !listed.down {
			return found, nil
		}
		failure = u.failure(ctx, "is unavailable", true)
	}
	if failure == nil || kind != server.KindTool && kind != server.KindPrompt {
		return nil, nil
	}
	// An entry that fails says why, and yet the mount's rules can hide it.
	return fallback(kind, name, func(*server.Context) (protocol.Result, error) { return nil, failure })
}

// fallback returns an entry for a tool or prompt that is in no list.
func fallback(kind server.Kind, name string, handler server.Handler) ([]server.Entry, error) {
	descriptor, _ := json.Marshal(map[string]string{"name": cmp.Or(name, "-")})
	entry, err := server.ParseEntry(kind, descriptor, handler, server.Fallback(1))
	return []server.Entry{entry}, err
}
