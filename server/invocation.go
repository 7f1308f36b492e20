package server

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
)

var errToolFailed = errors.New("the tool's result is an error")

// An invocation is one run of a handler, with the providers that it needs.
type invocation struct {
	entry     *entry
	call      *call.Call
	arguments reflect.Value           // the entry's, decoded
	argument  func(int) reflect.Value // of the func that is run

	own    *scope // nil if the handler can reach no provider
	shared *scope // of the outermost handler of this request
}

// perform calls fn, renders its result, and cleans up, in that order.
func (v *invocation) perform(ctx *Context, fn *function, render func(*call.Call, reflect.Value) (protocol.Result, error)) (result protocol.Result, err error) {
	s := v.entry.server
	if len(s.providers) > len(s.lifespans) && fn.reachesOut() {
		ctx = v.open(ctx)
		err = errors.New("the handler's goroutine exited") // unless it returns
		defer func() { result, err = v.close(ctx, result, err) }()
	}
	defer call.Recover(&err)
	value, _, err := s.apply(ctx, fn, v.provide, v.argument)
	if err != nil {
		return nil, call.WithCause(ctx, err)
	}
	return render(v.call, value)
}

// apply fills a func's parameters and calls it.
func (s *Server) apply(
	ctx context.Context, fn *function,
	provide func(context.Context, *provider) (reflect.Value, error), argument func(int) reflect.Value,
) (reflect.Value, func(error) error, error) {
	in, arguments := make([]reflect.Value, 0, 8), 0
	for i := range fn.parameters {
		switch p := &fn.parameters[i]; p.role {
		case roleArgument:
			in = append(in, argument(arguments))
			arguments++
		case roleContext, roleStandardContext:
			in = append(in, reflect.ValueOf(ctx))
		case roleServer:
			in = append(in, reflect.ValueOf(s))
		case roleDep:
			value, err := provide(ctx, s.providers[p.provided])
			if err != nil {
				return reflect.Value{}, nil, err
			}
			dep := reflect.New(p.typ).Elem()
			dep.Field(0).Set(value)
			in = append(in, dep)
		}
	}
	return fn.call(in)
}

// sharedKey is the context key of a request's shared scope.
type sharedKey struct{ root *call.Call }

func (v *invocation) open(ctx *Context) *Context {
	v.own = &scope{ctx: ctx}
	key := sharedKey{v.call.Root()}
	if v.shared, _ = ctx.Value(key).(*scope); v.shared != nil {
		return ctx
	}
	v.shared = v.own
	return rescope(context.WithValue(ctx, key, v.shared))
}

// close lets the cleanups commit only if the caller is sure to get a good result.
func (v *invocation) close(ctx *Context, result protocol.Result, err error) (protocol.Result, error) {
	if err == nil && v.own.hasCleanups() {
		err = v.checkSendable(ctx, result)
	}
	outcome := err
	if tool, ok := result.(*protocol.CallToolResult); ok && err == nil && tool.IsError {
		outcome = errToolFailed
	}
	var changes map[call.Change]struct{}
	if v.own == v.shared {
		changes = v.call.TakeChanges()
	}
	if after := v.own.close(outcome, v.entry.server.logger); outcome == nil {
		err = after
	}
	for change := range changes { // whoever fetched at the first cue saw what was there before the commit
		v.call.Announce(change)
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (v *invocation) checkSendable(ctx *Context, result protocol.Result) (err error) {
	defer call.Recover(&err)
	if _, err := jsonrpc.For(v.call.Peer.Round().Revision).Encode(result); err != nil {
		return fmt.Errorf("encoding the result: %w", err)
	}
	return context.Cause(ctx)
}

// providingKey marks the context in which a provider is running.
type providingKey struct {
	scope    *scope
	provider *provider
}

func (v *invocation) provide(ctx context.Context, p *provider) (reflect.Value, error) {
	if p.lifespan {
		return p.value, nil
	}
	in := v.shared
	if p.perCall {
		in = v.own
	}
	key := providingKey{in, p}
	if ctx.Value(key) != nil {
		return reflect.Value{}, p.blame(errors.New("it reads a resource that depends on it: a cycle"))
	}
	return in.once(ctx, p, func() (reflect.Value, func(error) error, error) {
		feeds, providing := v.entry.feeds[p], context.WithValue(ctx, key, true)
		if p.fn.hasCleanup {
			v.call.NoteChanges()
		}
		if in != v.own {
			lent, detach := in.lend(providing)
			defer detach()
			providing = lent
		}
		return v.entry.server.apply(rescope(providing), p.fn, v.provide,
			func(i int) reflect.Value { return feeds[i](v.arguments) })
	})
}

// beginLifespans runs the lifespans in the order given, each after those that it needs.
func (s *Server) beginLifespans(ctx context.Context) error {
	for _, p := range s.lifespans {
		if _, err := s.beginLifespan(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) beginLifespan(ctx context.Context, p *provider) (_ reflect.Value, err error) {
	p.value, err = s.life.once(ctx, p, func() (reflect.Value, func(error) error, error) {
		return s.apply(ctx, p.fn, s.beginLifespan, nil)
	})
	if err != nil {
		return p.value, fmt.Errorf("lifespan %s: %w", p.fn.label, err)
	}
	return p.value, nil
}
