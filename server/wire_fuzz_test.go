package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpfunc/mcpfunc/internal/frame"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

// fuzzedTools are the names of a fuzzed server's tools, in the order of its list.
var fuzzedTools = []string{"ask", "echo", "replay", "task"}

// newFuzzedServer has handlers that cannot fail, so whatever it logs as an error is its own fault.
func newFuzzedServer(t *testing.T) *server.Server {
	type note struct {
		Text string `json:"text,omitempty" header:"Text"`
		N    int8   `json:"n,omitempty"`
	}
	log := new(logbook)
	t.Cleanup(func() { mentions(t, log, "!level=ERROR") })
	s := newServer(t, log.setting(), server.WithLimits(server.Limits{PageSize: 2}), server.WithAllowedOrigins("https://app.example"))
	ask := func(ctx *server.Context) string {
		var answer note
		return fmt.Sprint(ctx.Elicit("?", &answer), answer)
	}
	say := func(n note) string { return n.Text }
	s.Tool(ask, server.Name("ask"))
	s.Tool(func(n note) note { return n }, server.Name("echo"))
	s.Tool(ask, server.Name("replay"), server.Replayable())
	s.Tool(say, server.Name("task"), tasks.Optional())
	s.Prompt(say, server.Name("say"), server.Complete("text", func(typed string) []string { return []string{typed} }))
	s.Resource("a://{+text}{?n}", say)
	return s
}

// repliesTo pipes a script through a server, and returns the replies, a batch counting as one that has no id.
func repliesTo(t *testing.T, s *server.Server, script string) (replies []*jsonrpc.Message) {
	var out bytes.Buffer
	check(t, s.Serve(t.Context(), strings.NewReader(script), &out))
	for line := range bytes.Lines(out.Bytes()) {
		m, failure := jsonrpc.Parse(line)
		if !json.Valid(line) || !utf8.Valid(line) || failure != nil && line[0] != '[' {
			t.Fatalf("the server wrote %q: %v", line, failure)
		}
		if m.Method == "" {
			replies = append(replies, m)
		}
	}
	return replies
}

// FuzzLines wants one reply to each request and to each malformed line, and no others.
func FuzzLines(f *testing.F) {
	for _, revision := range protocol.Revisions() {
		hello := initialize(revision) + "\n"
		if revision.Modern() {
			hello = ""
		}
		for _, script := range fuzzedScripts(revision) {
			f.Add(hello + script)
		}
	}
	f.Fuzz(func(t *testing.T, script string) {
		due, optional, awaited := 0, 0, map[protocol.ID]int{}
		lines := frame.NewLineReader(strings.NewReader(script), len(script)+1)
		for line, err := lines.Next(); err == nil; line, err = lines.Next() {
			switch m, failure := jsonrpc.Parse(line); {
			case line[0] == '[':
				due++
				optional += 1 + bytes.Count(line, []byte("requestId"))
				clear(awaited) // it may cancel any of them
			case failure != nil:
				due++
			case m.IsRequest():
				due++
				awaited[m.ID]++
			case m.Method == protocol.NotificationCancelled:
				optional++
				clear(awaited)
			}
		}
		replies := repliesTo(t, newFuzzedServer(t), script)
		if len(replies) > due || len(replies) < due-optional {
			t.Errorf("got %d replies, want from %d to %d", len(replies), due-optional, due)
		}
		for _, reply := range replies {
			awaited[reply.ID]--
		}
		for id, missing := range awaited {
			if missing > 0 {
				t.Errorf("no reply to %v", id)
			}
		}
	})
}

