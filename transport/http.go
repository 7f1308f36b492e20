package transport

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/cluster"
	"github.com/mcpfunc/mcpfunc/internal/header"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// HTTPOptions configures [NewHTTP].
type HTTPOptions struct {
	Options
	// UploadBytes bounds the large bodies that are being read at one time; 256 MiB.
	UploadBytes int
	// ReplayBytes bounds the events kept for clients that resume a stream; 64 MiB.
	ReplayBytes int
	// Origins are the web origins that may call, with CORS. "*" is any.
	Origins []string
	// Hosts are the names, besides loopback's, by which the server may be called. "*" is any.
	Hosts []string
	// Wrap runs after the Origin and Host checks and CORS: the place for authentication.
	Wrap func(http.Handler) http.Handler
}

// NewHTTP returns a handler for Streamable HTTP in every revision, on any path.
// On a path that ends in /sse it serves the older HTTP+SSE transport too.
func NewHTTP(h Handler, o HTTPOptions) http.Handler {
	o.Options = o.withDefaults()
	e := &endpoint{
		Options: o.Options,
		handler: h,
		uploads: uploads{limit: max(cmp.Or(o.UploadBytes, 256<<20), o.MessageBytes+1)},
		replays: replays{limit: cmp.Or(o.ReplayBytes, 64<<20)},
	}
	if replica, ok := h.(interface{ Replica() *cluster.Node }); ok {
		e.node = replica.Replica()
	} else {
		e.node = cluster.New(cluster.Config{})
	}
	e.node.Handle(topicPost, e.servePost)
	e.node.Handle(topicResume, e.serveResume)
	var inner http.Handler = e
	if o.Wrap != nil {
		inner = o.Wrap(inner)
	}
	return newGuard(inner, o.Origins, o.Hosts)
}

type endpoint struct {
	Options
	handler   Handler
	node      *cluster.Node
	uploads   uploads
	replays   replays
	sseConns  sync.Map // id to *sseConn
	unflushed sync.Once
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id := r.Header.Get(header.Session)
	onSSEPath := id == "" && path.Base(r.URL.Path) == "sse"
	switch {
	case r.Method == http.MethodPost && onSSEPath && r.URL.Query().Has(sseParam):
		e.postSSE(w, r)
	case r.Method == http.MethodPost:
		e.post(w, r, id)
	case r.Method == http.MethodGet && onSSEPath:
		e.getSSE(w, r)
	case r.Method == http.MethodGet && id != "":
		e.get(w, r, id)
	case r.Method == http.MethodDelete && id != "":
		e.delete(w, r, id)
	default:
		w.Header().Set("Allow", "POST")
		fail(w, http.StatusMethodNotAllowed, protocol.ID{}, invalid("send a POST; GET and DELETE need an %s header", header.Session))
	}
}

func (e *endpoint) post(w http.ResponseWriter, r *http.Request, sessionID string) {
	out := e.newStream(w, r)
	if !out.accepts.json && !out.accepts.events {
		fail(w, http.StatusNotAcceptable, protocol.ID{}, invalid("Accept must allow %s or %s", typeJSON, typeEvents))
		return
	}
	ended := out.response.ended
	if job, awaited := e.admit(w, r, sessionID, out); awaited {
		out.serve(r.Context(), ended, job)
	}
}

// admit hands a POST's body to its Conn, and reports whether a reply is still to come.
func (e *endpoint) admit(w http.ResponseWriter, r *http.Request, sessionID string, out *stream) (job Job, awaited bool) {
	body, ok := e.readBody(w, r)
	if !ok {
		return nil, false
	}
	conn := e.handler.Stateless()
	if isBatch(body) && !claimsModern(r.Header) {
		if sessionID != "" {
			if conn = out.join(e.findSession(w, r, sessionID, protocol.ID{})); conn == nil {
				return nil, false
			}
		}
		e.acceptBatch(r.Context(), conn, body, r, out)
		return nil, true
	}
	m, id, failure := e.parse(body)
	if failure == nil {
		failure = checkHeaders(r.Header, m)
	}
	switch {
	case failure != nil:
		fail(w, http.StatusBadRequest, id, failure)
		return nil, false
	case m.Routing.Revision != nil:
	case m.Method == protocol.MethodInitialize:
		conn = out.join(e.openSession(w, r, id))
	case sessionID != "":
		conn = out.join(e.findSession(w, r, sessionID, id))
	}
	if conn == nil {
		return nil, false
	}
	job = conn.Accept(r.Context(), m, r, out)
	if !m.IsRequest() {
		w.WriteHeader(http.StatusAccepted)
	}
	return job, m.IsRequest()
}

