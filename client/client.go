package client

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
)

// shutdownGrace is how long a server gets for each step of closing, such as exiting once its input ends.
const shutdownGrace = 2 * time.Second

// A Client is a connection to one server. It is safe for concurrent use.
type Client struct {
	settings
	declared protocol.ClientCapabilities
	via      Transport
	link     link

	life       context.Context // ends, with a cause that matches ErrClosed, when the connection does
	endLife    context.CancelCauseFunc
	open       context.Context // ends before life does, when Close is called
	beginClose context.CancelFunc
	shutdown   func() error
	cleanups   group // cancellations and session deletions being sent, which Close lets finish
	workers    group // goroutines that end with life

	session  atomic.Pointer[session]
	renewing turn
	logLevel atomic.Pointer[protocol.LogLevel]

	exchanges   exchanges
	questions   questions
	listeners   listeners
	mirrors     mirrors
	followers   sync.Map // of *follower
	pausedCalls sync.Map // of *pausedCall
	visits      sync.Map // of *visit
}

// ServerInfo is what a server said about itself. Do not change what it points to.
type ServerInfo struct {
	protocol.Implementation
	Revision     protocol.Revision // the one in use
	Capabilities protocol.ServerCapabilities
	Instructions string
}

// A session is what the two ends agreed on. Once in use, it does not change.
type session struct {
	ServerInfo
	era    era
	id     string         // on Streamable HTTP, if the server gave one
	stream *sessionStream // nil while the two are still negotiating

	taskTools *taskTools // nil unless the server takes augmented calls
}

func newClient(s settings) *Client {
	c := &Client{settings: s, renewing: newTurn()}
	c.logger = c.logger.With("server", c.name)
	c.declared = s.callbacks.capabilities()
	for _, edit := range s.capabilities {
		edit(&c.declared)
	}
	if s.callbacks.Log != nil {
		c.logLevel.Store(new(protocol.LogInfo))
	}
	c.life, c.endLife = context.WithCancelCause(context.Background())
	c.open, c.beginClose = context.WithCancel(c.life)
	c.listeners.changing = newTurn()
	c.session.Store(&session{era: handshake{}})
	c.shutdown = sync.OnceValue(c.hangUp)
	return c
}

// Name returns what errors call the server.
func (c *Client) Name() string { return c.name }

// Transport returns the one in use: that given to [Connect], or the [SSE] that it fell back to.
func (c *Client) Transport() Transport { return c.via }

// Server returns what the server said about itself.
func (c *Client) Server() ServerInfo { return c.session.Load().ServerInfo }

// Done is closed when the connection ends: by Close, or because the server's
// process or stream did. Streamable HTTP holds no connection, and ends only by Close.
func (c *Client) Done() <-chan struct{} { return c.life.Done() }

// Err returns nil until Done is closed, and then the reason, which matches [ErrClosed].
func (c *Client) Err() error {
	if c.life.Err() == nil {
		return nil
	}
	return c.fail("", "", context.Cause(c.life))
}

// Close cancels the requests and tasks under way and ends the session. A child
// process is gone when it returns. It reports a server that had to be stopped by force.
func (c *Client) Close() error {
	c.beginClose()
	c.cancelTasks()
	for p := range c.pausedCalls.Range {
		p.(*pausedCall).cancel(context.Background())
	}
	c.cleanups.finish()
	c.endLife(ErrClosed)
	if err := c.shutdown(); err != nil {
		return c.fail("", "", err)
	}
	return nil
}

// lose ends the connection, for a link that has broken.
func (c *Client) lose(cause error) {
	if c.life.Err() == nil {
		c.endLife(fmt.Errorf("%w: %w", ErrClosed, cause))
		go c.shutdown() //nolint:errcheck // Close reports it
	}
}

// hangUp releases everything, once life has ended.
func (c *Client) hangUp() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	cause := context.Cause(c.life)
	for _, x := range c.exchanges.close(cause) {
		if cause == ErrClosed { //nolint:errorlint // a link that broke wraps it
			c.withdraw(ctx, x, cause)
		}
	}
	s := c.session.Load()
	if s.stream == nil { // a server that never answered gets no time to tidy up
		cancel()
	}
	err := c.link.close(ctx, s)
	c.workers.finish()
	return err
}

// cleanUp sends a cancellation or deletes a session in the background, so that the caller who gave up need not wait.
func (c *Client) cleanUp(ctx context.Context, run func(context.Context)) {
	c.cleanups.start(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), busyWait)
		defer cancel()
		defer context.AfterFunc(c.open, func() { ends(ctx.Done(), shutdownGrace); cancel() })()
		run(ctx)
	})
}

// whileOpen returns a context that also ends with the connection.
func (c *Client) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.life, func() { cancel(interruption{context.Cause(c.life)}) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
