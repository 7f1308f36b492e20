package servertest

import (
	"context"
	"encoding/json"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// lendMethod shows a Client how the server sees it.
const lendMethod = "servertest/context"

// clientKey is the context key under which a request finds the Client that sent it.
type clientKey struct{}

// Context returns a Context for calling a handler directly, as if c had called
// it as a tool. It has the server's resources and lifespans, and c's revision and
// caller. Its questions go to the script, and its notifications to the record.
// It ends with the test.
//
// Middleware sees one request for it, of the method "servertest/context".
func (c *Client) Context() *server.Context {
	c.t.Helper()
	usageOf(c.server).lending.Do(func() { c.server.Method(lendMethod, lend) })
	c.must(c.Do(c.t.Context(), lendMethod, nil, nil, withProgress))
	model := c.model.Load()
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(model.Context))
	context.AfterFunc(c.t.Context(), func() { cancel(nil) })
	return server.From(&call.Call{
		Context: ctx, Method: protocol.MethodCallTool, Routing: &jsonrpc.Routing{}, Host: model.Host,
		Peer: &directPeer{Peer: model.Peer, client: c, cancel: cancel},
	})
}

func lend(ctx *server.Context) {
	if c, ok := ctx.Value(clientKey{}).(*Client); ok {
		c.model.Store(call.From(ctx))
	}
}

// A directPeer joins a Context to the script and the record with no wire between.
// The rest it leaves to the Peer of a request that has ended.
type directPeer struct {
	call.Peer
	client *Client
	cancel context.CancelCauseFunc
}

func (p *directPeer) Fail(err error) { p.cancel(err) }

func (p *directPeer) Notify(method string, params any) {
	if encoded, err := rawjson.Marshal(params); err == nil && p.Round().Revision.HasMethod(method) {
		p.client.record.add(method, encoded)
	}
}

func (p *directPeer) Ask(_ context.Context, asked call.Asked) (json.RawMessage, error) {
	result, err := p.client.script.reply(asked.Question)
	if err != nil {
		return nil, err
	}
	return rawjson.Marshal(result)
}
