package session

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
)

// ErrNoSession reports a session that is unknown, has ended or is somebody else's.
var ErrNoSession = errors.New("no such session")

// A sessionRecord is what a Conn needs to last for many HTTP requests.
type sessionRecord struct {
	id, owner string
	lastUsed  time.Time // the table's lock guards it

	// These are for a sharedStore.
	renewed  atomic.Int64 // in Unix nanoseconds
	takeover sync.Mutex
}

// OpenSession returns a new session for the caller in ctx. Nothing is kept unless initialize succeeds.
func (l *Layer) OpenSession(ctx context.Context) *Conn {
	return l.newSession(rand.Text(), call.CallerOf(ctx).Owner())
}

func (l *Layer) newSession(id, owner string) *Conn {
	c := l.newConn(l.store)
	c.session.id, c.session.owner = id, owner
	return c
}

// keep lists a session in this process.
func (l *Layer) keep(ctx context.Context, c *Conn) {
	for _, evicted := range l.sessions.add(c) {
		l.store.evict(ctx, evicted)
	}
}

// FindSession returns a session of the caller in ctx, or [ErrNoSession].
func (l *Layer) FindSession(ctx context.Context, id string) (*Conn, error) {
	owner := call.CallerOf(ctx).Owner()
	if err := l.store.load(ctx, id, owner); err != nil {
		return nil, err
	}
	if c := l.sessions.use(id, owner); c != nil {
		return c, nil
	}
	return nil, ErrNoSession
}

// ID returns the secret by which the client finds a session again.
func (c *Conn) ID() string { return c.session.id }

// Push sends a session's notifications until ctx ends, out fails, the session ends or another
// Push takes over. A client that has resumed may have lost some, so it gets one for each subscription.
func (c *Conn) Push(ctx context.Context, r *http.Request, out Sender, resumed bool) {
	c.streams.add(1)
	defer c.streams.add(-1)
	defer c.layer.sessions.use(c.session.id, c.session.owner)
	if c.store.takeEvents(ctx, c) != nil {
		return // the client opens another
	}
	ctx, stop := c.subscription.attach(ctx, out)
	defer stop()
	c.store.keepAlive(ctx, c)
	if resumed {
		c.subscription.offerAll()
	}
	c.deliver(ctx, r, out)
}

// Delete ends a session for good.
func (c *Conn) Delete(ctx context.Context) error {
	if err := c.store.delete(ctx, c); err != nil {
		return err
	}
	c.layer.sessions.remove(c)
	return nil
}

func (c *Conn) busy() bool { return c.calls.busy() || c.streams.busy() }
