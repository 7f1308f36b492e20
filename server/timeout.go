package server

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// timeoutGrace is how long a handler has to notice its timeout before the caller is answered without it.
const timeoutGrace = 250 * time.Millisecond

// timed limits the time that next spends working.
func timed(limit time.Duration, next step) step {
	timedOut := &call.Public{Message: fmt.Sprintf("Timed out after %v.", limit), Cause: context.DeadlineExceeded}
	return func(ctx *Context, c *call.Call) (protocol.Result, error) {
		limited, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		returned := make(chan struct{})
		defer close(returned)
		clock := &workClock{left: limit, since: time.Now()}
		clock.timer = time.AfterFunc(limit, func() {
			cancel(timedOut)
			select {
			case <-returned:
			case <-time.After(timeoutGrace):
				if c.Parent == nil {
					c.Peer.Fail(timedOut)
				}
			}
		})
		defer clock.timer.Stop()
		defer c.Watch(clock)()
		return next(rescope(limited), c)
	}
}

// A workClock is a timer that stands still while its call is paused.
type workClock struct {
	mu      sync.Mutex
	timer   *time.Timer
	left    time.Duration
	since   time.Time
	stopped bool
}

func (w *workClock) Paused(paused bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case paused:
		w.stopped = w.timer.Stop()
		w.left -= time.Since(w.since)
	case w.stopped:
		w.stopped, w.since = false, time.Now()
		w.timer.Reset(w.left)
	}
}
