package server

import (
	"context"
	"encoding/json"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// Serve is where the session layer hands a request down: to the middleware, and from there to dispatch.
func (s host) Serve(ctx context.Context) (protocol.Result, error) { return s.chain(From(ctx)) }

func (s *Server) dispatch(ctx *Context) (protocol.Result, error) {
	r := call.From(ctx)
	if r.Builtin != nil {
		return r.Builtin(ctx)
	}
	switch r.Method {
	case protocol.MethodListTools, protocol.MethodListPrompts, protocol.MethodListResources, protocol.MethodListResourceTemplates:
		return s.list(ctx, listedBy[r.Method])
	case protocol.MethodComplete:
		return s.complete(ctx)
	case protocol.MethodDiscover:
		return host{s}.Describe(), nil
	case protocol.MethodPing:
		return &protocol.EmptyResult{}, nil
	}
	e, err := s.admit(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.Parent == nil {
		r.Call.Entry.Store(e)
	}
	return e.serve(ctx)
}

// admit finds the entry that a request means to its caller, and checks the caller's access to it.
func (s *Server) admit(ctx *Context, r *call.Request) (*entrySpec, error) {
	e, err := s.lookUp(ctx, r, func(e *entrySpec) bool { return e.visibleTo(ctx) })
	switch {
	case err != nil:
		return nil, err
	case e == nil:
		return nil, errUnknown(r.Method, r.Name)
	}
	return e, e.checkUse(ctx, r)
}

// lookUp returns the best entry for a request that accept takes, or nil. It gives the request its variables.
func (s *Server) lookUp(ctx *Context, r *call.Request, accept func(*entrySpec) bool) (*entrySpec, error) {
	kind, name := kindMethod, r.Method
	switch r.Method {
	case protocol.MethodCallTool:
		kind, name = KindTool, r.Name
	case protocol.MethodGetPrompt:
		kind, name = KindPrompt, r.Name
	case protocol.MethodReadResource:
		kind, name = KindResource, r.Name
	}
	e, err := s.find(ctx, kind, name, func(e Entry) bool { return e.spec.match(r) && accept(e.spec) })
	return e.spec, err
}

func (s *Server) complete(ctx *Context) (protocol.Result, error) {
	var asked protocol.CompleteParams
	if err := rawjson.Unmarshal(ctx.Request().Params(), &asked); err != nil {
		return nil, invalidParams("Invalid params: %s needs a ref and an argument: %.200v", protocol.MethodComplete, err)
	}
	kind, name, unknown := KindPrompt, asked.Ref.Name, "prompt"
	if asked.Ref.Type == protocol.RefResource {
		kind, name, unknown = KindTemplate, asked.Ref.URI, "resource template"
	} else if asked.Ref.Type != protocol.RefPrompt {
		return nil, invalidParams("Invalid params: ref.type must be %s or %s", protocol.RefPrompt, protocol.RefResource)
	}
	visible := func(e Entry) bool { return e.Name == name && e.VisibleTo(ctx) }
	e, err := s.find(ctx, kind, name, visible)
	if e.spec == nil && err == nil && kind == KindTemplate {
		e, err = s.find(ctx, KindResource, name, visible)
	}
	switch {
	case err != nil:
		return nil, err
	case e.spec == nil:
		return nil, invalidParams("Unknown %s: %.200s", unknown, name)
	}
	if err := e.spec.checkGuards(ctx); err != nil {
		return nil, err
	}
	if e.spec.fn == nil {
		return &protocol.CompleteResult{}, nil
	}
	return e.spec.fn.Complete(ctx, &asked)
}

func (s host) Describe() *protocol.DiscoverResult {
	offer := &protocol.DiscoverResult{
		Revisions: protocol.Revisions(),
		Capabilities: protocol.ServerCapabilities{
			Tools:       &protocol.ListCapability{ListChanged: true},
			Prompts:     &protocol.ListCapability{ListChanged: true},
			Resources:   &protocol.ResourcesCapability{ListChanged: true, Subscribe: true},
			Completions: &protocol.Capability{},
			Logging:     &protocol.Capability{},
			Extensions:  map[string]json.RawMessage{},
		},
		Instructions: s.instructions,
		Cache:        s.listCache,
	}
	for id, settings := range s.extensions.Range {
		offer.Capabilities.Extensions[id.(string)] = settings.(json.RawMessage)
	}
	return offer
}
