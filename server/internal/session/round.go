package session

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A round is the Recipient of a modern call from its input_required reply until the client's retry.
type round struct {
	id      string
	first   *exchange         // that began the call
	release func()            // stops watching for the round's deadline, and for the end of its pipe
	outcome chan call.Outcome // holds what comes before the retry does
	answers chan map[string]json.RawMessage
	over    chan struct{} // closed when the call has another recipient, or has ended
	closing sync.Once
}

// askByRound answers the request with a question, and waits for a retry to bring the answer.
func (e *exchange) askByRound(ctx context.Context, q call.Question) (json.RawMessage, error) {
	l, first := e.conn.layer, e.first.Load()
	r := &round{
		id: l.Replicas.Name(rand.Text()), first: first,
		outcome: make(chan call.Outcome, 1), answers: make(chan map[string]json.RawMessage, 1), over: make(chan struct{}),
	}
	if !first.call.Redirect(e, r, &e.Sender) {
		return nil, call.ErrAskAgain
	}
	due, cancel := context.WithDeadlineCause(e.conn.life, q.Deadline, call.ErrExpired)
	r.release = cancel
	l.paused.add(first, e, r)
	context.AfterFunc(due, func() {
		if l.paused.remove(first, r) {
			first.call.Stop(context.Cause(due))
		}
	})
	sealed := first.sealState(state{Call: r.id, Round: 1}, q.Deadline)
	e.Reply(call.Outcome{Result: &protocol.InputRequiredResult{Questions: protocol.Questions{q.Key: q.Params}, RequestState: sealed}, Early: true})
	select {
	case answers := <-r.answers:
		if answer := answers[q.Key]; !rawjson.IsAbsent(answer) {
			return answer, nil
		}
		return nil, call.ErrAskAgain
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Notify implements call.Recipient. Between requests, nothing can carry a notification.
func (*round) Notify(string, any) {}

// Ask implements call.Recipient. A question waits for the retry, which it then answers.
func (r *round) Ask(ctx context.Context, _ call.Question) (json.RawMessage, error) {
	select {
	case <-r.over:
		return nil, call.ErrAskAgain
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Reply implements call.Recipient.
func (r *round) Reply(o call.Outcome) {
	r.outcome <- o
	r.close()
}

func (r *round) close() { r.closing.Do(func() { close(r.over) }) }

// resume gives this retry to the paused call that its state names. After an error, that call is as it was.
func (e *exchange) resume(roundID string) error {
	l := e.conn.layer
	if replica, ok := l.Replicas.Elsewhere(roundID); ok {
		return e.relay(replica)
	}
	r := l.paused.find(roundID)
	if r != nil && e.call.Root.Value(admittedKey{}) == nil {
		if err := r.first.call.Admit(&e.call.Root); err != nil {
			return err
		}
	}
	if r == nil || !l.paused.remove(r.first, r) {
		return e.rejectState(errors.New("the state was used already, or its call has ended"))
	}
	paused := &r.first.call
	if !e.call.Redirect(e, nil, &e.Sender) { // from here on, the paused call answers this request
		paused.Stop(call.ErrShutdown)
		return nil
	}
	if e.first.Store(r.first); e.status.Load() == cancelled { // on its way here
		paused.Stop(call.ErrCancelled)
	}
	resumed := paused.Redirect(r, e, &e.Sender)
	r.answers <- e.call.Root.Answers
	if r.close(); !resumed {
		e.Reply(<-r.outcome)
	}
	return nil
}
