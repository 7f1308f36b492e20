package session

import (
	"bytes"
	"cmp"
	"context"
	"net/http"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/header"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/transport"
)

const (
	maxURIBytes = 32 << 10
	// maxClientBytes bounds what a client says about itself.
	maxClientBytes = 1 << 20
	// maxMembers bounds the objects that are decoded into maps, where a tiny member costs many times its text.
	maxMembers = 10_000
	// flightOverhead is about what a call weighs besides its message.
	flightOverhead = 1 << 10
)

var noRouting jsonrpc.Routing

// weigh estimates what a call holds. Its message is the most of that, unless it is dense with objects.
func weigh(m *jsonrpc.Message) int {
	const small, objectBytes = 4 << 10, 256
	if m.Size < small {
		return m.Size + flightOverhead
	}
	return m.Size + flightOverhead + objectBytes*bytes.Count(m.Params, []byte("{"))
}

func (c *conn) newFlight(ctx context.Context, m *jsonrpc.Message, r *http.Request, out transport.Stream) *flight {
	f := &flight{layer: c.layer, roster: &c.layer.calls}
	f.Context, f.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	f.Method, f.Params, f.Routing, f.Host, f.Peer = m.Method, m.Params, &m.Routing, c.layer.Core, f
	e := &f.first
	e.conn, e.out, e.weight = c, out, weigh(m)
	e.Round = call.Round{ID: m.ID, Revision: c.Revision(), Client: &e.client, Caller: call.CallerOf(ctx), Meta: m.Routing.Meta}
	if r != nil {
		e.Header, e.RemoteAddr = r.Header, r.RemoteAddr
	}
	e.flight.Store(f)
	f.latest.Store(e)
	return f
}

// admit decides a request's era, and lets it in or says why not.
func (c *conn) admit(f *flight) *call.Refusal {
	e := &f.first
	if refusal := c.identify(f); refusal != nil {
		return refusal
	}
	if !e.Revision.HasMethod(f.Method) {
		return &call.Refusal{Failure: protocol.Errorf(protocol.CodeMethodNotFound, "Method not found: revision %s has no %s", e.Revision, f.Method)}
	}
	if failure := cmp.Or(readTarget(f), checkMaps(f)); failure != nil {
		return &call.Refusal{Failure: failure}
	}
	due := &c.calls
	switch f.Method {
	case protocol.MethodListen:
		f.pace, f.roster, due = transport.Standing, &c.layer.listens, &c.streams
		if failure := f.readFilter(); failure != nil {
			return &call.Refusal{Failure: failure}
		}
	case protocol.MethodInitialize, protocol.MethodSubscribe, protocol.MethodUnsubscribe, protocol.MethodSetLogLevel:
		f.pace = transport.Ordered
	default:
		if c.layer.Core.Route(&f.Call) || f.Routing.RequestState != nil {
			f.pace = transport.Pausable
		}
	}
	if refusal := c.track(e, due); refusal != nil {
		return refusal
	}
	if refusal := f.roster.admit(f, e.Header == nil && f.pace != transport.Standing); refusal != nil {
		return refusal
	}
	f.holdsShare = true
	if f.listen != nil {
		f.listen.subscribe(c.layer.Hub)
		f.Routing = &noRouting // so that the parsed message is not held for as long as the listen
	}
	return nil
}

// identify fills in the request's revision and client: from its _meta, or else from its session.
func (c *conn) identify(f *flight) *call.Refusal {
	e, session := &f.first, c.terms.Load()
	named, _ := rawjson.Text(f.Routing.Revision)
	switch revision := protocol.Revision(named); {
	case named != "" && !revision.Supported():
		return unsupportedRevision(revision)
	case revision.Modern():
		e.Revision, e.Mirrored = revision, e.Header.Get(header.Revision) == named
		return e.readModernMeta(f.Routing)
	case f.Method == protocol.MethodInitialize && !c.isStateless():
		return e.readInitialize(f.Params)
	case session != nil:
		e.Revision, e.Client, e.LogLevel = session.Revision, &session.Client, session.LogLevel
		return nil
	case f.Method == protocol.MethodPing && !c.isStateless():
		e.Revision = protocol.LatestHandshake
		return nil
	}
	return badRequest(protocol.CodeInvalidParams,
		"Invalid params: a request needs %s of %q in its _meta, or a session that began with initialize", protocol.MetaRevision, protocol.Latest)
}

