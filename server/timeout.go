package server

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// timeoutGrace is how long a handler has to notice its timeout before the caller is answered without it.
const timeoutGrace = 250 * time.Millisecond

// timed limits the time that next spends working.
func timed(limit time.Duration, next Handler) Handler {
	timedOut := &call.Public{Message: fmt.Sprintf("Timed out after %v.", limit), Cause: context.DeadlineExceeded}
	return func(ctx *Context) (result protocol.Result, err error) {
		r := call.From(ctx)
		limited, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		var decided atomic.Bool // by the handler's return, or by the end of its grace
		clock := &workClock{left: limit, since: time.Now()}
		clock.timer = time.AfterFunc(limit, func() {
			r.Call.Interrupt(func() {
				cancel(timedOut)
				time.AfterFunc(timeoutGrace, func() {
					if r.Parent == nil && !decided.Swap(true) {
						r.Call.Abandon(timedOut)
					}
				})
			})
		})
		defer clock.timer.Stop()
		defer r.Call.Watch(clock.pause)()
		defer func() {
			if decided.Swap(true) {
				result, err = nil, call.Uncertain(timedOut)
			}
		}()
		result, err = next(From(limited))
		return result, call.WithCause(limited, err)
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

func (w *workClock) pause(paused bool) {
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
