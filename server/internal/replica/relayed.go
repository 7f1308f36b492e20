package replica

import (
	"bytes"
	"context"
	"net/http"

	mcp "github.com/mcpfunc/mcpfunc/context"
	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// A Relayed is a client's request on its way to the replica that can serve it.
type Relayed struct {
	Target     string       `json:"target,omitempty"` // the session or stream, if any
	Caller     *call.Caller `json:"caller,omitempty"`
	Header     http.Header  `json:"header,omitempty"`
	RemoteAddr string       `json:"remoteAddr,omitempty"`
	Unchecked  bool         `json:"unchecked,omitempty"` // the sender could not check the caller's access
	Body       []byte       `json:"-"`
}

// Relay implements Set. It sends a line of JSON, and then the body as it is.
// Credentials stay behind if whoever can read the store could open the message.
func (g *Group) Relay(ctx context.Context, to, topic string, r Relayed, receive func([]byte) error) error {
	if g.sharesKey() {
		r.Header = r.Header.Clone()
		for _, name := range []string{"Authorization", "Proxy-Authorization", "Cookie"} {
			r.Header.Del(name)
		}
	}
	line, err := rawjson.Marshal(&r)
	if err != nil {
		return err
	}
	return g.Call(ctx, to, topic, append(append(line, '\n'), r.Body...), receive)
}

// ServeRelayed returns the Handler for a topic that Relay sends to.
func ServeRelayed(serve func(ctx context.Context, r *Relayed, reply func([]byte) error) error) Handler {
	return func(ctx context.Context, message []byte, reply func([]byte) error) error {
		line, body, _ := bytes.Cut(message, []byte("\n"))
		r := &Relayed{Body: body}
		err := rawjson.Unmarshal(line, r)
		if err == nil && r.Caller != nil {
			r.Caller.Principal = new(mcp.Principal)
			err = rawjson.Unmarshal(rawjson.Lookup(line, "caller", "principal"), r.Caller.Principal)
		}
		if err != nil {
			return err
		}
		return serve(ctx, r, reply)
	}
}

// Request stands in for the client's HTTP request, with the caller added to ctx.
func (r *Relayed) Request(ctx context.Context) *http.Request {
	request := &http.Request{Header: r.Header, RemoteAddr: r.RemoteAddr}
	return request.WithContext(call.WithCaller(ctx, r.Caller))
}
