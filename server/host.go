package server

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// host is a Server as a session.Server and a call.Host, whose methods are not for users.
type host struct{ *Server }

func (s host) Schemas() schema.Options                       { return schema.Options{Source: s.source, Types: s.types} }
func (s host) QuestionTimeout() time.Duration                { return s.limits.Question }
func (s host) Lifespan(t reflect.Type) (reflect.Value, bool) { return s.binder.Lifespan(t) }

func (s host) Admit(r *call.Request) error {
	_, err := s.admit(From(r), r)
	return err
}

// best returns the entry that a request means to a caller who can see everything.
func (s host) best(r *call.Request) (*entrySpec, error) {
	return s.lookUp(From(r), r, func(*entrySpec) bool { return true })
}

func (s host) Readmit(retry *call.Request, entry call.Rules) error {
	if entry != nil {
		if err := entry.Admit(retry); err != nil {
			return err
		}
	}
	if now, err := s.best(retry); err != nil || now == nil || now == entry {
		return err
	}
	return s.Admit(retry)
}

func (s host) Match(r *call.Request) *call.Request {
	matched := new(*r)
	if e, _ := s.best(matched); e == nil {
		return r
	}
	return matched
}

// MayRead denies a URI that no entry has if there are mounts: a catalog may hide it from this caller alone.
func (s host) MayRead(ctx context.Context, uri string) bool {
	if len(s.catalogs) == 1 && !s.registry.restricted.Load() {
		return true
	}
	read := call.From(ctx).Reading(ctx, uri)
	defer read.LogPanic()
	e, err := s.best(read)
	return err == nil && (e == nil && len(s.catalogs) == 1 || e != nil && e.readableBy(read))
}

const maxReadDepth = 32

func (s host) Read(r *call.Request) (_ []protocol.ResourceContents, err error) {
	defer call.Recover(&err)
	if r.Err() != nil {
		return nil, context.Cause(r)
	}
	depth := 0
	for outer := r.Parent; outer != nil; outer = outer.Parent {
		if outer.Method == protocol.MethodReadResource && outer.Name == r.Name {
			return nil, fmt.Errorf("reading %.200q leads to reading it again: a cycle", r.Name)
		}
		if depth++; depth > maxReadDepth {
			return nil, fmt.Errorf("reading %.200q: resources are nested deeper than the limit of %d, which may be a cycle", r.Name, maxReadDepth)
		}
	}
	result, err := r.RunRounds(r, s.Serve)
	if meant, _ := errors.AsType[*call.Public](err); meant == ErrNotFound { //nolint:errorlint // it must read as a hidden resource does
		return nil, call.NoResource(r.Name)
	}
	if err != nil {
		return nil, err
	}
	read, ok := result.(*protocol.ReadResourceResult)
	if !ok || read == nil {
		return nil, fmt.Errorf("the read of %.200q was answered with a %T", r.Name, result)
	}
	return read.Contents, nil
}
