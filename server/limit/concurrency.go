package limit

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// busyWait is the wait that a refusal suggests: nobody knows when a slot will be free.
const busyWait = time.Second

// Concurrency lets n calls run at once, of all callers together. It panics unless n is positive.
//
// A call gives up its slot while it waits for an answer. Once it has the answer it
// waits for a slot, ahead of new calls, unless it is cancelled. A listen stream takes none.
func Concurrency(n int) server.Middleware {
	if n <= 0 {
		panic(fmt.Errorf("mcpfunc: a concurrency limit needs a positive number, not %d", n))
	}
	slots, seated, limit := semaphore.NewWeighted(int64(n)), new(pass), fmt.Sprintf("%d at a time", n)
	return func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		c := call.From(ctx)
		if seated.covers(c) || c.Method == protocol.MethodListen {
			return next(ctx)
		}
		if !slots.TryAcquire(1) {
			return nil, refuse(c, limit, busyWait)
		}
		wanted, giveUp := context.WithCancel(ctx)
		s := &slot{of: slots, wanted: wanted, held: true}
		stopWatching := c.Watch(s)
		defer func() {
			giveUp() // a goroutine that the handler left behind may be waiting in Paused
			stopWatching()
			s.Paused(true)
		}()
		return next(seated.grant(ctx))
	}
}

// A slot is one call's place. The call tells it of one change at a time.
type slot struct {
	of     *semaphore.Weighted
	wanted context.Context
	held   bool
}

// Paused implements call.Watcher.
func (s *slot) Paused(paused bool) {
	switch {
	case paused && s.held:
		s.held = false
		s.of.Release(1)
	case !paused && !s.held:
		s.held = s.of.Acquire(s.wanted, 1) == nil
	}
}
