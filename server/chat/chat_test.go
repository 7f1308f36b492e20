package chat_test

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/chat"
	"github.com/mcpfunc/mcpfunc/server/limit"
	"github.com/mcpfunc/mcpfunc/server/paging"
	"github.com/mcpfunc/mcpfunc/server/proxy"
	"github.com/mcpfunc/mcpfunc/server/search"
	"github.com/mcpfunc/mcpfunc/server/servertest"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	copies struct {
		Copies int `json:"copies" jsonschema:"minimum=1"`
	}
	order struct {
		Copies int  `json:"copies"`
		Model  bool `json:"model"`
	}
)

// twice asks two questions, one after the other.
func twice(ctx *server.Context) (order, error) {
	var first, second copies
	if err := ctx.Elicit("How many?", &first); err != nil {
		return order{}, err
	}
	ctx.ReportProgress(1, 2, "half")
	err := ctx.Elicit("And then?", &second)
	return order{first.Copies + second.Copies, ctx.Request().AsksThroughModel()}, err
}

func newServer(settings ...server.Setting) *server.Server {
	return server.New("Chat", server.WithLogger(slog.New(slog.DiscardHandler)), server.Settings(settings...))
}

var noForms = client.WithCapabilities(func(has *protocol.ClientCapabilities) { has.Elicitation, has.Extensions = nil, nil })

func answer(question string, copies any) map[string]any {
	return map[string]any{"handle": regexp.MustCompile(`[A-Z2-7]{26}`).FindString(question), "answer": map[string]any{"copies": copies}}
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func TestAModelAnswers(t *testing.T) {
	for name, add := range map[string]func(s *server.Server){
		"func":       func(s *server.Server) { s.Tool(twice) },
		"replayable": func(s *server.Server) { s.Tool(twice, server.Replayable()) },
		"one slot":   func(s *server.Server) { s.Use(limit.Concurrency(1)); s.Tool(twice, server.Timeout(time.Second)) },
		"mount":      func(s *server.Server) { inner := newServer(chat.Questions()); inner.Tool(twice); s.Mount("", inner) },
		"proxy": func(s *server.Server) {
			inner := newServer()
			inner.Tool(twice)
			s.Mount("", proxy.New(client.InMemory(inner)))
		},
	} {
		for _, revision := range protocol.Revisions() {
			t.Run(name+"/"+string(revision), func(t *testing.T) {
				s := newServer(chat.Questions())
				add(s)
				c := servertest.Connect(t, s, noForms, client.WithRevision(revision))
				first := c.CallError("twice", nil)
				mentions(t, first, "How many?", "answer_question", `"minimum":1`)
				mentions(t, c.CallError("answer_question", answer(first, 0)), "still open", "copies")
				second := c.CallError("answer_question", answer(first, "2"))
				mentions(t, second, "And then?")
				mentions(t, c.CallError("answer_question", answer(first, 9)), "no longer open")
				mentions(t, c.Call("answer_question", answer(second, 3)), `{"copies":5,"model":true}`)
				if progress := c.Progress(); name == "func" && len(progress) != 1 {
					t.Errorf("the progress was %v", progress)
				}
			})
		}
	}
}

func TestAHostWithFormsIsAskedItself(t *testing.T) {
	s := newServer(chat.Questions())
	s.Tool(twice)
	c := servertest.Connect(t, s)
	c.Answer(copies{1}, copies{2})
	mentions(t, c.Call("twice", nil), `{"copies":3,"model":false}`)
	for tool, err := range c.Tools(t.Context()) {
		if err != nil || tool.Name != "twice" {
			t.Errorf("it is offered %v, %v", tool.Name, err)
		}
	}
}

func TestQuestionsAtOnceAndOfOtherKinds(t *testing.T) {
	s := newServer(chat.Questions())
	s.Tool(func(ctx *server.Context) (string, error) {
		var a, b copies
		var group sync.WaitGroup
		group.Go(func() { _ = ctx.Elicit("a", &a) })
		group.Go(func() { _ = ctx.Elicit("b", &b) })
		group.Wait()
		roots, err := ctx.Roots()
		return fmt.Sprint(a.Copies+b.Copies, roots), err
	}, server.Name("both"))
	c := servertest.Connect(t, s, noForms)
	c.Answer([]protocol.Root{{URI: "file:///work"}})
	second := c.CallError("answer_question", answer(c.CallError("both", nil), 1))
	mentions(t, c.Call("answer_question", answer(second, 2)), "3 [{file:///work")
}

func TestAQuestionIsItsCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var revoked atomic.Bool
		var outcomes []string
		s := newServer(chat.Questions())
		s.Tool(twice, server.VisibleIf(func(*server.Context) bool { return !revoked.Load() }), server.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			result, err := next(ctx)
			outcomes = append(outcomes, fmt.Sprint(err))
			return result, err
		}))
		ann, bob := servertest.ConnectAs(t, s, &server.Principal{Subject: "ann"}, noForms), servertest.ConnectAs(t, s, &server.Principal{Subject: "bob"}, noForms)
		reply := answer(ann.CallError("twice", nil), 1)
		mentions(t, bob.CallError("answer_question", reply), "unknown or has expired")
		revoked.Store(true)
		_, err := ann.CallTool(t.Context(), "answer_question", reply)
		mentions(t, fmt.Sprint(err), "Unknown tool: twice")
		revoked.Store(false)
		reply["action"] = "decline"
		mentions(t, ann.CallError("answer_question", reply), "The user declined.")

		reply = answer(ann.CallError("twice", nil), 1)
		time.Sleep(11 * time.Minute)
		mentions(t, ann.CallError("answer_question", reply), "Timed out")
		mentions(t, fmt.Sprint(outcomes), "[The user declined. Timed out waiting for an answer.]")
	})
}

func TestAnOutcomeWaitsForALateAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(chat.Questions())
		s.Tool(func(ctx *server.Context) string {
			brief, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			return fmt.Sprint("went on: ", server.From(brief).Elicit("Quick?", new(copies)))
		}, server.Name("impatient"))
		c := servertest.Connect(t, s, noForms)
		question := c.CallError("impatient", nil)
		time.Sleep(2 * time.Minute)
		mentions(t, c.Call("answer_question", answer(question, 1)), "went on")
	})
}

func TestCancellingTheAnswerCancelsTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stopped := make(chan error, 1)
		s := newServer(chat.Questions())
		s.Tool(func(ctx *server.Context) {
			_ = ctx.Elicit("Go?", new(copies))
			<-ctx.Done()
			stopped <- context.Cause(ctx)
		}, server.Name("slow"))
		c := servertest.Connect(t, s, noForms)
		_, _ = c.CallTool(t.Context(), "answer_question", answer(c.CallError("slow", nil), 1), client.Timeout(time.Second))
		mentions(t, fmt.Sprint(<-stopped), "cancelled")
	})
}

func TestAHostThatLeavesEndsItsCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(chat.Questions())
		s.Tool(twice)
		c := servertest.Connect(t, s, noForms)
		c.CallError("twice", nil)
		began := time.Now()
		if _, _ = c.Close(), s.Shutdown(t.Context()); time.Since(began) > time.Second {
			t.Errorf("the server took %v to stop", time.Since(began))
		}
	})
}

func TestConfirmNeedsItsAuthorsWord(t *testing.T) {
	s := newServer(chat.Questions())
	sure := server.Confirm(func() string { return "Sure?" })
	s.Tool(func() string { return "done" }, server.Name("strict"), sure)
	s.Tool(func() string { return "done" }, server.Name("lax"), sure, server.ConfirmThroughModel())
	upstream := newServer(chat.Questions())
	upstream.Tool(func() string { return "done" }, server.Name("strict"), sure)
	s.Mount("up", proxy.New(client.InMemory(upstream)))
	c := servertest.Connect(t, s, noForms)
	mentions(t, c.CallError("strict", nil), "cannot ask", "Nothing was done")
	mentions(t, c.CallError("up_strict", nil), "cannot ask", "Nothing was done")
	reply := answer(c.CallError("lax", nil), nil)
	reply["answer"] = map[string]any{"confirm": true}
	mentions(t, c.Call("answer_question", reply), "done")
}

func TestAHandlerKeepsItsStateOverAForm(t *testing.T) {
	s := newServer(chat.Questions())
	s.Tool(func(ctx *server.Context) (string, error) {
		if ctx.Request().State() == nil {
			return "", server.NeedInput(protocol.Questions{"roots": &protocol.ListRootsParams{}}, []byte("own"))
		}
		err := ctx.Elicit("How many?", new(copies))
		return fmt.Sprintf("%s %s", ctx.Request().State(), ctx.Request().Answers()["roots"]), err
	}, server.Name("rounds"))
	c := servertest.Connect(t, s, noForms)
	c.Answer([]protocol.Root{{URI: "file:///work"}})
	mentions(t, c.Call("answer_question", answer(c.CallError("rounds", nil), 1)), "own", "file:///work")
}

func TestAHandlerHearsThatItsHostCouldNotAnswer(t *testing.T) {
	s := newServer(chat.Questions())
	s.Tool(func(ctx *server.Context) string {
		_ = ctx.Elicit("Go?", new(copies))
		_, err := ctx.Roots()
		return fmt.Sprint("went on: ", err)
	}, server.Name("look"))
	c := servertest.Connect(t, s, noForms, client.WithRevision(protocol.LatestHandshake), client.WithCallbacks(client.Callbacks{
		Roots: func(context.Context) ([]protocol.Root, error) {
			return nil, protocol.Errorf(protocol.CodeInternalError, "No folder is open.")
		},
	}))
	mentions(t, c.Call("answer_question", answer(c.CallError("look", nil), 1)), "went on", "No folder is open.")
}

