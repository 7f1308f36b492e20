package limit_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/limit"
	"github.com/mcpfunc/mcpfunc/server/servertest"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

func ask(ctx *server.Context) error {
	var answer struct {
		Note string `json:"note,omitempty"`
	}
	return ctx.Elicit("Any note?", &answer)
}

// answerAfter is a user who takes time.
func answerAfter(d time.Duration) client.Option {
	return client.WithCallbacks(client.Callbacks{Elicit: func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
		time.Sleep(d)
		return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: []byte("{}")}, nil
	}})
}

// begin starts a call that must succeed, and returns when it has got as far as it can.
func begin(t *testing.T, calls *sync.WaitGroup, c *servertest.Client, tool string) {
	calls.Go(func() {
		if _, err := client.Call[string](t.Context(), c.Client, tool, nil); err != nil {
			t.Error(err)
		}
	})
	synctest.Wait()
}

func work() string {
	time.Sleep(10 * time.Second)
	return "done"
}

func TestExcessIsRefused(t *testing.T) {
	eachEra(t, func(t *testing.T, era client.Option) {
		s := server.New("test")
		s.Tool(work, server.Use(limit.Concurrency(2)))
		s.Tool(hello)
		c := servertest.Connect(t, s, era)
		var calls sync.WaitGroup
		for range 2 {
			begin(t, &calls, c, "work")
			begin(t, &calls, servertest.ConnectAs(t, s, &server.Principal{Subject: "ada"}, era), "work")
			if got := wantRefusal(t, c, "work", time.Second); got != "Too many requests: the limit is 2 at a time. Retry in 1s." {
				t.Errorf("the message is %q", got)
			}
			c.Call("hello", nil)
			calls.Wait()
		}
	})
}

func TestPausedCallsHoldNoSlotAndResumeInTurn(t *testing.T) {
	eachEra(t, func(t *testing.T, era client.Option) {
		var working atomic.Int32
		s := server.New("test")
		s.Tool(func(ctx *server.Context) (string, error) {
			if err := ask(ctx); err != nil {
				return "", err
			}
			defer working.Add(-1)
			if n := working.Add(1); n > 1 {
				t.Errorf("%d calls are working", n)
			}
			return work(), nil
		}, server.Name("order"), server.Use(limit.Concurrency(1)), server.Timeout(15*time.Second))
		c := servertest.Connect(t, s, era, answerAfter(time.Minute))
		var calls sync.WaitGroup
		for range 3 {
			begin(t, &calls, c, "order")
		}
		time.Sleep(75 * time.Second)
		wantRefusal(t, c, "order", time.Second)
		calls.Wait()
		c.Call("order", nil)
	})
}

func TestSlotComesBackHoweverACallEnds(t *testing.T) {
	eachEra(t, func(t *testing.T, era client.Option) {
		s, one := server.New("test", server.WithLogger(slog.New(slog.DiscardHandler))), server.Use(limit.Concurrency(1))
		s.Tool(work, one)
		s.Tool(func() { panic("no") }, server.Name("panic"), one)
		s.Tool(func(ctx context.Context) { <-ctx.Done() }, server.Name("hang"), one)
		s.Tool(ask, one)
		s.Tool(func(ctx *server.Context) {
			go func() { _ = ask(ctx) }()
			time.Sleep(6 * time.Second)
		}, server.Name("abandon"), one)
		c := servertest.Connect(t, s, era, answerAfter(5*time.Second))
		var calls sync.WaitGroup
		for _, test := range []struct {
			tool     string
			patience time.Duration
		}{{"panic", time.Second}, {"hang", time.Second}, {"ask", 7 * time.Second}, {"abandon", 7 * time.Second}} {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), test.patience)
				defer cancel()
				_, _ = c.CallTool(ctx, test.tool, nil)
			})
			time.Sleep(2 * time.Second)
			begin(t, &calls, c, "work") // so the last two end while they wait for a slot
			time.Sleep(8 * time.Second)
			wantRefusal(t, c, "work", time.Second)
			calls.Wait()
		}
		c.Call("work", nil)
	})
}

func TestATaskKeepsItsSlot(t *testing.T) {
	for name, register := range map[string]func(*server.Server, any){
		"limit first": func(s *server.Server, fn any) {
			s.Tool(fn, server.Name("job"), server.Use(limit.Concurrency(1)), tasks.Optional())
		},
		"task first": func(s *server.Server, fn any) {
			s.Tool(fn, server.Name("job"), tasks.Optional(), server.Use(limit.Concurrency(1)))
		},
		"whole server": func(s *server.Server, fn any) {
			s.Use(limit.Concurrency(1))
			s.Tool(fn, server.Name("job"), tasks.Optional())
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := server.New("test")
				register(s, func(ctx *server.Context) (string, error) {
					work()
					if err := ask(ctx); err != nil {
						return "", err
					}
					return work(), nil
				})
				c := servertest.Connect(t, s, answerAfter(time.Minute))
				var calls sync.WaitGroup
				begin(t, &calls, c, "job")
				if _, err := c.CallTool(t.Context(), "job", nil); err == nil || !strings.Contains(err.Error(), "1 at a time") {
					t.Errorf("while a task works, another got %v", err)
				}
				time.Sleep(30 * time.Second)
				begin(t, &calls, c, "job") // the first is waiting for its answer
				calls.Wait()
				c.Call("job", nil)
			})
		})
	}
}

func TestATaskThatHoldsTheLastSlotCanBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := server.New("test")
		s.Use(limit.Concurrency(1))
		s.Tool(func(ctx context.Context) { <-ctx.Done() }, server.Name("hang"), tasks.Optional())
		s.Tool(hello)
		c := servertest.Connect(t, s)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := c.CallTool(ctx, "hang", nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("following the task ended with %v", err)
		}
		synctest.Wait()
		c.Call("hello", nil)
	})
}

func TestListeningTakesNoSlot(t *testing.T) {
	eachEra(t, func(t *testing.T, era client.Option) {
		s := server.New("test")
		s.Use(limit.Concurrency(1))
		s.Tool(hello)
		c := servertest.Connect(t, s, era)
		c.Watch()
		if got := c.Call("hello", nil); got != "hello" {
			t.Errorf("got %q", got)
		}
	})
}
