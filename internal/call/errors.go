package call

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A Public error has a message that is meant for the caller.
type Public struct {
	Message string
	Cause   error
}

// Publicf returns a Public error, formatted and wrapping as fmt.Errorf does.
func Publicf(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	return &Public{cause.Error(), cause}
}

func (e *Public) Error() string { return e.Message }
func (e *Public) Unwrap() error { return e.Cause }

// The causes with which a call's context ends.
var (
	ErrWithdrawn error = &Public{"The caller cancelled the request.", context.Canceled}
	ErrGone      error = &Public{"The client went away.", context.Canceled}
	ErrShutdown  error = &Public{"The server is shutting down.", context.Canceled}
	ErrExpired   error = &Public{"Timed out waiting for an answer.", context.DeadlineExceeded}
	ErrEvicted   error = &Public{"Gave up waiting for an answer: too many calls are paused.", context.Canceled}
)

// ErrNotFound says that there is no resource at a URI.
var ErrNotFound error = &Public{Message: "not found"}

// NoResource returns an ErrNotFound that names the URI.
func NoResource(uri string) error {
	return &Public{fmt.Sprintf("Resource not found: %.200s", uri), ErrNotFound}
}

// ErrUnsupported matches any UnsupportedError.
var ErrUnsupported = errors.New("the client does not support this")

// An UnsupportedError says what a client would need to be served.
type UnsupportedError struct {
	Needs  protocol.ClientCapabilities
	TooOld protocol.Revision // the client's, if only that stands in the way
}

func (e *UnsupportedError) Error() string { return e.Protocol().Message }

// Is matches ErrUnsupported.
func (e *UnsupportedError) Is(target error) bool { return target == ErrUnsupported }

// Protocol returns the error that the specification prescribes.
func (e *UnsupportedError) Protocol() *protocol.Error {
	needs, _ := rawjson.Marshal(e.Needs)
	failure := protocol.Errorf(protocol.CodeMissingCapability, "The client lacks a required capability: %s", needs)
	if e.TooOld != "" {
		failure.Message = fmt.Sprintf("The client speaks revision %s, which cannot carry this question: it needs a later one with %s", e.TooOld, needs)
	}
	failure.Data = fmt.Appendf(nil, `{"requiredCapabilities":%s}`, needs)
	return failure
}

// A Refusal is a JSON-RPC error that has a status of its own over HTTP.
type Refusal struct {
	Failure *protocol.Error
	Status  int
	Header  http.Header
}

func (r *Refusal) Error() string { return r.Failure.Error() }
func (r *Refusal) Unwrap() error { return r.Failure }

// A PanicError is a recovered panic.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Recover turns a panic into *err. Defer it directly.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = &PanicError{value, debug.Stack()}
	}
}
