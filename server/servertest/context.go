package servertest

import (
	"context"
	"encoding/json"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// lendMethod begins a call whose Context a Client borrows.
const lendMethod = "servertest/context"

// clientKey is the context key under which a request finds the Client that sent it.
type clientKey struct{}

// Context returns a Context for calling a handler directly. It has the server's
// resources and lifespans, and c's revision and caller. Its questions go to the
// script, and its notifications to the record. It ends with the test.
//
// It belongs to a paused call of the method "servertest/context", which middleware must let through.
func (c *Client) Context() *server.Context {
	c.t.Helper()
	usageOf(c.server).lending.Do(func() { c.server.Method(lendMethod, lend) })
	c.must(c.Do(c.t.Context(), lendMethod, nil, nil))
	return <-c.lent
}

// lend detaches its call, and keeps it going until the test ends.
func lend(ctx *server.Context) error {
	c, ok := ctx.Value(clientKey{}).(*Client)
	if !ok {
		return server.Errorf("%s is for a servertest.Client.", lendMethod)
	}
	defer ctx.Pause()()
	stop, err := server.Detach(ctx, &protocol.EmptyResult{}, server.Delegate{
		Ask: func(ctx context.Context, q protocol.Question) (json.RawMessage, error) {
			result, err := c.script.reply(ctx, q)
			if err != nil {
				return nil, err
			}
			return rawjson.Marshal(result)
		},
		Progress: func(report protocol.ProgressParams) {
			encoded, _ := rawjson.Marshal(report) // its numbers are finite
			c.record.add(protocol.NotificationProgress, encoded)
		},
		Notify: c.record.add,
		Done:   func(json.RawMessage, *protocol.Error) {},
	})
	if err != nil {
		return err
	}
	defer context.AfterFunc(c.t.Context(), func() { stop(nil) })()
	c.lent <- ctx
	<-ctx.Done()
	return nil
}
