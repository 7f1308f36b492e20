// Package transport moves the bytes of MCP: lines on stdio or any other pipe,
// Streamable HTTP, and the older HTTP+SSE.
//
// A transport cuts its input into messages and hands each to a [Conn], together
// with the [Stream] on which to answer. It knows nothing of tools or revisions
// beyond what HTTP puts in headers. Package server is the [Handler] and calls
// this package for you; import it only to drive a server over a transport of your own.
package transport

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A Handler serves the messages that a transport receives.
type Handler interface {
	// Connect returns the Conn for a pipe. Messages that belong to no request go
	// to out. r is nil unless an HTTP request holds the pipe open.
	Connect(ctx context.Context, r *http.Request, out Sender) Conn
	// Stateless returns the Conn for messages that arrive alone, outside any session.
	Stateless() Conn
	// OpenSession returns a new session for the caller in ctx, which expects initialize.
	OpenSession(ctx context.Context) (Session, error)
	// FindSession returns a session of the caller in ctx, or [ErrNoSession].
	FindSession(ctx context.Context, id string) (Session, error)
}

// ErrNoSession reports a session that is unknown, has ended or is somebody else's.
var ErrNoSession = errors.New("no such session")

// A Conn is the server's end of one client's connection.
type Conn interface {
	// Accept takes in a message, and may keep it. r is nil on a pipe. For a
	// request, out.Reply is called exactly once: before Accept returns nil, or
	// else some time after the returned Job is run.
	Accept(ctx context.Context, m *jsonrpc.Message, r *http.Request, out Stream) Job
	// Revision returns the revision that initialize settled on, or else the latest.
	Revision() protocol.Revision
	// Drain says that no more input will come. It returns when every request is answered.
	Drain()
	// Close cancels the requests that are running.
	Close()
	// Done is closed by Close, and when the server has shut down.
	Done() <-chan struct{}
}

// A Session is a Conn that lasts for many HTTP requests.
type Session interface {
	Conn
	// ID returns the secret by which the client finds the session again.
	ID() string
	// Push sends the messages that belong to no request until ctx ends, out
	// fails, the session ends or another Push takes over. A client that has
	// resumed may have lost events, so it gets a cue for each subscription.
	Push(ctx context.Context, r *http.Request, out Sender, resumed bool)
	// Delete ends the session for good.
	Delete(ctx context.Context) error
}

// A Job is the work of answering one request.
type Job interface {
	// Run does the work on the calling goroutine.
	Run()
	// Pace says how to schedule Run.
	Pace() Pace
	// Disconnected says that the request's own HTTP connection was lost.
	Disconnected()
}

// A Pace says how a Job may be scheduled.
type Pace int

const (
	// Concurrent work may overlap any other, cannot notice a cancellation, and has replied when Run returns.
	Concurrent Pace = iota
	// Ordered work is brief, and must be run before the next message is accepted.
	Ordered
	// Pausable work may reply long before Run returns, or after.
	Pausable
	// Standing work lasts until it is cancelled.
	Standing
)

// A Sender sends messages to a client. It does not keep them, and may use their spare capacity.
type Sender interface {
	Send(message []byte) error
}

// A Stream carries the messages that belong to one request.
type Stream interface {
	Sender
	// Reply sends the last message, or nothing if it is nil. status is nil for an ordinary reply.
	Reply(message []byte, status *Status)
}

// A Resumable is a Stream that its client can come back to.
type Resumable interface {
	// Suspend ends the connection, if the client is one that will come back for the rest.
	Suspend()
}

// A Yielder is a Stream whose input may be waiting for the Job that is running.
type Yielder interface {
	// Yield says that a Job is about to wait for the client, whose messages must then be read.
	Yield()
}

// A Status is how HTTP reports a refusal. Other transports ignore it.
type Status struct {
	Code   int
	Header http.Header
}

// Options configures a transport. A zero field takes its default.
type Options struct {
	MessageBytes    int           // of one incoming message; 16 MiB
	Depth           int           // of nesting in one incoming message; 512
	WriteTimeout    time.Duration // for a client that has stopped reading; 30 seconds
	ShutdownTimeout time.Duration // for requests to finish once serving must stop; 10 seconds
	Logger          *slog.Logger
}

func (o Options) withDefaults() Options {
	return Options{
		MessageBytes:    cmp.Or(o.MessageBytes, 16<<20),
		Depth:           cmp.Or(o.Depth, 512),
		WriteTimeout:    cmp.Or(o.WriteTimeout, 30*time.Second),
		ShutdownTimeout: cmp.Or(o.ShutdownTimeout, 10*time.Second),
		Logger:          cmp.Or(o.Logger, slog.Default()),
	}
}
