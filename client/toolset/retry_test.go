package toolset_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/toolset"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/limit"
)

// once makes the next request of a method meet some trouble.
func (f *fixture) once(method string, trouble server.Middleware) {
	f.on(method, func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		f.on("", nil)
		return trouble(ctx, next)
	})
}

func TestACallThatMayHaveRunIsRepeatedOnlyIfThatIsSafe(t *testing.T) {
	for _, trouble := range []string{"timeout", "crash", "internal error"} {
		for tool, calls := range map[string]int{"plain": 1, "read_only": 2, "idempotent": 2} {
			t.Run(trouble+"/"+tool, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					f := newFixture(t, "a", "plain")
					f.add(t, "read_only", server.ReadOnly())
					f.add(t, "idempotent", server.Idempotent())
					f.config.Retries = 3
					f.once(protocol.MethodCallTool, func(ctx *server.Context, next server.Next) (protocol.Result, error) {
						switch trouble {
						case "internal error":
							return failWith(protocol.CodeInternalError, "oops")(ctx, next)
						case "crash":
							f.crash()
						}
						return hang(ctx, next)
					})
					result := call(t, connect(t, toolset.Config{}, f), "a__"+tool, "")
					equal(t, f.callCount(), calls)
					equal(t, result.IsError, calls == 1)
				})
			})
		}
	}
}

func TestAStaleHintIsNoReasonToRepeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "a")
		f.add(t, "x", server.Idempotent())
		f.config.Retries, f.config.CacheTools, f.config.Options = 3, true, []client.Option{deaf}
		set := connect(t, toolset.Config{}, f)
		tools(t, set)
		f.add(t, "x")
		f.once(protocol.MethodCallTool, hang)
		equal(t, call(t, set, "a__x", "").Text(), "The call of a__x failed, and may or may not have taken effect: the server took too long.")
		f.wantCalls(t, "x {}")
	})
}

func TestBackoffDoubles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "a", "x")
		f.config.Retries, f.config.Backoff = 3, time.Second
		var times []time.Time
		f.on(protocol.MethodListTools, func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			times = append(times, time.Now())
			return failWith(protocol.CodeInternalError, "oops")(ctx, next)
		})
		set := connect(t, toolset.Config{}, f)
		wantNames(t, set)
		equal(t, len(times), 4)
		for i, at := range times[1:] {
			if pause, least := at.Sub(times[i]), time.Second<<i; pause < least || pause > least*5/4 {
				t.Errorf("pause %d was %v, want %v or up to a quarter more", i, pause, least)
			}
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		_, err := connect(t, toolset.Config{}, f).Tools(ctx)
		wantIs(t, err, context.DeadlineExceeded)
		synctest.Wait()
		equal(t, len(times), 5)
	})
}

func TestARefusalIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "a")
		f.add(t, "x", server.ReadOnly())
		f.config.Retries = 3
		f.on(protocol.MethodCallTool, failWith(protocol.CodeInvalidParams, "no"))
		wantError(t, call(t, connect(t, toolset.Config{}, f), "a__x", "").Err, "no (code -32602)")
		f.wantCalls(t, "x {}")
	})
}

func TestARetryConnectsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "a", "x")
		f.config.Retries = 1
		set := connect(t, toolset.Config{}, f)
		f.crash()
		synctest.Wait()
		equal(t, call(t, set, "a__x", "").Text(), "a/x")
		f.wantCalls(t, "x {}")
	})
}

func TestARateLimitIsWaitedOutOnAPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "a")
		f.add(t, "x", server.ReadOnly(), server.Use(limit.Rate(1, 7*time.Second)))
		f.config.Retries = 1
		set := connect(t, toolset.Config{}, f)
		for range 2 {
			equal(t, call(t, set, "a__x", "").Text(), "a/x")
		}
	})
}

func TestCloseEndsThePauseBeforeARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "a", "x")
		f.config.Retries, f.config.Backoff = 1, time.Minute
		f.on(protocol.MethodListTools, failWith(protocol.CodeInternalError, "oops"))
		set := connect(t, toolset.Config{}, f)
		time.AfterFunc(time.Second, func() { wantIs(t, set.Close(), nil) })
		start := time.Now()
		_, err := set.Call(t.Context(), "a__x", nil)
		wantIs(t, err, toolset.ErrClosed)
		equal(t, time.Since(start), time.Second)
	})
}

// A gateway hands requests to a handler, but answers the first call of a tool itself.
type gateway struct {
	next       http.Handler
	status     int
	retryAfter string
	used       atomic.Bool
}

func (g *gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if r.Header.Get("Mcp-Method") == protocol.MethodCallTool && !g.used.Swap(true) {
		w.Header().Set("Retry-After", g.retryAfter)
		w.WriteHeader(g.status)
	} else {
		g.next.ServeHTTP(w, r)
	}
	response := w.Result()
	response.Request = r
	return response, nil
}

func TestRetriesOverHTTP(t *testing.T) {
	for _, test := range []struct {
		status     int
		retryAfter string
		repeated   bool
	}{
		{http.StatusTooManyRequests, "7", true},
		{http.StatusServiceUnavailable, "Sat, 01 Jan 2000 00:00:07 GMT", true},
		{http.StatusTooManyRequests, "3600", false},
		{http.StatusBadGateway, "", false},
		{http.StatusForbidden, "", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, "a", "x")
			f.config.Retries = 1
			f.config.Transport = client.HTTP{URL: "http://127.0.0.1/mcp", Client: &http.Client{
				Transport: &gateway{next: f.Handler(), status: test.status, retryAfter: test.retryAfter},
			}}
			start := time.Now()
			result := call(t, connect(t, toolset.Config{RequireAll: true}, f), "a__x", "")
			equal(t, result.IsError, !test.repeated)
			equal(t, time.Since(start).Truncate(time.Second) == 7*time.Second, test.repeated)
		})
	}
}

func TestCodeZeroIsAnAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "a")
		f.add(t, "x", server.ReadOnly())
		f.config.Retries = 3
		f.once(protocol.MethodCallTool, failWith(0, "no"))
		equal(t, call(t, connect(t, toolset.Config{}, f), "a__x", "").Text(), `The call of a__x failed, and may or may not have taken effect: the server answered "no".`)
	})
}

func TestAResultThatIsTooLargeIsNoOutage(t *testing.T) {
	text, _ := toolset.Explain(t.Context(), toolset.Call{Tool: toolset.Tool{Name: "dump"}}, client.ErrTooLong)
	equal(t, text, "The call of dump failed, and may or may not have taken effect: its result is too large.")
}
