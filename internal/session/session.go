package session

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/lru"
	"github.com/mcpfunc/mcpfunc/transport"
)

const (
	// sessionBytes bounds what all sessions together remember of their clients.
	sessionBytes = 256 << 20
	// evictionReach is how many busy sessions are passed over in search of an idle one.
	evictionReach = 16
)

// A session is a handshake over Streamable HTTP.
type session struct {
	*conn
	id, owner string
	lastUsed  time.Time // the table's lock guards it
}

// OpenSession implements transport.Handler. Nothing is kept unless initialize succeeds.
func (l *Layer) OpenSession(ctx context.Context) (transport.Session, error) {
	return l.newSession(rand.Text(), call.CallerOf(ctx).Owner()), nil
}

func (l *Layer) newSession(id, owner string) *session {
	s := &session{conn: l.newConn(), id: id, owner: owner}
	s.conn.session = s
	return s
}

// FindSession implements transport.Handler.
func (l *Layer) FindSession(ctx context.Context, id string) (transport.Session, error) {
	if s := l.sessions.use(id, call.CallerOf(ctx).Owner()); s != nil {
		return s, nil
	}
	return nil, transport.ErrNoSession
}

func (s *session) ID() string { return s.id }

func (s *session) Push(ctx context.Context, r *http.Request, out transport.Sender, resumed bool) {
	s.streams.add(1)
	defer s.streams.add(-1)
	defer s.layer.sessions.use(s.id, s.owner)
	ctx, stop := s.feed.claim(ctx, out)
	defer stop()
	if resumed {
		s.feed.cue()
	}
	s.pump(ctx, r, out)
}

func (s *session) Delete(context.Context) error {
	s.layer.sessions.remove(s)
	return nil
}

func (s *session) busy() bool { return s.calls.busy() || s.streams.busy() }

// sessionTable keeps sessions until they are idle for too long or their room is needed.
type sessionTable struct {
	limits *Limits

	mu          sync.Mutex
	fresh, used lru.Map[string, *session] // fresh ones have seen nothing since initialize
	sweep       *time.Timer
	closed      bool
}

func (t *sessionTable) add(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		s.Close()
		return
	}
	for t.fresh.Len()+t.used.Len() >= t.limits.Sessions || t.fresh.Bytes()+t.used.Bytes() > sessionBytes {
		t.end(t.leastNeeded())
	}
	t.place(&t.fresh, s)
	if t.sweep == nil {
		t.sweep = time.AfterFunc(t.limits.SessionIdle, t.expire)
	}
}

func (t *sessionTable) place(in *lru.Map[string, *session], s *session) {
	client := &s.terms.Load().Client
	s.lastUsed = time.Now()
	t.fresh.Remove(s.id)
	in.Put(s.id, s, len(client.Info)+len(client.Capabilities))
}

func (t *sessionTable) leastNeeded() *session {
	if s := t.fresh.Oldest(); s != nil {
		return s
	}
	for i := 0; i < evictionReach && t.used.Oldest().busy(); i++ {
		t.place(&t.used, t.used.Oldest())
	}
	return t.used.Oldest()
}

// use returns the owner's session and marks it as used, or returns nil.
func (t *sessionTable) use(id, owner string) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.used.Get(id)
	if s == nil {
		s = t.fresh.Get(id)
	}
	if s == nil || s.owner != owner {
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
	for _, queue := range []*lru.Map[string, *session]{&t.fresh, &t.used} {
		for queue.Len() > 0 {
			s := queue.Oldest()
			if left := idle - time.Since(s.lastUsed); left > 0 {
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

func (t *sessionTable) remove(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end(s)
}

func (t *sessionTable) end(s *session) {
	t.fresh.Remove(s.id)
	t.used.Remove(s.id)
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
