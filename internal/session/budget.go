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

// A roster knows the flights that share a budget.
type roster struct {
	budget budget
	active tally

	mu      sync.Mutex
	flights map[*flight]struct{}
	closed  bool
}

// admit enrolls a flight, which then holds a share of the budget.
func (r *roster) admit(f *flight, patient bool) *call.Refusal {
	if refusal := r.budget.take(1, f.first.weight, patient); refusal != nil {
		return refusal
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		r.budget.adjust(-1, -f.first.weight)
		return unavailable("%v", call.ErrShutdown)
	}
	if r.flights == nil {
		r.flights = map[*flight]struct{}{}
	}
	r.flights[f] = struct{}{}
	r.active.add(1)
	return nil
}

func (r *roster) remove(f *flight) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.flights, f)
	r.active.add(-1)
}

func (r *roster) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

func (r *roster) isClosed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closed
}

func (r *roster) list() []*flight {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.flights))
}

// abort cancels the flights, and reports whether all of them ended in time. It answers for those that did not.
func (r *roster) abort() bool {
	for _, f := range r.list() {
		f.cancel(call.ErrShutdown)
	}
	if r.active.waitFor(cleanupGrace) {
		return true
	}
	var replies tally
	for _, f := range r.list() {
		replies.add(1)
		go func() {
			defer replies.add(-1)
			f.Fail(call.ErrShutdown)
		}()
	}
	replies.waitFor(replyGrace)
	return false
}

// A tally counts what is under way. Unlike a sync.WaitGroup, it can be waited for with a way out.
type tally struct {
	mu   sync.Mutex
	n    int
	zero chan struct{} // nil while nobody waits
}

func (t *tally) add(delta int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.n += delta; t.n == 0 && t.zero != nil {
		close(t.zero)
		t.zero = nil
	}
}

func (t *tally) busy() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.n > 0
}

// wait reports whether the count came to zero before stop was closed.
func (t *tally) wait(stop <-chan struct{}) bool {
	t.mu.Lock()
	if t.n == 0 {
		t.mu.Unlock()
		return true
	}
	if t.zero == nil {
		t.zero = make(chan struct{})
	}
	zero := t.zero
	t.mu.Unlock()
	select {
	case <-zero:
		return true
	case <-stop:
		return false
	}
}

func (t *tally) waitFor(limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return t.wait(ctx.Done())
}
