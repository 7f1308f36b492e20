package server_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

const invalidState = `"error":{"code":-32602,"message":"Invalid or expired requestState. If it was sent before, the call may have taken effect."}}`

func accepted(name string) string {
	return fmt.Sprintf(`{"action":"accept","content":{"name":%q}}`, name)
}

func keysOf(round string) (keys []string) {
	r := rawjson.NewReader([]byte(member(round, "result", "inputRequests")))
	defer r.Close()
	r.Object(func(key []byte) {
		keys = append(keys, string(key))
		r.Value()
	})
	return keys
}

// answering returns the members of a retry that answers the first questions of a round.
func answering(round string, answers ...string) string {
	members, keys := make([]string, len(answers)), keysOf(round)
	for i := range answers {
		members[i] = fmt.Sprintf("%q:%s", keys[i], answers[i])
	}
	return `"requestState":` + member(round, "result", "requestState") + `,"inputResponses":{` + strings.Join(members, ",") + `}`
}

// reporting is greet, and tells why its context ended if that cut the question short.
func reporting(causes chan<- error) any {
	return func(ctx *server.Context) (string, error) {
		text, err := greet(ctx)
		if err != nil {
			causes <- context.Cause(ctx)
		}
		return text, err
	}
}

func TestEveryBadStateLooksTheSame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logbook
		s := newServer(t, log.setting())
		for _, name := range []string{"a", "b"} {
			s.Tool(func(ctx *server.Context, _ Point) (string, error) { return greet(ctx) }, server.Name(name))
		}
		w, arguments := open(t, s, protocol.Latest), `"arguments":{"x":1,"y":2}`
		refused := func(reason, tool string, members ...string) {
			t.Helper()
			before := len(log.String())
			equal(t, w.call(9, tool, members...), `{"jsonrpc":"2.0","id":9,`+invalidState)
			mentions(t, log.String()[before:], reason)
		}
		retry := answering(w.call(1, "a", arguments), accepted("Ada"))
		altered := []byte(retry)
		altered[40] = map[bool]byte{true: 'B', false: 'A'}[altered[40] == 'A']
		refused("altered", "a", arguments, string(altered))
		refused("another caller or call", "b", arguments, retry)
		refused("another caller or call", "a", `"arguments":{"x":2,"y":2}`, retry)
		mentions(t, w.call(2, "a", `"arguments":{ "y": 2.0, "x": 1 }`, retry), "Hello, Ada")
		refused("used already", "a", arguments, retry)

		retry = answering(w.call(3, "a", arguments), accepted("Ada"))
		time.Sleep(10*time.Minute + time.Second)
		refused("expired", "a", arguments, retry)
	})
}

func TestOneOfTwoRacingRetriesWins(t *testing.T) {
	s := newServer(t)
	s.Tool(greet, server.Name("greet"))
	w := open(t, s, protocol.Latest)
	for range 50 {
		retry := answering(w.call(1, "greet"), accepted("Ada"))
		w.write(request(w.revision, 2, "tools/call", `"name":"greet"`, retry) + "\n" + request(w.revision, 3, "tools/call", `"name":"greet"`, retry))
		mentions(t, w.next()+w.next(), "Hello, Ada", invalidState)
	}
}

func TestAskingAgainDoesNotRenewTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, causes, start := newServer(t), make(chan error, 1), time.Now()
		s.Tool(reporting(causes), server.Name("greet"))
		w := open(t, s, protocol.Latest)
		first := w.call(1, "greet")
		time.Sleep(9 * time.Minute)
		again := w.call(2, "greet", answering(first))
		equal(t, member(again, "result", "inputRequests"), member(first, "result", "inputRequests"))
		mentions(t, w.call(3, "greet", answering(first, accepted("Ada"))), invalidState)
		mentions(t, <-causes, "Timed out")
		equal(t, time.Since(start), 10*time.Minute)
	})
}

func TestAResumedCallBelongsToItsNewRound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, causes := newServer(t), make(chan error, 1)
		s.Tool(func(ctx *server.Context) {
			_, _ = greet(ctx)
			ctx.ReportProgress(1, 0, "request "+ctx.RequestID().String())
			<-ctx.Done()
			causes <- context.Cause(ctx)
		}, server.Name("greet"))
		w := open(t, s, protocol.Latest)
		retry := answering(w.call(1, "greet"), accepted("Ada"))
		w.write(cancellation(1))
		w.write(strings.Replace(request(w.revision, 2, "tools/call", `"name":"greet"`, retry), `"_meta":{`, `"_meta":{"progressToken":"new",`, 1))
		mentions(t, w.next(), `"progressToken":"new"`, "request 2")
		w.write(cancellation(2))
		mentions(t, <-causes, "caller cancelled")
		synctest.Wait()
		w.quiet()
	})
}

