//go:build unix

package soak_test

import (
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcpfunc/mcpfunc/server"
)

// A ledger is where the clients and the handlers write what became of each request.
type ledger struct {
	t        *testing.T
	lastID   atomic.Int64
	entries  sync.Map     // by id, until the request's connection has ended
	held     atomic.Int64 // dependencies that have not been cleaned up
	stopping atomic.Bool  // the shutdown has begun

	mu     sync.Mutex
	counts map[string]int
}

type entry struct {
	id      int64
	peer    *peer
	about   string
	replies atomic.Int32
	reply   chan message  // has the first
	over    chan struct{} // closed when its own HTTP response has ended
	hangUp  func()        // ends that response

	accepted, cancelled atomic.Bool
	started, cleaned    chan struct{}
}

func (l *ledger) count(what string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[what]++
}

func (l *ledger) totals() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.counts)
}

func (l *ledger) open(p *peer, r request) *entry {
	e := &entry{
		id: l.lastID.Add(1), peer: p, about: r.method + " " + r.target, reply: make(chan message, 1),
		over: make(chan struct{}), started: make(chan struct{}), cleaned: make(chan struct{}),
	}
	l.entries.Store(strconv.FormatInt(e.id, 10), e)
	return e
}

func (l *ledger) find(id string) *entry {
	found, _ := l.entries.Load(id)
	e, _ := found.(*entry)
	return e
}

func (l *ledger) entryOf(ctx *server.Context) *entry { return l.find(ctx.RequestID().String()) }

// settle judges a request once nothing more can arrive for it.
func (l *ledger) settle(e *entry, clientLeft bool) {
	l.entries.Delete(strconv.FormatInt(e.id, 10))
	l.count("requests")
	switch replies := e.replies.Load(); {
	case replies == 1:
		l.count("requests answered once")
	case replies == 0 && e.cancelled.Load():
		l.count("requests unanswered: cancelled")
	case replies == 0 && clientLeft:
		l.count("requests unanswered: the client left")
	case replies == 0 && l.stopping.Load() && !e.accepted.Load():
		l.count("requests unanswered: never accepted, at shutdown")
	default:
		l.t.Errorf("%v: request %d (%s) got %d replies", e.peer, e.id, e.about, replies)
	}
}
