package session

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/header"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// An era is all that differs between the modern revisions and those with a handshake.
type era interface {
	// identify fills in the sender's revision and client.
	identify(e *exchange, m *jsonrpc.Message) *call.Refusal
	// serve does the work of a call that may ask questions.
	serve(e *exchange) (protocol.Result, error)
	// ask sends a question on behalf of the exchange's call, and waits for the answer.
	ask(ctx context.Context, e *exchange, q call.Question) (json.RawMessage, error)
	// status returns the HTTP status of an error, or 0 for a plain 200.
	status(protocol.Code) int
	// resumable reports whether a client that has lost its connection may come back for the reply.
	resumable() bool
}

// eraOf is the one place where the era is decided.
func eraOf(m *jsonrpc.Message) era {
	if named := revisionOf(m); named != "" && (named.Modern() || !named.Supported()) {
		return modern{}
	}
	return handshake{}
}

// revisionOf returns the revision that a request names in its _meta, or "".
func revisionOf(m *jsonrpc.Message) protocol.Revision {
	if string(m.Routing.Revision) == `"`+string(protocol.Latest)+`"` {
		return protocol.Latest
	}
	named, _ := rawjson.Text(m.Routing.Revision)
	return protocol.Revision(named)
}

type modern struct{}

func (modern) identify(e *exchange, m *jsonrpc.Message) *call.Refusal {
	meta, named := &m.Routing, revisionOf(m)
	if !named.Supported() {
		return unsupportedRevision(named)
	}
	e.Revision, e.MustMirror = named, e.Header.Get(header.Revision) == string(named)
	e.Client = call.Client{Info: meta.ClientInfo, Capabilities: meta.ClientCapabilities}
	e.state, e.answers = meta.RequestState, meta.InputResponses
	switch {
	case !rawjson.IsObject(meta.ClientCapabilities):
		return badRequest(invalidParams("_meta needs an object under %s", protocol.MetaClientCapabilities))
	case !rawjson.IsAbsent(meta.ClientInfo) && !rawjson.IsObject(meta.ClientInfo):
		return badRequest(invalidParams("%s must be an object", protocol.MetaClientInfo))
	case !rawjson.IsAbsent(meta.LogLevel):
		var failure *protocol.Error
		if e.LogLevel, failure = readLogLevel(meta.LogLevel); failure != nil {
			return badRequest(failure)
		}
	}
	return nil
}

// serve takes a request that may be a retry, and may need one.
func (modern) serve(e *exchange) (protocol.Result, error) {
	r := &e.call.Root
	if !rawjson.IsAbsent(e.answers) && rawjson.Unmarshal(e.answers, &r.Answers) != nil {
		return nil, invalidParams("inputResponses must be an object")
	}
	if r.Answers != nil {
		e.call.MarkPersonal()
	}
	if !rawjson.IsAbsent(e.state) {
		s, err := e.openState()
		if err != nil {
			return nil, e.rejectState(err)
		}
		if s.Paused > 0 {
			return nil, e.resume(s.ID) // without an error, nobody gets this outcome
		}
		e.call.ID(s.ID)
		r.State = s.Own
	}
	result, err := e.conn.layer.Server.Serve(r)
	required, ok := errors.AsType[*call.InputRequired](err)
	if !ok || e.call.Detached() {
		return result, err
	}
	for _, q := range required.Questions {
		if err := e.call.Check(q); err != nil {
			return nil, err
		}
	}
	sealed := e.sealState(state{ID: e.call.ID(""), Own: required.State}, time.Now().Add(e.conn.layer.Limits.Question))
	return &protocol.InputRequiredResult{Questions: required.Questions, RequestState: sealed}, nil
}

func (modern) status(code protocol.Code) int {
	switch code {
	case protocol.CodeMethodNotFound:
		return http.StatusNotFound
	case protocol.CodeHeaderMismatch, protocol.CodeMissingCapability, protocol.CodeUnsupportedRevision:
		return http.StatusBadRequest
	}
	return 0
}

func (modern) resumable() bool { return false }

type handshake struct{}

func (handshake) identify(e *exchange, m *jsonrpc.Message) *call.Refusal {
	switch c, agreed := e.conn, e.conn.agreed.Load(); {
	case m.Method == protocol.MethodInitialize && !c.isStateless():
		return e.readInitialize(m.Params)
	case agreed != nil:
		e.Revision, e.Client, e.LogLevel, e.Session = agreed.Revision, agreed.Client, agreed.LogLevel, c
	case m.Method == protocol.MethodPing && !c.isStateless():
		e.Revision = protocol.LatestHandshake
	case c.isStateless():
		return badRequest(invalidParams("a request needs the %s header that initialize returned, unless it is of revision %s", header.Session, protocol.Latest))
	default:
		return badRequest(invalidParams("a request needs %s of %q in its _meta, or a session that began with initialize", protocol.MetaRevision, protocol.Latest))
	}
	return nil
}

func (handshake) serve(e *exchange) (protocol.Result, error) {
	return e.call.Root.RunRounds(&e.call.Root, e.conn.layer.Server.Serve)
}

// In a session, a 404 would mean that the session has ended.
func (handshake) status(protocol.Code) int { return 0 }

func (handshake) resumable() bool { return true }
