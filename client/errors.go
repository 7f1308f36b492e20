package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/frame"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// What an [*Error] may match, with errors.Is. A timeout matches context.DeadlineExceeded.
var (
	// ErrNotRun means that the request was never sent, or was refused before any
	// handler ran, so sending it again is safe. After any other error it may have run.
	ErrNotRun = errors.New("the request did not run")
	// ErrClosed means that the connection has ended, at either end. Connect again.
	ErrClosed = errors.New("the connection is closed")
	// ErrTool means that the tool behind [Call] ran and reported a failure, whose text is the Error's Message.
	ErrTool = errors.New("the tool failed")
	// ErrTooLong says that a reply was over the limit of [WithMessageLimit].
	ErrTooLong = frame.ErrTooLong
)

// An Error is a failure to connect, or of a request.
//
// It never unwraps to a [*protocol.Error], so a handler that returns one does
// not pass another server's error off as its own.
type Error struct {
	Server string // as [Client.Name] has it
	Method string // empty if no request was under way
	Name   string // the tool, prompt, resource or task, if the method has one

	// The JSON-RPC error that the server sent, if it did: see [Error.Answered].
	Code    protocol.Code
	Message string
	Data    json.RawMessage

	// The HTTP response, if it was a failure. Header may have Retry-After or WWW-Authenticate.
	Status int
	Header http.Header

	cause    error
	notRun   bool
	answered bool
	reworded bool // cause is an interceptor's wrapping of this error, and says it all
}

// Error names the server, the request and the cause.
func (e *Error) Error() string {
	if e.reworded {
		return e.cause.Error()
	}
	parts := []string{fmt.Sprintf("MCP server %q", e.Server)}
	if e.Method != "" {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %.200s", e.Method, e.Name)))
	}
	if e.Status != 0 {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, http.StatusText(e.Status))))
	}
	if e.cause != nil {
		parts = append(parts, e.cause.Error())
	}
	if e.Answered() {
		parts = append(parts, fmt.Sprintf("%.2000s (code %d)", e.Message, e.Code))
	} else if e.Message != "" {
		parts = append(parts, fmt.Sprintf("%.2000s", e.Message))
	}
	return strings.Join(parts, ": ")
}

// Answered reports whether the server sent a JSON-RPC error. Its Code may be 0.
func (e *Error) Answered() bool { return e.answered || e.Code != 0 }

// Unwrap returns the cause, which is nil if the server's answer is all there is.
func (e *Error) Unwrap() error { return e.cause }

// Is reports whether target is [ErrNotRun] and the request did not run.
func (e *Error) Is(target error) bool { return e.notRun && target == ErrNotRun }

// asError returns an Error that the caller may change: a copy of err if it is one.
func asError(err error) *Error {
	if own, ok := err.(*Error); ok { //nolint:errorlint // a wrapped Error is about another request
		return new(*own)
	}
	return causedBy(err)
}

// causedBy wraps an error, unless it would pass for the outcome of this request: then only its text is kept.
func causedBy(err error) *Error {
	if isRelayable(err) || errors.Is(err, ErrNotRun) {
		err = errors.New(err.Error())
	}
	return &Error{cause: err}
}

func isRelayable(err error) bool {
	_, ok := errors.AsType[*protocol.Error](err)
	return ok
}

// notRun marks err as the failure of a request that the server never acted on.
func notRun(err error) *Error {
	e := asError(err)
	e.notRun = true
	return e
}

// mayHaveRun takes that mark off, for a failure in the middle of a call.
func mayHaveRun(err error) *Error {
	e := asError(err)
	if e.notRun = false; errors.Is(e.cause, ErrNotRun) {
		e.cause = errors.New(e.cause.Error())
	}
	return e
}

// refusal returns the Error for a server's JSON-RPC error.
func refusal(failure *protocol.Error) *Error {
	e := &Error{Code: failure.Code, Message: failure.Message, Data: failure.Data, answered: true}
	switch failure.Code {
	case protocol.CodeParseError, protocol.CodeMethodNotFound, protocol.CodeHeaderMismatch, protocol.CodeUnsupportedRevision:
		e.notRun = true
	}
	return e
}

// codeOf returns the JSON-RPC code of a request's failure, or 0.
func codeOf(err error) protocol.Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

// fail returns err as the caller sees it.
func (c *Client) fail(method, name string, err error) error {
	e := asError(err)
	if e.Server == "" {
		e.Server, e.Method, e.Name = c.name, method, name
	}
	return e
}
