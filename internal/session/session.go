package session

import (
	"context"
	"crypto/rand"
	"net/http"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/transport"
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
	if !l.Node.Alone() {
		s.shared = newShared(s)
	}
	return s
}

// keep lists a session in this process.
func (l *Layer) keep(ctx context.Context, s *session) {
	for _, evicted := range l.sessions.add(s) {
		if evicted.shared != nil {
			evicted.shared.evict(ctx)
		}
	}
}

// FindSession implements transport.Handler.
func (l *Layer) FindSession(ctx context.Context, id string) (transport.Session, error) {
	owner := call.CallerOf(ctx).Owner()
	if !l.Node.Alone() {
		if err := l.catchUp(ctx, id, owner); err != nil {
			return nil, err
		}
	}
	if s := l.sessions.use(id, owner); s != nil {
		return s, nil
	}
	return nil, transport.ErrNoSession
}

func (s *session) ID() string { return s.id }

func (s *session) Push(ctx context.Context, r *http.Request, out transport.Sender, resumed bool) {
	s.streams.add(1)
	defer s.streams.add(-1)
	defer s.layer.sessions.use(s.id, s.owner)
	if s.shared != nil && s.shared.hold(ctx) != nil {
		return // the client opens another
	}
	ctx, stop := s.feed.claim(ctx, out)
	defer stop()
	if s.shared != nil {
		go s.shared.watch(ctx)
	}
	if resumed {
		s.feed.cue()
	}
	s.pump(ctx, r, out)
}

func (s *session) Delete(ctx context.Context) error {
	if s.shared != nil {
		if err := s.shared.delete(ctx); err != nil {
			return err
		}
	}
	s.layer.sessions.remove(s)
	return nil
}

func (s *session) busy() bool { return s.calls.busy() || s.streams.busy() }
