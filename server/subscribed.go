package server

import (
	"context"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// subscribeTimeout bounds the wait for the funcs of OnSubscribe, for all the URIs of one request.
const subscribeTimeout = 2 * time.Second

// A subscribed is one subscriber's interest in one URI.
type subscribed struct {
	subscriber *subscriptions.Subscriber
	uri        string
}

// A Subscription is one caller's, to one resource. As a context it ends when that caller unsubscribes,
// or once [OnSubscribe] has been given another in its place, as happens when the list of resources changes.
type Subscription struct {
	context.Context
	to subscribed
}

// Notify tells this subscriber alone that the resource has changed. It does not wait.
func (s *Subscription) Notify() { s.to.subscriber.Offer(s.to.event()) }

func (s subscribed) event() subscriptions.Event {
	return subscriptions.Event{Kind: subscriptions.ResourceUpdated, Key: s.uri}
}

func (s host) Subscribed(ctx context.Context, subscriber *subscriptions.Subscriber, uris ...string) {
	if len(uris) == 0 || len(s.mounts.load()) == 0 && !s.registry.watched.Load() {
		return
	}
	s.renewing.Do(func() { s.goWhileRunning(s.renewSubscriptions()) })
	ctx, deadline := context.WithoutCancel(ctx), time.Now().Add(subscribeTimeout)
	for _, uri := range uris {
		s.startWatching(ctx, subscribed{subscriber, uri}, deadline)
	}
}

// startWatching calls the funcs of OnSubscribe that the caller can reach at a URI, and then ends what the last such calls began.
func (s host) startWatching(ctx context.Context, to subscribed, deadline time.Time) {
	wanted, release := context.WithCancel(context.Background())
	s.ifReadable(call.From(ctx).Reading(ctx, to.uri), func(ctx *Context, e *entrySpec) (enough bool) {
		limited, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		for ctx, layer := From(limited), e; ; ctx, layer = layer.enter(ctx), layer.inner {
			if layer.subscribe != nil {
				layer.subscribe(ctx, &Subscription{wanted, to})
			}
			if layer.inner == nil {
				return e.fallback == 0
			}
		}
	})
	s.subscribed.Store(to, &ctx)
	to.subscriber.OnRemove(to.event(), func() {
		s.subscribed.CompareAndDelete(to, &ctx)
		release()
	})
}

// renewSubscriptions returns the work of starting each again when the resources change, since its URI may then be another entry's.
func (s host) renewSubscriptions() func() {
	changes := s.hub.Subscribe(subscriptions.Event{Kind: subscriptions.ResourcesChanged})
	return func() {
		defer changes.Close()
		for {
			select {
			case <-changes.Ready():
			case <-s.life.Done():
				return
			}
			changes.Take(nil)
			began := time.Now()
			for to, ctx := range s.subscribed.Range {
				s.startWatching(*ctx.(*context.Context), to.(subscribed), began)
			}
			select { // so that this takes a tenth of a core at most
			case <-time.After(10 * time.Since(began)):
			case <-s.life.Done():
			}
		}
	}
}
