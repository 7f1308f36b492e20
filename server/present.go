package server

import (
	"encoding/json"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A Presenter changes how a server's tools appear to its clients, outside all middleware. It never
// sees a nested request, and does nothing for a server that this one is mounted in. Any field may be zero.
type Presenter struct {
	// List may replace a tool's fields, but for its name, or leave it out of the list. It can be called all the same, and a
	// list that is asked for with [protocol.MetaWhole] has it. The answer is kept for all callers. List is not asked about a [Builtin] tool.
	List func(tool *protocol.Tool) (listed bool)
	// Route may turn a client's call into a call of another tool. It may be asked several times, and must give one answer.
	Route func(name string, arguments json.RawMessage) (Route, bool)
	// Call runs around the rest of a call. next may return a *protocol.RawResult.
	Call func(ctx *Context, next Handler) (protocol.Result, error)
	// Cuts says that Call cuts long results, so that a proxy asks its upstream for whole ones, and next returns a tool's error as its result.
	Cuts bool
}

// A Route is what a client's call becomes. Middleware, rules and the handler see only that.
type Route struct {
	Name      string
	Arguments json.RawMessage
	Check     func(Entry) error // may refuse the tool that Name is found to mean
}

// Present adds a Presenter. The first one added is outermost. It panics once the server has started.
func (s *Server) Present(p Presenter) {
	s.configure("Present", func() error {
		s.presenters = append(s.presenters, p)
		return nil
	})
}

// presenting returns the handler of a client's own call of a tool.
func (s *Server) presenting(chain Handler) Handler {
	h := func(ctx *Context) (protocol.Result, error) {
		if r := call.From(ctx); r.Call.AsksThroughModel() { // no retry will bring the answers to a NeedInput
			return r.RunRounds(ctx, chain.serve)
		}
		return chain(ctx)
	}
	for _, p := range slices.Backward(s.presenters) {
		if p.Cuts {
			h = uncut(h)
		}
		if next := h; p.Call != nil {
			h = func(ctx *Context) (protocol.Result, error) { return p.Call(ctx, next) }
		}
	}
	return h
}

// uncut gives a Presenter that cuts all that the caller would read.
func uncut(next Handler) Handler {
	return func(ctx *Context) (protocol.Result, error) {
		r := call.From(ctx)
		r.Call.NeedsWhole.Store(true)
		result, err := next(ctx)
		if err != nil {
			_, err = r.Call.Agree(nil, err)
			if failed := r.ToolResult(err); failed != nil {
				return failed, nil
			}
		}
		return result, err
	}
}

// routed returns the request that a client's own stands for, which is mostly itself.
func (s *Server) routed(r *call.Request) *call.Request {
	for _, p := range s.presenters {
		if p.Route == nil || r.Method != protocol.MethodCallTool || r.Parent != nil || r.CheckRoute != nil {
			continue
		}
		to, ok := p.Route(r.Name, r.Arguments)
		if !ok {
			continue
		}
		r = new(*r)
		r.Name, r.Arguments = to.Name, to.Arguments
		r.CheckRoute = func(e call.Rules) error {
			if to.Check == nil {
				return nil
			}
			return to.Check(e.(*entrySpec).entry())
		}
		r.Params = rawjson.Rewrite(r.Params, func(key string, value []byte) []byte {
			switch key {
			case "name":
				value = rawjson.Quote(nil, to.Name)
			case "arguments":
				value = to.Arguments
			}
			return rawjson.Member(key, value)
		})
	}
	return r
}

// presented returns a list of tools as the sender of r gets it.
func (s *Server) presented(list *snapshot, r *call.Request) *snapshot {
	made, whole := &list.presented[0], r.Call.Sender().Says(protocol.MetaWhole)
	if whole {
		made = &list.presented[1]
	}
	made.Do(func() {
		shown := &snapshot{kind: list.kind, sources: list.sources, version: list.version, repeats: list.repeats}
		for _, e := range list.entries {
			tool, listed := e.Tool(), true
			for _, p := range s.presenters {
				listed = (e.Builtin || p.List == nil || p.List(&tool)) && listed
			}
			if listed || whole {
				spec := new(*e.spec)
				_ = spec.describe(tool) // only a URI can be wrong
				shown.entries, shown.ruled = append(shown.entries, spec.entry()), shown.ruled || spec.ruled()
			}
		}
		made.list = shown
	})
	return made.list
}
