package call

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A Request is what a handler is serving, and the context of that work.
type Request struct {
	context.Context
	Call   *Call
	Parent *Request // the request that this one is nested in, if any
	Host   Host

	Method                    string
	Name                      string // of the tool or prompt, or the resource's URI
	Params, Arguments, Cursor json.RawMessage
	Variables                 []uritemplate.Value // of the template that Name matches
	Converter                 Converter           // nil before look-up

	// CheckRoute is nil unless the client named another tool, which stands for this request. It may refuse the entry.
	CheckRoute func(Rules) error

	// Builtin is the handler of a method that the session layer serves itself.
	Builtin func(context.Context) (protocol.Result, error)

	// State and Answers are the handler's own, from an InputRequired.
	State   []byte
	Answers map[string]json.RawMessage
}

// A Converter says what an entry's handler gets of a request. What it cannot convert, it returns as it was sent.
type Converter interface {
	ConvertArguments(*Request) json.RawMessage
	ConvertVariable(r *Request, name string) (string, bool)
}

// SentVariable returns a variable of the template, decoded. The segments of a list are joined by slashes.
func (r *Request) SentVariable(name string) (string, bool) {
	for _, v := range r.Variables {
		if v.Name == name {
			return v.Text + strings.Join(v.List, "/"), true
		}
	}
	return "", false
}

// Host is the server, as a handler's Context needs it.
type Host interface {
	// ServeNested serves a handler's read or call, and Admit only checks the caller's access to it.
	ServeNested(*Request) (protocol.Result, error)
	Admit(*Request) error
	// Match returns a copy of a request that has not been looked up yet, with its entry's Variables and Converter.
	Match(*Request) *Request
	Publish(subscriptions.Event)
	Lifespan(reflect.Type) (reflect.Value, bool)
	Schemas() schema.Options
	QuestionTimeout() time.Duration
	// Conceal logs an error, and returns one that holds only a reference to that line.
	Conceal(*Request, error) *protocol.Error
}

// A Sender is what is known of whoever sent one request.
type Sender struct {
	jsonrpc.Encoder // for its revision
	ID              protocol.ID
	Client          Client
	Caller          *Caller // nil unless verified
	Session         Session // nil for a modern request
	Conn            uint64  // numbers the session or the pipe; 0 if there is neither
	Header          http.Header
	RemoteAddr      string // of the HTTP connection, which may be a proxy's
	MustMirror      bool   // Header must repeat the arguments that the tool marks
	Meta            json.RawMessage
	LogLevel        protocol.LogLevel // empty if the client wants no logs
}

// A Session can tell one client of a change.
type Session interface{ Offer(subscriptions.Event) }

// A Client is what a client said about itself, as JSON that is decoded only if a handler asks.
type Client struct {
	Info         json.RawMessage `json:"info,omitempty"`
	Capabilities json.RawMessage `json:"capabilities,omitempty"`
}

// Capabilities decodes what the client can do. Whatever is malformed counts as absent.
func (s *Sender) Capabilities() (has protocol.ClientCapabilities) {
	if rawjson.Unmarshal(s.Client.Capabilities, &has) != nil { // PHP writes an empty object as []
		_ = rawjson.Unmarshal(bytes.ReplaceAll(rawjson.Canonical(s.Client.Capabilities), []byte(":[]"), []byte(":{}")), &has)
	}
	return has
}

// A Caller is a verified identity.
type Caller struct {
	Identity
	Expiry    time.Time `json:"expiry"`
	Principal any       `json:"principal"` // a *context.Principal, whose package imports this one
}

// An Identity is equal for the same caller, whatever the token. It is zero for nobody.
type Identity struct {
	Owner  string `json:"key"`
	Tenant string `json:"tenant,omitempty"`
}

// KeyOf returns an Identity as one string.
func KeyOf(owner, tenant string) string {
	if tenant == "" {
		return owner
	}
	return "tenant " + strconv.Quote(tenant) + " " + owner
}

// Owns reports whether a record is this caller's. A record holds its owner and its tenant after "=". One of 0.1.0 has no tenant, and is its owner's in any.
func (id Identity) Owns(owner, tenant string) bool {
	return owner == "="+id.Owner && (tenant == "" || tenant == "="+id.Tenant)
}

type (
	callerKey  struct{}
	requestKey struct{}
)

// WithCaller returns a context whose requests come from caller.
func WithCaller(ctx context.Context, caller *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns the Caller in ctx, or nil.
func CallerOf(ctx context.Context) *Caller {
	caller, _ := ctx.Value(callerKey{}).(*Caller)
	return caller
}

// ID returns the Identity that state is bound to. It is zero for a nil Caller.
func (c *Caller) ID() Identity {
	if c == nil {
		return Identity{}
	}
	return c.Identity
}

// From returns the innermost Request in ctx, or nil.
func From(ctx context.Context) *Request {
	r, _ := ctx.Value(requestKey{}).(*Request)
	return r
}

// Value lets From find r.
func (r *Request) Value(key any) any {
	if key == (requestKey{}) {
		return r
	}
	return r.Context.Value(key)
}

// Nest returns a request that is made while r is served.
func (r *Request) Nest(ctx context.Context, method, name string) *Request {
	return &Request{Context: ctx, Call: r.Call, Parent: r, Host: r.Host, Method: method, Name: name}
}

// Reading returns the request with which r's handler reads a resource.
func (r *Request) Reading(ctx context.Context, uri string) *Request {
	read := r.Nest(ctx, protocol.MethodReadResource, uri)
	read.Params = slices.Concat([]byte(`{"uri":`), rawjson.Quote(nil, uri), []byte("}"))
	return read
}