func claimsModern(h http.Header) bool {
	return slices.ContainsFunc(h[header.Revision], func(named string) bool { return protocol.Revision(named).Modern() })
}

// checkHeaders makes sure that a proxy that routes on a modern request's headers saw what the server acts on.
func checkHeaders(h http.Header, m *jsonrpc.Message) *protocol.Error {
	switch {
	case !m.IsRequest(), m.Routing.Revision == nil && !claimsModern(h):
		return nil
	case m.Routing.Revision == nil:
		return protocol.Errorf(protocol.CodeInvalidParams, "Invalid params: with %s %.40q, a request needs %s in its _meta",
			header.Revision, h.Get(header.Revision), protocol.MetaRevision)
	}
	if failure := header.Check(h, header.Revision, m.Routing.Revision); failure != nil {
		return failure
	}
	if revision := protocol.Revision(h.Get(header.Revision)); !revision.Supported() || !revision.Modern() {
		return nil // the other headers are not that revision's rules
	}
	if method := h[header.Method]; len(method) != 1 || method[0] != m.Method {
		return header.Mismatch("%s is %.80q, but the body says %.80q", header.Method, h.Get(header.Method), m.Method)
	}
	switch m.Method {
	case protocol.MethodCallTool, protocol.MethodGetPrompt:
		return header.Check(h, header.Name, m.Routing.Name)
	case protocol.MethodReadResource:
		return header.Check(h, header.Name, m.Routing.URI)
	case protocol.MethodGetTask, protocol.MethodUpdateTask, protocol.MethodCancelTask:
		return header.Check(h, header.Name, rawjson.Lookup(m.Params, "taskId"))
	}
	return nil
}

// openSession returns a new session, or replies and returns nil.
func (e *endpoint) openSession(w http.ResponseWriter, r *http.Request, id protocol.ID) Session {
	session, err := e.handler.OpenSession(r.Context())
	if err != nil {
		e.unavailable(w, id, err)
		return nil
	}
	w.Header().Set(header.Session, session.ID())
	return session
}

// findSession returns the request's session, or replies and returns nil.
func (e *endpoint) findSession(w http.ResponseWriter, r *http.Request, sessionID string, id protocol.ID) Session {
	if revision := protocol.Revision(r.Header.Get(header.Revision)); revision != "" && !revision.Supported() {
		fail(w, http.StatusBadRequest, id, invalid("%s %.40q is none of %v", header.Revision, revision, protocol.Revisions()))
		return nil
	}
	session, err := e.handler.FindSession(r.Context(), sessionID)
	switch {
	case errors.Is(err, ErrNoSession):
		fail(w, http.StatusNotFound, id, invalid("the session is unknown or has ended; send initialize to start another"))
	case err != nil:
		e.unavailable(w, id, err)
	default:
		return session
	}
	return nil
}

func (e *endpoint) get(w http.ResponseWriter, r *http.Request, sessionID string) {
	out := e.newStream(w, r)
	if !out.accepts.events {
		fail(w, http.StatusNotAcceptable, protocol.ID{}, invalid("Accept must allow %s", typeEvents))
		return
	}
	session := e.findSession(w, r, sessionID, protocol.ID{})
	if session == nil {
		return
	}
	out.join(session)
	last := r.Header.Get(header.LastEventID)
	if last != "" && !strings.HasPrefix(last, standingPrefix) {
		e.resume(r.Context(), out, last)
		return
	}
	out.stand()
	defer out.detach()
	session.Push(r.Context(), r, out, last != "")
}

func (e *endpoint) delete(w http.ResponseWriter, r *http.Request, sessionID string) {
	session := e.findSession(w, r, sessionID, protocol.ID{})
	if session == nil {
		return
	}
	if err := session.Delete(context.WithoutCancel(r.Context())); err != nil {
		e.unavailable(w, protocol.ID{}, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (e *endpoint) unavailable(w http.ResponseWriter, id protocol.ID, err error) {
	e.Logger.Warn("Could not serve a session", "error", err)
	busy(w, id, "Sessions are unavailable just now; try again.")
}

func busy(w http.ResponseWriter, id protocol.ID, message string) {
	w.Header().Set("Retry-After", "1")
	fail(w, http.StatusServiceUnavailable, id, &protocol.Error{Code: protocol.CodeInternalError, Message: message})
}

// fail refuses an HTTP request, with a JSON-RPC error as the body.
func fail(w http.ResponseWriter, status int, id protocol.ID, failure *protocol.Error) {
	w.Header().Set("Content-Type", typeJSON)
	w.WriteHeader(status)
	_, _ = w.Write(jsonrpc.For(protocol.Latest).AppendError(nil, id, failure))
}
