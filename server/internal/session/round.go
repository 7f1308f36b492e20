package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server/internal/replica"
)

// A round is the Recipient of a modern call from its input_required reply until the client's retry.
type round struct {
	id       string
	first    *exchange // that began the call
	deadline time.Time
	unwatch  func()
	outcome  chan call.Outcome // holds what comes before the retry does
	answers  chan map[string]json.RawMessage
	over     chan struct{} // closed when the call has another recipient, or has ended
	close    func()
}

// ask answers the request with a question, and waits for a retry to bring the answer.
func (modern) ask(ctx context.Context, e *exchange, q call.Question) (json.RawMessage, error) {
	l, first := e.conn.layer, e.first.Load()
	r := &round{
		id: l.Replicas.Name(rand.Text()), first: first, deadline: q.Deadline,
		outcome: make(chan call.Outcome, 1), answers: make(chan map[string]json.RawMessage, 1), over: make(chan struct{}),
	}
	r.close = sync.OnceFunc(func() { close(r.over) })
	if !first.call.Redirect(e, r, &e.Sender) {
		return nil, call.ErrNotSent
	}
	l.paused.add(first, e, r)
	sealed := first.sealState(state{ID: r.id, Paused: 1}, q.Deadline)
	asked, along := protocol.Questions{q.Key: q.Params}, cmp.Or(q.Along, &call.Along{})
	maps.Copy(asked, along.Questions)
	e.Reply(call.Outcome{Result: &protocol.InputRequiredResult{Questions: asked, RequestState: sealed, Meta: protocol.Meta{protocol.MetaPaused: true}}, Early: true})
	select {
	case answers := <-r.answers:
		for key := range along.Questions {
			if !rawjson.IsAbsent(answers[key]) {
				along.Answers[key] = answers[key]
				delete(along.Questions, key)
			}
		}
		if answer := answers[q.Key]; !rawjson.IsAbsent(answer) {
			return answer, nil
		}
		return nil, call.ErrUnanswered
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// watch stops the call if the round's deadline passes, or its pipe ends, before unwatch is called.
func (r *round) watch(c *Conn) {
	due, cancel := context.WithDeadlineCause(c.life, r.deadline, call.ErrExpired)
	stop := context.AfterFunc(due, func() {
		if c.layer.paused.remove(r.first, r) {
			r.first.call.Stop(context.Cause(due))
		}
	})
	r.unwatch = func() { stop(); cancel() }
}

// Notify implements call.Recipient. Between requests, nothing can carry a notification.
func (*round) Notify(string, any) {}

// Ask implements call.Recipient. A second question waits until the retry has come, and is then sent as its reply.
func (r *round) Ask(ctx context.Context, _ call.Question) (json.RawMessage, error) {
	select {
	case <-r.over:
		return nil, call.ErrNotSent
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Reply implements call.Recipient.
func (r *round) Reply(o call.Outcome) {
	r.outcome <- o
	r.close()
}

// resume gives this retry to the paused call that its state names. That call replies to it, and the outcome of
// the retry's own call is dropped. After an error, the paused call is as it was, unless the retry cancels it.
func (e *exchange) resume(roundID string) error {
	l := e.conn.layer
	if replica, ok := l.Replicas.Elsewhere(roundID); ok {
		return e.relay(replica)
	}
	r := l.paused.find(roundID)
	if e.Says(protocol.MetaCancel) {
		if r != nil && l.paused.remove(r.first, r) {
			r.first.call.Stop(call.ErrCancelled)
		}
		return call.ErrCancelled
	}
	if r != nil {
		if err := e.readmit(&r.first.call); err != nil {
			return err
		}
	}
	if r == nil || !l.paused.remove(r.first, r) {
		return e.rejectState(errors.New("the state was used already, or its call has ended"))
	}
	paused := &r.first.call
	if !e.call.Redirect(e, nil, &e.Sender) { // a shutdown has answered the retry already
		paused.Stop(call.ErrShutdown)
		return nil
	}
	if e.first.Store(r.first); e.status.Load() == cancelled || e.call.Root.Err() != nil { // on its way here
		paused.Stop(cmp.Or(context.Cause(&e.call.Root), call.ErrCancelled))
	}
	resumed := paused.Redirect(r, e, &e.Sender)
	r.answers <- e.call.Root.Answers
	if r.close(); !resumed {
		e.Reply(<-r.outcome)
	}
	return nil
}

// readmit checks a retry's access to a paused call, which is nil if it is on another replica.
func (e *exchange) readmit(paused *call.Call) error {
	retry := e.call.Root
	var entry call.Rules
	if paused != nil {
		if entry = paused.Entry(); retry.Value(relayedKey{}) != nil {
			retry.Context = context.WithoutCancel(paused.Root.Context) // the retry's own values stayed behind, and were checked there
		}
		retry.Context = paused.WithMiddlewareValues(retry.Context)
	}
	retry.Context = e.call.WithAsker(retry.Context, func(string, protocol.Question) (json.RawMessage, error) {
		return nil, errors.New("an access rule cannot ask a question, since it runs again for each answer; use middleware or a provider")
	})
	return e.conn.layer.Server.Readmit(&retry, entry)
}

const stateVersion = 1

// state is what a sealed requestState holds.
type state struct {
	Version int    `json:"v"`
	ID      string `json:"call"`             // of the round if a handler is paused, or else of the call
	Paused  int    `json:"round,omitempty"`  // more than 0 if one is
	Tenant  string `json:"tenant,omitempty"` // as call.Identity.Owns takes it
	Own     []byte `json:"own,omitempty"`    // of a handler that drives its own rounds
}

func (e *exchange) sealState(s state, expiry time.Time) string {
	s.Version, s.Tenant = stateVersion, "="+e.Caller.ID().Tenant
	payload, _ := rawjson.Marshal(&s) // it holds nothing that could fail
	return e.conn.layer.Replicas.Seal(payload, e.binding(), expiry)
}

func (e *exchange) openState() (s state, err error) {
	token, ok := rawjson.Text(e.state)
	if !ok {
		return s, errors.New("the state is not a string")
	}
	payload, err := e.conn.layer.Replicas.Open(&e.call.Root, token, e.binding())
	if err != nil {
		return s, err
	}
	if err := rawjson.Unmarshal(payload, &s); err != nil || s.Version != stateVersion {
		return s, fmt.Errorf("the state is of version %d, not %d", s.Version, stateVersion)
	}
	if id := e.Caller.ID(); !id.Owns("="+id.Owner, s.Tenant) {
		return s, errors.New("the state is another tenant's")
	}
	return s, nil
}

// binding ties state to the server, the caller, the method, the name and the arguments, however they are spelt.
func (e *exchange) binding() []byte {
	r, arguments := &e.call.Root, []byte("{}")
	if !rawjson.IsAbsent(r.Arguments) {
		arguments = rawjson.Canonical(r.Arguments)
	}
	var head []byte
	for _, part := range []string{e.conn.layer.Info.Name, e.Caller.ID().Owner, r.Method, r.Name} {
		head = append(binary.AppendUvarint(head, uint64(len(part))), part...)
	}
	digest := sha256.Sum256(arguments)
	return append(head, digest[:]...)
}

// rejectState logs why state was refused. The client is told the same whatever the
// reason, and never to repeat the call: this may be a second copy of its last retry.
func (e *exchange) rejectState(reason error) error {
	l, r := e.conn.layer, &e.call.Root
	if errors.Is(reason, replica.ErrUnavailable) {
		return l.StoreFailed(reason)
	}
	l.Logger.WarnContext(r, "Refused a requestState", "method", r.Method, "name", fmt.Sprintf("%.200s", r.Name), "reason", reason)
	return protocol.Errorf(protocol.CodeInvalidParams, "Invalid or expired requestState. If it was sent before, the call may have taken effect.")
}
