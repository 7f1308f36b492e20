package server

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// host is a Server as a session.Server and a call.Host, whose methods are not for users.
type host struct{ *Server }

func (s host) Schemas() schema.Options                       { return schema.Options{Source: s.source, Types: s.types} }
func (s host) QuestionTimeout() time.Duration                { return s.limits.Question }
func (s host) Lifespan(t reflect.Type) (reflect.Value, bool) { return s.binder.Lifespan(t) }

// Admit judges a read by the func that fits its URI best, if there is one. No other entry stands for that.
func (s host) Admit(r *call.Request) error {
	funcs, _ := s.gather(nil, From(r), KindResource, r.Name, local)
	place := 1 + slices.IndexFunc(funcs, func(e *entrySpec) bool { return e.match(r) })
	for place > 0 && place < len(funcs) && funcs[place].template.Shape() == funcs[place-1].template.Shape() { // its variants
		place++
	}
	return s.admitAs(r, place)
}

func (s host) Readmit(retry *call.Request, entry call.Rules) error {
	if retry = s.routed(retry); entry != nil {
		if err := entry.Admit(retry); err != nil {
			return err
		}
	}
	if now, err := s.best(retry); err != nil || now == nil || now == entry || entry != nil && now.fallback > 0 {
		return err
	}
	retry.Context = withoutMiddleware(retry.Context)
	return s.admitAs(retry, 0)
}

func (s host) Match(r *call.Request) *call.Request {
	matched := new(*r)
	if e, _ := s.best(matched); e == nil {
		return r
	}
	return matched
}

// MayRead denies a URI that no entry has if a catalog may be hiding it from this caller alone.
func (s host) MayRead(ctx context.Context, uri string) bool {
	if len(s.mounts.load())+len(s.filters) == 0 && !s.registry.restricted.Load() {
		return true
	}
	return s.ifReadable(call.From(ctx).Reading(ctx, uri), func(*Context, *entrySpec) bool { return true })
}

// ifReadable calls then if the caller may read the entry that fits a URI best, and then for the next fallback
// unless that is enough. A rule that panics is logged, and denies.
func (s host) ifReadable(read *call.Request, then func(*Context, *entrySpec) (enough bool)) bool {
	defer read.LogPanic()
	best, err := s.best(read)
	if err != nil || best == nil {
		return err == nil && s.isLocal()
	}
	_, err = s.reach(From(checking(read)), KindResource, read.Name, func(ctx *Context, e *entrySpec) (protocol.Result, error) {
		if e.key != best.key || (e.fn == nil) != (best.fn == nil) { // a catalog's entry does not stand for a hidden func
			return nil, ErrNotFound
		}
		err := e.checkGuards(ctx)
		if err == nil && !then(ctx, e) {
			err = ErrNotFound
		}
		return &protocol.EmptyResult{}, err
	})
	return err == nil
}

const maxNesting = 32

func (s host) ServeNested(r *call.Request) (_ protocol.Result, err error) {
	defer call.Recover(&err)
	if r.Err() != nil {
		return nil, context.Cause(r)
	}
	depth, reading := 0, r.Method == protocol.MethodReadResource
	for outer := r.Parent; outer != nil; outer = outer.Parent {
		if reading && outer.Method == r.Method && outer.Name == r.Name {
			return nil, fmt.Errorf("reading %.200q leads to reading it again: a cycle", r.Name)
		}
		if depth++; depth > maxNesting {
			return nil, fmt.Errorf("%s of %.200q: requests are nested deeper than the limit of %d, which may be a cycle", r.Method, r.Name, maxNesting)
		}
	}
	if !reading {
		r.Params = slices.Concat([]byte(`{"name":`), rawjson.Quote(nil, r.Name), []byte(`,"arguments":`), r.Arguments, []byte("}"))
	}
	result, err := r.RunRounds(r, decodingRaw(s.chain).serve)
	if meant, _ := errors.AsType[*call.Public](err); reading && meant == ErrNotFound { //nolint:errorlint // it must read as a hidden resource does
		return nil, call.NoResource(r.Name)
	}
	return result, err
}
