package session

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
	"github.com/mcpfunc/mcpfunc/transport"
)

// doubtWindow is how long before the next stream opens an event may have been written to a dead one.
const doubtWindow = 5 * time.Minute

var (
	listEvents = subscriptions.Events(protocol.Filter{Tools: true, Prompts: true, Resources: true})

	errNoStream  = errors.New("the client accepts no events and has no stream open")
	errTakenOver = errors.New("another stream took over")
)

// A feed is what a handshake session has subscribed to, and the stream that carries it.
type feed struct {
	layer      *Layer
	subscriber *subscriptions.Subscriber

	mu                 sync.Mutex
	uris               map[string]struct{}
	bytes              int                               // of the budget for subscriptions
	outlet             *outlet                           // nil while the client has no stream open
	unconfirmed        map[subscriptions.Event]time.Time // when each was last written to a stream, which may have been dead
	collecting, closed bool
}

type outlet struct {
	transport.Sender
	cancel  context.CancelCauseFunc
	stopped chan struct{}
}

func newFeed(l *Layer) *feed { return &feed{layer: l, subscriber: l.Hub.Subscribe()} }

// collect starts taking in events.
func (d *feed) collect() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.collecting = true
	d.subscriber.Add(listEvents...)
}

func (d *feed) isCollecting() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.collecting
}

// release leaves the session's events to another replica, and returns those that were waiting.
func (d *feed) release() []subscriptions.Event {
	if o := d.current(); o != nil {
		o.cancel(errTakenOver)
		<-o.stopped // it puts back what it could not send
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.repeatUnconfirmed()
	waiting := d.subscriber.Take(nil)
	for _, event := range listEvents {
		d.subscriber.Remove(event)
	}
	for uri := range d.uris {
		d.forget(uri)
	}
	d.collecting = false
	return waiting
}

func updated(uri string) subscriptions.Event {
	return subscriptions.Event{Kind: subscriptions.ResourceUpdated, Key: uri}
}

func (d *feed) add(uri string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, known := d.uris[uri]; known || d.closed {
		return nil
	}
	if len(d.uris) >= d.layer.Limits.URIs {
		return tooManyURIs(d.layer.Limits.URIs)
	}
	if refusal := d.layer.listens.budget.take(0, len(uri)+uriOverhead, false); refusal != nil {
		return refusal
	}
	if d.uris == nil {
		d.uris = map[string]struct{}{}
	}
	d.uris[uri] = struct{}{}
	d.bytes += len(uri) + uriOverhead
	d.subscriber.Add(updated(uri))
	return nil
}

func (d *feed) remove(uri string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, known := d.uris[uri]; known {
		d.forget(uri)
	}
}

func (d *feed) forget(uri string) {
	delete(d.uris, uri)
	delete(d.unconfirmed, updated(uri))
	d.bytes -= len(uri) + uriOverhead
	d.layer.listens.budget.adjust(0, -len(uri)-uriOverhead)
	d.subscriber.Remove(updated(uri))
}

// cue queues every event that the session asked for.
func (d *feed) cue() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, event := range listEvents {
		d.subscriber.Offer(event)
	}
	for uri := range d.uris {
		d.subscriber.Offer(updated(uri))
	}
}

// close lets an open stream send what is waiting first.
func (d *feed) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.layer.listens.budget.adjust(0, -d.bytes)
	d.uris, d.bytes, d.closed = nil, 0, true
	if d.outlet != nil {
		d.outlet.cancel(errEnded)
	} else {
		d.subscriber.Close()
	}
}

// claim makes out the feed's stream until stop is called. The context ends when it must give way.
func (d *feed) claim(ctx context.Context, out transport.Sender) (_ context.Context, stop func()) {
	o := &outlet{Sender: out, stopped: make(chan struct{})}
	ctx, o.cancel = context.WithCancelCause(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.outlet != nil {
		d.outlet.cancel(errTakenOver)
	}
	d.repeatUnconfirmed()
	if d.outlet = o; d.closed {
		o.cancel(errEnded)
	}
	return ctx, func() {
		o.cancel(nil)
		close(o.stopped)
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.outlet != o {
			return
		}
		if d.outlet = nil; d.closed {
			d.subscriber.Close()
		}
	}
}

// sending notes an event that is about to be written to out. If another stream has taken over, that one gets it too.
func (d *feed) sending(out transport.Sender, event subscriptions.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unconfirmed == nil {
		d.unconfirmed = map[subscriptions.Event]time.Time{}
	}
	d.unconfirmed[event] = time.Now()
	if d.outlet != nil && d.outlet.Sender != out {
		d.subscriber.Offer(event)
	}
}

func (d *feed) repeatUnconfirmed() {
	for event, sent := range d.unconfirmed {
		if time.Since(sent) < doubtWindow {
			d.subscriber.Offer(event)
		}
	}
	d.unconfirmed = nil
}

func (d *feed) current() *outlet {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.outlet
}

func (d *feed) isPumping() bool { return d.current() != nil }

// Send sends a message that has no other way to the client.
func (d *feed) Send(message []byte) error {
	if o := d.current(); o != nil {
		return o.Send(message)
	}
	return errNoStream
}

// pump delivers the session's events, as the caller in ctx may see them.
func (c *conn) pump(ctx context.Context, r *http.Request, out transport.Sender) {
	f := c.newFlight(ctx, &jsonrpc.Message{Method: protocol.MethodSubscribe}, r, nil)
	defer f.cancel(nil)
	f.first.Client = &c.terms.Load().Client
	ctx, cancel := untilExpiry(ctx, f.first.Caller)
	defer cancel()
	deliver(ctx, c.feed.subscriber, func(event subscriptions.Event) error {
		c.feed.sending(out, event)
		return f.announce(event, out)
	})
}