func TestProgressCarriesItsOwnRoundsToken(t *testing.T) {
	const rounds = 30
	s := newServer(t)
	s.Tool(func(ctx *server.Context) {
		var done atomic.Bool
		var steps atomic.Int64
		defer done.Store(true)
		for range 4 {
			go func() {
				for !done.Load() {
					ctx.ReportProgress(float64(steps.Add(1)), 0, "")
				}
			}()
		}
		for range rounds {
			_, _ = greet(ctx)
		}
	}, server.Name("greet"))
	w, params := open(t, s, protocol.Latest), []string{`"name":"greet"`}
	for id := range rounds + 1 {
		w.write(strings.Replace(request(w.revision, id, "tools/call", params...), `"_meta":{`, fmt.Sprintf(`"_meta":{"progressToken":%d,`, id), 1))
		message := w.next()
		for ; member(message, "id") == ""; message = w.next() {
			equal(t, member(message, "params", "progressToken"), fmt.Sprint(id))
		}
		if id < rounds {
			params = append(params[:1], answering(message, accepted("Ada")))
		}
	}
}

func TestQuestionsFromGoroutinesAreEachAnswered(t *testing.T) {
	for name, options := range map[string]server.Option{"paused": server.Options(), "replayed": server.Replayable()} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, unrelated := newServer(t), make(chan struct{})
				dismiss := sync.OnceFunc(func() { close(unrelated) })
				for range 50 {
					go func() { <-unrelated }()
				}
				s.Tool(func(ctx *server.Context) string {
					var group sync.WaitGroup
					var a, b string
					dismiss()
					group.Go(func() { a, _ = ask(ctx, "a") })
					group.Go(func() { b, _ = ask(ctx, "b") })
					group.Wait()
					return fmt.Sprint(len(a + b))
				}, server.Name("both"), options)
				w := open(t, s, protocol.Latest)
				start := time.Now()
				first := w.call(1, "both")
				second := w.call(2, "both", answering(first, accepted("x")))
				equal(t, fmt.Sprint(len(keysOf(first)), len(keysOf(second)), time.Since(start)), "1 1 0s")
				mentions(t, w.call(3, "both", answering(second, accepted("yy"))), `"text":"3"`)
			})
		})
	}
}

func TestAResultWaitsForTheRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.Tool(func(ctx *server.Context) string {
			go func() { _, _ = greet(ctx) }()
			time.Sleep(time.Second)
			return "went on without"
		}, server.Name("x"))
		w := open(t, s, protocol.Latest)
		first := w.call(1, "x")
		time.Sleep(time.Minute)
		mentions(t, w.call(2, "x", answering(first)), "went on without")
	})
}

func TestAbandonedQuestionsLeaveNothingBehind(t *testing.T) {
	const calls = 10_000
	inEachEra(t, func(t *testing.T, revision protocol.Revision) {
		var rolledBack atomic.Int32
		s := newServer(t)
		s.Provide(func() (Point, func(error) error, error) {
			return Point{}, func(outcome error) error {
				if outcome != nil {
					rolledBack.Add(1)
				}
				return nil
			}, nil
		})
		s.Tool(func(ctx *server.Context, _ server.Dep[Point]) (string, error) { return greet(ctx) }, server.Name("greet"))
		w := open(t, s, revision)
		go func() { _, _ = w.out.WriteTo(new(logbook)) }()
		synctest.Wait()
		before := runtime.NumGoroutine()
		for id := range calls {
			w.send(id, "tools/call", `"name":"greet"`)
		}
		time.Sleep(time.Minute)
		equal(t, runtime.NumGoroutine() >= calls && rolledBack.Load() == 0, true)
		time.Sleep(10 * time.Minute)
		equal(t, rolledBack.Load(), calls)
		equal(t, runtime.NumGoroutine() <= before+2, true)
	})
}

func TestTheOldestPausedCallGoesFirst(t *testing.T) {
	for name, limits := range map[string]server.Limits{"count": {Paused: 2}, "bytes": {PausedBytes: 3000}, "caller": {PausedPerCaller: 2}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limits.Requests = 1 // a paused call holds no slot
				s, causes := newServer(t, server.WithLimits(limits)), make(chan error, 3)
				s.Tool(reporting(causes), server.Name("greet"))
				w := dialAs(user(t, "ada"), t, s, protocol.Latest)
				oldest, second := w.call(1, "greet"), w.call(2, "greet")
				w.call(3, "greet")
				mentions(t, <-causes, "too many calls are paused")
				mentions(t, w.call(4, "greet", answering(oldest, accepted("Ada"))), invalidState)
				mentions(t, w.call(5, "greet", answering(second, accepted("Ada"))), "Hello, Ada")
			})
		})
	}
}

