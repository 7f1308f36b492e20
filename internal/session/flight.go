package session

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
	"github.com/mcpfunc/mcpfunc/transport"
)

var (
	errExited     = errors.New("the handler's goroutine exited without returning")
	errHandedOver = errors.New("the request resumed another call")
)

// A flight is one call, from the door until its handler returns. It is the
// call's transport.Job and its call.Peer.
type flight struct {
	call.Call
	layer    *Layer
	roster   *roster
	pace     transport.Pace
	cancel   context.CancelCauseFunc
	listen   *listen        // nil unless it is one
	delegate *call.Delegate // nil unless it is detached from its request

	first  exchange
	latest atomic.Pointer[exchange]

	mu         sync.Mutex
	waiting    bool // for a person
	concluded  bool // its outcome is known
	finished   bool // its handler has returned
	holdsShare bool // of its roster's budget
	listed     bool // in the table of paused calls
	pauseID    string
	rounds     *rounds
}

func (f *flight) Pace() transport.Pace { return f.pace }

// Disconnected cancels a modern request. A session's client may come back for the reply.
func (f *flight) Disconnected() {
	if f.first.conn.isStateless() {
		f.first.withdraw(call.ErrGone)
	}
}

func (f *flight) Run() { f.run(f.work) }

func (f *flight) run(work func() (protocol.Result, error)) {
	var result protocol.Result
	err := errExited
	defer func() { f.finish(result, err) }()
	defer call.Recover(&err)
	f.Solo(func() { result, err = work() })
}

func (f *flight) work() (protocol.Result, error) {
	if !call.CanAsk(f.Method) {
		return f.layer.Core.Serve(&f.Call)
	}
	if f.first.Revision.Modern() {
		return f.serveRound()
	}
	return f.Drive(f.layer.Core.Serve)
}

func (f *flight) finish(result protocol.Result, err error) {
	switch err {
	case nil:
		f.conclude(outcome{result: result})
	case errHandedOver: //nolint:errorlint // unwrapping would run a user's code
		f.cancel(nil)
	default:
		f.Fail(err)
	}
	f.mu.Lock()
	f.finished = true
	f.settle()
	f.mu.Unlock()
	switch {
	case f.listen != nil:
		f.listen.subscriber.Close()
	case f.Method == protocol.MethodInitialize:
		f.first.conn.afterInitialize()
	}
	f.roster.remove(f)
}

func (f *flight) explain(err error) (o outcome) {
	o.result, o.refusal = f.layer.Core.Explain(&f.Call, err)
	return o
}

func (f *flight) Fail(err error) { f.conclude(f.explain(err)) }

// conclude replies, or keeps the outcome for the retry that is due.
func (f *flight) conclude(o outcome) {
	f.mu.Lock()
	repeated, between := f.concluded, f.awaitsRetry()
	f.concluded = true
	if between && !repeated {
		f.hold(o)
	}
	f.mu.Unlock()
	f.cancel(nil)
	if !repeated && !between {
		f.latest.Load().reply(o)
	}
}

// Paused implements call.Watcher.
func (f *flight) Paused(paused bool) {
	if pipe := f.latest.Load().conn.pipe; paused && pipe != nil {
		if input, ok := pipe.out.(transport.Yielder); ok {
			input.Yield()
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.waiting = paused
	f.settle()
}

// settle charges the flight to the budget while it works, and to the paused table while it waits.
func (f *flight) settle() {
	if working := !f.finished && !f.waiting; working != f.holdsShare {
		if f.holdsShare = working; working {
			f.roster.budget.adjust(1, f.first.weight)
		} else {
			f.roster.budget.adjust(-1, -f.first.weight)
		}
	}
	if paused := f.waiting && !f.finished || f.awaitsRetry(); paused != f.listed {
		if f.listed = paused; paused {
			f.layer.paused.add(f)
		} else {
			f.layer.paused.remove(f)
		}
	}
}

func (f *flight) Round() *call.Round { return &f.latest.Load().Round }

func (f *flight) Notify(method string, params any) {
	e := f.latest.Load()
	if progress, ok := params.(*protocol.ProgressParams); ok {
		if progress.Token = e.ProgressToken; progress.Token.IsZero() { // a new round may have begun since the report
			return
		}
		if f.delegate != nil {
			f.delegate.Progress(*progress)
			return
		}
	}
	if e.Revision.HasMethod(method) {
		_ = e.request(e, protocol.ID{}, method, params) // a client that has gone needs no news
	}
}

func (f *flight) Ask(ctx context.Context, asked call.Asked) (json.RawMessage, error) {
	timeout := f.Host.QuestionTimeout()
	defer time.AfterFunc(timeout, func() { f.cancel(call.ErrExpired) }).Stop()
	if f.delegate != nil {
		return f.delegate.Ask(ctx, asked.Question)
	}
	if f.first.Revision.Modern() {
		return f.askByRetry(ctx, asked, time.Now().Add(timeout))
	}
	return f.first.askByRequest(ctx, asked.Question)
}

func (f *flight) Offer(event subscriptions.Event) bool {
	if f.first.Revision.Modern() {
		return false
	}
	f.first.conn.offer(event)
	return true
}

func (f *flight) Suspend() {
	e := f.latest.Load()
	e.mu.Lock()
	defer e.mu.Unlock()
	if stream, ok := e.out.(transport.Resumable); ok {
		stream.Suspend()
	}
}

func (f *flight) Serve(ctx context.Context, c *call.Call) (protocol.Result, error) {
	conn := f.first.conn
	switch c.Method {
	case protocol.MethodPing:
		return &protocol.EmptyResult{}, nil
	case protocol.MethodListen:
		return f.serveListen(ctx)
	case protocol.MethodInitialize:
		return conn.initialize(ctx, &f.first.Round)
	case protocol.MethodSubscribe:
		return &protocol.EmptyResult{}, conn.subscribe(ctx, c.Name)
	case protocol.MethodUnsubscribe:
		return &protocol.EmptyResult{}, conn.unsubscribe(ctx, c.Name)
	case protocol.MethodSetLogLevel:
		return &protocol.EmptyResult{}, conn.setLogLevel(ctx, c.Params)
	}
	return nil, protocol.Errorf(protocol.CodeMethodNotFound, "Method not found: %.80s", c.Method)
}
