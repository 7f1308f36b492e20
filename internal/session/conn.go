package session

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/transport"
)

// errEnded is the cause with which a stream is ended in good order.
var errEnded error = &call.Public{Message: "The stream has ended.", Cause: context.Canceled}

// A conn is a pipe, an HTTP session, or the one conn of all requests that have
// neither. That last one keeps nothing, since its clients' ids collide.
type conn struct {
	layer   *Layer
	pipe    *pipe                 // nil unless it is one
	session *session              // nil unless it is one over HTTP
	shared  *shared               // nil unless that session has replicas
	terms   atomic.Pointer[terms] // nil until initialize

	calls, streams tally         // the replies that are due
	deaf           chan struct{} // closed when no answer can come any more
	done           chan struct{}

	mu      sync.Mutex
	running map[protocol.ID]*exchange
	asked   map[protocol.ID]chan<- *jsonrpc.Message
	feed    *feed // nil until initialize
	closed  bool
}

// A pipe carries everything in both directions.
type pipe struct {
	ctx     context.Context
	request *http.Request
	out     transport.Sender
	expiry  *time.Timer
}

func (l *Layer) newConn() *conn {
	return &conn{layer: l, deaf: make(chan struct{}), done: make(chan struct{})}
}

func (c *conn) isStateless() bool { return c == c.layer.stateless }

func (c *conn) Done() <-chan struct{} { return c.done }

func (c *conn) Revision() protocol.Revision {
	if t := c.terms.Load(); t != nil {
		return t.Revision
	}
	return protocol.Latest
}

func (c *conn) Accept(ctx context.Context, m *jsonrpc.Message, r *http.Request, out transport.Stream) transport.Job {
	if !m.IsRequest() {
		if !c.overhear(m) && c.shared != nil {
			c.shared.passOn(ctx, m)
		}
		return nil
	}
	f := c.newFlight(ctx, m, r, out)
	refusal := c.admit(f)
	if refusal == nil {
		return f
	}
	f.cancel(nil)
	f.first.reply(outcome{refusal: refusal})
	return nil
}

// overhear takes in a notification or an answer, and reports whether it was for something here.
func (c *conn) overhear(m *jsonrpc.Message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch m.Method {
	case "":
		answer, ok := c.asked[m.ID]
		if ok {
			delete(c.asked, m.ID)
			answer <- m
		}
		return ok
	case protocol.NotificationCancelled:
		var id protocol.ID
		_ = id.UnmarshalJSON(rawjson.Lookup(m.Params, "requestId"))
		e, ok := c.running[id]
		if ok {
			delete(c.running, id)
			e.withdraw(call.ErrWithdrawn)
		}
		return ok
	}
	return true
}

// track makes a request one that can be cancelled, and that Drain waits for.
func (c *conn) track(e *exchange, due *tally) *call.Refusal {
	if c.isStateless() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return unavailable("The connection is closing.")
	}
	if _, taken := c.running[e.ID]; taken {
		return badRequest(protocol.CodeInvalidRequest, "Invalid request: id %.80s belongs to a request that is still running", e.ID)
	}
	if c.running == nil {
		c.running = map[protocol.ID]*exchange{}
	}
	c.running[e.ID], e.due = e, due
	due.add(1)
	return nil
}

// untrack frees a request's id.
func (c *conn) untrack(e *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[e.ID] == e {
		delete(c.running, e.ID)
	}
}

// Drain ends the streams last, so that they carry what the calls publish.
func (c *conn) Drain() {
	if c.isStateless() {
		return
	}
	c.mu.Lock()
	c.stopHearing()
	c.mu.Unlock()
	c.calls.wait(c.layer.stopped)
	c.Close()
	c.streams.wait(c.layer.stopped)
}

func (c *conn) stopHearing() {
	select {
	case <-c.deaf:
	default:
		close(c.deaf)
	}
}

func (c *conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.isStateless() {
		return
	}
	c.closed = true
	for _, e := range c.running {
		e.flight.Load().cancel(call.ErrGone)
	}
	c.stopHearing()
	if c.feed != nil {
		c.feed.close()
	}
	if _, listed := c.layer.pipes.LoadAndDelete(c); listed && c.pipe.expiry != nil {
		c.pipe.expiry.Stop()
	}
	close(c.done)
}
