// Package replicas runs three server processes on one Redis, behind a round-robin balancer.
package replicas

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/testkit/redistest"
	"github.com/mcpfunc/mcpfunc/interop/conformance"
	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
	"github.com/mcpfunc/mcpfunc/protocol"
)

type fleet struct {
	redis     *redistest.Server
	processes []*exec.Cmd
	urls      []string
	url       string       // of the balancer
	alive     atomic.Int64 // how many of the last replicas it uses
}

func start(t *testing.T, pkg string, redisFlags ...string) *fleet {
	program, f := rig.Build(t, pkg), &fleet{redis: redistest.Start(t, redisFlags...)}
	for range 3 {
		port := rig.FreePort(t)
		cmd := rig.Command(t, program, "-http", "127.0.0.1:"+port, "-redis", f.redis.Addr)
		rig.Serve(t, cmd, port)
		f.processes, f.urls = append(f.processes, cmd), append(f.urls, "http://127.0.0.1:"+port)
	}
	var turn atomic.Int64
	f.alive.Store(3)
	f.url = redistest.BalanceBy(t, func(string) string { return f.urls[2-turn.Add(1)%f.alive.Load()] }) + "/mcp"
	return f
}

func TestConformanceThroughABalancer(t *testing.T) {
	conformance.Run(t, start(t, rig.Everything).url)
}

// connect tries until it meets a live replica at every step.
func connect(t *testing.T, url string, options ...client.Option) (c *client.Client) {
	redistest.Eventually(t, "a client connects", func() bool {
		var err error
		c, err = client.Connect(t.Context(), client.HTTP{URL: url}, options...)
		return err == nil
	})
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// A user answers every question with its own name, and keeps the count that it last read.
type user struct {
	*client.Client
	name  string
	seen  atomic.Value
	calls atomic.Int64
}

func newUser(t *testing.T, url string, revision protocol.Revision, name string) *user {
	u := &user{name: name}
	u.Client = connect(t, url, client.WithRevision(revision), client.WithTimeout(5*time.Second), client.WithCallbacks(client.Callbacks{
		Elicit: func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
			return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: fmt.Appendf(nil, `{"name":%q}`, name)}, nil
		},
	}))
	changes, err := u.Listen(t.Context(), protocol.Filter{URIs: []string{"count://"}})
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for range changes {
			for t.Context().Err() == nil && !u.read(t.Context()) {
				time.Sleep(20 * time.Millisecond)
			}
		}
	}()
	return u
}

func (u *user) read(ctx context.Context) bool {
	count, err := u.ReadResource(ctx, "count://")
	if err == nil {
		u.seen.Store(count.Contents[0].Text)
	}
	return err == nil
}

// work may fail while things are down, but must never get another user's answer.
func (u *user) work(ctx context.Context, t *testing.T) {
	for i := 0; i < 5000 && ctx.Err() == nil; i++ {
		ticket := fmt.Sprint(u.name, "#", i)
		if got, err := client.Call[string](ctx, u.Client, "sign", map[string]string{"ticket": ticket}); err != nil {
			time.Sleep(20 * time.Millisecond)
		} else if u.calls.Add(1); got != ticket+" signed by "+u.name {
			t.Errorf("%s got %q", ticket, got)
		}
	}
}

func TestLoadThroughADeathAndARestart(t *testing.T) {
	f := start(t, "./testdata/counter", "--appendonly", "yes", "--appendfsync", "always")
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	var users []*user
	var working sync.WaitGroup
	for i := range 12 {
		u := newUser(t, f.url, []protocol.Revision{protocol.Latest, protocol.LatestHandshake}[i%2], fmt.Sprint("user", i))
		users = append(users, u)
		working.Go(func() { u.work(ctx, t) })
	}
	everyoneProgresses := func() {
		for _, u := range users {
			before := u.calls.Load()
			redistest.Eventually(t, u.name+" completes calls", func() bool { return u.calls.Load() >= before+2 })
		}
	}
	everyoneProgresses()
	_ = f.processes[0].Process.Kill()
	f.alive.Store(2) // as a balancer's health check would find
	everyoneProgresses()
	f.redis.Kill()
	time.Sleep(time.Second) // the outage
	f.redis.Revive()
	everyoneProgresses()
	stop()
	working.Wait()

	direct := connect(t, f.urls[1]+"/mcp")
	for _, u := range users {
		redistest.Eventually(t, u.name+" sees the final count", func() bool {
			final, err := direct.ReadResource(t.Context(), "count://")
			return err == nil && u.seen.Load() == final.Contents[0].Text
		})
	}
}

func TestATaskWhoseProcessIsKilledFails(t *testing.T) {
	f := start(t, "./testdata/counter")
	// The client's own polls follow the task; only the call itself goes to the doomed replica.
	doomedFirst := redistest.BalanceBy(t, func(method string) string {
		if method == protocol.MethodCallTool {
			return f.urls[0]
		}
		return f.urls[1]
	})
	_, err := connect(t, doomedFirst+"/mcp").CallTool(t.Context(), "linger", nil, client.OnProgress(func(protocol.ProgressParams) {
		_ = f.processes[0].Process.Kill()
	}))
	if err == nil || !strings.Contains(err.Error(), "was not run again") {
		t.Errorf("got %v", err)
	}
}
