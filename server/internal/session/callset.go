package session

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	// stallAfter is how long a full callSet may free nothing before a pipe stops waiting for it.
	stallAfter = 5 * time.Second
	// cleanupGrace is how long a shutdown waits for the handlers that it has cancelled.
	cleanupGrace = 5 * time.Second
	// replyGrace is how long it then waits for clients to take the replies that it sends in their place.
	replyGrace = time.Second
)

// A callSet bounds some calls in count and in bytes. It knows each by the exchange that began it.
type callSet struct {
	name               string
	maxCount, maxBytes int
	active             counter
	closed             atomic.Bool // set under the lock

	mu           sync.Mutex
	calls        map[*exchange]struct{}
	count, bytes int           // a paused call has no part in these
	freed        chan struct{} // closed when something is given back; nil while nobody waits
	stalled      bool
}

// add takes a share for a call. If patient, it waits for as long as other calls are finishing.
func (s *callSet) add(e *exchange, patient bool) *call.Refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	for patient && !s.stalled && s.refuse(1, e.weight) != nil && !s.closed.Load() {
		s.awaitRoom()
	}
	if refusal := s.refuse(1, e.weight); refusal != nil {
		return refusal
	}
	s.calls[e], s.count, s.bytes = struct{}{}, s.count+1, s.bytes+e.weight
	s.active.add(1)
	return nil
}

// refuse returns nil if there is room. The lock must be held.
func (s *callSet) refuse(count, bytes int) *call.Refusal {
	switch {
	case s.closed.Load():
		return unavailable("%v", call.ErrShutdown)
	case s.count+count > s.maxCount || s.bytes > 0 && s.bytes+bytes > s.maxBytes:
		return unavailable("The server is busy: %s are at the limit of %d, or of %d bytes. Try again shortly.", s.name, s.maxCount, s.maxBytes)
	}
	return nil
}

// awaitRoom lets go of the lock while it waits.
func (s *callSet) awaitRoom() {
	if s.freed == nil {
		s.freed = make(chan struct{})
	}
	freed := s.freed
	s.mu.Unlock()
	select {
	case <-freed:
	case <-time.After(stallAfter):
	}
	s.mu.Lock()
	s.stalled = s.freed == freed
}

// take reserves bytes for what is not a call.
func (s *callSet) take(bytes int) (refusal *call.Refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if refusal = s.refuse(0, bytes); refusal == nil {
		s.bytes += bytes
	}
	return refusal
}

// adjust gives a share back if it is negative, or takes one regardless of the limits. It forgets the call that has ended, if any.
func (s *callSet) adjust(count, bytes int, ended *exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count, s.bytes = s.count+count, s.bytes+bytes
	if delete(s.calls, ended); s.freed != nil && bytes < 0 {
		close(s.freed)
		s.freed, s.stalled = nil, false
	}
}

func (s *callSet) remove(e *exchange) {
	s.adjust(-1, -e.weight, e)
	s.active.add(-1)
}

func unavailable(format string, args ...any) *call.Refusal {
	return &call.Refusal{
		Failure: protocol.Errorf(protocol.CodeInternalError, format, args...),
		Status:  http.StatusServiceUnavailable,
		Header:  http.Header{"Retry-After": {"1"}},
	}
}

func (s *callSet) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed.Store(true)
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
		go func() { e.call.Abandon(call.ErrShutdown); replies.add(-1) }()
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
