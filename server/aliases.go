package server

import (
	stdcontext "context"

	"github.com/mcpfunc/mcpfunc/context"
	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// Context is what a handler gets by having a *Context parameter. It has Elicit, ReportProgress, Principal and more.
// For its methods, see [github.com/mcpfunc/mcpfunc/context.Context].
type Context = context.Context

// Principal is a verified caller. See [context.Principal].
type Principal = context.Principal

// An AskOption adjusts one question.
type AskOption = context.AskOption

// From returns the Context that ctx is or derives from, or nil.
func From(ctx stdcontext.Context) *Context { return context.From(ctx) }

// Authenticated returns a context whose requests come from p. HTTP middleware
// of your own calls it once it has verified the caller.
func Authenticated(ctx stdcontext.Context, p *Principal) stdcontext.Context {
	return context.Authenticated(ctx, p)
}

// Key names a question on the wire. Questions are otherwise named for you.
func Key(key string) AskOption { return context.Key(key) }

// FormSchema shows a hand-written form in place of the one derived from the answer's type.
func FormSchema(form schema.Document) AskOption { return context.FormSchema(form) }

// The outcomes of a question, to test for with errors.Is or just to return.
var (
	ErrDeclined    = context.ErrDeclined    // the user said no
	ErrCancelled   = context.ErrCancelled   // the user dismissed the question
	ErrUnsupported = context.ErrUnsupported // the client cannot be asked this
	ErrNoAnswer    = context.ErrNoAnswer    // Request().Answer found none in this round

	// ErrInputRequired matches the error that ends a round: from [NeedInput], or in a [Replayable] handler.
	ErrInputRequired = call.ErrInputRequired
)

// NeedInput returns the error with which a handler that drives its own rounds
// ends one. The handler runs again with the answers, under the same keys, in
// Request().Answer and with state in Request().State.
func NeedInput(questions protocol.Questions, state []byte) error {
	return &call.InputRequired{Questions: questions, State: state}
}
