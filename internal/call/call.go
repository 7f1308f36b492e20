// Package call holds the record of one call, which the session layer opens,
// the server serves and a handler sees through its Context.
package call

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"math"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/source"
	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A Call is a request on its way through the server, and the context of that
// work. One that pauses for an answer lasts for several requests: its rounds.
type Call struct {
	context.Context

	Method  string
	Name    string // of the tool or prompt, or the resource's URI
	Params  json.RawMessage
	Routing *jsonrpc.Routing

	Host   Host
	Peer   Peer
	Parent *Call // the call that is reading this resource, if any
	Origin *Call // the call that this one was detached from, if any
	Route  any   // what the server found for this call at the door

	Variables []uritemplate.Value // of the template that Name matches

	// State and Answers are the handler's own, from an InputRequired.
	State   []byte
	Answers map[string]json.RawMessage

	mu          sync.Mutex
	id          string
	asker       Asker
	uncommitted map[Change]struct{} // nil unless changes are being noted

	goroutines int // when Solo began
	personal   atomic.Bool
	progress   progress
	pause      pause
}

// A Round is what one request says about its sender.
type Round struct {
	ID            protocol.ID
	Revision      protocol.Revision
	Client        *Client
	Caller        *Caller // nil unless verified
	Header        http.Header
	RemoteAddr    string // of the HTTP connection, which may be a proxy's
	Mirrored      bool   // Header must repeat the arguments that the tool marks
	Meta          json.RawMessage
	ProgressToken protocol.ID
	LogLevel      protocol.LogLevel // empty if the client wants no logs
}

// A Client is what a client said about itself, as JSON that is decoded only if a handler asks.
type Client struct {
	Info         json.RawMessage `json:"info,omitempty"`
	Capabilities json.RawMessage `json:"capabilities,omitempty"`
}

// A Caller is a verified identity.
type Caller struct {
	Key       string    `json:"key"` // equal for the same caller, whatever the token
	Expiry    time.Time `json:"expiry"`
	Principal any       `json:"principal"` // a *context.Principal or, from another replica, its JSON
}

// CallerKey is the context key of a *Caller.
type CallerKey struct{}

// CallerOf returns the Caller in ctx, or nil.
func CallerOf(ctx context.Context) *Caller {
	caller, _ := ctx.Value(CallerKey{}).(*Caller)
	return caller
}

// Owner returns the key that state is bound to. It is empty for a nil Caller.
func (c *Caller) Owner() string {
	if c == nil {
		return ""
	}
	return c.Key
}

// Host is the server, as a call sees it.
type Host interface {
	ReadResource(ctx context.Context, from *Call, uri string) ([]protocol.ResourceContents, error)
	// Admit checks the caller's access to what a call names, and runs no handler.
	Admit(*Call) error
	// ShowsTool reports whether c's caller can see a tool whose _meta has value under key.
	ShowsTool(c *Call, key, value string) bool
	Publish(subscriptions.Event)
	Lifespan(reflect.Type) (reflect.Value, bool)
	Source() *source.Index
	QuestionTimeout() time.Duration
}

// Peer is the way back to the client. Its methods do nothing, or fail, once the call has ended.
type Peer interface {
	// Round returns the latest round.
	Round() *Round
	// Notify sends a notification ahead of the reply.
	Notify(method string, params any)
	// Ask waits for the answer to a question.
	Ask(context.Context, Asked) (json.RawMessage, error)
	// Offer tells this client alone of a change. It returns false if there is no session to tell.
	Offer(subscriptions.Event) bool
	// Suspend ends the request's connection, if its client will come back for the rest.
	Suspend()
	// Serve serves the methods that are about the session or stream itself.
	Serve(ctx context.Context, c *Call) (protocol.Result, error)
	// Fail ends the call now with err, and drops whatever its handler returns later.
	Fail(err error)
	// Detach has serve carry on the call in the background, with ctx's values.
	Detach(ctx context.Context, serve func(*Call) (protocol.Result, error), to Delegate) (cancel func(), err error)
}

// A Delegate stands in for the client of a detached call. server.Delegate documents it.
type Delegate struct {
	Ask      func(context.Context, protocol.Question) (json.RawMessage, error)
	Progress func(protocol.ProgressParams)
	Done     func(result json.RawMessage, failure *protocol.Error)
}

type (
	callKey struct{}
	// ScopeKey is the context key under which a handler's Context finds itself.
	ScopeKey struct{}
)

// From returns the innermost Call in ctx, or nil.
func From(ctx context.Context) *Call {
	c, _ := ctx.Value(callKey{}).(*Call)
	return c
}

// Value lets From find c, and hides the Context of an outer call.
func (c *Call) Value(key any) any {
	switch key.(type) {
	case callKey:
		return c
	case ScopeKey:
		return nil
	}
	return c.Context.Value(key)
}

// Reading returns the call in which c reads a resource.
func (c *Call) Reading(ctx context.Context, uri string) *Call {
	quoted := rawjson.Quote(nil, uri)
	return &Call{
		Context: ctx, Method: protocol.MethodReadResource, Name: uri,
		Params: slices.Concat([]byte(`{"uri":`), quoted, []byte("}")), Routing: &jsonrpc.Routing{URI: quoted},
		Host: c.Host, Peer: c.Peer, Parent: c,
	}
}

// Root returns the outermost call.
func (c *Call) Root() *Call {
	for c.Parent != nil {
		c = c.Parent
	}
	return c
}

// ID returns a random id that stays the same in every round.
func (c *Call) ID() string {
	c = c.Root()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.id == "" {
		c.id = rand.Text()
	}
	return c.id
}

// SetID restores the ID from an earlier round.
func (c *Call) SetID(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.id = id
}

// MarkPersonal records that the outcome may depend on who is calling.
func (c *Call) MarkPersonal() { c.Root().personal.Store(true) }

// Personal reports whether the outcome must stay out of shared caches.
func (c *Call) Personal() bool { return c.Root().personal.Load() || c.Answers != nil }

// Unscoped returns ctx without the Context that it derives from, so that the next one is built on ctx itself.
func Unscoped(ctx context.Context) context.Context { return context.WithValue(ctx, ScopeKey{}, nil) }

type progress struct {
	mu      sync.Mutex
	started bool
	last    float64
}

// Progress notifies a caller who asked for it, unless value is no advance.
func (c *Call) Progress(value, total float64, message string) {
	token := c.Peer.Round().ProgressToken
	if token.IsZero() || !finite(value) {
		return
	}
	if !finite(total) {
		total = 0
	}
	p := &c.Root().progress
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.started && value <= p.last {
		return
	}
	p.started, p.last = true, value
	c.Peer.Notify(protocol.NotificationProgress, &protocol.ProgressParams{Token: token, Progress: value, Total: total, Message: message})
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
