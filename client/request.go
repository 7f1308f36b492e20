package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// maxQuestions bounds the questions of one call. A round with none counts as one.
const maxQuestions = 1000

// nameMembers has, for each method that is about one thing, the member of params that names it.
var nameMembers = map[string]string{
	protocol.MethodCallTool:     "name",
	protocol.MethodGetPrompt:    "name",
	protocol.MethodReadResource: "uri",
	protocol.MethodSubscribe:    "uri",
	protocol.MethodUnsubscribe:  "uri",
	protocol.MethodGetTask:      "taskId",
	protocol.MethodUpdateTask:   "taskId",
	protocol.MethodCancelTask:   "taskId",
	methodTaskResult:            "taskId",
}

// A request is one call of a method, which may take several exchanges.
type request struct {
	method    string
	name      string
	params    []byte  // a compact object without _meta, or nil
	arguments []byte  // a tool's, written after params
	cursor    *string // replaces any in params
	result    any     // a pointer to decode into, or nil
	meta      protocol.Meta
	whole     bool
	timeout   time.Duration
	progress  func(protocol.ProgressParams)
	session   *session       // nil for whichever is current
	listen    *listenAttempt // in a subscriptions/listen
	forwarded *Forwarded     // nil unless it is another client's
	task      *exchange      // in the requests of an augmented call, what stands for the whole of it

	token     protocol.ID // for progress, the same in every round
	retry     *retry
	questions int
	rawResult []byte
	reply     *jsonrpc.Message // the latest
}

// A retry is what a request adds when it is sent again. The state is as the server wrote it, and may be an empty string.
type retry struct {
	Answers      map[string]json.RawMessage `json:"inputResponses,omitempty"`
	RequestState json.RawMessage            `json:"-"`
}

// in ties a request to one session, which is not renewed for it.
func in(s *session) CallOption { return func(r *request) { r.session = s } }

func (c *Client) newRequest(method, name string, result any, opts []CallOption) *request {
	r := &request{method: method, name: name, result: result, timeout: c.timeout}
	for _, opt := range opts {
		opt(r)
	}
	return r
}

func (c *Client) sessionFor(r *request) *session {
	if r.session != nil {
		return r.session
	}
	return c.session.Load()
}

// do runs a request through the interceptors to its result.
func (c *Client) do(ctx context.Context, r *request) error {
	var err error
	if len(c.interceptors) == 0 {
		err = c.converseAfterVisits(ctx, r)
	} else {
		err = c.intercept(ctx, r)
	}
	if err != nil {
		return c.fail(r.method, r.name, err)
	}
	return nil
}

func (c *Client) intercept(ctx context.Context, r *request) error {
	seen := &Request{Server: c.name, Revision: c.sessionFor(r).Revision, Method: r.method, Name: r.name, Meta: protocol.Meta{}}
	maps.Copy(seen.Meta, r.meta)
	var failed error
	next := func(ctx context.Context) error {
		r.meta, r.retry, seen.Result = seen.Meta, r.forwarded.firstRetry(), nil
		if failed = c.converseAfterVisits(ctx, r); failed != nil {
			failed = c.fail(r.method, r.name, failed)
		} else {
			seen.Result = r.result
		}
		return failed
	}
	for _, interceptor := range slices.Backward(c.interceptors) {
		inner := next
		next = func(ctx context.Context) error { return interceptor(ctx, seen, inner) }
	}
	err := next(ctx)
	if failed == nil || err == failed || !errors.Is(err, failed) || isRelayable(err) { //nolint:errorlint // tells wrapped from bare
		return err
	}
	e := asError(failed)
	e.cause, e.reworded = err, true
	return e
}

// converse sends a request, and again with answers for as long as the server has questions.
func (c *Client) converse(ctx context.Context, r *request) error {
	var paused *pausedCall
	defer func() { paused.cancel(ctx) }()
	for idle := 0; ; {
		result, err := c.deliverAsListed(ctx, r)
		if !errors.Is(err, ErrNotRun) {
			paused.forget()
		}
		if err != nil && r.retry != nil {
			return mayHaveRun(err)
		} else if err != nil {
			return err
		}
		kind, err := r.decode(result)
		switch {
		case err != nil || kind == protocol.ResultComplete:
			return err
		case kind == protocol.ResultTask && nameMembers[r.method] != "taskId": // a poll cannot be a task itself
			if r.forwarded != nil {
				return c.awaitForwarded(ctx, r, result)
			}
			return c.followTask(ctx, r, result)
		case kind != protocol.ResultInputRequired:
			return fmt.Errorf("the result is of the unknown type %.40q", kind)
		}
		var round protocol.InputRequiredResult
		if err := rawjson.Unmarshal(result, &round); err != nil {
			return malformed(err)
		}
		r.retry = &retry{RequestState: rawjson.Lookup(result, "requestState")}
		if round.Meta[protocol.MetaPaused] == true {
			paused = c.notePaused(r)
		}
		if r.retry.Answers, err = c.answerAll(ctx, r, round.Questions); err != nil {
			return err
		}
		if len(round.Questions) > 0 {
			idle = 0
		} else if idle++; idle > 1 { // the server is waiting for something else
			if err := c.pause(ctx, backoff(idle-2, 2*time.Second)); err != nil {
				return err
			}
		}
	}
}