func (e *exchange) readModernMeta(meta *jsonrpc.Routing) *call.Refusal {
	if !rawjson.IsObject(meta.ClientCapabilities) {
		return badRequest(protocol.CodeInvalidParams, "Invalid params: _meta needs an object under %s", protocol.MetaClientCapabilities)
	}
	if !rawjson.IsAbsent(meta.ClientInfo) && !rawjson.IsObject(meta.ClientInfo) {
		return badRequest(protocol.CodeInvalidParams, "Invalid params: %s must be an object", protocol.MetaClientInfo)
	}
	e.client = call.Client{Info: meta.ClientInfo, Capabilities: meta.ClientCapabilities}
	if refusal := checkClient(&e.client); refusal != nil || rawjson.IsAbsent(meta.LogLevel) {
		return refusal
	}
	var failure *protocol.Error
	if e.LogLevel, failure = readLogLevel(meta.LogLevel); failure != nil {
		return &call.Refusal{Failure: failure, Status: http.StatusBadRequest}
	}
	return nil
}

func checkClient(client *call.Client) *call.Refusal {
	if len(client.Capabilities)+len(client.Info) > maxClientBytes {
		return badRequest(protocol.CodeInvalidParams, "Invalid params: clientInfo and capabilities are over the limit of %d bytes", maxClientBytes)
	}
	return nil
}

func readLogLevel(value []byte) (protocol.LogLevel, *protocol.Error) {
	text, _ := rawjson.Text(value)
	if level := protocol.LogLevel(text); level.Severity() > 0 {
		return level, nil
	}
	return "", invalidParams("%.40q is not a log level, such as debug, info, warning or error", text)
}

// readTarget reads the progress token, and the name or URI that the request is about.
func readTarget(f *flight) *protocol.Error {
	if token := f.Routing.ProgressToken; token != nil && f.first.ProgressToken.UnmarshalJSON(token) != nil {
		return invalidParams("progressToken must be a string or an integer")
	}
	var ok bool
	switch f.Method {
	case protocol.MethodCallTool, protocol.MethodGetPrompt:
		if f.Name, ok = rawjson.Text(f.Routing.Name); !ok {
			return invalidParams("%s needs a name, as a string", f.Method)
		}
	case protocol.MethodReadResource, protocol.MethodSubscribe, protocol.MethodUnsubscribe:
		if f.Name, ok = rawjson.Text(f.Routing.URI); !ok {
			return invalidParams("%s needs a uri, as a string", f.Method)
		}
		return checkURI(f.Name)
	}
	return nil
}

func checkMaps(f *flight) *protocol.Error {
	var arguments []byte
	switch f.Method {
	case protocol.MethodGetPrompt:
		arguments = f.Routing.Arguments
	case protocol.MethodComplete:
		arguments = rawjson.Lookup(f.Params, "context", "arguments")
	}
	if holdsMore(arguments, maxMembers) || holdsMore(f.Routing.InputResponses, maxMembers) {
		return invalidParams("arguments or inputResponses are over the limit of %d members", maxMembers)
	}
	return nil
}

// holdsMore reports whether a valid array or object has more than limit values, without decoding any.
func holdsMore(value []byte, limit int) bool {
	if len(value) < 2*limit {
		return false
	}
	r, count := rawjson.NewReader(value), 0
	defer r.Close()
	skip := func() { r.Value(); count++ }
	if r.Peek() == '{' {
		r.Object(func([]byte) { skip() })
	} else {
		r.Array(skip)
	}
	return count > limit
}

func checkURI(uri string) *protocol.Error {
	if len(uri) > maxURIBytes {
		return invalidParams("a URI is over the limit of %d bytes", maxURIBytes)
	}
	return nil
}

func unsupportedRevision(requested protocol.Revision) *call.Refusal {
	refusal := badRequest(protocol.CodeUnsupportedRevision, "Unsupported protocol version: %.40q", requested)
	refusal.Failure.Data, _ = rawjson.Marshal(struct {
		Supported []protocol.Revision `json:"supported"`
		Requested protocol.Revision   `json:"requested"`
	}{protocol.Revisions(), requested[:min(len(requested), 256)]})
	return refusal
}

func invalidParams(format string, args ...any) *protocol.Error {
	return protocol.Errorf(protocol.CodeInvalidParams, "Invalid params: "+format, args...)
}

func badRequest(code protocol.Code, format string, args ...any) *call.Refusal {
	return &call.Refusal{Failure: protocol.Errorf(code, format, args...), Status: http.StatusBadRequest}
}
