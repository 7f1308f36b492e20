package limit_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/limit"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func hello() string { return "hello" }

func relay(ctx *server.Context) (string, error) {
	contents, err := ctx.ReadResource("text://hello")
	if err != nil {
		return "", err
	}
	return contents[0].Text, nil
}

func eachEra(t *testing.T, test func(*testing.T, client.Option)) {
	for _, revision := range []protocol.Revision{protocol.Latest, protocol.LatestHandshake} {
		t.Run(string(revision), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, client.WithRevision(revision)) })
		})
	}
}

// wantRefusal calls a tool that must be over a limit.
func wantRefusal(t *testing.T, c *servertest.Client, tool string, wait time.Duration) (message string) {
	t.Helper()
	_, err := c.CallTool(t.Context(), tool, nil)
	refusal, ok := errors.AsType[*client.Error](err)
	if want := fmt.Sprintf(`{"retryAfterMs":%d}`, wait.Milliseconds()); !ok || refusal.Code != 429 || string(refusal.Data) != want {
		t.Fatalf("got %#v, want code 429 and %s", err, want)
	}
	return refusal.Message
}

func TestRefusalSaysWhenToRetry(t *testing.T) {
	eachEra(t, func(t *testing.T, era client.Option) {
		s, runs := server.New("test"), 0
		s.Tool(func() { runs++ }, server.Name("count"), server.Use(limit.Rate(3, time.Minute)))
		c := servertest.Connect(t, s, era)
		for range 3 {
			c.Call("count", nil)
		}
		if got := wantRefusal(t, c, "count", 20*time.Second); got != "Too many requests: the limit is 3 in 1m0s. Retry in 20s." {
			t.Errorf("the message is %q", got)
		}
		time.Sleep(15 * time.Second)
		wantRefusal(t, c, "count", 5*time.Second) // being refused costs nothing
		time.Sleep(5 * time.Second)
		c.Call("count", nil)
		if runs != 4 {
			t.Errorf("the tool ran %d times, want 4", runs)
		}
	})
}

func TestEachCallerHasOneAllowance(t *testing.T) {
	eachEra(t, func(t *testing.T, era client.Option) {
		s, shared := server.New("test"), server.Use(limit.Rate(1, time.Hour))
		s.Tool(hello, shared)
		s.Tool(hello, shared, server.Name("hi"))
		for _, caller := range []*server.Principal{{Subject: "ada"}, {Subject: "eve"}, {Issuer: "other", Subject: "ada"}, {ClientID: "ada"}, nil} {
			servertest.ConnectAs(t, s, caller, era).Call("hello", nil)
			renamed := client.WithClientInfo(protocol.Implementation{Name: "other", Version: "1"})
			wantRefusal(t, servertest.ConnectAs(t, s, caller, era, renamed), "hi", time.Hour)
		}
	})
}

func TestRateBy(t *testing.T) {
	eachEra(t, func(t *testing.T, era client.Option) {
		s := server.New("test")
		s.Tool(hello, server.Use(limit.RateBy(1, time.Hour, func(ctx *server.Context) string { return ctx.Principal().ClientID })))
		servertest.ConnectAs(t, s, &server.Principal{Subject: "ada", ClientID: "till"}, era).Call("hello", nil)
		servertest.ConnectAs(t, s, &server.Principal{Subject: "ada", ClientID: "web"}, era).Call("hello", nil)
		wantRefusal(t, servertest.ConnectAs(t, s, &server.Principal{Subject: "eve", ClientID: "till"}, era), "hello", time.Hour)
	})
}

func TestNestedReadCountsOncePerLimit(t *testing.T) {
	eachEra(t, func(t *testing.T, era client.Option) {
		s := server.New("test")
		s.Use(limit.Rate(3, time.Hour), limit.Concurrency(1))
		s.Tool(relay)
		s.Resource("text://hello", hello, server.Use(limit.Rate(2, time.Hour)))
		c := servertest.Connect(t, s, era)
		time.Sleep(time.Hour) // connecting counts too
		c.Call("relay", nil)
		c.Call("relay", nil)
		if got := c.CallError("relay", nil); got != "Too many requests: the limit is 2 in 1h0m0s. Retry in 30m0s." {
			t.Errorf("over the resource's own limit: %q", got)
		}
		wantRefusal(t, c, "relay", 20*time.Minute)
	})
}

