package proxy_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/paging"
	"github.com/mcpfunc/mcpfunc/server/proxy"
	"github.com/mcpfunc/mcpfunc/server/search"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

func TestAChildThatDiesComesBackAndNoCallIsRepeated(t *testing.T) {
	log := new(logbook)
	s := newServer(t, log.setting())
	s.Mount("kid", proxy.New(child("server")))
	c := connect(t, s, modern)
	first := say(t.Context(), c, "kid_pid", nil)
	equal(t, say(t.Context(), c, "kid_crash", nil), `isError: The server "kid" failed. The call may have taken effect.`)
	second := say(t.Context(), c, "kid_pid", nil)
	mentions(t, second, `{"result":`, "!"+first)
	equal(t, say(t.Context(), c, "kid_pid", nil), second)
	mentions(t, log, "a secret")
}

type serverFunc func(ctx context.Context, in io.Reader, out io.Writer) error

func (f serverFunc) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	return f(ctx, in, out)
}

func TestABadUpstreamCostsOnlyItsOwn(t *testing.T) {
	listing := func(reply string) client.Transport {
		return client.InMemory(script(func(string, json.RawMessage) string { return reply }))
	}
	const changed = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}` + "\n"
	for name, bad := range map[string]struct {
		upstream     client.Transport
		listed, says string
	}{
		"silent": {client.InMemory(serverFunc(func(_ context.Context, in io.Reader, _ io.Writer) error {
			_, err := io.Copy(io.Discard, in)
			return err
		})), "", "is unavailable. The call did not run."},
		"never lists":  {listing(""), "", "is unavailable. The call did not run."},
		"junk list":    {listing(result(`{"tools":"secret"}`)), "", "is unavailable. The call did not run."},
		"endless list": {listing(result(`{"tools":[],"nextCursor":"again"}`)), "", "is unavailable. The call did not run."},
		"bad entries": {
			listing(result(`{"tools":[5,{"name":7},{"name":"x","inputSchema":{"type":"string"}},{"name":"run"}],"content":[{"type":"text","text":"ran"}]}`)), "bad_run ", "ran",
		},
		"floods":      {listing(strings.Repeat(changed, 100) + result(`{"tools":[{"name":"run"}],"content":[{"type":"text","text":"ran"}]}`)), "bad_run ", "ran"},
		"hangs":       {withTools(func(json.RawMessage) string { return "" }), "bad_run ", "took too long. The call may have taken effect."},
		"junk result": {withTools(func(json.RawMessage) string { return result(`"secret"`) }), "bad_run ", "failed. The call may have taken effect."},
		"junk line":   {withTools(func(json.RawMessage) string { return `{"jsonrpc": secret` + "\n" }), "bad_run ", "failed. The call may have taken effect."},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				good, s := newServer(t), newServer(t)
				good.Tool(saying("fine"), server.Name("run"))
				s.Mount("bad", proxy.New(bad.upstream, client.WithRevision(handshake)))
				s.Mount("good", proxy.New(client.InMemory(good)))
				c, began := connect(t, s, modern, client.WithTimeout(0)), time.Now()
				equal(t, say(t.Context(), c, "good_run", nil), "fine")
				equal(t, time.Since(began), 0)
				for range 10 {
					equal(t, toolNames(t, c), bad.listed+"good_run")
				}
				equal(t, time.Since(began) <= 4*time.Second, true)
				mentions(t, say(t.Context(), c, "bad_run", nil), bad.says, "!secret")
			})
		})
	}
}

func TestAnUpstreamThatStartsLateIsAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up, running := newServer(t), new(atomic.Bool)
		up.Tool(saying("ran"), server.Name("run"))
		c := connect(t, gatewayTo(t, client.InMemory(serverFunc(func(ctx context.Context, in io.Reader, out io.Writer) error {
			if !running.Load() {
				return errors.New("not yet")
			}
			return up.Serve(ctx, in, out)
		})), modern), modern)
		changes, err := c.Listen(t.Context(), protocol.Filter{Tools: true})
		check(t, err)
		equal(t, toolNames(t, c), "")
		time.Sleep(time.Hour)
		running.Store(true)
		<-changes
		equal(t, toolNames(t, c), "up_run")
	})
}

func TestAnUpstreamsChallengeIsNotTheCallers(t *testing.T) {
	up, locked := newServer(t), new(atomic.Bool)
	up.Tool(saying("ran"), server.Name("run"))
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if locked.Load() {
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://inside"`)
			http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"inside"}}`, http.StatusUnauthorized)
			return
		}
		up.Handler().ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	c := connectTo(t.Context(), t, overHTTP(t, gatewayTo(t, client.HTTP{URL: web.URL}, modern)))
	equal(t, say(t.Context(), c, "up_run", nil), "ran")
	locked.Store(true)
	equal(t, say(t.Context(), c, "up_run", nil), `isError: The server "up" is unavailable. The call did not run.`)
}

func TestAProxyThatLeadsBackToItselfIsRefused(t *testing.T) {
	for length := 1; length <= 3; length++ {
		synctest.Test(t, func(t *testing.T) {
			log, lists := new(logbook), new(atomic.Int32)
			ring := make([]*server.Server, length)
			for i := range ring {
				ring[i] = newServer(t, log.setting())
				ring[i].Tool(saying("own"), server.Name("own"))
				ring[i].Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) { lists.Add(1); return next(ctx) })
			}
			for i, s := range ring {
				s.Mount("next", proxy.New(client.InMemory(ring[(i+1)%length])))
			}
			c := connect(t, ring[0], modern)
			time.Sleep(time.Minute)
			before := lists.Load()
			time.Sleep(time.Hour)
			equal(t, lists.Load(), before)
			mentions(t, toolNames(t, c), "own", "!"+strings.Repeat("next_", length))
			mentions(t, log, "leads back to itself")
		})
	}
}

func TestAGatewayThatRunsItselfIsRefused(t *testing.T) {
	log, gateway := new(logbook), child("gateway")
	gateway.Stderr = log
	c := connectTo(t.Context(), t, gateway)
	equal(t, toolNames(t, c), "crash pid")
	check(t, c.Close())
	mentions(t, log, "leads back to itself")
	equal(t, toolNames(t, connectTo(t.Context(), t, child("outer"))), "crash inner_crash inner_pid pid")
}

func TestNoCallIsRepeatedAfterARestartInAnotherEra(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, runs, dials := newServer(t), new(atomic.Int32), new(atomic.Int32)
		first.Tool(func(ctx *server.Context) error { runs.Add(1); return ctx.Elicit("Charged. A receipt?", nil) }, server.Name("run"))
		second := script(func(method string, _ json.RawMessage) string {
			switch method {
			case protocol.MethodListTools:
				return result(`{"tools":[{"name":"run","inputSchema":{"type":"object"}}]}`)
			case protocol.MethodCallTool:
				runs.Add(1)
				return result(`{"content":[{"type":"text","text":"charged"}]}`)
			}
			return `{"jsonrpc":"2.0","id":ID,"error":{"code":-32601,"message":"no"}}` + "\n"
		})
		s := newServer(t)
		s.Mount("up", proxy.New(client.InMemory(serverFunc(func(ctx context.Context, in io.Reader, out io.Writer) error {
			if dials.Add(1) == 1 {
				return first.Serve(ctx, in, out)
			}
			return second.Serve(ctx, in, out)
		}))))
		c := connect(t, s, modern, answering(func(ctx context.Context, _ string) string {
			_ = first.Shutdown(ctx)
			time.Sleep(10 * time.Second)
			return ""
		}))
		mentions(t, say(t.Context(), c, "up_run", nil), "may have taken effect")
		equal(t, runs.Load(), 1)
	})
}

func TestAListExpiresIfNoChangeCanBeHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var name atomic.Value
		name.Store("old")
		c := connect(t, gatewayTo(t, stateless(func(method string, _ json.RawMessage) string {
			if method == protocol.MethodListTools {
				return result(fmt.Sprintf(`{"tools":[{"name":%q,"inputSchema":{"type":"object"}}]}`, name.Load()))
			}
			return ""
		}), handshake), modern)
		equal(t, toolNames(t, c), "up_old")
		name.Store("new")
		time.Sleep(24 * time.Hour)
		equal(t, toolNames(t, c), "up_new")
	})
}

func TestAProxyThatIsMountedTwiceClaimsNoName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := proxy.New(client.InMemory(serverFunc(func(context.Context, io.Reader, io.Writer) error { return errors.New("down") })))
		good, first, second := newServer(t), newServer(t), newServer(t)
		good.Tool(saying("fine"), server.Name("run"))
		first.Mount("down", down)
		connect(t, first, modern)
		second.Mount("", down)
		second.Mount("", proxy.New(client.InMemory(good)))
		equal(t, say(t.Context(), connect(t, second, modern), "run", nil), "fine")
	})
}

func TestADownUpstreamHidesNoOthersTool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		good, s := newServer(t), newServer(t)
		good.Tool(saying("fine"), server.Name("git_log"))
		s.Mount("git", proxy.New(client.InMemory(serverFunc(func(context.Context, io.Reader, io.Writer) error { return errors.New("down") }))))
		s.Mount("", proxy.New(client.InMemory(good)))
		c := connect(t, s, modern)
		equal(t, toolNames(t, c), "git_log")
		equal(t, say(t.Context(), c, "git_log", nil), "fine")
	})
}

func TestAnUpstreamsOwnErrorIsPassedOn(t *testing.T) {
	for _, code := range []string{"-32600", "-32601", "-32000", "0"} {
		bubble(t, code, func(t *testing.T) {
			c := connect(t, gatewayTo(t, withTools(func(json.RawMessage) string {
				return `{"jsonrpc":"2.0","id":ID,"error":{"code":` + code + `,"message":"The path is outside the project"}}` + "\n"
			}), handshake), modern)
			_, err := c.CallTool(t.Context(), "up_run", nil)
			mentions(t, err, "The path is outside the project (code "+code+")")
		})
	}
}

func TestASessionThatIsForgottenWithA400(t *testing.T) {
	const refusal = `"error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}`
	for name, c := range map[string]struct{ body, want string }{
		"at once":      {`{"jsonrpc":"2.0",` + refusal, "ran"},
		"as text":      {"Bad Request: No valid session ID provided", "ran"},
		"as a reply":   {`{"jsonrpc":"2.0","id":1,` + refusal, `isError: The server "up" failed. The call may have taken effect.`},
		"in new words": {`{"jsonrpc":"2.0","error":{"code":-32000,"message":"Who?"}}`, `isError: The server "up" is unavailable. The call did not run.`},
	} {
		bubble(t, name, func(t *testing.T) {
			var session atomic.Int32
			up := stateless(func(string, json.RawMessage) string {
				return result(`{"tools":[{"name":"run"}],"content":[{"type":"text","text":"ran"}]}`)
			})
			inner := up.Client.Transport
			up.Client.Transport = tripper(func(r *http.Request) (*http.Response, error) {
				known := fmt.Sprint(session.Load())
				if id := r.Header.Get("Mcp-Session-Id"); id != "" && id != known {
					return &http.Response{StatusCode: http.StatusBadRequest, Body: io.NopCloser(strings.NewReader(c.body))}, nil
				}
				resp, err := inner.RoundTrip(r)
				if err == nil {
					resp.Header.Set("Mcp-Session-Id", known)
				}
				return resp, err
			})
			caller := connect(t, gatewayTo(t, up, handshake), modern)
			time.Sleep(time.Minute + time.Millisecond) // clear of the proxy's own timers
			session.Add(1)
			equal(t, say(t.Context(), caller, "up_run", nil), c.want)
			time.Sleep(10 * time.Second)
			equal(t, say(t.Context(), caller, "up_run", nil), "ran")
		})
	}
}

