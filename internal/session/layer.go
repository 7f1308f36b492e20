// Package session is the layer between the transports and the stateless core.
//
// It decides each request's era at the door, keeps what handshake sessions
// and listen streams need kept, carries questions to the client in the way
// that its revision allows, and sees that every request is answered once.
//
// An exchange is one request and its reply. A flight is one call: usually a
// single exchange, or several when a modern call pauses for an answer.
package session

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/cluster"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
	"github.com/mcpfunc/mcpfunc/transport"
)

// Core is the server, as the session layer sees it. It knows nothing of eras.
type Core interface {
	call.Host
	// Route prepares a call at the door, without running any user's code. It
	// reports whether the reply may be due before Serve returns.
	Route(*call.Call) (mayPause bool)
	// Serve runs a call through the middleware to its handler.
	Serve(*call.Call) (protocol.Result, error)
	// Explain turns an error into what the caller may be told: a result or a refusal.
	Explain(*call.Call, error) (protocol.Result, *call.Refusal)
	// Describe says what the server offers.
	Describe() *protocol.DiscoverResult
	// Topics lists what extensions let a listen ask for.
	Topics() []Topic
	// MayRead reports whether the subscriber behind a call may learn that uri has changed.
	MayRead(c *call.Call, uri string) bool
}

// Config is what a Layer is made of. Every field must be set.
type Config struct {
	Core   Core
	Hub    *subscriptions.Hub
	Info   protocol.Implementation
	Node   *cluster.Node
	Logger *slog.Logger
	Limits Limits
}

// Limits bound what clients can make a Layer hold. server.Limits documents them.
type Limits struct {
	Requests, RequestBytes               int
	Listens, SubscriptionBytes, URIs     int
	Paused, PausedBytes, PausedPerCaller int
	Sessions                             int
	SessionIdle                          time.Duration
}

// A Layer is the transport.Handler of one server.
type Layer struct {
	Config
	modern    jsonrpc.Encoder
	stateless *conn

	calls, listens roster
	paused         pausedTable
	sessions       sessionTable
	pipes          sync.Map // of *conn
	lastQuestion   atomic.Int64

	stopping sync.Once
	stopped  chan struct{}
}

// New returns a Layer that is ready to serve.
func New(config Config) *Layer {
	l := &Layer{Config: config, modern: jsonrpc.For(protocol.Latest).As(config.Info), stopped: make(chan struct{})}
	l.calls.budget = budget{count: l.Limits.Requests, bytes: l.Limits.RequestBytes, name: "requests"}
	l.listens.budget = budget{count: l.Limits.Listens, bytes: l.Limits.SubscriptionBytes, name: "subscriptions"}
	l.paused.limits, l.sessions.limits = &l.Limits, &l.Limits
	l.stateless = &conn{layer: l, done: l.stopped}
	l.Node.Handle(topicRetry, l.serveRetry)
	l.Node.Handle(topicSession, l.serveOrder)
	return l
}

// Replica lets a transport reach the server's other processes.
func (l *Layer) Replica() *cluster.Node { return l.Node }

// Stateless implements transport.Handler.
func (l *Layer) Stateless() transport.Conn { return l.stateless }

// Connect implements transport.Handler.
func (l *Layer) Connect(ctx context.Context, r *http.Request, out transport.Sender) transport.Conn {
	c := l.newConn()
	c.pipe = &pipe{ctx: context.WithoutCancel(ctx), request: r, out: out}
	c.mu.Lock()
	if caller := call.CallerOf(ctx); caller != nil && !caller.Expiry.IsZero() {
		c.pipe.expiry = time.AfterFunc(time.Until(caller.Expiry), c.Close)
	}
	l.pipes.Store(c, nil)
	c.mu.Unlock()
	if l.Stopping() {
		c.Close()
	}
	return c
}

// Shutdown refuses new requests and lets running ones finish until ctx ends.
// Then it cancels what is left, ends the streams and closes the connections.
// Its error is ctx's, if a request had to be cancelled.
func (l *Layer) Shutdown(ctx context.Context) (err error) {
	l.stopping.Do(func() {
		defer close(l.stopped)
		l.calls.close()
		l.listens.close()
		l.paused.close()
		if !l.calls.active.wait(ctx.Done()) {
			err = ctx.Err()
		}
		for _, r := range []*roster{&l.calls, &l.listens} {
			if !r.abort() {
				l.Logger.Warn("Stopped waiting for requests that ignore their cancellation", "waited", cleanupGrace)
			}
		}
		l.sessions.close()
		for c := range l.pipes.Range {
			c.(*conn).Close()
		}
	})
	return err
}

// Stopping reports whether Shutdown has been called.
func (l *Layer) Stopping() bool { return l.calls.isClosed() }

// untilExpiry returns a context that ends with the caller's token.
func untilExpiry(ctx context.Context, caller *call.Caller) (context.Context, context.CancelFunc) {
	if caller == nil || caller.Expiry.IsZero() {
		return ctx, func() {}
	}
	return context.WithDeadline(ctx, caller.Expiry)
}
