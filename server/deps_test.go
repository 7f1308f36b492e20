package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

type (
	pool    string
	tx      string
	account string
)

// opening returns a provider's results, and notes in log when it opens and how it closes.
func opening[T ~string](log *logbook, name T, commit error) (T, func(error) error, error) {
	fmt.Fprintf(log, "open %s; ", name)
	return name, func(outcome error) error {
		if outcome != nil {
			fmt.Fprintf(log, "undo %s; ", name)
			return nil
		}
		fmt.Fprintf(log, "commit %s; ", name)
		return commit
	}, nil
}

func TestProvidersRunOnceAndCleanUpInReverse(t *testing.T) {
	everywhere(t, always, func(t *testing.T, r route) {
		var log logbook
		s := newServer(t)
		s.Provide(func(server.Dep[pool]) (tx, func(error) error, error) { return opening(&log, tx("tx"), nil) })
		s.Provide(func(name string, _ server.Dep[tx]) (account, func(error) error, error) {
			return opening(&log, account(name), nil)
		}, server.Params("name"))
		s.Lifespan(func(context.Context) (pool, func(error) error, error) { return opening(&log, pool("pool"), nil) })
		s.Resource("a://{name}", func(_ Name, a server.Dep[account], t server.Dep[tx]) string { return string(a.Value) + string(t.Value) })
		s.Tool(func(ctx *server.Context, _ Name, a server.Dep[account], _ server.Dep[tx]) (string, error) {
			inner, err := ctx.ReadResource("a://bob")
			return string(a.Value) + inner[0].Text, err
		}, server.Name("x"))
		equal(t, say(t, r.connect(t, s), "x", `{"name":"ada"}`), "adabobtx")
		_ = s.Shutdown(t.Context())
		equal(t, log.String(), "open pool; open tx; open ada; open bob; commit bob; commit ada; commit tx; commit pool; ")
	})
}

func TestCleanupsSeeTheOutcome(t *testing.T) {
	const undone = "open tx; undo tx; "
	for want, handler := range map[string]any{
		"isError|Refused.": func(server.Dep[tx]) error { return server.Errorf("Refused.") },
		"-32603":           func(server.Dep[tx]) { panic("oops") },
		"isError|Internal": func(server.Dep[tx]) float64 { return math.NaN() },
		"isError|hello": func(server.Dep[tx]) *protocol.CallToolResult {
			return &protocol.CallToolResult{Content: protocol.Blocks{hello}, IsError: true}
		},
		"isError|error": func(server.Dep[tx]) protocol.Content { return protocol.ToolUse{} },
		"No account.":   func(server.Dep[tx], server.Dep[account]) {},
	} {
		var log logbook
		s := newServer(t)
		s.Provide(func() (tx, func(error) error, error) { return opening(&log, tx("tx"), nil) })
		s.Provide(func() (account, error) { return "", server.Errorf("No account.") })
		s.Tool(handler, server.Name("x"))
		mentions(t, say(t, direct.connect(t, s), "x", "{}"), strings.Split(want, "|")...)
		equal(t, log.String(), undone)
	}
}

func TestAFailedCommitReplacesTheResult(t *testing.T) {
	var log logbook
	s := newServer(t)
	s.Provide(func() (pool, func(error) error, error) { return opening(&log, pool("outer"), nil) })
	s.Provide(func() (tx, func(error) error, error) { return opening(&log, tx("tx"), server.Errorf("Conflict.")) })
	s.Tool(func(server.Dep[pool], server.Dep[tx]) string { return "saved" }, server.Name("x"))
	equal(t, say(t, direct.connect(t, s), "x", "{}"), "isError: Conflict.")
	equal(t, log.String(), "open outer; open tx; commit tx; undo outer; ")
}

func TestACancelledCallRollsBackEvenIfItSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logbook
		s := newServer(t)
		s.Provide(func() (tx, func(error) error, error) { return opening(&log, tx("tx"), nil) })
		s.Tool(func(ctx context.Context, _ server.Dep[tx]) string { <-ctx.Done(); return "done" }, server.Name("x"))
		w := open(t, s, protocol.Latest)
		w.send(1, "tools/call", `"name":"x"`)
		w.write(cancellation(1))
		synctest.Wait()
		equal(t, log.String(), "open tx; undo tx; ")
	})
}

