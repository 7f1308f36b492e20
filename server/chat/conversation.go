package chat

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/internal/handle"
)

// The fields of a question's record.
const (
	fieldReplica = "replica" // that has the call, after "="
	fieldForm    = "form"
	fieldEnd     = "end" // the step with which the call ended, if it did so before the answer
)

// A step is a message from a paused call to the answer_question that has resumed it. One field is set.
type step struct {
	Progress *protocol.ProgressParams `json:"progress,omitempty"`
	Notice   *notice                  `json:"notice,omitempty"`
	Question protocol.Questions       `json:"question,omitempty"` // the next, under its handle
	Result   json.RawMessage          `json:"result,omitempty"`
	Failure  *protocol.Error          `json:"failure,omitempty"`
}

type notice struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// A delivery is what answer_question sends to the call: an answer, or why there is none.
type delivery struct {
	Handle  string          `json:"handle"`
	Answer  json.RawMessage `json:"answer,omitempty"`
	Failure string          `json:"failure,omitempty"`
}

// A conversation is a call whose forms go to the model. Its first question detaches it. The model
// holds one question at a time: the answer to that one takes the next along, or the call's end.
type conversation struct {
	*questions
	first *server.Context

	detach sync.Once // sets the next four
	err    error
	stop   context.CancelCauseFunc
	next   chan *question
	ended  chan struct{} // closed once end is set

	mu    sync.Mutex
	out   string             // the handle that the model was last given
	end   []byte             // the last step
	reply func([]byte) error // nil unless an answer is listening
}

// A question waits for its answer.
type question struct {
	*conversation
	handle string
	asked  protocol.Question
	answer chan delivery
}

var errTask = server.Errorf("This task needs a form, and %w. Call the tool from a host that shows forms, or not as a task.", server.ErrUnsupported)

func (c *conversation) ask(ctx context.Context, asked protocol.Question) (json.RawMessage, error) {
	q := &question{c, handle.New(), asked, make(chan delivery, 1)}
	fields := map[string]string{fieldReplica: "=" + c.relay.Address()}
	if form, ok := asked.(*protocol.ElicitParams); ok && len(form.Schema) > 0 {
		fields[fieldForm] = string(form.Schema)
	}
	if err := c.kept.Put(c.first, q.handle, fields); err != nil {
		return nil, server.Errorf("The question could not be put to the user just now: %w", err)
	}
	sent := false
	if c.detach.Do(func() { c.err, sent = c.begin(q), true }); c.err != nil {
		return nil, c.err
	}
	if !sent {
		select {
		case c.next <- q:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	select {
	case d := <-q.answer:
		if d.Failure != "" {
			return nil, server.Errorf("%s", d.Failure)
		}
		return d.Answer, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// begin answers the client with the first question, which is always a form.
func (c *conversation) begin(q *question) (err error) {
	c.next, c.ended = make(chan *question), make(chan struct{})
	c.offer(q)
	c.stop, err = server.Detach(c.first, resultOf(q.handle, q.asked.(*protocol.ElicitParams)), server.Delegate{
		Ask: c.ask, Done: c.done, Tied: true,
		Progress: func(p protocol.ProgressParams) { c.tell(step{Progress: &p}) },
		Notify:   func(method string, params json.RawMessage) { c.tell(step{Notice: &notice{method, params}}) },
	})
	if err != nil {
		c.open.Delete(q.handle)
	}
	if errors.Is(err, server.ErrDetached) {
		return errTask
	}
	return err
}

// offer lets a question's handle resume the call, even if the handler gives the question up.
// It returns the step that has the question or, if the call has ended, its last.
func (c *conversation) offer(q *question) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.end != nil {
		return c.end
	}
	c.out = q.handle
	c.open.Store(q.handle, q)
	return encode(step{Question: protocol.Questions{q.handle: q.asked}})
}

func encode(s step) []byte {
	encoded, _ := rawjson.Marshal(&s) // its parts are the protocol's own
	return encoded
}

// tell drops what nobody is listening for.
func (c *conversation) tell(s step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reply != nil {
		_ = c.reply(encode(s)) // the listener's context ends
	}
}

func (c *conversation) listen(reply func([]byte) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reply = reply
}

// done leaves the outcome in the record of a question that is still out.
func (c *conversation) done(result json.RawMessage, failure *protocol.Error) {
	c.mu.Lock()
	c.end = encode(step{Result: result, Failure: failure})
	out := c.out
	c.mu.Unlock()
	close(c.ended)
	if _, unanswered := c.open.Load(out); unanswered {
		_ = c.kept.Put(c.first, out, map[string]string{fieldEnd: string(c.end)}) // or else the answer is told that it is late
		c.open.Delete(out)
	}
}

// resume gives a call its answer, and replies with its steps up to the next question or the end. It has none if the question is not open.
func (q *questions) resume(ctx context.Context, request []byte, reply func([]byte) error) error {
	var d delivery
	if err := rawjson.Unmarshal(request, &d); err != nil {
		return err
	}
	waiting, ok := q.open.LoadAndDelete(d.Handle)
	if !ok {
		return nil
	}
	waiter := waiting.(*question)
	waiter.listen(reply)
	waiter.answer <- d
	select {
	case next := <-waiter.next:
		waiter.listen(nil)
		return reply(waiter.offer(next))
	case <-waiter.ended:
		waiter.listen(nil)
		return reply(waiter.end)
	case <-ctx.Done():
		waiter.detach.Do(nil) // waits until stop is set
		waiter.stop(nil)
		waiter.listen(nil)
		return server.Uncertain(context.Cause(ctx)) // the call has its answer
	}
}
