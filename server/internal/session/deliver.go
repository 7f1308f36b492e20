package session

import (
	"context"
	"errors"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// errEnded is the cause with which a session's stream is ended in good order.
var errEnded = errors.New("the stream has ended")

// deliver sends a subscriber's events until send fails, ctx ends or the caller's token
// expires. What it could not send stays with the subscriber.
func deliver(ctx context.Context, caller *call.Caller, from *subscriptions.Subscriber, send func(subscriptions.Event) error) {
	if caller != nil && !caller.Expiry.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, caller.Expiry)
		defer cancel()
	}
	var events []subscriptions.Event
	for done, open := ctx.Done(), true; open; {
		select {
		case <-from.Ready():
		case <-done:
			if !slices.Contains([]error{errEnded, call.ErrShutdown, call.ErrGone}, context.Cause(ctx)) {
				return
			}
			open = false // but first send what is waiting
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

// notify sends the notification of an event, unless the sender of r may not have it.
func (l *Layer) notify(r *call.Request, event subscriptions.Event, out Sender) (err error) {
	if event.Kind == subscriptions.ResourceUpdated && !l.Server.MayRead(r, event.Key) {
		return nil
	}
	var params any
	for _, topic := range l.Server.Topics() {
		if topic.Kind == event.Kind {
			if params, err = topic.Describe(r, event.Key); err != nil {
				return nil
			}
		}
	}
	buffer, sender := buffers.Get().(*[]byte), r.Call.Sender()
	defer buffers.Put(buffer)
	if *buffer, err = sender.Encoder.AppendChange((*buffer)[:0], sender.ID, string(event.Kind), event.Key, params); err != nil {
		_ = l.Server.Conceal(r, err) // which logs it
		return nil
	}
	return out.Send(*buffer)
}
