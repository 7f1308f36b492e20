package session

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/transport"
)

// An exchange is one request, and the stream on which it is answered.
type exchange struct {
	call.Round
	client call.Client
	conn   *conn
	weight int    // about the bytes that it holds, but for its header
	due    *tally // nil if the conn does not wait for it
	flight atomic.Pointer[flight]
	state  atomic.Int32

	mu  sync.Mutex       // keeps the reply behind every notification
	out transport.Stream // nil once it has replied
}

const (
	awaited int32 = iota
	withdrawn
	answered
)

// An outcome is a result, a refusal, or the reply that another replica encoded.
type outcome struct {
	relayed *relayedReply
	result  protocol.Result
	refusal *call.Refusal
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (e *exchange) encoder() jsonrpc.Encoder {
	if e.Revision.Modern() {
		return e.conn.layer.modern
	}
	return jsonrpc.For(e.Revision)
}

// withdraw cancels the call unless this request has been answered. It never waits.
func (e *exchange) withdraw(cause error) {
	if e.state.CompareAndSwap(awaited, withdrawn) {
		e.flight.Load().cancel(cause)
	}
}

// Send sends a message ahead of the reply.
func (e *exchange) Send(message []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.out == nil || e.state.Load() == withdrawn {
		return io.ErrClosedPipe
	}
	return e.out.Send(message)
}

// request sends a request or, if id is zero, a notification.
func (e *exchange) request(to transport.Sender, id protocol.ID, method string, params any) (err error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	if *buffer, err = e.encoder().AppendRequest((*buffer)[:0], id, method, params); err != nil {
		return err
	}
	return to.Send(*buffer)
}

// reply ends the exchange. It must be called once.
func (e *exchange) reply(o outcome) {
	var message []byte
	var status *transport.Status
	if e.state.CompareAndSwap(awaited, answered) {
		buffer := buffers.Get().(*[]byte)
		defer buffers.Put(buffer)
		*buffer, status = e.encode((*buffer)[:0], o)
		message = *buffer
	}
	if e.due != nil {
		e.conn.untrack(e)
		defer e.due.add(-1)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.out.Reply(message, status)
	e.out = nil
	if pipe := e.conn.pipe; pipe != nil && e.due == &e.conn.streams && message != nil && o.refusal == nil {
		// A pipe has no stream to close, so the specification has the server withdraw the listen.
		_ = e.request(pipe.out, protocol.ID{}, protocol.NotificationCancelled, &protocol.CancelledParams{
			RequestID: e.ID, Meta: e.subscriptionMeta(),
		})
	}
}

func (e *exchange) encode(dst []byte, o outcome) ([]byte, *transport.Status) {
	if o.relayed != nil {
		return append(dst, o.relayed.message...), o.relayed.status
	}
	if o.refusal != nil {
		return e.encoder().AppendError(dst, e.ID, o.refusal.Failure), e.statusOf(o.refusal)
	}
	message, err := e.encodeResult(dst, o.result)
	if err != nil {
		return e.encode(dst, e.flight.Load().explain(fmt.Errorf("encoding the result: %w", err)))
	}
	return message, nil
}

func (e *exchange) encodeResult(dst []byte, result protocol.Result) (_ []byte, err error) {
	defer call.Recover(&err)
	if result == nil {
		return nil, errors.New("middleware returned neither a result nor an error")
	}
	return e.encoder().AppendResult(dst, e.ID, result)
}

// statusOf returns nil for a plain 200. In a session, a 404 would mean that the session has ended.
func (e *exchange) statusOf(refusal *call.Refusal) *transport.Status {
	if refusal.Status != 0 {
		return &transport.Status{Code: refusal.Status, Header: refusal.Header}
	}
	if !e.Revision.Modern() {
		return nil
	}
	switch refusal.Failure.Code {
	case protocol.CodeMethodNotFound:
		return &transport.Status{Code: http.StatusNotFound}
	case protocol.CodeHeaderMismatch, protocol.CodeMissingCapability, protocol.CodeUnsupportedRevision:
		return &transport.Status{Code: http.StatusBadRequest}
	}
	return nil
}
