package proxy

import (
	"context"
	"sync"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// maxWatches bounds the URIs that are subscribed to at one upstream. Each may take a stream.
const maxWatches = 1000

// A watch is the upstream's subscription to one URI.
type watch struct {
	subscribers map[*server.Subscription]struct{} // guarded by upstream.mu
	stop        context.CancelFunc
	tried       chan struct{} // closed after the first attempt
}

// subscribe has the upstream report the changes of a URI for as long as they are wanted.
func (u *upstream) subscribe(ctx *server.Context, sub *server.Subscription) {
	uri := ctx.Request().Name()
	w := u.join(uri, sub, ctx.Done())
	if w == nil {
		u.noise.Do(func() {
			u.logger.Warn("Not subscribing to a resource of an upstream, which is at its limit", "limit", maxWatches)
		})
		return
	}
	context.AfterFunc(sub, func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		if delete(w.subscribers, sub); len(w.subscribers) == 0 {
			w.stop()
			delete(u.watches, uri)
		}
	})
	await(ctx, w.tried, maxAge)
}

func (u *upstream) join(uri string, sub *server.Subscription, late <-chan struct{}) *watch {
	u.mu.Lock()
	defer u.mu.Unlock()
	w := u.watches[uri]
	if w == nil {
		if len(u.watches) >= maxWatches || u.life.Err() != nil {
			return nil
		}
		ctx, stop := context.WithCancel(u.life)
		w = &watch{subscribers: map[*server.Subscription]struct{}{}, stop: stop, tried: make(chan struct{})}
		u.watches[uri] = w
		u.workers.Go(func() { u.keepWatching(ctx, uri, w, late) })
	}
	w.subscribers[sub] = struct{}{}
	return w
}

// keepWatching subscribes on each connection in turn. If that is only after late is closed, a change may have been missed, so it announces one.
func (u *upstream) keepWatching(ctx context.Context, uri string, w *watch, late <-chan struct{}) {
	hasTried := sync.OnceFunc(func() { close(w.tried) })
	defer hasTried()
	for ; ctx.Err() == nil; late = w.tried {
		u.mu.Lock()
		reconnected := u.reconnected
		u.mu.Unlock()
		changes := u.listen(ctx, uri)
		if changes != nil && await(ctx, late, 0) {
			u.notify(w)
		}
		if hasTried(); changes != nil {
			for range changes {
				u.notify(w)
			}
		}
		await(ctx, reconnected, maxAge)
	}
}

// notify tells only those who subscribed at this upstream: the URI may mean something else at another caller's.
func (u *upstream) notify(w *watch) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for sub := range w.subscribers {
		sub.Notify()
	}
}

// listen returns nil if the upstream is down, or will not watch the URI.
func (u *upstream) listen(ctx context.Context, uri string) <-chan subscriptions.Event {
	c, err := u.conn.Client(ctx)
	if err != nil || c.Server().Capabilities.Resources == nil || !c.Server().Capabilities.Resources.Subscribe {
		return nil
	}
	changes, err := c.Listen(ctx, protocol.Filter{URIs: []string{uri}})
	if err != nil && ctx.Err() == nil {
		u.noise.Do(func() { u.logger.Warn("Could not subscribe to a resource of an upstream", "error", err) })
	}
	return changes
}
