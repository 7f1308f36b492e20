package client

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	maxOpenQuestions = 64   // beyond this, and two for each other call under way, a server's requests are refused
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
func (q *questions) admit(id protocol.ID, calls int, cancel context.CancelFunc) (answer, reply bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.owed >= maxOwedReplies || len(id.String()) > maxRequestID {
		return false, false
	}
	q.owed++
	if len(q.open) >= maxOpenQuestions+2*max(calls-1, 0) || q.open[id] != nil {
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
func (c *Client) serve(s *session, owner *exchange, m *jsonrpc.Message) {
	life := c.life
	if s.stream != nil {
		life = s.stream.ctx
	}
	wanted, withdraw := context.WithCancel(life)
	id, encoder := m.ID, jsonrpc.For(s.Revision)
	answer, reply := c.questions.admit(id, c.exchanges.callCount(), withdraw)
	if !reply {
		withdraw()
		return
	}
	var values context.Context
	var asking *request
	open, cancel := context.WithCancelCause(wanted)
	q := &question{cancel: cancel}
	asked, err := protocol.Question(nil), error(errBusy)
	if answer {
		asked, err = parseQuestion(m)
	}
	if asked != nil && asked.Needs(protocol.LatestHandshake, c.declared) == nil { // an uninvited question buys no time
		if asker := c.exchanges.attach(q, s, owner, m); asker != nil {
			values, asking = asker.ctx, asker.request
		}
	}
	// The reply does not wait for a callback that has been cancelled, and nor do the clocks.
	lines := make(chan []byte, 1)
	go func() {
		line := c.respond(withValues(open, values), asking, encoder, id, asked, err)
		if answer {
			c.questions.answered(id)
		}
		lines <- line
	}()
	go func() {
		defer c.questions.replied()
		defer withdraw()
		var line []byte
		select {
		case line = <-lines:
		case <-open.Done():
		}
		if c.exchanges.detach(q); errors.Is(context.Cause(open), errCallEnded) {
			if q.withdrawn != nil { // or the server might carry on with the call, for want of an answer
				ends(q.withdrawn, shutdownGrace)
			}
			line = encoder.AppendError(nil, id, protocol.Errorf(protocol.CodeInternalError, "The request that asked has ended"))
		}
		if wanted.Err() != nil {
			return
		}
		if err := c.sendAnswer(withValues(wanted, values), outgoing{session: s, line: line}); err != nil && wanted.Err() == nil {
			c.logger.Warn("could not send an answer", "error", c.fail("", "", err))
			if status := asError(err).Status; owner != nil && slices.Contains(finalRefusals, status) {
				owner.fail(mayHaveRun(err)) // the server would wait for the answer
			}
		}
	}()
}

// finalRefusals show that the server has not read an answer. After a 400, it may only have stopped waiting.
var finalRefusals = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge}

// sendAnswer repeats an answer that was lost on the way, as with a replica that died. A server takes only the first copy.
func (c *Client) sendAnswer(ctx context.Context, m outgoing) error {
	const repeats = 5
	_, overHTTP := c.link.(*streamable)
	for failures := 0; ; failures++ {
		err := c.sendOneWay(ctx, m)
		if !overHTTP || failures == repeats || !isTransient(err) || errors.Is(err, context.DeadlineExceeded) || sleep(ctx, backoff(failures, shutdownGrace)) != nil {
			return err
		}
	}
}

var errBusy = protocol.Errorf(protocol.CodeInternalError, "The client answers at most %d requests at once", maxOpenQuestions)

// parseQuestion returns nil and no error for a ping.
func parseQuestion(m *jsonrpc.Message) (protocol.Question, error) {
	if m.Method == protocol.MethodPing {
		return nil, nil
	}
	asked, err := protocol.ParseQuestion(m.Method, m.Params)
	switch {
	case asked == nil:
		return nil, protocol.Errorf(protocol.CodeMethodNotFound, "Method not found: %.80s", m.Method)
	case err != nil:
		return nil, protocol.Errorf(protocol.CodeInvalidParams, "Invalid params: %.200v", err)
	}
	return asked, nil
}

// respond returns the reply to what parseQuestion returned.
func (c *Client) respond(ctx context.Context, asking *request, encoder jsonrpc.Encoder, id protocol.ID, asked protocol.Question, err error) (line []byte) {
	var result protocol.Result = &protocol.EmptyResult{}
	if asked != nil {
		result, err = c.answerFor(ctx, asking, asked)
	}
	if err == nil {
		if line, err = encoder.AppendResult(nil, id, result); err == nil {
			return line
		}
	}
	failure, public := errors.AsType[*protocol.Error](err)
	if !public {
		failure = protocol.Errorf(protocol.CodeInternalError, "The client could not answer")
		if ctx.Err() == nil {
			c.logger.Warn("could not answer "+asked.Method(), "error", err)
		}
	}
	return encoder.AppendError(nil, id, failure)
}
