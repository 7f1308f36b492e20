package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/mcpfunc/mcpfunc/internal/cluster"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
	"github.com/mcpfunc/mcpfunc/transport"
)

// What replicas ask of each other.
const (
	topicRetry   = "retry"   // resume a paused call
	topicSession = "session" // carry out an order: the session's id, an op and its argument, with spaces between

	opEnd         = "end"
	opOverhear    = "overhear"
	opRelease     = "release"
	opSubscribe   = "subscribe"
	opUnsubscribe = "unsubscribe"
	opOffer       = "offer"
	opSend        = "send"
)

func (s *shared) order(op string, argument []byte) []byte {
	return append([]byte(s.id+" "+op+" "), argument...)
}

// passOn gives an answer to the replica that asked, and a cancellation to all.
func (s *shared) passOn(ctx context.Context, m *jsonrpc.Message) {
	to, elsewhere := s.node.Elsewhere(m.ID.String())
	if m.Method != "" {
		to = ""
	} else if !elsewhere {
		return
	}
	encoded, err := rawjson.Marshal(overheard{m.ID, m.Method, m.Params, m.Result, m.Error})
	if err == nil {
		err = s.node.Tell(ctx, to, topicSession, s.order(opOverhear, encoded))
	}
	if err != nil {
		s.layer.Logger.Warn("Could not pass a client's message to another replica", "error", err)
	}
}

type overheard struct {
	ID     protocol.ID     `json:"id"`
	Method string          `json:"method,omitempty"`
	Params []byte          `json:"params,omitempty"`
	Result []byte          `json:"result,omitempty"`
	Error  *protocol.Error `json:"error,omitempty"`
}

// serveOrder replies with a *protocol.Error if the order fails in a way that the client should hear of.
func (l *Layer) serveOrder(_ context.Context, request []byte, reply func([]byte) error) error {
	id, rest, _ := bytes.Cut(request, []byte(" "))
	op, argument, _ := bytes.Cut(rest, []byte(" "))
	s := l.sessions.find(string(id))
	if s == nil {
		return transport.ErrNoSession
	}
	switch string(op) {
	case opEnd:
		l.sessions.remove(s)
		return nil
	case opOverhear:
		var m overheard
		if err := rawjson.Unmarshal(argument, &m); err != nil {
			return err
		}
		s.overhear(&jsonrpc.Message{ID: m.ID, Method: m.Method, Params: m.Params, Result: m.Result, Error: m.Error})
		return nil
	}
	if string(op) != opRelease { // the record names this copy before it has finished taking over
		s.shared.holding.Lock()
		defer s.shared.holding.Unlock()
	}
	if !s.feed.isCollecting() {
		return errNotHolder
	}
	if string(op) == opRelease {
		return replyJSON(reply, s.feed.release())
	}
	err := s.obey(string(op), argument)
	if err == nil {
		return nil
	}
	failure, ok := errors.AsType[*protocol.Error](err)
	if !ok {
		failure = protocol.Errorf(protocol.CodeInternalError, "%v", err)
	}
	return replyJSON(reply, failure)
}

func replyJSON(reply func([]byte) error, value any) error {
	encoded, err := rawjson.Marshal(value)
	if err != nil {
		return err
	}
	return reply(encoded)
}

// obey carries out an order on the conn's own feed.
func (c *conn) obey(op string, argument []byte) error {
	switch op {
	case opSubscribe:
		return c.feed.add(string(argument))
	case opUnsubscribe:
		c.feed.remove(string(argument))
	case opOffer:
		kind, key, _ := bytes.Cut(argument, []byte(" "))
		c.feed.subscriber.Offer(subscriptions.Event{Kind: subscriptions.Kind(kind), Key: string(key)})
	case opSend:
		return c.feed.Send(argument)
	}
	return nil
}

// relayedKey marks the context of a retry whose access another replica has checked.
type relayedKey struct{}

// A relayed retry's messages each begin with one of these.
const (
	markNotification = 'n'
	markStatus       = 's' // of the reply that follows, as JSON
	markReply        = 'r'
)

type relayedReply struct {
	message []byte
	status  *transport.Status
}

// relay has the replica where a call is paused serve its retry, and passes on what that sends.
func (f *flight) relay(replica string) error {
	e := &f.first
	body, err := e.encoder().AppendRequest(nil, e.ID, f.Method, f.Params)
	if err != nil {
		return err
	}
	request, err := f.layer.Node.Encode(cluster.Relayed{Caller: e.Caller, Header: e.Header, RemoteAddr: e.RemoteAddr, Body: body})
	if err != nil {
		return err
	}
	reply := new(relayedReply)
	err = f.layer.Node.Call(f, replica, topicRetry, request, func(message []byte) error {
		switch message[0] {
		case markStatus:
			return rawjson.Unmarshal(message[1:], &reply.status)
		case markReply:
			reply.message = message[1:]
		default:
			_ = e.Send(message[1:])
		}
		return nil
	})
	switch {
	case len(reply.message) > 0:
		f.conclude(outcome{relayed: reply})
		return errHandedOver
	case f.Err() != nil:
		return context.Cause(f)
	}
	f.layer.Logger.Warn("Could not reach a paused call", "replica", replica, "error", err)
	return protocol.Errorf(protocol.CodeInternalError,
		"The server that was waiting for this answer cannot be reached, and may have stopped. The call was not run again; check its effects before you start it anew.")
}

func (l *Layer) serveRetry(ctx context.Context, request []byte, reply func([]byte) error) error {
	relayed, err := cluster.DecodeRelayed(request)
	if err != nil {
		return err
	}
	m, failure := jsonrpc.Parse(relayed.Body)
	if failure != nil {
		return fmt.Errorf("a relayed retry: %w", failure)
	}
	r := relayed.Request(context.WithValue(ctx, relayedKey{}, true))
	out := &relayStream{reply: reply, replied: make(chan struct{})}
	if job := l.stateless.Accept(r.Context(), m, r, out); job != nil {
		defer context.AfterFunc(ctx, job.Disconnected)()
		job.Run()
	}
	<-out.replied
	return nil
}

type relayStream struct {
	reply   func([]byte) error
	replied chan struct{}
}

func (s *relayStream) Send(message []byte) error {
	return s.reply(append([]byte{markNotification}, message...))
}

func (s *relayStream) Reply(message []byte, status *transport.Status) {
	defer close(s.replied)
	if status != nil {
		encoded, _ := rawjson.Marshal(status) // strings cannot fail
		_ = s.reply(append([]byte{markStatus}, encoded...))
	}
	_ = s.reply(append([]byte{markReply}, message...)) // the other replica notices the silence
}
