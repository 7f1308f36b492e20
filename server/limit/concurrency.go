package limit

import (
	"context"
	"fmt"
	"sync/atomic"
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
// waits for a slot, ahead of new calls, unless it is cancelled. A call that becomes a
// task keeps its slot until the task ends. Listening takes none, nor does following a task.
func Concurrency(n int) server.Middleware {
	if n <= 0 {
		panic(fmt.Errorf("mcpfunc: a concurrency limit needs a positive number, not %d", n))
	}
	slots, seated, limit := semaphore.NewWeighted(int64(n)), new(pass), fmt.Sprintf("%d at a time", n)
	return func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		c := call.From(ctx)
		if seated.covers(c) || takesNoSlot(c.Method) {
			return next(ctx)
		}
		if !slots.TryAcquire(1) {
			return nil, refuse(c, limit, busyWait)
		}
		defer occupy(ctx, slots, true)()
		return next(seated.grant(ctx))
	}
}

// takesNoSlot includes the methods of tasks, which could otherwise not be cancelled while they held every slot.
func takesNoSlot(method string) bool {
	switch method {
	case protocol.MethodListen, protocol.MethodGetTask, protocol.MethodUpdateTask, protocol.MethodCancelTask:
		return true
	}
	return false
}

var _ call.Follower = (*slot)(nil)

// A slot is one call's place. The call tells it of one change at a time.
type slot struct {
	of     *semaphore.Weighted
	wanted context.Context
	held   atomic.Bool
}

// occupy gives the call of ctx a slot until leave is called. held says that it has been acquired.
func occupy(ctx context.Context, of *semaphore.Weighted, held bool) (leave func()) {
	wanted, giveUp := context.WithCancel(ctx)
	s := &slot{of: of, wanted: wanted}
	s.held.Store(held)
	stopWatching := call.From(ctx).Watch(s)
	return func() {
		giveUp() // a goroutine that the handler left behind may be waiting in Paused
		stopWatching()
		s.Paused(true)
	}
}

// Paused implements call.Watcher.
func (s *slot) Paused(paused bool) {
	switch {
	case paused && s.held.Swap(false):
		s.of.Release(1)
	case !paused && !s.held.Load():
		s.held.Store(s.of.Acquire(s.wanted, 1) == nil)
	}
}

// Follow implements call.Follower: the slot passes to the call that takes over the work.
func (s *slot) Follow(detached *call.Call) (done func()) {
	return occupy(detached, s.of, s.held.Swap(false))
}