func TestDependencyMistakesFailBeforeServing(t *testing.T) {
	x := server.Name("x")
	for want, register := range map[string]func(*server.Server){
		"deps_test.go|nothing provides Dep[server_test.tx]": func(s *server.Server) { s.Tool(func(server.Dep[tx]) {}, x) },
		"cycle|server_test.tx|server_test.pool": func(s *server.Server) {
			s.Provide(func(server.Dep[tx]) pool { return "" })
			s.Provide(func(server.Dep[pool]) tx { return "" })
		},
		`the argument "nom"|[name]`: func(s *server.Server) {
			s.Provide(func(string) tx { return "" }, server.Params("nom"))
			s.Tool(func(Name, server.Dep[tx]) {}, x)
		},
		"argument 1 is a server_test.pool|take server.Dep[server_test.pool]": func(s *server.Server) {
			s.Lifespan(returning(pool("")))
			s.Provide(func(pool) tx { return "" })
		},
		"nothing provides|take server.Dep[*server_test.Name]": func(s *server.Server) {
			s.Provide(returning(&Name{}))
			s.Tool(func(server.Dep[Name]) {}, x)
		},
		"as int|same type": func(s *server.Server) {
			s.Provide(func(int) tx { return "" }, server.Params("name"))
			s.Tool(func(Name, server.Dep[tx]) {}, x)
		},
		"a lifespan cannot take": func(s *server.Server) {
			s.Provide(returning(tx("")))
			s.Lifespan(func(server.Dep[tx]) pool { return "" })
		},
		"take server.Dep[*server_test.Name]": func(s *server.Server) {
			s.Tool(func(Name) {}, x)
			s.Provide(returning(&Name{}))
		},
		"argument who is|take server.Dep": func(s *server.Server) {
			s.Provide(returning(account("")))
			s.Tool(func(account) {}, x, server.Params("who"))
		},
	} {
		s := newServer(t)
		register(s)
		mentions(t, fmt.Sprint(s.Start(t.Context())), strings.Split(want, "|")...)
	}
	s := newServer(t)
	check(t, s.Start(t.Context()))
	mentions(t, s.AddTool(func(server.Dep[tx]) {}, x), "nothing provides")
}

func TestAFailedLifespanUndoesTheEarlierOnes(t *testing.T) {
	var log logbook
	s := newServer(t)
	s.Lifespan(func() (pool, func(error) error, error) { return opening(&log, pool("pool"), nil) })
	s.Lifespan(func() (tx, error) { return "", errors.New("no route to host") })
	mentions(t, s.Start(t.Context()), "lifespan", "no route to host")
	equal(t, log.String(), "open pool; undo pool; ")
}

func TestAProviderCannotWaitForItself(t *testing.T) {
	s := newServer(t, server.WithErrorDetails())
	s.Provide(func(ctx *server.Context) (tx, error) {
		_, err := ctx.ReadResource("a://b")
		return "", err
	})
	s.Resource("a://b", func(server.Dep[tx]) string { return "" })
	s.Tool(func(server.Dep[tx]) {}, server.Name("x"))
	mentions(t, say(t, direct.connect(t, s), "x", "{}"), "a cycle")
}

// problems is an error that == cannot compare.
type problems []string

func (p problems) Error() string { return strings.Join(p, ", ") }

func TestEveryCleanupRunsWhateverTheErrorsType(t *testing.T) {
	var log logbook
	s, closed := newServer(t, log.setting()), make(chan error, 1)
	s.Provide(func() (Point, func(error) error, error) {
		return Point{}, func(outcome error) error { closed <- outcome; return nil }, nil
	})
	s.Provide(func(server.Dep[Point]) (Name, func(error) error, error) {
		return Name{}, func(outcome error) error { return outcome }, nil
	})
	s.Tool(func(server.Dep[Name]) error { return problems{"many"} }, server.Name("fail"))
	mentions(t, open(t, s, protocol.Latest).call(1, "fail"), `"isError":true`)
	equal(t, len(closed), 1)
	mentions(t, &log, "many", "!cleanup failed")
}

