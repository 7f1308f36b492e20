package call

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A Verdict says what an error becomes on the wire.
type Verdict struct {
	Refusal
	AsResult  bool  // it is a tool's result with isError, and Failure.Message is its text
	Concealed error // if not nil, what belongs in the log; Failure then has only a code
}

// Judge decides what c's caller is told of err. It has no effects.
// An error whose own methods panic, as those of a nil pointer do, is concealed.
func (c *Call) Judge(err error) (v Verdict) {
	defer func() {
		if value := recover(); value != nil {
			v = c.judge(&PanicError{fmt.Sprintf("examining an error of type %T: %v", err, value), debug.Stack()})
		}
	}()
	return c.judge(err)
}

func (c *Call) judge(err error) Verdict {
	err = WithCause(c, err)
	v := Verdict{AsResult: c.Method == protocol.MethodCallTool}
	switch meant := forCaller(err).(type) { //nolint:errorlint // forCaller has unwrapped it
	case *Refusal:
		return Verdict{Refusal: *meant}
	case *protocol.Error:
		return Verdict{Refusal: Refusal{Failure: meant}}
	case *UnsupportedError:
		return Verdict{Refusal: Refusal{Failure: meant.Protocol()}}
	case *Public:
		v.Failure = c.publicFailure(meant)
		return v
	case *PanicError:
		v.AsResult = false
	}
	v.Failure, v.Concealed = &protocol.Error{Code: protocol.CodeInternalError}, err
	return v
}

// forCaller returns the outermost error in err's tree that decides what the caller is told, or nil.
func forCaller(err error) error {
	switch e := err.(type) { //nolint:errorlint // this is the unwrapping
	case *protocol.Error:
		if e != nil {
			return e
		}
	case *Refusal, *UnsupportedError, *PanicError, *Public:
		return e
	case interface{ Unwrap() error }:
		return forCaller(e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, joined := range e.Unwrap() {
			if found := forCaller(joined); found != nil {
				return found
			}
		}
	}
	return nil
}

// WithCause replaces the bare error of a context that has ended with the reason why it did.
func WithCause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && isContextError(err) && forCaller(err) == nil {
		return context.Cause(ctx)
	}
	return err
}

func isContextError(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (c *Call) publicFailure(err *Public) *protocol.Error {
	failure := &protocol.Error{Code: protocol.CodeInvalidParams, Message: err.Message}
	switch {
	case c.Method == protocol.MethodReadResource && errors.Is(err, ErrNotFound):
		if err.Cause == nil { // ErrNotFound itself, which must read as a hidden resource does
			failure.Message = NoResource(c.Name).Error()
		}
		failure.Code = protocol.CodeResourceNotFound
		failure.Data, _ = rawjson.Marshal(protocol.URIParams{URI: c.Name})
	case isContextError(err):
		failure.Code = protocol.CodeInternalError
	}
	return failure
}
