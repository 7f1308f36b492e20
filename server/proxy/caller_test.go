package proxy_test

import (
	"net/http"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/testkit/webtest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/proxy"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

func TestCallersWhoHaveLeftFreeThePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up, open, s := newServer(t), new(atomic.Int32), newServer(t)
		up.Resource("note://today", saying("milk"))
		up.Tool(saying("ran"), server.Name("run"))
		own := proxy.PerCaller(func(*server.Context) (client.Transport, error) { return client.InMemory(counting{up, open}), nil })
		own.MaxCallers = 3
		s.Mount("own", own)
		for i, name := range []string{"stays", "ada", "bob"} {
			c := as(t, s, name)
			_, err := c.Listen(t.Context(), protocol.Filter{URIs: []string{"note://today"}})
			if check(t, err); i > 0 {
				check(t, c.Close())
			}
		}
		time.Sleep(24 * time.Hour)
		equal(t, open.Load(), 1)
		equal(t, say(t.Context(), as(t, s, "kim"), "own_run", nil), "ran")
	})
}

func TestAnIdleCallerIsToldToListAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up, s := newServer(t), newServer(t)
		up.Tool(saying("a"), server.Name("a"))
		s.Mount("own", proxy.PerCaller(func(*server.Context) (client.Transport, error) { return client.InMemory(up), nil }))
		c := as(t, s, "ada")
		changes, err := c.Listen(t.Context(), protocol.Filter{Tools: true})
		check(t, err)
		equal(t, toolNames(t, c), "own_a")
		time.Sleep(31 * time.Minute)
		check(t, up.AddTool(saying("b"), server.Name("b")))
		equal(t, arrives(changes), true)
	})
}

func TestACallerHearsOnlyItsOwnUpstream(t *testing.T) {
	for _, revision := range []protocol.Revision{modern, handshake} {
		bubble(t, string(revision), func(t *testing.T) {
			s, own := newServer(t), map[string]*server.Server{"ada": newServer(t), "bob": newServer(t)}
			s.Mount("own", proxy.PerCaller(func(ctx *server.Context) (client.Transport, error) {
				return client.InMemory(own[ctx.Principal().Subject]), nil
			}))
			updates := map[string]<-chan subscriptions.Event{}
			for name, up := range own {
				up.Resource("mail://inbox", saying(name))
				events, err := as(t, s, name, client.WithRevision(revision)).Listen(t.Context(), protocol.Filter{URIs: []string{"mail://inbox"}})
				check(t, err)
				drain(events)
				updates[name] = events
			}
			own["ada"].NotifyResourceUpdated("mail://inbox")
			equal(t, arrives(updates["ada"]), true)
			equal(t, arrives(updates["bob"]), false)
		})
	}
}

func TestEachRequestHasItsOwnCredentials(t *testing.T) {
	up, s := newServer(t), newServer(t)
	up.Tool(func(ctx *server.Context) string { return ctx.Header().Get("Authorization") }, server.Name("who"))
	upstream := overHTTP(t, up)
	base := new(http.Transport)
	t.Cleanup(base.CloseIdleConnections)
	s.Mount("own", proxy.PerCaller(func(ctx *server.Context) (client.Transport, error) {
		token := ctx.Principal().Claims["role"].(string)
		return client.HTTP{URL: upstream.URL, Client: &http.Client{Transport: tripper(func(r *http.Request) (*http.Response, error) {
			r = r.Clone(r.Context())
			r.Header.Set("Authorization", token)
			return base.RoundTrip(r)
		})}}, nil
	}))
	for _, scope := range []string{"admin", "read-only"} {
		ctx := server.Authenticated(t.Context(), &server.Principal{Subject: "ada", Claims: map[string]any{"role": scope}})
		equal(t, say(t.Context(), connectTo(ctx, t, client.InMemory(s)), "own_who", nil), scope)
	}
}

// A slowUser has signed in at a certain time.
type slowUser struct{ done time.Time }

func (u slowUser) Authorize(_ *url.URL, req *http.Request) error {
	select {
	case <-time.After(time.Until(u.done)):
		return nil
	case <-req.Context().Done():
		return req.Context().Err()
	}
}

func (slowUser) Review(*url.URL, *http.Request, int, http.Header) (bool, error) { return false, nil }

func TestAProxyWaitsForASignIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up, log := newServer(t), new(logbook)
		up.Tool(saying("ran"), server.Name("run"))
		web, s := webtest.Serve(t, &http.Server{Handler: up.Handler()}), newServer(t, log.setting())
		s.Mount("", proxy.New(client.HTTP{URL: "http://127.0.0.1/mcp", Client: web, Auth: slowUser{time.Now().Add(time.Minute)}}))
		c := connect(t, s, protocol.Latest)
		changes, err := c.Listen(t.Context(), protocol.Filter{Tools: true})
		check(t, err)
		equal(t, toolNames(t, c), "")
		time.Sleep(time.Minute)
		equal(t, arrives(changes), true)
		equal(t, say(t.Context(), c, "run", nil), "ran")
		equal(t, log.String(), "")
	})
}