func fuzzedScripts(r protocol.Revision) []string {
	return []string{
		calling(r, 1, "echo", `"arguments":{"text":"a","n":"7"}`) + "\r\n\n{\n" + calling(r, "1", "task"),
		calling(r, 1, "ask") + "\n" + cancellation(1) + "\n" + `{"jsonrpc":"2.0","id":1,"result":{"action":"decline"}}`,
		calling(r, 1, "replay", `"inputResponses":{"a":{"action":"accept","content":{"n":1}}}`, `"requestState":"AQ"`),
		request(r, 1, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["a://b"],"taskIds":["c"]}`),
		request(r, 1, "resources/subscribe", `"uri":"a://b"`) + "\n" + request(r, 2, "resources/read", `"uri":"a://b/%41?n=1"`),
		request(r, 1, "completion/complete", `"ref":{"type":"ref/prompt","name":"say"},"argument":{"name":"text","value":"a"}`),
		request(r, 1, "prompts/get", `"name":"say","arguments":{"n":"1"}`) + "\n" + request(r, 2, "tasks/get", `"taskId":"a"`),
		"[" + request(r, 1, "ping") + "," + request(r, 2, "logging/setLevel", `"level":"info"`) + "]",
	}
}

// FuzzCursor wants any cursor, given as JSON, to be refused or to lead through the rest of the list in order.
func FuzzCursor(f *testing.F) {
	for _, seed := range []string{`null`, `""`, `7`, `"*"`, `"dG9vbHMvbGlzdCBlY2hv"`, `"dG9vbHMvbGlzdCBi"`, `"cHJvbXB0cy9saXN0IGE"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		if !json.Valid([]byte(cursor)) || strings.ContainsAny(cursor, "\r\n") {
			cursor = asJSON(t, cursor)
		}
		s := newFuzzedServer(t)
		var names []string
		for pages := 0; pages == 0 || cursor != `""`; pages++ {
			replies := repliesTo(t, s, request(protocol.Latest, 1, protocol.MethodListTools, `"cursor":`+cursor))
			if len(replies) != 1 || pages > len(fuzzedTools) {
				t.Fatalf("page %d got %d replies", pages, len(replies))
			}
			if e := replies[0].Error; e != nil && pages == 0 && (e.Code == protocol.CodeInvalidParams || e.Code == protocol.CodeInvalidRequest) {
				return
			}
			var page protocol.ListToolsResult
			check(t, json.Unmarshal(replies[0].Result, &page))
			for _, tool := range page.Tools {
				names = append(names, tool.Name)
			}
			cursor = asJSON(t, page.NextCursor)
		}
		if len(names) > len(fuzzedTools) || !slices.Equal(names, fuzzedTools[len(fuzzedTools)-len(names):]) {
			t.Errorf("%v is not the end of %v", names, fuzzedTools)
		}
	})
}

// FuzzHeaders wants a call to be served or refused whatever its headers, and never from a foreign origin.
func FuzzHeaders(f *testing.F) {
	for _, seed := range []string{
		"Accept: text/*;q=0.5, application/json;q=0", "Content-Type: application/json; charset=utf-8\nAccept: */*",
		"Origin: https://app.example", "Origin: http://localhost\nHost: localhost", "Origin: null\nHost: [::1]:80",
		"Mcp-Param-Text: =?base64?YQ==?=\nMcp-Name: =?base64?ZWNobw==?=", "Mcp-Method: ping\nMcp-Protocol-Version: 2025-06-18",
		"Last-Event-ID: a-1", "Mcp-Session-Id: a.b",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, lines string, inSession bool) {
		handler := newFuzzedServer(t).Handler()
		revision, header := protocol.Latest, "Mcp-Method: tools/call\nMcp-Name: echo\nMcp-Param-Text: a"
		if inSession {
			_, opened := postTo(handler, "", initialize(handshake))
			revision, header = handshake, "Mcp-Session-Id: "+opened.Header().Get("Mcp-Session-Id")
		}
		sent, got := postTo(handler, fmt.Sprintf("%s\nMcp-Protocol-Version: %s\n%s", header, revision, lines),
			calling(revision, 1, "echo", `"arguments":{"text":"a"}`))
		body, origin := got.Body.String(), strings.ToLower(sent.Header.Get("Origin"))
		switch {
		case got.Code/100 == 4 && body != "" && !strings.Contains(body, `"structuredContent":{`):
		case got.Code != http.StatusOK || strings.Count(body, `"structuredContent":{"text":"a"}`) != 1:
			t.Errorf("got %d %s", got.Code, body)
		case origin != "" && !isInvited(origin):
			t.Errorf("served the origin %q", origin)
		}
	})
}

// isInvited reports whether a page is of the allowed origin, or of this machine.
func isInvited(origin string) bool {
	page, err := url.Parse(strings.TrimSuffix(origin, "/"))
	if err != nil {
		return false
	}
	name := page.Hostname()
	address, _ := netip.ParseAddr(name)
	return name == "app.example" && page.Scheme == "https" || name == "localhost" || address.IsLoopback() || address.IsUnspecified()
}

// postTo calls a handler with headers given as lines, of which later ones replace earlier ones.
func postTo(handler http.Handler, lines, body string) (*http.Request, *httptest.ResponseRecorder) {
	r := httptest.NewRequest(http.MethodPost, "http://localhost/mcp", strings.NewReader(body))
	for line := range strings.Lines("Content-Type: application/json\nHost: localhost\n" + lines) {
		name, value, _ := strings.Cut(line, ":")
		r.Header.Set(name, strings.TrimSpace(value))
	}
	r.Host = r.Header.Get("Host")
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	return r, w
}
