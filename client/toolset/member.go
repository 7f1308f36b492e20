package toolset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
)

var errConnecting = errors.New("it is being connected")

// A member is a server of a Set. Its connection changes only under the Set's lifecycle lock.
type member struct {
	Server
	set    *Set
	prefix string
	rules  [2]Rules // the set's, then the server's

	stalled atomic.Bool // it has been slow to fail, and has not worked since
	probing atomic.Bool // it is being listed although it is stalled

	mu   sync.Mutex
	conn *connection
	err  error // why conn is nil, or why the latest list failed
}

func newMember(s *Set, server Server) *member {
	return &member{Server: server, set: s, prefix: prefixOf(server.Name), rules: [2]Rules{s.config.Rules, server.Rules}}
}

// A connection is a client, with what is known of its server's tools.
type connection struct {
	*client.Client
	cache    cache
	cachable bool // whether Tools may answer from the cache
	watcher  sync.WaitGroup
}

// connection returns the live connection or, matching client.ErrNotRun, why there is none.
func (m *member) connection() (*connection, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil {
		return nil, unsent{m.err}
	}
	if err := m.conn.Err(); err != nil {
		return nil, unsent{err}
	}
	return m.conn, nil
}

// failure returns what is wrong with the server, if anything.
func (m *member) failure() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == nil {
		return m.err
	}
	return cmp.Or(m.conn.Err(), m.err)
}

// swap replaces the connection and the failure, and returns the old connection.
func (m *member) swap(c *connection, err error) (old *connection) {
	m.mu.Lock()
	defer m.mu.Unlock()
	old, m.conn, m.err = m.conn, c, err
	return old
}

// report records the outcome of a list, if c is still the connection.
func (m *member) report(c *connection, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn == c {
		m.err = err
	}
}

// reconnect replaces the connection. If ctx has ended, a working one stays.
func (m *member) reconnect(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := m.disconnect(errConnecting); err != nil {
		m.set.warn(ctx, "closing a server", err)
	}
	began := time.Now()
	c, err := m.dial(ctx)
	m.noteOutcome(began, err)
	m.swap(c, err)
	return err
}

func (m *member) dial(ctx context.Context) (*connection, error) {
	limited, cancel := within(ctx, m.set.config.ConnectTimeout, "ConnectTimeout")
	defer cancel()
	options := append([]client.Option{client.WithLogger(m.set.config.Logger)}, m.Options...)
	connected, err := client.Connect(limited, m.Transport, append(options, client.WithName(m.Name))...)
	if err != nil {
		return nil, err
	}
	c := &connection{Client: connected}
	if m.CacheTools {
		err := c.watch(limited)
		if c.cachable = err == nil; err != nil {
			m.set.warn(ctx, "not caching tools, since changes would be missed", err)
		}
	}
	return c, nil
}

// disconnect closes the connection, and leaves why as the server's failure.
func (m *member) disconnect(why error) error {
	c := m.swap(nil, m.named(why))
	if c == nil {
		return nil
	}
	closed := make(chan error, 1)
	go func() {
		err := c.Close()
		c.watcher.Wait()
		closed <- err
	}()
	ctx, cancel := within(context.Background(), m.set.config.CloseTimeout, "CloseTimeout")
	defer cancel()
	select {
	case err := <-closed:
		return err
	case <-ctx.Done():
		return m.named(context.Cause(ctx))
	}
}

// named says which server an error is about, as the client's errors do.
func (m *member) named(err error) error { return fmt.Errorf("MCP server %q: %w", m.Name, err) }

// An unsent error is a failure ahead of a call, which therefore did not run.
type unsent struct{ error }

func (u unsent) Unwrap() error { return u.error }

func (unsent) Is(target error) bool { return target == client.ErrNotRun }
