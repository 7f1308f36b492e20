package client

import (
	"context"
	"errors"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	maxOpenQuestions = 64   // beyond this a server's requests are refused
	maxOwedReplies   = 1024 // beyond this it is not reading the refusals, and gets none
	maxRequestID     = 1024
)

// questions holds the requests of a handshake server that are being answered.
type questions struct {
	mu   sync.Mutex
	open map[protocol.ID]context.CancelFunc
	owed int
}

// admit reports whether a request is to be answered, and whether it is to get any reply.
func (q *questions) admit(id protocol.ID, cancel context.CancelFunc) (answer, reply bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.owed >= maxOwedReplies || len(id.String()) > maxRequestID {
		return false, false
	}
	q.owed++
	if len(q.open) >= maxOpenQuestions || q.open[id] != nil {
		return false, true
	}
	if q.open == nil {
		q.open = map[protocol.ID]context.CancelFunc{}
	}
	q.open[id] = cancel
	return true, true
}

func (q *questions) answered(id protocol.ID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.open, id)
}

func (q *questions) replied() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.owed--
}

func (q *questions) withdraw(id protocol.ID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if cancel := q.open[id]; cancel != nil {
		cancel()
	}
}

// serve replies to a server's request in the background. Close does not wait
// for that: a callback may be stuck at a prompt that nothing can interrupt.
func (c *Client) serve(s *session, m *jsonrpc.Message) {
	session := c.life
	if s.stream != nil {
		session = s.stream.ctx
	}
	ctx, cancel := context.WithCancel(session)
	id, encoder := m.ID, jsonrpc.For(s.Revision)
	answer, reply := c.questions.admit(id, cancel)
	if !reply {
		cancel()
		return
	}
	if !answer {
		m = nil
	}
	go func() {
		defer c.questions.replied()
		defer cancel()
		var line []byte
		if answer {
			line = c.respond(ctx, encoder, m)
			c.questions.answered(id)
		} else {
			line = encoder.AppendError(nil, id, protocol.Errorf(protocol.CodeInternalError, "The client answers at most %d requests at once", maxOpenQuestions))
		}
		if ctx.Err() != nil {
			return
		}
		if err := c.sendOneWay(ctx, outgoing{session: s, line: line}); err != nil && ctx.Err() == nil {
			c.logger.Warn("could not send an answer", "error", c.fail("", "", err))
		}
	}()
}

func (c *Client) respond(ctx context.Context, encoder jsonrpc.Encoder, m *jsonrpc.Message) (line []byte) {
	result, err := c.resultFor(ctx, m)
	if err == nil {
		if line, err = encoder.AppendResult(nil, m.ID, result); err == nil {
			return line
		}
	}
	failure, public := errors.AsType[*protocol.Error](err)
	if !public {
		failure = protocol.Errorf(protocol.CodeInternalError, "The client could not answer")
		if ctx.Err() == nil {
			c.logger.Warn("could not answer "+m.Method, "error", err)
		}
	}
	return encoder.AppendError(nil, m.ID, failure)
}

func (c *Client) resultFor(ctx context.Context, m *jsonrpc.Message) (protocol.Result, error) {
	if m.Method == protocol.MethodPing {
		return &protocol.EmptyResult{}, nil
	}
	question, err := protocol.ParseQuestion(m.Method, m.Params)
	switch {
	case question == nil:
		return nil, protocol.Errorf(protocol.CodeMethodNotFound, "Method not found: %.80s", m.Method)
	case err != nil:
		return nil, protocol.Errorf(protocol.CodeInvalidParams, "Invalid params: %.200v", err)
	}
	if question.Needs(protocol.LatestHandshake, c.declared) == nil { // an uninvited question buys no time
		release := sync.OnceFunc(c.exchanges.hold())
		defer release()
		defer context.AfterFunc(ctx, release)() // nor does a withdrawn one, whatever its callback does
	}
	return c.answer(ctx, question)
}
