package session

import (
	"slices"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/lru"
)

// pausedTable bounds the calls that wait for a person or for a retry, and finds their rounds.
type pausedTable struct {
	limits *Limits

	mu      sync.Mutex
	all     lru.Map[*exchange, *pausedCall]
	byOwner map[string]*lru.Map[*exchange, *pausedCall] // verified callers only
	rounds  map[string]*round
	closed  bool
}

// A pausedCall stays in the table while it is waiting, or has a round.
type pausedCall struct {
	first   *exchange
	waiting bool
	round   *round
}

// add notes that first's call is waiting or, if r is not nil, has that round. It stops the oldest calls that no longer fit.
func (t *pausedTable) add(first, latest *exchange, r *round) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rounds == nil {
		t.rounds, t.byOwner = map[string]*round{}, map[string]*lru.Map[*exchange, *pausedCall]{}
	}
	p := t.all.Get(first)
	if p == nil {
		p = &pausedCall{first: first}
	}
	if r == nil {
		p.waiting = true
	} else {
		p.round, t.rounds[r.id] = r, r
	}
	t.all.Put(first, p, heldBy(first, latest))
	if owner := first.Caller.Owner(); owner != "" {
		if t.byOwner[owner] == nil {
			t.byOwner[owner] = new(lru.Map[*exchange, *pausedCall])
		}
		own := t.byOwner[owner]
		if own.Put(first, p, 0); own.Len() > t.limits.PausedPerCaller {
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
	p := t.all.Get(first)
	switch {
	case p == nil || r != nil && p.round != r:
		return false
	case r == nil:
		p.waiting = false
	default:
		t.dropRound(p)
	}
	if !p.waiting && p.round == nil {
		t.drop(p)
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

func (t *pausedTable) evict(p *pausedCall) {
	cause := call.ErrEvicted
	if t.closed {
		cause = call.ErrShutdown
	}
	t.drop(p)
	go p.first.call.Stop(cause) // a call's lock is taken before this one
}

func (t *pausedTable) drop(p *pausedCall) {
	t.dropRound(p)
	t.all.Remove(p.first)
	owner := p.first.Caller.Owner()
	if own := t.byOwner[owner]; own != nil {
		if own.Remove(p.first); own.Len() == 0 {
			delete(t.byOwner, owner)
		}
	}
}

func (t *pausedTable) dropRound(p *pausedCall) {
	if p.round != nil {
		delete(t.rounds, p.round.id)
		p.round.release()
		p.round = nil
	}
}
