package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/source"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// core is the side of a Server that the session layer and Contexts call. It is stateless, and knows no eras.
type core struct{ *Server }

func (s core) Source() *source.Index          { return s.source }
func (s core) QuestionTimeout() time.Duration { return s.limits.Question }

func (s core) Lifespan(t reflect.Type) (reflect.Value, bool) {
	p := s.providers[t]
	if p == nil || !p.lifespan {
		return reflect.Value{}, false
	}
	return p.value, true
}

// Route fixes which entry a call means, so that replacing that cannot change the call's pace.
func (s core) Route(c *call.Call) (mayPause bool) {
	var e *entry
	switch c.Method {
	case protocol.MethodCallTool:
		e = s.tools.get(c.Name)
	case protocol.MethodGetPrompt:
		e = s.prompts.get(c.Name)
	case protocol.MethodReadResource:
		for e, c.Variables = range s.routes.Matches(c.Name) {
			break
		}
		if e == nil || e.restricted() { // which one it means depends on the caller
			return true
		}
	case protocol.MethodListTools, protocol.MethodListPrompts, protocol.MethodListResources, protocol.MethodListResourceTemplates:
		return len(s.middleware) > 0 || s.listsRunCode.Load()
	default:
		return true
	}
	c.Route = e
	return len(s.middleware) > 0 || e != nil && e.mayPause
}

func (s core) Serve(c *call.Call) (protocol.Result, error) { return s.chain(From(c), c) }

func (s *Server) dispatch(ctx *Context, c *call.Call) (protocol.Result, error) {
	switch c.Method {
	case protocol.MethodListTools:
		return s.list(ctx, c, &s.tools)
	case protocol.MethodListPrompts:
		return s.list(ctx, c, &s.prompts)
	case protocol.MethodListResources:
		return s.listResources(ctx, c)
	case protocol.MethodListResourceTemplates:
		return s.list(ctx, c, &s.templates)
	case protocol.MethodComplete:
		return s.complete(ctx, c)
	case protocol.MethodDiscover:
		return core{s}.Describe(), nil
	}
	e, err := s.admit(ctx, c)
	switch {
	case err != nil:
		return nil, err
	case e == nil:
		return c.Peer.Serve(ctx, c)
	}
	return e.serve(ctx, c)
}

func (s core) Admit(c *call.Call) error {
	_, err := s.admit(From(c), c)
	return err
}

func (s core) ShowsTool(c *call.Call, key, value string) bool {
	return slices.ContainsFunc(s.tools.snapshot().entries, func(e *entry) bool { return e.meta[key] == any(value) && e.visibleTo(From(c), c) })
}

// admit finds the entry that a call means, and checks the caller's access to it.
// It returns nil for a method that has no entries.
func (s *Server) admit(ctx *Context, c *call.Call) (*entry, error) {
	e, _ := c.Route.(*entry)
	switch c.Method {
	case protocol.MethodCallTool:
		if !e.visibleTo(ctx, c) {
			return nil, invalidParams("Unknown tool: %.200s", c.Name)
		}
		if err := e.checkHeaders(c); err != nil {
			return nil, err
		}
	case protocol.MethodGetPrompt:
		if !e.visibleTo(ctx, c) {
			return nil, errUnknownPrompt(c.Name)
		}
	case protocol.MethodReadResource:
		if e == nil {
			e = s.matchResource(ctx, c)
		}
		if e == nil {
			return nil, call.NoResource(c.Name)
		}
	default:
		if e = s.methods.get(c.Method); !e.visibleTo(ctx, c) {
			return nil, nil
		}
	}
	return e, e.checkGuards(ctx, c)
}

func (s core) Describe() *protocol.DiscoverResult {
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

const maxReadDepth = 32

func (s core) ReadResource(ctx context.Context, from *call.Call, uri string) (_ []protocol.ResourceContents, err error) {
	defer call.Recover(&err)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	depth := 0
	for outer := from; outer != nil; outer = outer.Parent {
		if outer.Method == protocol.MethodReadResource && outer.Name == uri {
			return nil, fmt.Errorf("reading %.200q leads to reading it again: a cycle", uri)
		}
		if depth++; depth > maxReadDepth {
			return nil, fmt.Errorf("reading %.200q: resources are nested deeper than the limit of %d, which may be a cycle", uri, maxReadDepth)
		}
	}
	result, err := from.Reading(ctx, uri).Drive(s.Serve)
	if meant, _ := errors.AsType[*call.Public](err); meant == ErrNotFound { //nolint:errorlint // it must read as a hidden resource does
		return nil, call.NoResource(uri)
	}
	if err != nil {
		return nil, err
	}
	read, ok := result.(*protocol.ReadResourceResult)
	if !ok || read == nil {
		return nil, fmt.Errorf("middleware answered the read of %.200q with a %T", uri, result)
	}
	return read.Contents, nil
}

// MayRead goes by the resource that a caller who could see everything would read.
func (s core) MayRead(subscriber *call.Call, uri string) bool {
	if !s.routes.restricted.Load() {
		return true
	}
	for e := range s.routes.Matches(uri) {
		return e.readableBy(subscriber.Reading(subscriber, uri))
	}
	return true
}
