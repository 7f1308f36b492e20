package auth_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/testkit/issuertest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/auth"
)

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	ping       = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
)

func bearer(token string, others ...string) []string {
	return append([]string{"Authorization", "Bearer " + token}, others...)
}

func (s *site) newSession(token string) []string {
	return []string{"Mcp-Session-Id", s.send("POST", resource, initialize, bearer(token)...).header.Get("Mcp-Session-Id")}
}

func TestSessionBelongsToItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, nil)
		session := s.newSession(s.token("ada"))
		for _, method := range []string{"POST", "GET", "DELETE"} {
			if got := s.send(method, resource, ping, bearer(s.token("eve"), session...)...); got.status != http.StatusNotFound {
				t.Errorf("%s by another user: %v", method, got)
			}
			if got := s.send(method, resource, ping, session...); got.status != http.StatusUnauthorized {
				t.Errorf("%s with no token: %v", method, got)
			}
		}
		if got := s.send("POST", resource, ping, bearer(s.token("ada"), session...)...); got.status != http.StatusOK {
			t.Errorf("with her next token: %v", got)
		}
	})
}

func TestSSESessionBelongsToItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, nil)
		stream := s.open("GET", origin+"/sse", "", bearer(s.token("ada"))...)
		defer stream.Body.Close()
		var path string
		for lines := bufio.NewScanner(stream.Body); !strings.HasPrefix(path, "/") && lines.Scan(); {
			path = strings.TrimPrefix(lines.Text(), "data: ")
		}
		go func() { _, _ = io.Copy(io.Discard, stream.Body) }()
		for token, want := range map[string]int{s.token("eve"): 404, "junk": 401, s.token("ada"): 202} {
			if got := s.send("POST", origin+path, ping, bearer(token)...); got.status != want {
				t.Errorf("got %v, want status %d", got, want)
			}
		}
	})
}

func confirm(ctx *server.Context) (string, error) {
	var answer struct {
		Sure bool `json:"sure"`
	}
	if err := ctx.Elicit("Sure?", &answer, server.Key("sure")); err != nil {
		return "", err
	}
	return fmt.Sprint(ctx.Principal().Subject, " said ", answer.Sure), nil
}

func TestRetryBelongsToItsCaller(t *testing.T) {
	for name, option := range map[string]server.Option{"paused": server.Options(), "sealed": server.Replayable()} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, nil)
				s.Tool(confirm, auth.Scope("write"), option)
				asked := s.call(s.token("ada", "write"), "confirm", "")
				state := rawjson.Lookup([]byte(asked.body), "result", "requestState")
				if state == nil {
					t.Fatalf("no state in %v", asked)
				}
				retry := fmt.Sprintf(`"requestState":%s,"inputResponses":{"sure":{"action":"accept","content":{"sure":true}}},`, state)
				wantContains(t, s.call(s.token("eve", "write"), "confirm", retry).body, `"code":-32602`)
				wantContains(t, s.call(s.token("ada"), "confirm", retry).challenge(), "insufficient_scope")
				wantContains(t, s.call(s.token("ada", "write"), "confirm", retry).body, "ada said true")
			})
		})
	}
}

func TestOnlyTheCallerCanAnswer(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		for answerer, want := range map[string]string{"ada": "ada said true", "eve": ""} {
			s := newSite(t, nil)
			s.Tool(confirm)
			var held *wallet
			var c *client.Client
			c, held = s.connect(w, s.token("ada"), client.WithCallbacks(client.Callbacks{
				Elicit: func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
					held.token.Store(s.token(answerer))
					return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: []byte(`{"sure":true}`)}, nil
				},
			}))
			if got, err := client.Call[string](t.Context(), c, "confirm", nil); got != want {
				t.Errorf("answered by %s: got %q, %v", answerer, got, err)
			}
		}
	})
}

func TestStreamEndsWhenItsTokenExpires(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		s := newSite(t, nil)
		token, began := s.token("ada"), time.Now()
		var stream *http.Response
		switch {
		case w.sse:
			stream = s.open("GET", origin+"/sse", "", bearer(token)...)
		case w.revision.Modern():
			body, headers := modern(protocol.MethodListen, "", `"notifications":{"toolsListChanged":true},`)
			stream = s.open("POST", resource, body, bearer(token, headers...)...)
		default:
			stream = s.open("GET", resource, "", bearer(token, s.newSession(token)...)...)
		}
		defer stream.Body.Close()
		defer time.AfterFunc(2*issuertest.Lifetime, func() { _ = s.Shutdown(t.Context()) }).Stop()
		if _, err := io.Copy(io.Discard, stream.Body); err != nil || time.Since(began) != issuertest.Lifetime {
			t.Errorf("the stream ended after %v with %v", time.Since(began), err)
		}
	})
}

func TestChangesReachOnlyThoseWhoMayRead(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		s := newSite(t, nil)
		s.Resource("vault://key", secret, auth.Scope("vault"))
		for scope, want := range map[string]bool{"vault": true, "other": false} {
			c, _ := s.connect(w, s.token("ada", scope))
			changes, err := c.Listen(t.Context(), protocol.Filter{URIs: []string{"vault://key"}})
			if err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
			s.NotifyResourceUpdated("vault://key")
			heard := false
			select {
			case _, heard = <-changes:
			case <-time.After(time.Minute):
			}
			if heard != want {
				t.Errorf("with the scope %s, heard is %t", scope, heard)
			}
		}
	})
}
