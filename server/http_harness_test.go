package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/internal/frame"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/testkit/webtest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// A site is a client that makes HTTP requests itself.
type site struct {
	t      *testing.T
	url    string
	client *http.Client
	header []string // names and values, sent with every request
}

func host(t *testing.T, web *http.Server) site {
	return site{t: t, url: "http://localhost/mcp", client: webtest.Serve(t, web)}
}

func hosted(t *testing.T, s *server.Server) site { return host(t, &http.Server{Handler: s.Handler()}) }

func visit(t *testing.T, url string) site {
	transport := new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	return site{t: t, url: url, client: &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (s site) with(header ...string) site {
	s.header = append(append([]string{}, s.header...), header...)
	return s
}

func (s site) at(path string) site {
	s.url = s.url[:len("http://")+strings.Index(s.url[len("http://"):], "/")] + path
	return s
}

type response struct {
	*http.Response
	events *frame.EventReader
}

// do sends the headers that a modern request must repeat, unless the site sets them or, with "", removes them.
func (s site) do(method, body string) response {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url, strings.NewReader(body))
	check(s.t, err)
	header := []string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}
	if m, _ := jsonrpc.Parse([]byte(body)); m.Routing.Revision != nil {
		name, _ := rawjson.Text(m.Routing.Name)
		header = append(header, "Mcp-Protocol-Version", string(protocol.Latest), "Mcp-Method", m.Method, "Mcp-Name", name)
	}
	header = append(header, s.header...)
	for i := 0; i < len(header); i += 2 {
		if request.Header.Set(header[i], header[i+1]); header[i+1] == "" {
			request.Header.Del(header[i])
		}
	}
	request.Host = request.Header.Get("Host")
	got, err := s.client.Do(request)
	check(s.t, err)
	s.t.Cleanup(func() { got.Body.Close() })
	return response{got, frame.NewEventReader(got.Body, 1<<20)}
}

func (s site) post(body string) response { s.t.Helper(); return s.do(http.MethodPost, body) }

// join opens a session, and returns a site that is in it.
func (s site) join(revision protocol.Revision) site {
	opened := s.post(initialize(revision))
	mentions(s.t, opened.String(), "200", string(revision))
	return s.with("Mcp-Session-Id", opened.Header.Get("Mcp-Session-Id"), "Mcp-Protocol-Version", string(revision))
}

// String reads the whole response.
func (r response) String() string {
	body, _ := io.ReadAll(r.Body)
	return fmt.Sprintf("%d %s %s", r.StatusCode, r.Header.Get("Content-Type"), body)
}

func (r response) next() string {
	_, data, err := r.events.Next()
	if err != nil {
		return "EOF"
	}
	return string(data)
}

const handshake = protocol.LatestHandshake

func calling(revision protocol.Revision, id any, tool string, members ...string) string {
	return request(revision, id, protocol.MethodCallTool, append(members, fmt.Sprintf(`"name":%q`, tool))...)
}

var (
	modernList   = request(protocol.Latest, 1, "tools/list")
	modernListen = request(protocol.Latest, 1, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`)
	ping         = request(handshake, 1, "ping")
)
