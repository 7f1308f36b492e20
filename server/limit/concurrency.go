package limit

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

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
	slots, admitted, limit := semaphore.NewWeighted(int64(n)), new(pass), fmt.Sprintf("%d at a time", n)
	return func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		if admitted.covers(ctx) || takesNoSlot(ctx.Request().Method()) {
			return next(ctx)
		}
		if !slots.TryAcquire(1) {
			return nil, refuse(ctx, limit, busyWait)
		}
		wanted, giveUp := context.WithCancel(ctx)
		s := &slot{of: slots, wanted: wanted, held: true}
		defer s.pause(true)
		defer giveUp() // a goroutine that the handler left behind may be waiting for the slot
		defer ctx.OnPause(s.pause)()
		return next(admitted.grant(ctx))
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

// A slot is one call's place.
type slot struct {
	of     *semaphore.Weighted
	wanted context.Context

	mu   sync.Mutex
	held bool
}

// pause gives the slot up, or waits to have it back.
func (s *slot) pause(paused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case paused && s.held:
		s.of.Release(1)
		s.held = false
	case !paused && !s.held && s.wanted.Err() == nil:
		s.held = s.of.Acquire(s.wanted, 1) == nil
	}
}
