package session

import (
	"context"
	"encoding/json"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/transport"
)

// Detach starts a flight that has no request of its own. It is bound by the same limits as any other.
func (f *flight) Detach(ctx context.Context, serve func(*call.Call) (protocol.Result, error), to call.Delegate) (cancel func(), err error) {
	m := &protocol.Message{Method: f.Method, Params: f.Params, Routing: *f.Routing}
	d := f.layer.stateless.newFlight(ctx, m, nil, delegateStream{to})
	d.Name, d.Route, d.Variables, d.Origin, d.delegate = f.Name, f.Route, f.Variables, &f.Call, &to
	d.SetID(f.ID())
	d.first.Round = *f.Round()
	d.first.ProgressToken, d.first.LogLevel = protocol.IntID(0), ""
	if refusal := d.roster.admit(d, false); refusal != nil {
		d.cancel(nil)
		return nil, refusal
	}
	d.holdsShare = true
	go d.run(func() (protocol.Result, error) { return d.Drive(serve) })
	return func() { d.cancel(call.ErrWithdrawn) }, nil
}

// A delegateStream gives a detached call's reply to its Delegate.
type delegateStream struct{ call.Delegate }

func (delegateStream) Send([]byte) error { return transport.ErrCannotStream }

func (s delegateStream) Reply(message []byte, _ *transport.Status) {
	m, _ := protocol.ParseMessage(message) // it was encoded here
	s.Done(append(json.RawMessage(nil), m.Result...), m.Error)
}
