package auth_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/testkit/issuertest"
	"github.com/mcpfunc/mcpfunc/internal/testkit/redistest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/auth"
	"github.com/mcpfunc/mcpfunc/server/tasks"
	"github.com/mcpfunc/mcpfunc/subscriptions/redis"
)

// confirmRole shows what is left of the caller once an answer has come through another replica.
func confirmRole(ctx *server.Context) (string, error) {
	said, err := confirm(ctx)
	return fmt.Sprint(said, " as ", ctx.Principal().Claims["role"], " ", ctx.Principal().Scopes), err
}

// startReplicas returns the URL of a balancer in front of three protected servers.
func startReplicas(t *testing.T, issuer *issuertest.Issuer, redisAddr string) string {
	var urls []string
	for range 3 {
		rdb := goredis.NewClient(&goredis.Options{Addr: redisAddr})
		s := server.New("test", redis.Replicas(rdb), auth.Require(auth.Config{
			Resource: resource, Issuer: issuerURL, Implies: map[string][]string{"admin": {"write"}},
			Verifier: &auth.JWT{Issuer: issuerURL, Audience: resource, Client: issuer.Client()},
		}))
		s.Tool(confirmRole, server.Name("paused"), auth.Scope("write"))
		s.Tool(confirmRole, server.Name("sealed"), auth.Scope("write"), server.Replayable())
		s.Tool(confirmRole, server.Name("task"), auth.Scope("write"), tasks.Optional())
		if err := s.Start(t.Context()); err != nil {
			t.Fatal(err)
		}
		web := httptest.NewServer(s.Handler())
		t.Cleanup(func() {
			_ = s.Shutdown(t.Context())
			web.Close()
			rdb.Close()
		})
		urls = append(urls, web.URL)
	}
	return redistest.Balance(t, urls...)
}

// monitor records the commands that Redis gets, until the func that returns them is called.
func monitor(t *testing.T, addr string) func() string {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	fmt.Fprint(conn, "MONITOR\r\n")
	replies := bufio.NewReader(conn)
	if line, err := replies.ReadString('\n'); line != "+OK\r\n" {
		t.Fatalf("MONITOR: %q, %v", line, err)
	}
	return func() string {
		fmt.Fprint(conn, "QUIT\r\n")
		commands, _ := io.ReadAll(replies)
		return string(commands)
	}
}

func TestTokensAcrossReplicas(t *testing.T) {
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) {
			issuer, store := issuertest.New(issuerURL, issuertest.ES256), redistest.Start(t)
			commands := monitor(t, store.Addr)
			web := &http.Transport{}
			defer web.CloseIdleConnections()
			s := &site{t: t, issuer: issuer}
			first := s.tokenWith(issuertest.Claims{"scope": "admin", "role": "clerk"})
			renewed := s.tokenWith(issuertest.Claims{"scope": "admin", "role": "clerk"})
			held := &wallet{next: web}
			held.token.Store(first)
			to := client.HTTP{URL: startReplicas(t, issuer, store.Addr) + "/sse", Client: &http.Client{Transport: held}}
			var transport client.Transport = to
			if w.sse {
				transport = client.SSE(to)
			}
			c, err := client.Connect(t.Context(), transport, client.WithRevision(w.revision), client.WithCallbacks(client.Callbacks{
				Elicit: func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
					held.token.Store(renewed)
					return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: []byte(`{"sure":true}`)}, nil
				},
			}))
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			for _, tool := range []string{"paused", "paused", "paused", "sealed", "task"} {
				if got, err := client.Call[string](t.Context(), c, tool, nil); got != "ada said true as clerk [admin write]" {
					t.Errorf("%s: got %q, %v", tool, got, err)
				}
			}
			held.token.Store(s.token("ada"))
			for range 3 {
				if _, err := c.CallTool(t.Context(), "paused", nil); failureOf(t, err).Code != http.StatusForbidden {
					t.Errorf("without the scope: %v", err)
				}
			}
			seen := commands()
			wantContains(t, strings.ToLower(seen), "publish")
			for _, token := range []string{first, renewed} {
				if strings.Contains(seen, token) {
					t.Error("a token was sent to Redis")
				}
			}
		})
	}
}
