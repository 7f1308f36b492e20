package server

import (
	"context"
	"errors"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// Middleware runs around a request of any method, in any revision. It gets the
// handler's own error from next, before that is turned into a reply. A call
// that pauses for answers passes through once.
type Middleware func(ctx *Context, next Next) (protocol.Result, error)

// Next serves the rest of a request. ctx is the middleware's own, or derives from it.
type Next func(ctx context.Context) (protocol.Result, error)

// Use adds middleware around every request, and around [Context.ReadResource].
// The first one added is outermost. It panics once the server has started.
func (s *Server) Use(middleware ...Middleware) {
	s.configure("Use", func() error {
		s.middleware = append(s.middleware, middleware...)
		return nil
	})
}

// A step is a stage of serving a call. ctx derives from c.
type step func(ctx *Context, c *call.Call) (protocol.Result, error)

func chain(middleware []Middleware, last step) step {
	for _, around := range slices.Backward(middleware) {
		inner := last
		last = func(ctx *Context, c *call.Call) (protocol.Result, error) {
			return around(ctx, func(derived context.Context) (_ protocol.Result, err error) {
				defer call.Recover(&err)
				served := call.From(derived)
				if served == nil || served != c && served.Origin != c {
					return nil, errors.New("middleware must call next with its own context, or with one derived from it")
				}
				return inner(rescope(derived), served)
			})
		}
	}
	return last
}

// rescope returns a Context that has the values and the deadline of ctx.
func rescope(ctx context.Context) *Context {
	if scoped, ok := ctx.(*Context); ok {
		return scoped
	}
	return From(call.Unscoped(ctx))
}