func TestPausedCallCountsOnce(t *testing.T) {
	eachEra(t, func(t *testing.T, era client.Option) {
		s := server.New("test")
		s.Tool(func(ctx *server.Context) error { return errors.Join(ask(ctx), ask(ctx)) }, server.Name("ask"), server.Use(limit.Rate(1, time.Hour)))
		c := servertest.Connect(t, s, era)
		c.Answer(nil, nil)
		c.Call("ask", nil)
		if _, err := c.CallTool(t.Context(), "ask", nil); !strings.Contains(fmt.Sprint(err), "Too many requests") {
			t.Errorf("the second call: %v", err)
		}
	})
}

func TestLimitsLeaveAReadPublic(t *testing.T) {
	s := server.New("test")
	s.Use(limit.Rate(10, time.Hour), limit.Concurrency(10))
	s.Resource("text://hello", hello, server.Cache(time.Minute, protocol.CachePublic))
	read, err := servertest.ConnectAs(t, s, &server.Principal{Subject: "ada"}).ReadResource(t.Context(), "text://hello")
	if err != nil || read.Scope != protocol.CachePublic {
		t.Errorf("got %+v, %v", read, err)
	}
}

func TestRefusalOverHTTP(t *testing.T) {
	for _, revision := range []protocol.Revision{protocol.Latest, protocol.LatestHandshake} {
		s := server.New("test")
		s.Tool(hello, server.Use(limit.Rate(1, time.Hour)))
		web := httptest.NewServer(s.Handler())
		c, err := client.Connect(t.Context(), client.HTTP{URL: web.URL}, client.WithRevision(revision))
		if err != nil {
			t.Fatal(err)
		}
		_, first := c.CallTool(t.Context(), "hello", nil)
		_, second := c.CallTool(t.Context(), "hello", nil)
		refusal, _ := errors.AsType[*client.Error](second)
		if first != nil || !errors.Is(second, client.ErrNotRun) || refusal.Status != http.StatusTooManyRequests {
			t.Fatalf("%s: got %v, then %v", revision, first, second)
		}
		if wait, _ := time.ParseDuration(refusal.Header.Get("Retry-After") + "s"); wait < 59*time.Minute || wait > time.Hour {
			t.Errorf("%s: the headers are %v", revision, refusal.Header)
		}
		c.Close()
		_ = s.Shutdown(t.Context())
		web.Close()
	}
}

func TestUnverifiedCallersGoByAddress(t *testing.T) {
	s := server.New("test")
	s.Use(limit.Rate(1, time.Hour))
	defer func() { _ = s.Shutdown(t.Context()) }()
	for _, test := range []struct {
		from string
		want int
	}{
		{"192.0.2.1:1000", 200}, {"192.0.2.1:1001", 429}, {"[::ffff:192.0.2.1]:1", 429}, {"192.0.2.2:1000", 200},
		{"[2001:db8::1]:1", 200}, {"[2001:db8::2%eth0]:1", 429}, {"[2001:db8:0:1::1]:1", 200}, {"@", 200}, {"@", 429},
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(
			`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`))
		r.Header.Set("Content-Type", "application/json")
		r.RemoteAddr = test.from
		if s.Handler().ServeHTTP(w, r); w.Code != test.want {
			t.Errorf("from %s: status %d, want %d: %s", test.from, w.Code, test.want, w.Body)
		}
	}
}

func TestImpossibleLimitsPanic(t *testing.T) {
	for i, build := range []func(){func() { limit.Rate(0, time.Second) }, func() { limit.Rate(1, 0) }, func() { limit.Concurrency(-1) }} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, "positive") {
					t.Errorf("case %d: %s", i, got)
				}
			}()
			build()
		}()
	}
}