func TestAnotherVariantResumesNoCall(t *testing.T) {
	var demoted atomic.Bool
	s := newServer(chat.Questions())
	s.Tool(twice, server.VisibleIf(func(*server.Context) bool { return !demoted.Load() }))
	s.Tool(func() {}, server.Name("twice"), server.VisibleIf(func(*server.Context) bool { return true }))
	c := servertest.Connect(t, s, noForms)
	reply := answer(c.CallError("twice", nil), 1)
	demoted.Store(true)
	_, err := c.CallTool(t.Context(), "answer_question", reply)
	mentions(t, fmt.Sprint(err), "Unknown tool: twice")
}

func TestAnAnswerEvictsNoPausedCall(t *testing.T) {
	s := newServer(chat.Questions(), server.WithLimits(server.Limits{Paused: 1}))
	s.Tool(twice)
	c := servertest.Connect(t, s, noForms)
	second := c.CallError("answer_question", answer(c.CallError("twice", nil), 1))
	mentions(t, c.Call("answer_question", answer(second, 2)), `"copies":3`)
}

func TestEverythingTogether(t *testing.T) {
	sure := server.Options(server.Confirm(func() string { return "Sure?" }), server.ConfirmThroughModel())
	for _, settings := range [][]server.Setting{{chat.Questions(), paging.Results(1000), search.Tools()}, {search.Tools(), paging.Results(1000), chat.Questions()}} {
		for _, revision := range []protocol.Revision{protocol.Latest, protocol.LatestHandshake} {
			upstream := newServer()
			upstream.Tool(func(ctx *server.Context) (string, error) {
				err := ctx.Elicit("How many?", new(copies))
				return strings.Repeat("line\n", 210) + "end", err
			}, server.Name("long"), tasks.Optional())
			inner := newServer()
			inner.Use(limit.Concurrency(1))
			inner.Mount("", proxy.New(client.InMemory(upstream)))
			s := newServer(settings...)
			s.Mount("in", inner, server.For("long", sure), server.Guard(func(*server.Context) error { return nil }))
			as := func(tenant string) *servertest.Client {
				return servertest.ConnectAs(t, s, &server.Principal{Subject: "ann", Tenant: tenant}, noForms, client.WithRevision(revision))
			}
			ann, other := as("a"), as("b")
			reply := answer(ann.CallError("call_tool", map[string]any{"name": "in_long"}), nil)
			reply["answer"] = map[string]any{"confirm": true}
			mentions(t, other.CallError("answer_question", reply), "unknown or has expired")
			mentions(t, ann.CallError("call_read_only_tool", map[string]any{"name": "answer_question", "arguments": reply}), "not read-only")
			question := ann.CallError("call_tool", map[string]any{"name": "answer_question", "arguments": reply})
			more := map[string]any{"handle": regexp.MustCompile(`[A-Z2-7]{26}-1`).FindString(ann.Call("answer_question", answer(question, 1)))}
			mentions(t, other.CallError("read_more", more), "unknown or has expired")
			mentions(t, ann.Call("read_more", more), "line\nend")
		}
	}
}

func TestAnUpstreamAsksThroughProxies(t *testing.T) {
	s := newServer(chat.Questions())
	s.Tool(twice)
	for range 2 {
		gateway := newServer()
		gateway.Mount("", proxy.New(client.InMemory(s)))
		defer func(s *server.Server) { _ = s.Shutdown(t.Context()) }(s)
		s = gateway
	}
	defer func() { _ = s.Shutdown(t.Context()) }()
	forms := client.WithCapabilities(func(has *protocol.ClientCapabilities) {
		has.Elicitation = &protocol.ElicitationCapability{Form: new(protocol.Capability)}
	})
	for want, has := range map[int]client.Option{1: forms, 2: noForms} {
		c, err := client.Connect(t.Context(), client.InMemory(s), has)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		if tools, err := client.Collect(c.Tools(t.Context())); len(tools) != want {
			t.Fatalf("got %v, %v; want %d tools", tools, err, want)
		} else if want == 1 {
			continue
		}
		result, err := c.CallTool(t.Context(), "twice", nil)
		for i := 0; i < 2 && err == nil; i++ {
			result, err = c.CallTool(t.Context(), "answer_question", answer(client.Text(result), 2))
		}
		if err != nil {
			t.Fatal(err)
		}
		mentions(t, client.Text(result), `"copies":4`)
	}
}

func TestAnAnswerThatIsInterruptedMayHaveTakenEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(chat.Questions())
		s.Tool(func(ctx *server.Context) error {
			defer time.Sleep(3 * time.Second)
			return ctx.Elicit("How many?", new(copies))
		}, server.Name("order"))
		c, err := client.Connect(t.Context(), client.InMemory(s), noForms)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		question, _ := c.CallTool(t.Context(), "order", nil)
		stopping, cancel := context.WithCancel(t.Context())
		cancel()
		time.AfterFunc(time.Second, func() { _ = s.Shutdown(stopping) })
		_, err = client.Call[string](t.Context(), c, "answer_question", answer(client.Text(question), 1))
		mentions(t, fmt.Sprint(err), "The server is shutting down. The call may have taken effect.")
		time.Sleep(time.Minute)
	})
}
