package redis

import (
	"sync"

	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// outboxBytes bounds the unsent events. Beyond it they become one cue to refetch everything.
const outboxBytes = 4 << 20

// An outbox holds events for the other replicas. Equal ones merge.
type outbox struct {
	ready chan struct{}

	mu     sync.Mutex
	queued map[subscriptions.Event]bool
	queue  []subscriptions.Event
	bytes  int
}

func newOutbox() *outbox {
	return &outbox{ready: make(chan struct{}, 1), queued: map[subscriptions.Event]bool{}}
}

func (o *outbox) put(events ...subscriptions.Event) {
	missed := subscriptions.Event{Kind: subscriptions.Missed}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, event := range events {
		if o.queued[event] || o.queued[missed] {
			continue
		}
		if o.bytes += len(event.Kind) + len(event.Key); o.bytes > outboxBytes {
			o.reset()
			event = missed
		}
		o.queued[event], o.queue = true, append(o.queue, event)
	}
	select {
	case o.ready <- struct{}{}:
	default:
	}
}

func (o *outbox) take() []subscriptions.Event {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.reset()
	return o.queue
}

func (o *outbox) reset() {
	o.queued, o.queue, o.bytes = map[subscriptions.Event]bool{}, nil, 0
}
