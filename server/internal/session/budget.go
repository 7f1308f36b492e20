package session

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	// stallAfter is how long a full budget may free nothing before a pipe stops waiting for it.
	stallAfter = 5 * time.Second
	// cleanupGrace is how long a shutdown waits for the handlers that it has cancelled.
	cleanupGrace = 5 * time.Second
	// replyGrace is how long it then waits for clients to take the replies that it sends in their place.
	replyGrace = time.Second
)

// A budget bounds work in count and in bytes.
type budget struct {
	name         string
	count, bytes int

	mu                   sync.Mutex
	usedCount, usedBytes int
	freed                chan struct{} // closed when something is given back; nil while nobody waits
	stalled              bool
}

// take reserves a share. If patient, it waits for as long as other work is finishing.
func (b *budget) take(count, bytes int, patient bool) *call.Refusal {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.usedCount+count > b.count || b.usedBytes > 0 && b.usedBytes+bytes > b.bytes {
		if !patient || b.stalled {
			return unavailable("The server is busy: %s are at the limit of %d, or of %d bytes. Try again shortly.", b.name, b.count, b.bytes)
		}
		b.awaitRoom()
	}
	b.usedCount, b.usedBytes = b.usedCount+count, b.usedBytes+bytes
	return nil
}

// awaitRoom lets go of the lock while it waits.
func (b *budget) awaitRoom() {
	if b.freed == nil {
		b.freed = make(chan struct{})
	}
	freed := b.freed
	b.mu.Unlock()
	select {
	case <-freed:
	case <-time.After(stallAfter):
	}
	b.mu.Lock()
	b.stalled = b.freed == freed
}

// adjust gives a share back if it is negative, or takes one regardless of the limits.
func (b *budget) adjust(count, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.usedCount, b.usedBytes = b.usedCount+count, b.usedBytes+bytes
	if b.freed != nil && (count < 0 || bytes < 0) {
		close(b.freed)
		b.freed, b.stalled = nil, false
	}
}

func unavailable(format string, args ...any) *call.Refusal {
	return &call.Refusal{
		Failure: protocol.Errorf(protocol.CodeInternalError, format, args...),
		Status:  http.StatusServiceUnavailable,
		Header:  http.Header{"Retry-After": {"1"}},
	}
}

// A callSet knows the calls that share a budget, each by the exchange that began it.
type callSet struct {
	budget budget
	active counter

	mu     sync.Mutex
	calls  map[*exchange]struct{}
	closed bool
}

// add takes a share of the budget for a call. If patient, it waits for one.
func (s *callSet) add(e *exchange, patient bool) *call.Refusal {
	if refusal := s.budget.take(1, e.weight, patient); refusal != nil {
		return refusal
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		s.budget.adjust(-1, -e.weight)
		return unavailable("%v", call.ErrShutdown)
	}
	if s.calls == nil {
		s.calls = map[*exchange]struct{}{}
	}
	s.calls[e] = struct{}{}
	s.active.add(1)
	return nil
}

func (s *callSet) remove(e *exchange) {
	s.budget.adjust(-1, -e.weight)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.calls, e)
	s.active.add(-1)
}

func (s *callSet) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

func (s *callSet) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

func (s *callSet) list() []*exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.calls))
}

// stop stops the calls, and reports whether all of them ended in time. It answers for those that did not.
func (s *callSet) stop() bool {
	for _, e := range s.list() {
		e.call.Stop(call.ErrShutdown)
	}
	if s.active.waitFor(cleanupGrace) {
		return true
	}
	var replies counter
	for _, e := range s.list() {
		replies.add(1)
		go func() {
			defer replies.add(-1)
			e.call.Abandon(call.ErrShutdown)
		}()
	}
	replies.waitFor(replyGrace)
	return false
}

// A counter counts what is under way. Unlike a sync.WaitGroup, it can be waited for with a way out.
type counter struct {
	mu   sync.Mutex
	n    int
	zero chan struct{} // nil while nobody waits
}

func (c *counter) add(delta int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.n += delta; c.n == 0 && c.zero != nil {
		close(c.zero)
		c.zero = nil
	}
}

func (c *counter) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.n > 0
}

// wait reports whether the count came to zero before stop was closed.
func (c *counter) wait(stop <-chan struct{}) bool {
	c.mu.Lock()
	if c.n == 0 {
		c.mu.Unlock()
		return true
	}
	if c.zero == nil {
		c.zero = make(chan struct{})
	}
	zero := c.zero
	c.mu.Unlock()
	select {
	case <-zero:
		return true
	case <-stop:
		return false
	}
}

func (c *counter) waitFor(limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return c.wait(ctx.Done())
}
