package session

import (
	"cmp"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/lru"
)

const (
	// sessionBytes bounds what all sessions together remember of their clients.
	sessionBytes = 256 << 20
	// evictionReach is how many busy sessions are passed over in search of an idle one.
	evictionReach = 16
)

// sessionTable keeps sessions until they are idle for too long or their room is needed.
type sessionTable struct {
	limits *Limits

	mu          sync.Mutex
	fresh, used lru.Map[string, *Conn] // fresh ones have seen nothing since initialize
	sweep       *time.Timer
	closed      bool
}

// add keeps a session, unless it has a twin already, and returns those that it ended to make room.
func (t *sessionTable) add(s *Conn) (evicted []*Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || t.get(s.session.id) != nil {
		s.Close()
		return nil
	}
	for t.fresh.Len()+t.used.Len() >= t.limits.Sessions || t.fresh.Bytes()+t.used.Bytes() > sessionBytes {
		evicted = append(evicted, t.leastNeeded())
		t.end(evicted[len(evicted)-1])
	}
	t.place(&t.fresh, s)
	if t.sweep == nil {
		t.sweep = time.AfterFunc(t.limits.SessionIdle, t.expire)
	}
	return evicted
}

func (t *sessionTable) get(id string) *Conn { return cmp.Or(t.used.Get(id), t.fresh.Get(id)) }

// find returns a session, whoever owns it, and leaves it as it is.
func (t *sessionTable) find(id string) *Conn {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.get(id)
}

func (t *sessionTable) place(in *lru.Map[string, *Conn], s *Conn) {
	client := &s.agreed.Load().Client
	s.session.lastUsed = time.Now()
	t.fresh.Remove(s.session.id)
	in.Put(s.session.id, s, len(client.Info)+len(client.Capabilities))
}

func (t *sessionTable) leastNeeded() *Conn {
	if s := t.fresh.Oldest(); s != nil {
		return s
	}
	for i := 0; i < evictionReach && t.used.Oldest().busy(); i++ {
		t.place(&t.used, t.used.Oldest())
	}
	return t.used.Oldest()
}

// use returns the owner's session and marks it as used, or returns nil.
func (t *sessionTable) use(id, owner string) *Conn {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.get(id)
	if s == nil || s.session.owner != owner {
		return nil
	}
	t.place(&t.used, s)
	return s
}

// expire ends the sessions that are idle for too long, and waits for the next.
func (t *sessionTable) expire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	idle := t.limits.SessionIdle
	next := idle
	for _, queue := range []*lru.Map[string, *Conn]{&t.fresh, &t.used} {
		for queue.Len() > 0 {
			s := queue.Oldest()
			if left := idle - time.Since(s.session.lastUsed); left > 0 {
				next = min(next, left)
				break
			}
			if s.busy() {
				t.place(&t.used, s)
			} else {
				t.end(s)
			}
		}
	}
	if t.sweep = nil; t.fresh.Len()+t.used.Len() > 0 {
		t.sweep = time.AfterFunc(next, t.expire)
	}
}

func (t *sessionTable) remove(s *Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end(s)
}

func (t *sessionTable) end(s *Conn) {
	if t.get(s.session.id) == s {
		t.fresh.Remove(s.session.id)
		t.used.Remove(s.session.id)
	}
	s.Close()
}

func (t *sessionTable) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	if t.sweep != nil {
		t.sweep.Stop()
	}
	for t.fresh.Len()+t.used.Len() > 0 {
		t.end(t.leastNeeded())
	}
}
