package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// A Relayed is a client's request on its way to the replica that can serve it.
type Relayed struct {
	Target     string       `json:"target,omitempty"` // the session or stream, if any
	Caller     *call.Caller `json:"caller,omitempty"`
	Header     http.Header  `json:"header,omitempty"`
	RemoteAddr string       `json:"remoteAddr,omitempty"`
	Body       []byte       `json:"-"`
}

// Encode returns a line of JSON, and then the body as it is. Credentials
// stay behind if whoever can read the store could open the message.
func (n *Node) Encode(r Relayed) ([]byte, error) {
	if n.sharesKey {
		r.Header = r.Header.Clone()
		for _, name := range []string{"Authorization", "Proxy-Authorization", "Cookie"} {
			r.Header.Del(name)
		}
	}
	line, err := rawjson.Marshal(&r)
	return append(append(line, '\n'), r.Body...), err
}

// DecodeRelayed undoes Encode. The caller's Principal stays JSON until a handler asks for it.
func DecodeRelayed(message []byte) (*Relayed, error) {
	line, body, _ := bytes.Cut(message, []byte("\n"))
	r := &Relayed{Body: body}
	err := rawjson.Unmarshal(line, r)
	if r.Caller != nil {
		r.Caller.Principal = json.RawMessage(rawjson.Lookup(line, "caller", "principal"))
	}
	return r, err
}

// Request stands in for the client's HTTP request, with the caller added to ctx.
func (r *Relayed) Request(ctx context.Context) *http.Request {
	request := &http.Request{Header: r.Header, RemoteAddr: r.RemoteAddr}
	return request.WithContext(context.WithValue(ctx, call.CallerKey{}, r.Caller))
}
