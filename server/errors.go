package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// ErrNotFound, from a resource, tells the caller that there is none at that URI.
var ErrNotFound error = &call.Public{Message: "not found"}

// Errorf returns an error whose message is meant for the caller, formatted and
// wrapping as fmt.Errorf does. From a tool it becomes a result that the model
// reads. The text of any other error goes to the log alone.
func Errorf(format string, args ...any) error { return call.Publicf(format, args...) }

// Refuse returns an error that fails the request with failure and, over HTTP, with a status and headers of its own.
func Refuse(failure *protocol.Error, status int, header http.Header) error {
	return &call.Refusal{Failure: failure, Status: status, Header: header}
}

func errNoResource(uri string) error {
	return &call.Public{Message: fmt.Sprintf("Resource not found: %.200s", uri), Cause: ErrNotFound}
}

func invalidParams(format string, args ...any) error {
	return protocol.Errorf(protocol.CodeInvalidParams, format, args...)
}

// Explain is the one place where an error becomes what a caller is told.
func (s core) Explain(c *call.Call, err error) (protocol.Result, *call.Refusal) {
	err = withCause(c, err)
	var failure *protocol.Error
	switch meant := forCaller(err).(type) { //nolint:errorlint // forCaller has unwrapped it
	case *call.Refusal:
		return nil, meant
	case *protocol.Error:
		return nil, &call.Refusal{Failure: meant}
	case *call.UnsupportedError:
		return nil, &call.Refusal{Failure: meant.Protocol()}
	case *call.PanicError:
		return nil, &call.Refusal{Failure: s.conceal(c, err, "stack", string(meant.Stack))}
	case *call.Public:
		failure = publicFailure(c, meant)
	default:
		failure = s.conceal(c, err, "hint", "return server.Errorf(...) to show the caller a message")
	}
	if c.Method == protocol.MethodCallTool {
		return &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: failure.Message}}, IsError: true}, nil
	}
	return nil, &call.Refusal{Failure: failure}
}

// forCaller returns the outermost error in err's tree that decides what the caller is told, or nil.
func forCaller(err error) error {
	switch e := err.(type) { //nolint:errorlint // this is the unwrapping
	case *protocol.Error:
		if e != nil {
			return e
		}
	case *call.Refusal, *call.UnsupportedError, *call.PanicError, *call.Public:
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

// withCause replaces the bare error of a context that has ended with the reason why it did.
func withCause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && isContextError(err) && forCaller(err) == nil {
		return context.Cause(ctx)
	}
	return err
}

func isContextError(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func publicFailure(c *call.Call, err *call.Public) *protocol.Error {
	failure := &protocol.Error{Code: protocol.CodeInvalidParams, Message: err.Message}
	switch {
	case c.Method == protocol.MethodReadResource && errors.Is(err, ErrNotFound):
		if failure.Code = protocol.CodeResourceNotFound; error(err) == ErrNotFound { //nolint:errorlint // it has no words of the handler's
			failure.Message = errNoResource(c.Name).Error()
		}
		failure.Data, _ = rawjson.Marshal(protocol.URIParams{URI: c.Name})
	case isContextError(err):
		failure.Code = protocol.CodeInternalError
	}
	return failure
}

// conceal logs an error whole, and returns one that holds only a reference to that line.
func (s *Server) conceal(c *call.Call, err error, attributes ...any) *protocol.Error {
	reference := rand.Text()[:8]
	s.logger.With("reference", reference, "method", fmt.Sprintf("%.200s", c.Method), "name", fmt.Sprintf("%.200s", c.Name), "error", err).
		ErrorContext(c, "A request failed", attributes...)
	if s.errorDetails {
		return protocol.Errorf(protocol.CodeInternalError, "Internal error (reference %s): %v", reference, err)
	}
	return protocol.Errorf(protocol.CodeInternalError, "Internal error (reference %s).", reference)
}
