package server_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func TestAHandlerThatIgnoresShutdownCostsNoReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, stuck := newServer(t), make(chan struct{})
		defer close(stuck)
		s.Tool(func(*server.Context) { <-stuck }, server.Name("stuck"))
		web, w := hosted(t, s), open(t, s, protocol.Latest)
		w.write(modernListen)
		w.next()
		w.write(calling(protocol.Latest, 2, "stuck"))
		posted := make(chan string, 1)
		go func() { posted <- web.post(calling(protocol.Latest, 1, "stuck")).String() }()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() { _ = s.Shutdown(ctx) }()
		mentions(t, w.next(), `"id":2`, "shutting down")
		mentions(t, w.next(), `"id":1`, `"result"`)
		mentions(t, receive(t, posted), "shutting down")
	})
}

func TestShutdownCancelsAStartThatIsUnderWay(t *testing.T) {
	for name, wait := range map[string]func(context.Context) error{
		"heeds":   func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		"ignores": func(context.Context) error { time.Sleep(time.Minute); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log logbook
				s, posted := newServer(t), make(chan string, 1)
				s.Lifespan(func() (pool, func(error) error, error) { return opening(&log, pool("pool"), nil) })
				s.Lifespan(func(ctx context.Context) (tx, error) { return "", wait(ctx) })
				web := hosted(t, s)
				go func() { posted <- web.post(modernList).String() }()
				synctest.Wait()
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				start := time.Now()
				err := s.Shutdown(ctx)
				equal(t, fmt.Sprint(time.Since(start), " ", err), map[string]string{"heeds": "0s <nil>", "ignores": "1s context deadline exceeded"}[name])
				<-posted
				synctest.Wait()
				mentions(t, &log, map[string]string{"heeds": "undo pool", "ignores": "commit pool"}[name])
			})
		})
	}
}
