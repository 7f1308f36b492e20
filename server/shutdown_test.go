package server_test

import (
	"context"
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
