package replica

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/subscriptions"
)

var errLost = errors.New("messages between replicas were lost")

// An inbox queues the packets of one direction of one call. It fails the call
// on a gap, on silence, and when the other end stops it or no longer knows it.
type inbox struct {
	fail  context.CancelCauseFunc
	timer *time.Timer
	ready chan struct{}

	mu     sync.Mutex
	queue  []packet
	bytes  int
	seq    int
	ended  bool // the last packet has come
	closed bool
}

func newInbox(fail context.CancelCauseFunc) *inbox {
	return &inbox{fail: fail, ready: make(chan struct{}, 1), timer: time.AfterFunc(silence, func() { fail(subscriptions.ErrGone) })}
}

// put reports whether the inbox is open.
func (b *inbox) put(p packet) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || b.ended {
		return !b.closed
	}
	b.timer.Reset(silence)
	switch {
	case p.Kind == kindStop:
		b.fail(context.Canceled)
	case p.Kind == kindUnknown || p.Seq > b.seq+1 || b.bytes > backlogBytes:
		b.fail(errLost)
	case p.Seq == b.seq+1: // else it is a repeat, or has no body
		b.queue, b.bytes, b.seq = append(b.queue, p), b.bytes+len(p.body), p.Seq
		if b.ended = p.Kind == kindEnd && !p.More; b.ended {
			b.timer.Stop()
		}
		select {
		case b.ready <- struct{}{}:
		default:
		}
	}
	return true
}

func (b *inbox) take(ctx context.Context) (packet, error) {
	for {
		b.mu.Lock()
		if len(b.queue) > 0 {
			p := b.queue[0]
			b.queue[0], b.queue, b.bytes = packet{}, b.queue[1:], b.bytes-len(p.body)
			b.mu.Unlock()
			return p, nil
		}
		b.mu.Unlock()
		select {
		case <-b.ready:
		case <-ctx.Done():
			return packet{}, context.Cause(ctx)
		}
	}
}

func (b *inbox) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed, b.queue = true, nil
	b.timer.Stop()
}
