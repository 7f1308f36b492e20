package client

import (
	"context"

	"github.com/mcpfunc/mcpfunc/protocol"
)

// A pausedCall is a handler that a server holds, with its transaction, until the client answers or cancels it. It may be nil.
type pausedCall struct {
	client *Client
	retry  *request // that cancels it
}

func (c *Client) notePaused(r *request) *pausedCall {
	p := &pausedCall{c, &request{
		method: r.method, name: r.name, params: r.params, arguments: r.arguments, timeout: r.timeout,
		retry: &retry{RequestState: r.retry.RequestState}, meta: protocol.Meta{protocol.MetaCancel: true},
	}}
	c.pausedCalls.Store(p, nil)
	return p
}

// forget reports whether the call was still waiting.
func (p *pausedCall) forget() (waiting bool) {
	if p != nil {
		_, waiting = p.client.pausedCalls.LoadAndDelete(p)
	}
	return waiting
}

func (p *pausedCall) cancel(ctx context.Context) {
	if p.forget() {
		p.client.cleanUp(ctx, func(ctx context.Context) { _, _ = p.client.deliverAsListed(ctx, p.retry) }) // or else it expires
	}
}