func TestADependencyOutlivesTheReadThatOpenedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type transaction struct{ ctx context.Context }
		s, opened := newServer(t), make(chan context.Context, 1)
		s.Provide(func(ctx context.Context) (transaction, func(error) error, error) {
			opened <- ctx
			return transaction{ctx}, func(error) error { return ctx.Err() }, nil
		})
		s.Provide(func(ctx context.Context) (Point, error) { <-ctx.Done(); return Point{}, ctx.Err() })
		s.Resource("a://quick", func(tx server.Dep[transaction]) (string, error) { return "", tx.Value.ctx.Err() }, server.Timeout(time.Second))
		s.Resource("a://slow", func(server.Dep[Point]) string { return "" }, server.Timeout(time.Second))
		s.Tool(func(ctx *server.Context) string {
			_, first := ctx.ReadResource("a://quick")
			_, slow := ctx.ReadResource("a://slow")
			_, second := ctx.ReadResource("a://quick")
			return fmt.Sprint(first, slow, second)
		}, server.Name("read"))
		mentions(t, open(t, s, protocol.Latest).call(1, "read"), "<nil> Timed out after 1s. <nil>", "!isError")
		<-(<-opened).Done()
	})
}

func TestAChangeIsAnnouncedAgainAfterTheCommit(t *testing.T) {
	for name, announce := range map[string]func(*server.Context){
		"to all":        func(ctx *server.Context) { ctx.NotifyToolsChanged() },
		"to the caller": func(ctx *server.Context) { ctx.Session().SendToolListChanged() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, commit := newServer(t), make(chan error)
				s.Provide(func() (tx, func(error) error, error) { return "", func(error) error { return <-commit }, nil })
				s.Tool(func(ctx *server.Context, _ server.Dep[tx]) { announce(ctx) }, server.Name("write"))
				w := open(t, s, handshake)
				mentions(t, w.call(1, "write"), "list_changed")
				close(commit)
				mentions(t, w.next()+w.next(), "list_changed", `"id":1`)
			})
		})
	}
}

func TestACleanupThatEndsItsGoroutineSkipsNoOther(t *testing.T) {
	var log logbook
	s := newServer(t)
	s.Provide(func() (tx, func(error) error, error) { return opening(&log, tx("tx"), nil) })
	s.Provide(func() (Point, func(error) error, error) {
		return Point{}, func(error) error { runtime.Goexit(); return nil }, nil
	})
	s.Tool(func(server.Dep[tx], server.Dep[Point]) {}, server.Name("x"))
	mentions(t, say(t, direct.connect(t, s), "x", "{}"), "Internal error", "may have taken effect")
	equal(t, log.String(), "open tx; undo tx; ")
}

func TestAFailureAfterACommitSaysSo(t *testing.T) {
	const maybe = " The call may have taken effect."
	for name, c := range map[string]struct {
		inner, outer, afterwards error
		want                     string
	}{
		"a commit that refuses":    {inner: server.Errorf("Conflict."), want: "isError: Conflict."},
		"a commit that breaks":     {inner: io.ErrUnexpectedEOF, want: ")." + maybe},
		"the second of two":        {outer: server.Errorf("Conflict."), want: "isError: Conflict." + maybe},
		"middleware":               {afterwards: server.Errorf("No audit."), want: "isError: No audit." + maybe},
		"middleware says to retry": {afterwards: server.Refuse(protocol.Errorf(429, "Later."), 429, nil), want: "-32603: Later." + maybe},
	} {
		var log logbook
		s := newServer(t)
		s.Provide(func() (pool, func(error) error, error) { return opening(&log, pool("outer"), c.outer) })
		s.Provide(func() (tx, func(error) error, error) { return opening(&log, tx("inner"), c.inner) })
		s.Tool(func(server.Dep[pool], server.Dep[tx]) {}, server.Name("x"), server.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			result, err := next(ctx)
			return result, errors.Join(err, c.afterwards)
		}))
		if got := say(t, route{protocol.Latest, "http"}.connect(t, s), "x", "{}"); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %q, want it to end %q", name, got, c.want)
		}
	}
}