func TestReplayedStateMovesBetweenServersAndKeys(t *testing.T) {
	older, newer := bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32)
	replica := func(price string, keys ...[]byte) *wire {
		s := newServer(t, server.WithStateKeys(keys...))
		s.Tool(func(ctx *server.Context) (string, error) { return ask(ctx, "Pay "+price+"?") }, server.Name("pay"), server.Replayable())
		return open(t, s, protocol.Latest)
	}
	first := replica("5", older).call(1, "pay")
	retry := answering(first, accepted("yes"))
	mentions(t, replica("5", newer, older).call(2, "pay", retry), `"text":"yes"`)
	mentions(t, replica("5", newer).call(2, "pay", retry), invalidState)
	mentions(t, replica("500", older).call(2, "pay", retry), "input_required", "Pay 500?")
	_, stateless, _ := strings.Cut(retry, ",")
	mentions(t, replica("5", older).call(2, "pay", stateless), "input_required")
}

func TestASessionsQuestionEnds(t *testing.T) {
	for want, end := range map[string]func(*wire){
		"Timed out waiting":           func(w *wire) { mentions(w.t, w.next(), protocol.NotificationCancelled) },
		"The client went away.":       func(w *wire) { w.in.Close() },
		"could not answer: No screen": func(w *wire) { w.write(`{"jsonrpc":"2.0","id":1,"error":{"code":-1,"message":"No screen"}}`) },
		"answer is malformed":         func(w *wire) { w.write(`{"jsonrpc":"2.0","id":1,"result":{}}`) },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(t)
			s.Tool(greet, server.Name("greet"))
			w := open(t, s, protocol.LatestHandshake)
			mentions(t, w.call("call", "greet"), protocol.MethodElicit)
			end(w)
			mentions(t, w.next(), `"id":"call"`, want)
		})
	}
}

func TestAPausedCallEndsWithItsPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, causes := newServer(t), make(chan error, 1)
		s.Tool(reporting(causes), server.Name("greet"))
		first, second := open(t, s, protocol.Latest), open(t, s, protocol.Latest)
		round := second.call(2, "greet", answering(first.call(1, "greet")))
		first.in.Close()
		synctest.Wait()
		second.call(3, "greet", answering(round))
		equal(t, len(causes), 0)
		second.in.Close()
		mentions(t, receive(t, causes), "went away")
	})
}

func TestAPausedCallOutlivesItsEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		w := open(t, s, protocol.Latest)
		for _, change := range []func(){
			func() { s.RemoveTool("greet") },
			func() { check(t, s.AddTool(returning("another"), server.Name("greet"))) },
		} {
			check(t, s.AddTool(greet, server.Name("greet")))
			round := w.call(1, "greet")
			change()
			mentions(t, w.call(2, "greet", answering(round, accepted("Ada"))), "Hello, Ada")
		}
	})
}

func TestMiddlewareAsksAboutANameThatIsNotRegistered(t *testing.T) {
	everywhere(t, withForms, func(t *testing.T, r route) {
		s := newServer(t)
		s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			if ctx.Request().Name() != "virtual" {
				return next(ctx)
			}
			text, err := ask(ctx, "answered")
			return &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: text}}}, err
		})
		equal(t, say(t, r.connect(t, s, parrot), "virtual", "{}"), "answered")
	})
}

func TestADerivedContextBoundsAQuestion(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision protocol.Revision) {
		s, start := newServer(t), time.Now()
		s.Tool(func(ctx *server.Context) string {
			bounded, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, err := greet(server.From(bounded))
			return fmt.Sprint(err, " after ", time.Since(start), ", and the call is ", ctx.Err())
		}, server.Name("greet"))
		w := open(t, s, revision)
		question := w.call(1, "greet")
		time.Sleep(2 * time.Second)
		if revision.Modern() {
			w.send(2, "tools/call", `"name":"greet"`, answering(question, accepted("late")))
		} else {
			mentions(t, w.next(), protocol.NotificationCancelled)
		}
		mentions(t, w.next(), "deadline exceeded after 1s, and the call is <nil>")
	})
}

func TestAResentLastRoundIsNeverToldToStartOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, db := newServer(t), &database{commitTakes: time.Second}
		s.Provide(db.begin)
		s.Tool(func(ctx *server.Context, _ server.Dep[tx]) (string, error) { return greet(ctx) }, server.Name("greet"))
		dropped, second := open(t, s, protocol.Latest), open(t, s, protocol.Latest)
		retry := answering(dropped.call(1, "greet"), accepted("Ada"))
		dropped.send(2, "tools/call", `"name":"greet"`, retry)
		time.Sleep(time.Second / 2)
		dropped.hangUp()
		for range 3 { // during the commit, after it, and once the state has expired
			mentions(t, second.call(3, "greet", retry), "may have taken effect", "!again")
			time.Sleep(6 * time.Minute)
		}
		equal(t, db.rows.Load(), 1)
	})
}
