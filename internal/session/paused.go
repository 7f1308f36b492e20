package session

import (
	"crypto/rand"
	"slices"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/lru"
)

// pausedTable bounds the calls that wait for a person, and finds them by their ids.
type pausedTable struct {
	limits *Limits

	mu      sync.Mutex
	all     lru.Map[string, *flight]
	byOwner map[string]*lru.Map[string, *flight] // verified callers only
	closed  bool
}

// ticket returns the flight's key in the table. Unlike the call's ID, no replayed round shares it. Hold the flight's lock.
func (f *flight) ticket() string {
	if f.pauseID == "" {
		f.pauseID = f.layer.Node.Name(rand.Text())
	}
	return f.pauseID
}

// held returns about the bytes that a paused call holds: its first request and its latest.
func (f *flight) held() (bytes int) {
	for _, e := range slices.Compact([]*exchange{&f.first, f.latest.Load()}) {
		bytes += e.weight
		for name, values := range e.Header {
			for _, value := range values {
				bytes += len(name) + len(value)
			}
		}
	}
	return bytes
}

// add lists a call, or weighs it anew, and cancels the oldest ones that no longer fit.
func (t *pausedTable) add(f *flight) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		f.cancel(call.ErrShutdown)
		return
	}
	t.all.Put(f.ticket(), f, f.held())
	if owner := f.first.Caller.Owner(); owner != "" {
		if t.byOwner == nil {
			t.byOwner = map[string]*lru.Map[string, *flight]{}
		}
		own := t.byOwner[owner]
		if own == nil {
			own = new(lru.Map[string, *flight])
			t.byOwner[owner] = own
		}
		if own.Put(f.pauseID, f, 0); own.Len() > t.limits.PausedPerCaller {
			t.evict(own.Oldest(), call.ErrEvicted)
		}
	}
	for t.all.Len() > t.limits.Paused || t.all.Bytes() > t.limits.PausedBytes {
		t.evict(t.all.Oldest(), call.ErrEvicted)
	}
}

func (t *pausedTable) find(id string) *flight {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.all.Get(id)
}

func (t *pausedTable) remove(f *flight) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(f)
}

func (t *pausedTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.closed = true; t.all.Len() > 0; {
		t.evict(t.all.Oldest(), call.ErrShutdown)
	}
}

func (t *pausedTable) evict(f *flight, cause error) {
	t.drop(f)
	f.cancel(cause)
}

func (t *pausedTable) drop(f *flight) {
	t.all.Remove(f.pauseID)
	owner := f.first.Caller.Owner()
	if own := t.byOwner[owner]; own != nil {
		if own.Remove(f.pauseID); own.Len() == 0 {
			delete(t.byOwner, owner)
		}
	}
}