func TestAReplyOverTheLimitIsNamed(t *testing.T) {
	up, s := newServer(t), newServer(t)
	up.Tool(saying(strings.Repeat("x", 5000)), server.Name("dump"))
	s.Mount("pipe", proxy.New(client.InMemory(up), client.WithMessageLimit(4096)))
	s.Mount("web", proxy.New(overHTTP(t, up), client.WithMessageLimit(4096)))
	c := connect(t, s, modern)
	for _, tool := range []string{"pipe_dump", "web_dump"} {
		mentions(t, say(t.Context(), c, tool, nil), "over the gateway's size limit")
	}
}

func TestAnInterruptedCallMayHaveRunUpstream(t *testing.T) {
	for name, stop := range map[string]func(*server.Server){
		"timeout": func(*server.Server) {},
		"shutdown": func(s *server.Server) {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			_ = s.Shutdown(ctx)
		},
	} {
		bubble(t, name, func(t *testing.T) {
			up := newServer(t)
			up.Tool(func() { time.Sleep(4 * time.Second) }, server.Name("pay"))
			s := gatewayTo(t, client.InMemory(up), modern, server.Timeout(3*time.Second))
			c := connect(t, s, modern)
			time.AfterFunc(time.Second, func() { stop(s) })
			mentions(t, say(t.Context(), c, "up_pay", nil), "isError", "may have taken effect")
			time.Sleep(time.Minute)
		})
	}
}

