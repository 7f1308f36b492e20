package session

import (
	"context"
	"slices"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
	"github.com/mcpfunc/mcpfunc/transport"
)

// uriOverhead is about what the hub spends on a subscription besides its URI.
const uriOverhead = 384

// A listen is a subscriptions/listen request. It subscribes at the door, so
// that it misses nothing that a later request publishes.
type listen struct {
	filter     protocol.Filter
	subscriber *subscriptions.Subscriber
}

func (l *listen) subscribe(hub *subscriptions.Hub) {
	l.subscriber = hub.Subscribe(subscriptions.Events(l.filter)...)
}

func (f *flight) readFilter() *protocol.Error {
	f.listen = new(listen)
	filter, text := &f.listen.filter, rawjson.Lookup(f.Params, "notifications")
	if !rawjson.IsObject(text) {
		return invalidParams("%s needs a filter, as an object under notifications", f.Method)
	}
	if holdsMore(rawjson.Lookup(text, "resourceSubscriptions"), f.layer.Limits.URIs) {
		return tooManyURIs(f.layer.Limits.URIs)
	}
	if err := aside(func() error { return rawjson.Unmarshal(text, filter) }); err != nil {
		return invalidParams("the filter is malformed: %.200v", err)
	}
	for _, uri := range filter.URIs {
		if failure := checkURI(uri); failure != nil {
			return failure
		}
		f.first.weight += len(uri) + uriOverhead
	}
	return nil
}

func tooManyURIs(limit int) *protocol.Error {
	return invalidParams("a subscriber is over the limit of %d URIs", limit)
}

func (f *flight) serveListen(ctx context.Context) (protocol.Result, error) {
	e := &f.first
	ctx, cancel := untilExpiry(ctx, e.Caller)
	defer cancel()
	if err := aside(f.acknowledge); err != nil {
		return nil, err
	}
	deliver(ctx, f.listen.subscriber, func(event subscriptions.Event) error { return f.announce(event, e) })
	return &protocol.EmptyResult{Meta: e.subscriptionMeta()}, nil
}

func (e *exchange) subscriptionMeta() protocol.Meta {
	return protocol.Meta{protocol.MetaSubscriptionID: e.ID}
}

func (f *flight) acknowledge() error {
	honoured, err := f.subscribeToTopics()
	if err != nil {
		return err
	}
	e := &f.first
	if err := e.request(e, protocol.ID{}, protocol.NotificationAcknowledged, protocol.Meta{"notifications": honoured, "_meta": e.subscriptionMeta()}); err != nil {
		return protocol.Errorf(protocol.CodeInvalidRequest, "Invalid request: %v", err)
	}
	return nil
}

// deliver sends a subscriber's events until send fails or ctx ends. What it could not send stays with the subscriber.
func deliver(ctx context.Context, from *subscriptions.Subscriber, send func(subscriptions.Event) error) {
	var events []subscriptions.Event
	for done, open := ctx.Done(), true; open; {
		select {
		case <-from.Ready():
		case <-done:
			if cause := context.Cause(ctx); cause != errEnded && cause != call.ErrShutdown && cause != call.ErrGone { //nolint:errorlint // causes are not wrapped
				return
			}
			open = false
		}
		events = from.Take(slices.Delete(events, 0, len(events)))
		for i, event := range events {
			if send(event) != nil {
				for _, unsent := range events[i:] {
					from.Offer(unsent)
				}
				return
			}
		}
	}
}

func (f *flight) announce(event subscriptions.Event, out transport.Sender) error {
	if event.Kind == subscriptions.ResourceUpdated && !f.layer.Core.MayRead(&f.Call, event.Key) {
		return nil
	}
	for _, topic := range f.layer.Core.Topics() {
		if topic.Kind == event.Kind {
			return f.announceTopic(topic, event.Key, out)
		}
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer, _ = f.first.encoder().AppendChange((*buffer)[:0], f.first.ID, string(event.Kind), event.Key, nil)
	return out.Send(*buffer)
}

// aside runs work on a goroutine of its own. Reflection would double the stack
// of this one, which then sits idle with it for as long as the listen lasts.
func aside(work func() error) (err error) {
	var done sync.WaitGroup
	done.Go(func() {
		defer call.Recover(&err)
		err = work()
	})
	done.Wait()
	return err
}
