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
)

// A Conn is a pipe, a session over HTTP, or the one Conn of all requests that have
// neither. That last one keeps nothing, since its clients' ids collide.
type Conn struct {
	layer   *Layer
	store   store
	pipe    *pipe                     // nil unless it is one
	session sessionRecord             // zero unless it is one over HTTP
	agreed  atomic.Pointer[agreement] // nil until initialize

	life           context.Context
	end            context.CancelCauseFunc
	calls, streams counter       // the replies that are due
	inputEnded     chan struct{} // closed when no answer can come any more

	mu           sync.Mutex
	running      map[protocol.ID]*exchange
	asked        map[protocol.ID]chan<- *jsonrpc.Message
	subscription *subscription // nil until initialize
}

// A pipe carries everything in both directions.
type pipe struct {
	ctx       context.Context
	request   *http.Request
	out       Sender
	notifying sync.Once
}

func (l *Layer) newConn(s store) *Conn {
	c := &Conn{layer: l, store: s, inputEnded: make(chan struct{})}
	c.life, c.end = context.WithCancelCause(context.Background())
	return c
}

// Connect returns the Conn for a pipe, which ends with the caller's token. Messages that
// belong to no request go to out. r is nil unless an HTTP request holds the pipe open.
func (l *Layer) Connect(ctx context.Context, r *http.Request, out Sender) *Conn {
	c := l.newConn(localStore{})
	c.pipe = &pipe{ctx: context.WithoutCancel(ctx), request: r, out: out}
	l.pipes.Store(c, nil)
	if caller := call.CallerOf(ctx); caller != nil && !caller.Expiry.IsZero() {
		expiry := time.AfterFunc(time.Until(caller.Expiry), c.Close)
		context.AfterFunc(c.life, func() { expiry.Stop() })
	}
	if l.Stopping() {
		c.Close()
	}
	return c
}

func (c *Conn) isStateless() bool { return c == c.layer.Stateless }

// Done is closed by Close, and when the server has shut down.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Revision returns the revision that initialize settled on, or else the latest.
func (c *Conn) Revision() protocol.Revision {
	if agreed := c.agreed.Load(); agreed != nil {
		return agreed.Revision
	}
	return protocol.Latest
}

// take takes in a notification or an answer, and reports whether it was for something here.
func (c *Conn) take(m *jsonrpc.Message) bool {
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
			e.cancel(call.ErrCancelled)
		}
		return ok
	}
	return true
}

// track makes a request one that can be cancelled, and that Drain waits for.
func (c *Conn) track(e *exchange, due *counter) *call.Refusal {
	if c.isStateless() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return unavailable("The connection is closing.")
	}
	if _, taken := c.running[e.ID]; taken {
		return badRequest(jsonrpc.Invalid("id %.80s belongs to a request that is still running", e.ID))
	}
	if c.running == nil {
		c.running = map[protocol.ID]*exchange{}
	}
	c.running[e.ID], e.due = e, due
	due.add(1)
	return nil
}

// untrack frees a request's id.
func (c *Conn) untrack(e *exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[e.ID] == e {
		delete(c.running, e.ID)
	}
}

// Drain says that no more input will come, and returns when every request is answered.
// It ends the streams last, so that they carry what the calls publish.
func (c *Conn) Drain() {
	c.mu.Lock()
	c.endInput()
	c.mu.Unlock()
	c.calls.wait(c.layer.Stateless.Done())
	c.Close()
	c.streams.wait(c.layer.Stateless.Done())
}

func (c *Conn) endInput() {
	select {
	case <-c.inputEnded:
	default:
		close(c.inputEnded)
	}
}

// Close stops the calls that are running.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return
	}
	for _, e := range c.running {
		e.first.Load().call.Stop(call.ErrGone)
	}
	if c.endInput(); c.subscription != nil {
		c.subscription.close()
	}
	c.layer.pipes.Delete(c)
	c.end(call.ErrGone)
}
