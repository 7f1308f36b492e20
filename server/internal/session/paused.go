package session

import (
	"cmp"
	"slices"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/lru"
)

// pausedTable bounds the calls that wait for a person or for a retry, and finds their rounds.
type pausedTable struct {
	limits *Limits

	mu      sync.Mutex
	all     pausedCalls
	byOwner map[string]*pausedCalls // verified callers only
	rounds  map[string]*round
	closed  bool
}

// pausedCalls knows each call by the exchange that began it.
type pausedCalls = lru.Map[*exchange, *exchange]

// A pause says why a call is in the table, whose lock guards it. It is zero for a call that is not.
type pause struct {
	waiting bool
	round   *round
}

// add notes that first's call is waiting or, if r is not nil, has that round. It stops the oldest calls that no longer fit.
func (t *pausedTable) add(first, latest *exchange, r *round) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r == nil {
		first.pause.waiting = true
	} else {
		first.pause.round, t.rounds[r.id] = r, r
		r.watch(latest.conn)
	}
	t.all.Put(first, first, heldBy(first, latest))
	if owner := first.Caller.Owner(); owner != "" {
		own := cmp.Or(t.byOwner[owner], new(pausedCalls))
		t.byOwner[owner] = own
		if own.Put(first, first, 0); own.Len() > t.limits.PausedPerCaller {
			t.evict(own.Oldest())
		}
	}
	t.trim()
}

// heldBy returns about the bytes of some requests.
func heldBy(exchanges ...*exchange) (bytes int) {
	for _, e := range slices.Compact(exchanges) {
		bytes += e.weight
		for name, values := range e.Header {
			for _, value := range values {
				bytes += len(name) + len(value)
			}
		}
	}
	return bytes
}

func (t *pausedTable) find(roundID string) *round {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.rounds[roundID]
}

// remove undoes an add. Of those who remove one round, only the first is told true.
func (t *pausedTable) remove(first *exchange, r *round) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case r == nil:
		first.pause.waiting = false
	case r != first.pause.round:
		return false
	default:
		t.dropRound(first)
	}
	if first.pause == (pause{}) {
		t.drop(first)
	}
	return true
}

func (t *pausedTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.trim()
}

func (t *pausedTable) trim() {
	for t.all.Len() > t.limits.Paused || t.all.Bytes() > t.limits.PausedBytes || t.closed && t.all.Len() > 0 {
		t.evict(t.all.Oldest())
	}
}

func (t *pausedTable) evict(first *exchange) {
	cause := call.ErrEvicted
	if t.closed {
		cause = call.ErrShutdown
	}
	t.dropRound(first)
	t.drop(first)
	go first.call.Stop(cause) // a call's lock is taken before this one
}

func (t *pausedTable) drop(first *exchange) {
	t.all.Remove(first)
	if own := t.byOwner[first.Caller.Owner()]; own != nil {
		if own.Remove(first); own.Len() == 0 {
			delete(t.byOwner, first.Caller.Owner())
		}
	}
}

func (t *pausedTable) dropRound(first *exchange) {
	if r := first.pause.round; r != nil {
		first.pause.round = nil
		delete(t.rounds, r.id)
		r.unwatch()
	}
}
