package server

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const accessVersion = 1

// access is what the rules of an entry judge a request by, besides its caller.
type access struct {
	Version   int             `json:"v"`
	Method    string          `json:"method"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Variant   int             `json:"variant,omitempty"` // the place of the entry that ran; 0 if unknown
}

// AccessOf returns what to store with the outcome of the client's call, so that [CheckAccess] can
// judge whoever asks for it later. It holds the call's arguments. It is empty if the entry has no access rules.
func AccessOf(ctx *Context) string {
	c := call.From(ctx).Call
	e, reached := c.Entry().(*entrySpec)
	if reached && !e.restricted() {
		return ""
	}
	s := Serving(ctx)
	r := s.routed(&c.Root)
	a := access{Version: accessVersion, Method: r.Method, Name: r.Name, Arguments: r.Arguments}
	if reached {
		a.Variant = s.placeOf(ctx, r, e)
	}
	encoded, _ := rawjson.Marshal(&a) // its parts were checked as they arrived
	return string(encoded)
}

// placeOf counts the entries that a request may mean, in the order that they are tried, up to e. It is 0 if e is not one.
func (s *Server) placeOf(ctx *Context, r *call.Request, e *entrySpec) int {
	kind, name := targetOf(r)
	found, _ := s.gather(nil, ctx, kind, name, local)
	if !slices.Contains(found, e) {
		found, _ = s.gather(found, ctx, kind, name, remote)
	}
	return 1 + slices.Index(found, e)
}

// CheckAccess returns the refusal that the caller of ctx would get now for the call that [AccessOf]
// described, or nil. It runs rules and guards. If they refuse, it asks again inside any mounted
// server's middleware, which sees a subscription. An entry that is gone refuses nobody, unless a [Fallback] has its name now.
func CheckAccess(ctx *Context, stored string) error {
	if stored == "" {
		return nil
	}
	var a access
	if err := rawjson.Unmarshal([]byte(stored), &a); err != nil || a.Version != accessVersion {
		return fmt.Errorf("CheckAccess was given text that is not of version %d of AccessOf", accessVersion)
	}
	c := call.From(ctx).Call
	sender := *c.Sender()
	sender.MustMirror = false // the headers are of another request
	c.MarkPersonal()
	request := func(ctx context.Context) *call.Request {
		r := call.Outside(ctx, c.Root.Host, &sender)
		r.Method, r.Name, r.Arguments = a.Method, a.Name, a.Arguments
		return r
	}
	s, r := Serving(ctx), request(withoutMiddleware(ctx))
	e, err := s.best(r)
	if e == nil {
		return err
	}
	if err = s.admitAs(r, a.Variant); err != nil && e.hasMiddlewareInside() { // its rules may need values from there
		return s.admitAs(request(ctx), a.Variant)
	}
	return err
}

// admitAs checks access to the entry that a request reaches. One beyond the given place shows that the entry there is hidden.
func (s *Server) admitAs(r *call.Request, place int) error {
	kind, name := targetOf(r)
	var admitted atomic.Bool
	_, err := s.reach(From(checking(r)), kind, name, func(ctx *Context, e *entrySpec) (protocol.Result, error) {
		if place > 0 {
			if at := s.placeOf(ctx, r, e); at == 0 || at > place { // 0 for a catalog that makes its entries afresh
				return nil, errUnknown(kind, name)
			}
		}
		err := e.checkUse(ctx, call.From(ctx))
		admitted.Store(err == nil)
		return &protocol.EmptyResult{}, err
	})
	if err == nil && !admitted.Load() { // middleware has made a result of the refusal
		return errUnknown(kind, name)
	}
	return err
}