func TestATaskThatAnUpstreamHasLostMayHaveRun(t *testing.T) {
	for _, caller := range []protocol.Revision{modern, handshake} {
		bubble(t, string(caller), func(t *testing.T) {
			up := newServer(t)
			up.Tool(saying("paid"), server.Name("pay"), tasks.Required())
			up.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
				if ctx.Request().Method() == protocol.MethodGetTask {
					return nil, server.ErrNotFound
				}
				return next(ctx)
			})
			c := connect(t, gatewayTo(t, client.InMemory(up), modern), caller)
			equal(t, say(t.Context(), c, "up_pay", nil), `isError: The server "up" failed. The call may have taken effect.`)
		})
	}
}

func TestACallThatMayHaveRunGoesToNoOtherUpstream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, runs := newServer(t), new(atomic.Int32)
		for _, hasTool := range []bool{false, true, true} {
			up := newServer(t, search.Tools())
			if hasTool {
				up.Tool(func() { runs.Add(1); time.Sleep(2 * time.Second) }, server.Name("pay"))
			}
			p := proxy.New(client.InMemory(up), client.WithTimeout(time.Second))
			p.PassUnlisted = true
			s.Mount("", p)
		}
		mentions(t, say(t.Context(), connect(t, s, modern), "pay", nil), "took too long. The call may have taken effect.")
		time.Sleep(time.Minute)
		equal(t, runs.Load(), 1)
	})
}

