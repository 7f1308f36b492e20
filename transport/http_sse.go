package transport

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/frame"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// sseParam is the query parameter of the URL to which an HTTP+SSE client posts.
const sseParam = "sessionId"

// An sseConn is a pipe made of one GET, on which the server writes, and many POSTs.
type sseConn struct {
	*stream
	conn  Conn
	owner string
}

func (c *sseConn) Reply(message []byte, _ *Status) {
	if message != nil {
		_ = c.Send(message) // a failure ends the GET
	}
}

func (e *endpoint) getSSE(w http.ResponseWriter, r *http.Request) {
	id := rand.Text()
	c := &sseConn{stream: e.newStream(w, r), owner: call.CallerOf(r.Context()).Owner()}
	c.accepts.events = true
	ended := c.response.ended
	c.conn = e.handler.Connect(r.Context(), r, c)
	defer c.conn.Close()
	e.sseConns.Store(id, c)
	defer e.sseConns.Delete(id)

	c.stand(frame.Event("endpoint", messageURL(r, id)))
	defer c.detach()
	select {
	case <-r.Context().Done():
	case <-ended:
	case <-c.conn.Done():
	}
}

// messageURL returns the path at which the client called, before any router or proxy took a prefix off it.
func messageURL(r *http.Request, id string) string {
	called, err := url.ParseRequestURI(r.RequestURI)
	if err != nil {
		called = r.URL
	}
	query := called.Query()
	query.Set(sseParam, id)
	prefix := strings.ReplaceAll(r.Header.Get("X-Forwarded-Prefix"), `\`, "/")
	return (&url.URL{Path: path.Join("/", prefix, called.Path), RawQuery: query.Encode()}).String()
}

func (e *endpoint) postSSE(w http.ResponseWriter, r *http.Request) {
	found, _ := e.sseConns.Load(r.URL.Query().Get(sseParam))
	c, ok := found.(*sseConn)
	if !ok || c.owner != call.CallerOf(r.Context()).Owner() {
		fail(w, http.StatusNotFound, protocol.ID{}, invalid("the session is unknown or has ended; open its stream again"))
		return
	}
	body, ok := e.readBody(w, r)
	if !ok {
		return
	}
	ctx := context.WithoutCancel(r.Context())
	if isBatch(body) {
		e.acceptBatch(ctx, c.conn, body, r, c)
	} else if m, id, failure := e.parse(body); failure != nil {
		fail(w, http.StatusBadRequest, id, failure)
		return
	} else {
		start(c.conn.Accept(ctx, m, r, c))
	}
	w.WriteHeader(http.StatusAccepted)
}