func (c *Client) pause(ctx context.Context, d time.Duration) error {
	ctx, cancel := c.whileOpen(ctx)
	defer cancel()
	return sleep(ctx, d)
}

// deliver makes one round trip, and a second if the first was turned away for a reason that it can mend.
func (c *Client) deliver(ctx context.Context, r *request) (json.RawMessage, error) {
	s := c.sessionFor(r)
	result, err := c.roundTrip(ctx, s, r)
	switch {
	case err == nil || !errors.Is(err, ErrNotRun):
		return result, err
	case errors.Is(err, errForgotten) && r.session == nil:
		if err := c.renew(ctx, s); err != nil {
			return nil, notRun(err)
		}
	case codeOf(err) == protocol.CodeHeaderMismatch && asError(err).Status == http.StatusBadRequest && r.method == protocol.MethodCallTool:
		if !c.relearn(ctx, r.name) {
			return nil, err
		}
	default:
		return nil, err
	}
	return c.roundTrip(ctx, c.sessionFor(r), r)
}

// roundTrip sends a request once and waits for its reply.
func (c *Client) roundTrip(ctx context.Context, s *session, r *request) (json.RawMessage, error) {
	if ctx.Err() != nil {
		return nil, notRun(whyEnded(ctx))
	}
	if c.life.Err() != nil {
		return nil, notRun(context.Cause(c.life))
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	x := &exchange{ctx: ctx, request: r, session: s, cancel: cancel, wake: make(chan struct{}, 1)}
	if err := c.exchanges.add(x); err != nil {
		return nil, notRun(err)
	}
	line, err := c.encode(x)
	if err != nil {
		err = notRun(err)
	} else {
		err = c.link.send(ctx, outgoing{s, r.method, line, x})
	}
	var reply *jsonrpc.Message
	if x.posting.Store(false); err != nil {
		reply = c.exchanges.collect(x) // it may have come on another stream
	}
	for reply == nil && err == nil {
		select {
		case <-x.wake:
		case <-ctx.Done():
			err = whyEnded(ctx)
		}
		reply = c.exchanges.collect(x)
	}
	switch {
	case reply == nil:
		if errors.Is(err, ErrNotRun) {
			c.exchanges.remove(x)
		} else if withdrawn := make(chan struct{}); c.exchanges.abandon(x, withdrawn) {
			c.cleanUp(ctx, func(ctx context.Context) {
				defer close(withdrawn)
				c.withdraw(ctx, x, err)
			})
		}
		return nil, c.exchanges.explain(err)
	case reply.Error != nil:
		return nil, refusal(reply.Error)
	}
	r.reply = reply
	return reply.Result, nil
}

// withdraw tells the server that nobody waits for a request any more.
func (c *Client) withdraw(ctx context.Context, x *exchange, why error) {
	_, overHTTP := c.link.(*streamable)
	if x.session.stream == nil || overHTTP && !x.session.era.resumable() { // there, closing the response cancels it
		return
	}
	params := &protocol.CancelledParams{RequestID: x.id, Reason: "The caller cancelled the request."}
	if errors.Is(why, context.DeadlineExceeded) {
		params.Reason = "The request timed out."
	}
	_ = c.notify(ctx, x.session, protocol.NotificationCancelled, params)
}

func (c *Client) notify(ctx context.Context, s *session, method string, params any) error {
	line, err := jsonrpc.For(s.Revision).AppendRequest(nil, protocol.ID{}, method, params)
	if err != nil {
		return notRun(err)
	}
	return c.sendOneWay(ctx, outgoing{session: s, method: method, line: line})
}

// sendOneWay sends a message that gets no reply.
func (c *Client) sendOneWay(ctx context.Context, m outgoing) error {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	return c.link.send(ctx, m)
}

// withTimeout applies the client's timeout to a wait that is not for a reply.
func (c *Client) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, c.timeout, timedOut(c.timeout))
}