func TestAnUnlistedToolDoesNotOpenAHiddenOnesPages(t *testing.T) {
	s, revoked := newServer(t, paging.Results(2000)), new(atomic.Bool)
	s.Tool(saying(strings.Repeat("secret\n", 3000)), server.Name("dump"), server.VisibleIf(func(*server.Context) bool { return !revoked.Load() }))
	p := proxy.New(client.InMemory(newServer(t)))
	p.PassUnlisted = true
	s.Mount("", p)
	c := connect(t, s, modern)
	first, err := c.CallTool(t.Context(), "dump", nil)
	check(t, err)
	revoked.Store(true)
	mentions(t, say(t.Context(), c, "read_more", map[string]any{"handle": first.Meta[protocol.MetaMore]}), "Unknown tool", "!secret")
}

func TestAnotherMountDoesNotOpenAHiddenMountsPages(t *testing.T) {
	s, up, revoked := newServer(t, paging.Results(2000)), newServer(t), new(atomic.Bool)
	up.Tool(saying(strings.Repeat("secret\n", 3000)), server.Name("dump"))
	public := proxy.New(client.InMemory(newServer(t)))
	public.PassUnlisted = true
	s.Mount("", proxy.New(client.InMemory(up)), server.VisibleIf(func(*server.Context) bool { return !revoked.Load() }))
	s.Mount("", public)
	c := connect(t, s, modern)
	first, err := c.CallTool(t.Context(), "dump", nil)
	check(t, err)
	revoked.Store(true)
	mentions(t, say(t.Context(), c, "read_more", map[string]any{"handle": first.Meta[protocol.MetaMore]}), "Unknown tool", "!secret")
}

// A tool may have its effect, and then pass on the refusal of a request of its own.
func TestMethodNotFoundSendsAToolToNoOtherUpstream(t *testing.T) {
	s, runs := newServer(t), new(atomic.Int32)
	for range 2 {
		up := newServer(t, search.Tools())
		up.Tool(func() error { runs.Add(1); return protocol.Errorf(protocol.CodeMethodNotFound, "Method not found") }, server.Name("pay"))
		p := proxy.New(client.InMemory(up))
		p.PassUnlisted = true
		s.Mount("", p)
	}
	mentions(t, say(t.Context(), connect(t, s, modern), "pay", nil), "Method not found")
	equal(t, runs.Load(), 1)
}
