package call

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"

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
	ErrCancelled error = &Public{"The caller cancelled the request.", context.Canceled}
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

// ErrUnsupported matches the error for a question that the client cannot be asked.
var ErrUnsupported = errors.New("the client does not support this")

// An unsupportedError is the failure that the specification prescribes, and matches ErrUnsupported.
type unsupportedError struct{ failure *protocol.Error }

func (e unsupportedError) Error() string   { return e.failure.Message }
func (e unsupportedError) Unwrap() []error { return []error{e.failure, ErrUnsupported} }

// A Refusal is a JSON-RPC error that has a status of its own over HTTP.
type Refusal struct {
	Failure *protocol.Error
	Status  int
	Header  http.Header
}

func (r *Refusal) Error() string { return r.Failure.Error() }
func (r *Refusal) Unwrap() error { return r.Failure }

// MayHaveRun is what a caller is told when nobody knows. No message with it may say to repeat the call.
const MayHaveRun = "The call may have taken effect."

// An uncertainError is a failure that does not show that nothing happened.
type uncertainError struct{ error }

// Uncertain marks a failure after which the call's effects may stand.
func Uncertain(err error) error {
	if _, marked := err.(uncertainError); marked { //nolint:errorlint // unwrapping would run a user's code
		return err
	}
	return uncertainError{err}
}

// IsUncertain reports whether err has that mark.
func IsUncertain(err error) bool {
	_, marked := errors.AsType[uncertainError](err)
	return marked
}

func (e uncertainError) Error() string { return e.error.Error() + " " + MayHaveRun }
func (e uncertainError) Unwrap() error { return e.error }

// A panicError is a recovered panic.
type panicError struct {
	value any
	stack []byte
}

func (e *panicError) Error() string { return fmt.Sprintf("panic: %v", e.value) }
func (e *panicError) Stack() []byte { return e.stack }

// Recover turns a panic into *err. Defer it directly.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = &panicError{value, debug.Stack()}
	}
}

// LogPanic ends a panic that has nobody to be told of it. Defer it directly.
func (r *Request) LogPanic() {
	if value := recover(); value != nil {
		_ = r.Host.Conceal(r, &panicError{value, debug.Stack()})
	}
}
