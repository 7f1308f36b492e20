package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// ErrNotFound tells the caller, when a resource returns it, that there is none at that URI.
var ErrNotFound = call.ErrNotFound

// Errorf returns an error whose message is meant for the caller, formatted and
// wrapping as fmt.Errorf does. From a tool it becomes a result that the model
// reads. The text of any other error goes to the log alone.
func Errorf(format string, args ...any) error { return call.Publicf(format, args...) }

// Uncertain marks a failure after which the call's effects may stand, such as a payment that got no reply.
// The caller is told "The call may have taken effect.", with no code or status that invites a retry.
func Uncertain(err error) error {
	if err == nil {
		return nil
	}
	return call.Uncertain(err)
}

// Refuse returns an error that fails the request with failure and, over HTTP, with a status and headers of its own.
func Refuse(failure *protocol.Error, status int, header http.Header) error {
	if failure == nil || status != 0 && (status < 200 || status > 599) {
		return fmt.Errorf("server.Refuse needs a failure that is not nil and a final HTTP status; the status was %d", status)
	}
	return &call.Refusal{Failure: failure, Status: status, Header: header}
}

func invalidParams(format string, args ...any) error {
	return protocol.Errorf(protocol.CodeInvalidParams, format, args...)
}

// Explain returns what the caller is told if the request of ctx fails with err, and
// whether that is a tool's isError result. The message is empty if it goes to the log alone.
func Explain(ctx *Context, err error) (failure protocol.Error, isResult bool) {
	explained := call.From(ctx).Explain(err)
	failure = *explained.Failure
	failure.Code = failure.Code.In(ctx.Request().Revision())
	return failure, explained.AsResult
}

func (s host) Conceal(r *call.Request, err error) *protocol.Error {
	detail := slog.String("hint", "to show the caller a message, return server.Errorf(...) or use server.WithErrors")
	if panicked, ok := errors.AsType[interface {
		error
		Stack() []byte
	}](err); ok {
		detail = slog.String("stack", string(panicked.Stack()))
	}
	if value := reflect.ValueOf(err); value.Kind() == reflect.Pointer && value.IsNil() {
		err = fmt.Errorf("the error is a nil %T, which is not a nil error; return a plain nil", err)
	}
	r = s.routed(r)
	reference := rand.Text()[:8]
	s.logger.With("reference", reference, "method", fmt.Sprintf("%.200s", r.Method), "name", fmt.Sprintf("%.200s", r.Name), "error", err).
		ErrorContext(r, "A request failed", detail)
	if s.errorDetails {
		return protocol.Errorf(protocol.CodeInternalError, "Internal error (reference %s): %v", reference, err)
	}
	return protocol.Errorf(protocol.CodeInternalError, "Internal error (reference %s).", reference)
}

// mappingErrors joins an error that would be concealed to the one that a mapping shows for it, so middleware can find both.
func mappingErrors(mappings []func(error) error, next Handler) Handler {
	if mappings == nil {
		return next
	}
	return func(ctx *Context) (protocol.Result, error) {
		result, err := next(ctx)
		return result, mapError(ctx, mappings, err)
	}
}

func mapError(ctx *Context, mappings []func(error) error, err error) error {
	for i := 0; i < len(mappings) && call.IsUnexplained(call.WithCause(ctx, err)); i++ {
		if shown := mappings[i](err); shown != nil && !call.IsUnexplained(shown) {
			err = fmt.Errorf("%w: %w", shown, err)
		}
	}
	return err
}
