package redis

import (
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

const retryEvery = 200 * time.Millisecond

// A read-only node would accept a bare PUBLISH, and tell none of the master's subscribers.
var publishMessage = redis.NewScript(onMaster + `return redis.call('PUBLISH', ARGV[1], ARGV[2])`)

// A batch is what the channel of events carries. Each event is its kind and its key.
type batch struct {
	From   string      `json:"from"`
	Events [][2]string `json:"events"`
}

func (b *backplane) eventsChannel() string      { return b.prefix + "events" }
func (b *backplane) channelOf(to string) string { return b.prefix + "to:" + to }

// publish returns the number of subscribers on the node that took the message. In a cluster
// that is always the master of this member's own channel, which keeps its messages in order.
func (b *backplane) publish(ctx context.Context, channel, message string) (int64, error) {
	reply, err := b.run(ctx, publishMessage, b.channelOf(b.member.ID), channel, message)
	listeners, _ := reply.(int64)
	return listeners, err
}

func (b *backplane) Send(ctx context.Context, to string, message []byte) error {
	_, err := b.publish(ctx, b.channelOf(to), string(message))
	return err
}

func (b *backplane) Publish(event subscriptions.Event) { b.outbox.put(event) }

func (b *backplane) Run(ctx context.Context, deliver func(subscriptions.Event)) {
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { b.sendEvents(ctx) })
	sending.Go(func() {
		for pause(ctx, markEvery) {
			b.renewMarks(ctx, b.member.Rejoined)
		}
	})
	for feed, warned := b.feed, false; ; {
		if feed != nil {
			if err := b.listen(ctx, feed, deliver); ctx.Err() == nil {
				b.member.Warn("Lost the connection to Redis; serving alone until it answers", "error", err)
			}
		}
		if !pause(ctx, retryEvery) {
			return
		}
		var err error
		if feed, err = b.subscribe(ctx); err == nil {
			warned = false
			b.member.Rejoined()
			deliver(subscriptions.Event{Kind: subscriptions.Missed})
		} else if refusal := b.refusal(err); refusal != nil && !warned {
			warned = true
			b.member.Warn("Redis refuses this replica; serving alone until that changes", "error", refusal)
		}
	}
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (b *backplane) receive(m *redis.Message, deliver func(subscriptions.Event)) {
	if m.Channel != b.eventsChannel() {
		if m.Payload != b.echo() {
			b.member.Receive([]byte(m.Payload))
		}
		return
	}
	var events batch
	if rawjson.Unmarshal([]byte(m.Payload), &events) != nil || events.From == b.member.ID {
		return
	}
	for _, event := range events.Events {
		deliver(subscriptions.Event{Kind: subscriptions.Kind(event[0]), Key: event[1]})
	}
}

// sendEvents keeps what it could not send, and tries once more after ctx ends.
func (b *backplane) sendEvents(ctx context.Context) {
	defer b.flush(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.outbox.ready:
		}
		if !b.flush(ctx) {
			pause(ctx, retryEvery)
		}
	}
}

func (b *backplane) flush(ctx context.Context) bool {
	events := b.outbox.take()
	if len(events) == 0 {
		return true
	}
	out := batch{From: b.member.ID}
	for _, event := range events {
		out.Events = append(out.Events, [2]string{string(event.Kind), event.Key})
	}
	message, _ := rawjson.Marshal(&out) // strings cannot fail
	if _, err := b.publish(context.WithoutCancel(ctx), b.eventsChannel(), string(message)); err == nil {
		return true
	}
	b.outbox.put(events...)
	return false
}
