package server

import (
	"encoding/json"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/header"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// VisibleTo reports whether the entry's [VisibleIf] rules let the caller of ctx see it.
func (e Entry) VisibleTo(ctx *Context) bool { return e.spec != nil && e.spec.visibleTo(ctx) }

func (e *entrySpec) restricted() bool { return len(e.rules)+len(e.guards) > 0 }

func (e *entrySpec) visibleTo(ctx *Context) bool {
	for _, rule := range e.rules {
		call.From(ctx).Call.MarkPersonal()
		if !rule(ctx) {
			return false
		}
	}
	return true
}

func (e *entrySpec) checkGuards(ctx *Context) error {
	for _, check := range e.guards {
		call.From(ctx).Call.MarkPersonal()
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// match reports whether a request fits the entry's template, if it has one, and gives the request its variables and converter.
func (e *entrySpec) match(r *call.Request) (ok bool) {
	if r.Converter, ok = e, true; e.template != nil {
		r.Variables, ok = e.template.Match(r.Name)
	}
	return ok
}

// ConvertArguments implements call.Converter.
func (e *entrySpec) ConvertArguments(r *call.Request) json.RawMessage {
	var converted []byte
	if e.fn != nil && e.kind&(KindTool|KindPrompt) != 0 {
		converted = e.fn.Convert(r)
	} else if e.checked != nil {
		converted, _ = e.checked.Convert(r.Arguments)
	}
	if converted == nil {
		return r.Arguments
	}
	return converted
}

// ConvertVariable implements call.Converter.
func (e *entrySpec) ConvertVariable(r *call.Request, name string) (string, bool) {
	if e.fn == nil || e.template == nil {
		return r.SentVariable(name)
	}
	return e.fn.Variable(r, name)
}

// Admit implements call.Rules.
func (e *entrySpec) Admit(r *call.Request) error {
	ctx := From(r)
	if !e.match(r) || !e.visibleTo(ctx) {
		return errUnknown(r.Method, r.Name)
	}
	return e.checkUse(ctx, r)
}

// checkUse is the part of Admit that follows the look-up.
func (e *entrySpec) checkUse(ctx *Context, r *call.Request) error {
	if sender := r.Call.Sender(); sender.MustMirror {
		if failure := header.CheckMirrors(sender.Header, e.mirrors, r.Arguments); failure != nil {
			return failure
		}
	}
	return e.checkGuards(ctx)
}

// readableBy reports whether a read would be let in. A rule that panics is logged, and denies.
func (e *entrySpec) readableBy(r *call.Request) bool {
	defer r.LogPanic()
	e.match(r)
	return e.visibleTo(From(r)) && e.checkGuards(From(r)) == nil
}

// errUnknown is the one error for what does not exist and what the caller may not see.
func errUnknown(method, name string) error {
	switch method {
	case protocol.MethodCallTool:
		return invalidParams("Unknown tool: %.200s", name)
	case protocol.MethodGetPrompt:
		return invalidParams("Unknown prompt: %.200s", name)
	case protocol.MethodReadResource:
		return call.NoResource(name)
	}
	return protocol.Errorf(protocol.CodeMethodNotFound, "Method not found: %.80s", method)
}
