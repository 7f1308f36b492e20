package session

import (
	"bytes"
	"context"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/transport"
)

// Detach starts a flight that has no request of its own. It is bound by the same limits as any other.
func (f *flight) Detach(ctx context.Context, serve func(*call.Call) (protocol.Result, error), to call.Delegate) (cancel func(), err error) {
	m, out := &jsonrpc.Message{Method: f.Method, Params: f.Params, Routing: *f.Routing}, new(delegateStream)
	d := f.layer.stateless.newFlight(ctx, m, nil, out)
	out.flight, d.first.weight = d, f.first.weight
	d.Name, d.Route, d.Variables, d.Origin, d.delegate = f.Name, f.Route, f.Variables, &f.Call, &to
	d.SetID(f.ID())
	d.first.Round = *f.Round()
	d.first.ProgressToken, d.first.LogLevel = protocol.IntID(0), ""
	if refusal := d.roster.admit(d, false); refusal != nil {
		d.cancel(nil)
		return nil, refusal
	}
	d.holdsShare = true
	done := f.HandOver(&d.Call)
	go func() {
		call.GrowStack()
		d.run(func() (protocol.Result, error) {
			defer done()
			return d.Drive(serve)
		})
	}()
	return func() { d.cancel(call.ErrWithdrawn) }, nil
}

// A delegateStream gives a detached call's reply to its Delegate.
type delegateStream struct{ flight *flight }

func (*delegateStream) Send([]byte) error { return transport.ErrCannotStream }

func (s *delegateStream) Reply(message []byte, _ *transport.Status) {
	if err := s.done(message); err != nil {
		s.flight.explain(err) // which logs it
	}
}

func (s *delegateStream) done(message []byte) (err error) {
	defer call.Recover(&err)
	m, _ := jsonrpc.Parse(message) // it was encoded here
	s.flight.delegate.Done(bytes.Clone(m.Result), m.Error)
	return nil
}
