package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// rounds is what a modern call keeps once it has asked something. The flight's lock guards it.
type rounds struct {
	open       map[string]*question
	asked      int
	number     int  // of the latest round that was sent
	unanswered bool // that round's retry has not come
	timer      *time.Timer
	held       outcome // if the call concluded between rounds
	binding    []byte
}

type question struct {
	protocol.Question
	deadline time.Time
	sent     bool
	answer   chan json.RawMessage
}

func (f *flight) awaitsRetry() bool { return f.rounds != nil && f.rounds.unanswered }

// serveRound serves a modern request that may be a retry, and may need one.
func (f *flight) serveRound() (protocol.Result, error) {
	if failure := f.readAnswers(); failure != nil {
		return nil, failure
	}
	if !rawjson.IsAbsent(f.Routing.RequestState) {
		s, err := f.openState()
		if err != nil {
			return nil, f.reject(err)
		}
		if s.Round > 0 {
			return nil, f.handOver(s)
		}
		f.SetID(s.Call)
		f.State = s.Own
	}
	result, err := f.layer.Core.Serve(&f.Call)
	if err != nil {
		if required, ok := errors.AsType[*call.InputRequired](err); ok {
			return f.require(required)
		}
	}
	return result, err
}

func (f *flight) readAnswers() *protocol.Error {
	if rawjson.IsAbsent(f.Routing.InputResponses) {
		return nil
	}
	if rawjson.Unmarshal(f.Routing.InputResponses, &f.Answers) != nil {
		return invalidParams("inputResponses must be an object")
	}
	return nil
}

// require ends a round of a handler that holds nothing until the next.
func (f *flight) require(required *call.InputRequired) (protocol.Result, error) {
	for _, q := range required.Questions {
		if err := f.Check(q); err != nil {
			return nil, err
		}
	}
	sealed := f.layer.sealState(state{Call: f.ID(), Own: required.State}, f.binding(), time.Now().Add(f.Host.QuestionTimeout()))
	return &protocol.InputRequiredResult{Questions: required.Questions, RequestState: sealed}, nil
}

// askByRetry waits for a retry of the request to bring the answer.
func (f *flight) askByRetry(ctx context.Context, q call.Asked, deadline time.Time) (json.RawMessage, error) {
	key, asked := q.Key, &question{Question: q.Question, deadline: deadline, answer: make(chan json.RawMessage, 1)}
	f.mu.Lock()
	if f.rounds == nil {
		f.rounds = &rounds{open: map[string]*question{}, binding: f.binding()}
	}
	r := f.rounds
	r.asked++
	if key == "" {
		key = "question-" + strconv.Itoa(r.asked)
	}
	for r.open[key] != nil {
		key += "-" + strconv.Itoa(r.asked)
	}
	r.open[key] = asked
	now := q.Alone && r.timer == nil
	if !now {
		f.gather()
	}
	f.mu.Unlock()
	if now {
		f.endRound()
	}

	if answer := f.await(ctx, asked); answer != nil {
		return answer, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(r.open, func(_ string, other *question) bool { return other == asked })
	return nil, cmp.Or(context.Cause(ctx), context.Cause(f))
}

// await returns nil once ctx or the call has ended. It ends the call when the pipe of its latest round closes.
func (f *flight) await(ctx context.Context, asked *question) json.RawMessage {
	for {
		conn := f.latest.Load().conn
		select {
		case answer := <-asked.answer:
			return answer
		case <-ctx.Done():
			return nil
		case <-conn.done:
		}
		if f.latest.Load().conn == conn {
			f.cancel(call.ErrGone)
			return nil
		}
	}
}

// gather sends the open questions shortly, unless that is arranged or must wait for a retry.
func (f *flight) gather() {
	if r := f.rounds; r.timer == nil && len(r.open) > 0 {
		r.timer = time.AfterFunc(call.GatherWindow, f.endRound)
	}
}

// endRound answers the latest request with the open questions.
func (f *flight) endRound() {
	f.mu.Lock()
	r, e := f.rounds, f.latest.Load()
	if r.unanswered { // another question has just ended this round
		f.mu.Unlock()
		return
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	if r.timer = nil; len(r.open) == 0 || f.concluded || f.Err() != nil {
		f.mu.Unlock()
		return
	}
	result := &protocol.InputRequiredResult{Questions: make(protocol.Questions, len(r.open))}
	var deadline time.Time
	for key, q := range r.open {
		result.Questions[key], q.sent = q.Question, true
		if deadline.IsZero() || q.deadline.Before(deadline) {
			deadline = q.deadline
		}
	}
	r.number++
	number := r.number
	result.RequestState = f.layer.sealState(state{Call: f.ticket(), Round: number}, r.binding, deadline)
	r.unanswered, r.timer = true, time.AfterFunc(time.Until(deadline), func() { f.expire(number) })
	f.listed = true
	f.layer.paused.add(f)
	f.mu.Unlock()
	e.reply(outcome{result: result})
}

// expire gives up on a round's retry.
func (f *flight) expire(number int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.awaitsRetry() && f.rounds.number == number {
		f.cancel(call.ErrExpired)
		f.layer.paused.remove(f)
	}
}

// hold keeps the outcome of a call that ended between rounds, unless it was given up on.
func (f *flight) hold(o outcome) {
	if f.rounds.held = o; f.Err() != nil {
		f.rounds.timer.Stop()
		f.layer.paused.remove(f)
	}
}

// handOver gives this request to the paused call that its state names.
func (f *flight) handOver(s state) error {
	if f.Value(relayedKey{}) == nil {
		if err := f.Host.Admit(&f.Call); err != nil {
			return err
		}
		if replica, ok := f.layer.Node.Elsewhere(s.Call); ok {
			return f.relay(replica)
		}
	}
	paused := f.layer.paused.find(s.Call)
	if paused == nil || !paused.resume(f, s.Round) {
		return f.reject(errors.New("the state was used already, or its call has ended"))
	}
	return errHandedOver
}

// resume makes retry's request the call's latest round, unless that round is not the one that is due.
func (f *flight) resume(retry *flight, number int) bool {
	f.mu.Lock()
	r, e := f.rounds, &retry.first
	if !f.awaitsRetry() || r.number != number || f.Err() != nil && !f.concluded {
		f.mu.Unlock()
		return false
	}
	r.timer.Stop()
	r.unanswered, r.timer = false, nil
	f.latest.Store(e)
	e.flight.Store(f)
	if e.state.Load() == withdrawn { // on its way here
		f.cancel(call.ErrWithdrawn)
	}
	for key, answer := range retry.Answers {
		if q := r.open[key]; q != nil && q.sent && !rawjson.IsAbsent(answer) {
			delete(r.open, key)
			q.answer <- answer
		}
	}
	f.gather()
	f.settle()
	concluded := f.concluded
	f.mu.Unlock()
	if concluded {
		e.reply(r.held)
	}
	return true
}
