package client

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// An Option configures [Connect].
type Option func(*settings)

type settings struct {
	name         string
	info         protocol.Implementation
	pinned       protocol.Revision
	timeout      time.Duration
	limit        int
	callbacks    Callbacks
	capabilities []func(*protocol.ClientCapabilities)
	interceptors []Interceptor
	logger       *slog.Logger
	typesOf      func(tool string) *schema.Types
}

func newSettings(t Transport, opts []Option) settings {
	s := settings{
		name:    t.String(),
		info:    protocol.Implementation{Name: "mcpfunc", Version: "0"},
		timeout: time.Minute,
		limit:   16 << 20,
		logger:  slog.Default(),
		typesOf: func(string) *schema.Types { return nil },
	}
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// WithName sets what errors and logs call the server. The default is the transport's String.
func WithName(name string) Option { return func(s *settings) { s.name = name } }

// WithClientInfo sets how the client introduces itself.
func WithClientInfo(info protocol.Implementation) Option {
	return func(s *settings) { s.info = info }
}

// WithRevision makes Connect fail unless the server speaks exactly r. The empty revision is any.
func WithRevision(r protocol.Revision) Option { return func(s *settings) { s.pinned = r } }

// WithTimeout sets how long the server may take to reply to a request: a minute
// by default, and for ever if d is 0. The wait starts afresh after a question,
// after each poll of a task and, until it has lasted 60 times d, after each
// report of progress. To limit a whole call, give it a context with a deadline.
func WithTimeout(d time.Duration) Option { return func(s *settings) { s.timeout = d } }

// WithMessageLimit sets the size in bytes of the largest message to accept. The default is 16 MiB.
func WithMessageLimit(bytes int) Option {
	return func(s *settings) { s.limit = min(max(bytes, 1), 1<<30) }
}

// WithCallbacks adds funcs that answer the server's questions and hear its messages.
// Of two that answer the same kind of question, the later is used. All that hear are called.
func WithCallbacks(callbacks Callbacks) Option {
	return func(s *settings) { s.callbacks.add(callbacks) }
}

// WithCapabilities lets edit change what the client declares, which is what
// its [Callbacks] can answer and the tasks extension. Extensions is never nil.
func WithCapabilities(edit func(*protocol.ClientCapabilities)) Option {
	return func(s *settings) { s.capabilities = append(s.capabilities, edit) }
}

// WithTypes has each tool's arguments and results travel as the enums, unions, mappings and codecs of its server say.
// Give it a server's TypesOf method, or a func that returns nil for a tool that has none.
func WithTypes(of func(tool string) *schema.Types) Option {
	return func(s *settings) { s.typesOf = of }
}

// WithLogger sets where warnings about the server go. The default is slog.Default().
func WithLogger(logger *slog.Logger) Option { return func(s *settings) { s.logger = logger } }

// WithInterceptor wraps every request. Of several, the first is outermost.
func WithInterceptor(i Interceptor) Option {
	return func(s *settings) { s.interceptors = append(s.interceptors, i) }
}

// An Interceptor runs around a request, the client's own included. next sends
// it, and returns when all of its questions are answered and its task is over.
type Interceptor func(ctx context.Context, req *Request, next func(context.Context) error) error

// A Request is what an [Interceptor] sees. Only changes to Meta have an effect.
type Request struct {
	Server   string // as [Client.Name] has it
	Revision protocol.Revision
	Method   string
	Name     string        // the tool, prompt, resource or task, if the method has one
	Meta     protocol.Meta // sent as _meta; never nil
	Result   any           // once next has succeeded, a pointer such as a *protocol.CallToolResult, or nil
}

// A CallOption configures one request.
type CallOption func(*request)

// OnProgress asks the server for progress. report runs on the caller's
// goroutine, before the call returns. Of a task, it gets each new status message.
func OnProgress(report func(protocol.ProgressParams)) CallOption {
	return func(r *request) { r.progress = report }
}

// Meta adds members to the request's _meta. It cannot replace those that the client sends itself.
func Meta(meta protocol.Meta) CallOption {
	return func(r *request) {
		if r.meta == nil {
			r.meta = make(protocol.Meta, len(meta))
		}
		maps.Copy(r.meta, meta)
	}
}

// Whole asks a server that pages long results for all of this one.
func Whole() CallOption { return func(r *request) { r.whole = true } }

// Timeout is [WithTimeout] for one request.
func Timeout(d time.Duration) CallOption { return func(r *request) { r.timeout = d } }
