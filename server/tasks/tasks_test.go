package tasks_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/limit"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type answer struct {
	Name string `json:"name"`
}

func work(ctx *server.Context, seconds int) (string, error) {
	for second := range seconds {
		ctx.ReportProgress(float64(second), float64(seconds), "")
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return "worked", nil
}

func askBoth(ctx *server.Context) string {
	var a, b answer
	var group sync.WaitGroup
	group.Go(func() { _ = ctx.Elicit("a", &a) })
	group.Go(func() { _ = ctx.Elicit("b", &b) })
	group.Wait()
	return fmt.Sprint(len(a.Name + b.Name))
}

func newServer(t *testing.T, limits tasks.Limits) *server.Server {
	s := server.New("Tasks", server.WithLogger(slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { _ = s.Shutdown(t.Context()) })
	tasks.SetLimits(s, limits)
	s.Tool(work, server.Name("work"), server.Params("seconds"), tasks.Optional())
	s.Tool(askBoth, server.Name("ask"), tasks.Optional())
	s.Tool(askBoth, server.Name("replay"), tasks.Optional(), server.Replayable())
	s.Tool(func() error { return server.Errorf("Out of paper.") }, server.Name("refuse"), tasks.Required())
	s.Tool(func() { panic("secret") }, server.Name("crash"), tasks.Optional())
	return s
}

// A peer speaks the extension by hand.
type peer struct {
	t   *testing.T
	in  io.Writer
	out *json.Decoder
}

func dial(t *testing.T, s *server.Server, user string) peer {
	return dialAs(t, s, &server.Principal{Subject: user})
}

func dialAs(t *testing.T, s *server.Server, caller *server.Principal) peer {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	go func() {
		_ = s.Serve(server.Authenticated(t.Context(), caller), serverIn, serverOut)
	}()
	t.Cleanup(func() { out.Close() })
	return peer{t, in, json.NewDecoder(out)}
}

type message struct {
	Result, Params struct {
		protocol.Task
		Type          string `json:"resultType"`
		Notifications json.RawMessage
	}
	Error *protocol.Error
}

func (p peer) next() (m message) {
	p.t.Helper()
	if err := p.out.Decode(&m); err != nil {
		p.t.Fatal(err)
	}
	return m
}

func (p peer) send(method, members string, args ...any) message {
	p.t.Helper()
	fmt.Fprintf(p.in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s,"_meta":{%q:"2026-07-28",%q:{"elicitation":{},"extensions":{%q:{}}}}}}`+"\n",
		method, fmt.Sprintf(members, args...), protocol.MetaRevision, protocol.MetaClientCapabilities, protocol.ExtensionTasks)
	return p.next()
}

func (p peer) start(tool, arguments string) string {
	p.t.Helper()
	m := p.send("tools/call", `"name":%q,"arguments":%s`, tool, arguments)
	if m.Result.Type != protocol.ResultTask || m.Result.Status != protocol.TaskWorking {
		p.t.Fatalf("got %+v, %v", m.Result, m.Error)
	}
	return m.Result.ID
}

// expect polls a task once things have settled.
func (p peer) expect(id string, parts ...string) protocol.Task {
	p.t.Helper()
	time.Sleep(100 * time.Millisecond)
	m := p.send("tasks/get", `"taskId":%q`, id)
	text, _ := json.Marshal(m)
	mentions(p.t, string(text), parts...)
	return m.Result.Task
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %q in %s", part, text)
		}
	}
}

func TestATaskFromStartToExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, tasks.Limits{KeepFor: time.Minute})
		ada, bob := dial(t, s, "ada"), dial(t, s, "bob")
		id := ada.start("work", `{"seconds":200}`)
		time.Sleep(150 * time.Second)
		if task := ada.expect(id, `"working"`, "150 of 200"); *task.TTLMillis < 200_000 {
			t.Errorf("the time to live is only %d ms", *task.TTLMillis)
		}
		for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
			mentions(t, fmt.Sprint(bob.send(method, `"taskId":%q`, id).Error), "unknown, or has expired", "-32602")
		}
		time.Sleep(109 * time.Second)
		ada.send("tasks/cancel", `"taskId":%q`, id)
		ada.expect(id, `"completed"`, "worked", `"ttlMs":260000`)
		time.Sleep(time.Second)
		ada.expect(id, "has expired")
	})
}

func TestHowTasksEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, tasks.Limits{RunFor: time.Minute})
		p := dial(t, s, "ada")
		p.expect(p.start("refuse", "{}"), `"completed"`, `"isError":true`, "Out of paper.")
		p.expect(p.start("work", "{}"), `"completed"`, `"isError":true`, "seconds")
		p.expect(p.start("crash", "{}"), `"failed"`, "-32603", "!secret")
		cancelled, overlong := p.start("work", `{"seconds":99}`), p.start("work", `{"seconds":99}`)
		p.send("tasks/cancel", `"taskId":%q`, cancelled)
		p.expect(cancelled, `"cancelled"`, `!"error"`)
		time.Sleep(time.Minute)
		p.expect(overlong, `"failed"`, "limit of 1m0s")
	})
}

func TestQuestionsAreAnsweredOneAtATime(t *testing.T) {
	for _, tool := range []string{"ask", "replay"} {
		synctest.Test(t, func(t *testing.T) {
			p := dial(t, newServer(t, tasks.Limits{}), "ada")
			id := p.start(tool, "{}")
			reply := func(key, name string) {
				p.send("tasks/update", `"taskId":%q,"inputResponses":{%q:{"action":"accept","content":{"name":%q}}}`, id, key, name)
			}
			p.expect(id, "input_required", "question-1", map[string]string{"ask": "question-2", "replay": "!question-2"}[tool])
			reply("question-3", "early")
			reply("question-1", "x")
			reply("question-1", "again")
			p.expect(id, "input_required", "!question-1", "question-2")
			reply("question-2", "yy")
			p.expect(id, "completed", `"text":"3"`)

			abandoned := p.start(tool, "{}")
			time.Sleep(11 * time.Minute)
			p.expect(abandoned, "!input_required", "!working")
		})
	}
}

func TestStatusNotifications(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, tasks.Limits{})
		ada, bob := dial(t, s, "ada"), dial(t, s, "bob")
		own, other := ada.start("work", `{"seconds":2}`), bob.start("work", `{"seconds":1}`)
		time.Sleep(time.Second / 2)
		ack := ada.send("subscriptions/listen", `"notifications":{"taskIds":[%q,%q,"none"]}`, own, other)
		mentions(t, string(ack.Params.Notifications), own, "!"+other, "!none")
		for _, want := range []string{"working 1 of 2", "completed "} {
			task := ada.next().Params
			mentions(t, fmt.Sprintf("%s %s %s %v", task.ID, task.Status, task.StatusMessage, task.Meta), own+" "+want, "subscriptionId:1")
		}
	})
}

func TestTasksAreBounded(t *testing.T) {
	for name, limits := range map[string]tasks.Limits{"running": {Running: 10}, "kept": {Kept: 10}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newServer(t, limits)
				refusal := func(p peer) string { return fmt.Sprint(p.send("tools/call", `"name":"refuse"`).Error) }
				ada := dial(t, s, "ada")
				ada.start("work", `{"seconds":5}`)
				mentions(t, refusal(ada), "Your tasks are at the limit")
				for i := range 9 {
					dial(t, s, fmt.Sprint(i)).start("work", `{"seconds":5}`)
				}
				mentions(t, refusal(dial(t, s, "bob")), "The server's tasks are at the limit")
				time.Sleep(2 * time.Hour)
				ada.start("refuse", "{}")
			})
		})
	}
}

func TestShutdownWaitsForTasksAndRollsBackTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, outcomes := newServer(t, tasks.Limits{}), make(chan error, 2)
		s.Provide(func() (answer, func(error) error, error) {
			return answer{}, func(outcome error) error { outcomes <- outcome; return nil }, nil
		})
		s.Tool(func(ctx *server.Context, seconds int, _ server.Dep[answer]) (string, error) {
			return work(ctx, seconds)
		},
			server.Name("held"), server.Params("seconds"), tasks.Optional())
		p := dial(t, s, "ada")
		p.start("held", `{"seconds":2}`)
		p.start("held", `{"seconds":99}`)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_ = s.Shutdown(ctx)
		close(outcomes)
		mentions(t, fmt.Sprint(<-outcomes, <-outcomes), "<nil> The server is shutting down.")
	})
}

func TestTheClientFollowsATaskOrMakesAPlainCall(t *testing.T) {
	without := client.WithCapabilities(func(has *protocol.ClientCapabilities) { clear(has.Extensions) })
	answering := client.WithCallbacks(client.Callbacks{Elicit: func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
		return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: json.RawMessage(`{"name":"ab"}`)}, nil
	}})
	for name, option := range map[string]client.Option{
		"task": client.WithRevision(protocol.Latest), "modern": without, "handshake": client.WithRevision(protocol.LatestHandshake),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, err := client.Connect(t.Context(), client.InMemory(newServer(t, tasks.Limits{})), answering, option)
				if err != nil {
					t.Fatal(err)
				}
				defer c.Close()
				mentions(t, fmt.Sprintln(client.Call[string](t.Context(), c, "ask", nil)), "4 <nil>")
				mentions(t, fmt.Sprintln(client.Call[string](t.Context(), c, "refuse", nil)), map[bool]string{true: "Out of paper.", false: "runs only as a task"}[name == "task"])
			})
		})
	}
}

func TestAnAnswerIsNotKeptOnceItIsTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, tasks.Limits{})
		ada, name := dial(t, s, "ada"), strings.Repeat("x", 1000)
		id := ada.start("ask", "{}")
		for key := range ada.expect(id, "input_required").Questions {
			ada.send("tasks/update", `"taskId":%q,"inputResponses":{%q:{"action":"accept","content":{"name":%q}}}`, id, key, name)
		}
		ada.expect(id, "completed", "2000")
		record, _ := s.Store().Get(t.Context(), fmt.Sprintf("%s/v1/%x", protocol.ExtensionTasks, sha256.Sum256([]byte(id))))
		mentions(t, fmt.Sprint(record), "completed", "!"+name)
	})
}

func TestAFailureCountsAsMuchAsAResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, tasks.Limits{KeptBytes: 1000})
		s.Tool(func() error { return protocol.Errorf(1, "%1000s", "") }, server.Name("fail"), tasks.Optional())
		ada := dial(t, s, "ada")
		ada.expect(ada.start("fail", "{}"), "failed")
		mentions(t, fmt.Sprint(ada.send("tools/call", `"name":"fail"`).Error), "at the limit")
	})
}

func TestAListenLooksAtEachTaskOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ada := dial(t, newServer(t, tasks.Limits{}), "ada")
		id := ada.start("refuse", "{}")
		ada.expect(id, "completed")
		honoured := ada.send("subscriptions/listen", `"notifications":{"taskIds":[%q,%[1]q]}`, id).Params.Notifications
		mentions(t, string(honoured), fmt.Sprintf("[%q]", id))
	})
}

func TestTheClientWaitsOutARateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, tasks.Limits{})
		s.Use(limit.Rate(2, 10*time.Minute))
		c, err := client.Connect(t.Context(), client.InMemory(s))
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		mentions(t, fmt.Sprintln(client.Call[string](t.Context(), c, "work", map[string]int{"seconds": 3})), "worked <nil>")
	})
}

func TestMiddlewareSeesAndChangesATasksOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, seen := newServer(t, tasks.Limits{}), make(chan string, 10)
		s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			result, err := next(ctx)
			if ctx.Request().Method() != protocol.MethodCallTool {
				return result, err
			}
			if seen <- fmt.Sprintf("%T %v", result, err); err != nil {
				return nil, err
			}
			return &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: "[redacted]"}}}, nil
		})
		p := dial(t, s, "ada")
		p.expect(p.start("work", `{"seconds":0}`), "completed", "[redacted]", "!worked")
		p.expect(p.start("refuse", "{}"), "completed", "Out of paper.")
		id := p.start("replay", "{}")
		for _, key := range []string{"question-1", "question-2"} {
			p.expect(id, key)
			p.send("tasks/update", `"taskId":%q,"inputResponses":{%q:{"action":"accept","content":{"name":"x"}}}`, id, key)
		}
		p.expect(id, "completed", "[redacted]")
		close(seen)
		mentions(t, fmt.Sprintf("%s|%s|%s|%s.", <-seen, <-seen, <-seen, <-seen), "*protocol.CallToolResult <nil>|<nil> Out of paper.|*protocol.CallToolResult <nil>|.")
	})
}

func TestLimitsAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, tasks.Limits{RunFor: time.Second})
		tasks.SetLimits(s, tasks.Limits{KeepFor: time.Minute})
		p := dial(t, s, "ada")
		id := p.start("work", `{"seconds":9}`)
		time.Sleep(2 * time.Second)
		p.expect(id, "limit of 1s", `"ttlMs":61000`)
	})
}

func TestAnOrphanThatHadReportedProgressStaysReadable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dead, heir := newServer(t, tasks.Limits{}), newServer(t, tasks.Limits{})
		id := dial(t, dead, "ada").start("work", `{"seconds":20}`)
		c, err := client.Connect(server.Authenticated(t.Context(), &server.Principal{Subject: "ada"}), client.InMemory(heir))
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		time.Sleep(10 * time.Second)
		key := fmt.Sprintf("%s/v1/%x", protocol.ExtensionTasks, sha256.Sum256([]byte(id)))
		record, _ := dead.Store().Get(t.Context(), key)
		_ = heir.Store().Put(t.Context(), key, record, time.Hour)
		for range 2 {
			var task protocol.Task
			if err := c.Do(t.Context(), protocol.MethodGetTask, &protocol.TaskParams{ID: id}, &task); err != nil || task.Status != protocol.TaskFailed {
				t.Errorf("got %v, %v; want a failed task", task.Status, err)
			}
		}
		time.Sleep(20 * time.Second)
	})
}
