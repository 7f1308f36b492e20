package call

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// An Explanation says what an error becomes on the wire.
type Explanation struct {
	Refusal
	AsResult  bool  // it is a tool's result with isError, and Failure.Message is its text
	Concealed error // if not nil, what belongs in the log; Failure then has only a code
	uncertain bool
}

// fail returns the outcome for an error, and logs what the caller may not see.
// In a detached call that was stopped, any error becomes the reason for that.
func (r *Request) fail(err error, detached bool) Outcome {
	e := r.Explain(err)
	if detached && r.Err() != nil {
		e = Explanation{Refusal: Refusal{Failure: protocol.Errorf(protocol.CodeInternalError, "%v", context.Cause(r))}, uncertain: e.uncertain}
	}
	if e.Concealed != nil {
		e.Failure = r.Host.Conceal(r, e.Concealed)
	}
	if e.uncertain && !strings.HasSuffix(e.Failure.Message, MayHaveRun) {
		if last, _ := utf8.DecodeLastRuneInString(e.Failure.Message); !unicode.Is(unicode.Sentence_Terminal, last) {
			e.Failure.Message += "."
		}
		e.Failure.Message += " " + MayHaveRun
	}
	if e.AsResult {
		return Outcome{Result: &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: e.Failure.Message}}, IsError: true}}
	}
	return Outcome{Refusal: &e.Refusal}
}

// ToolResult returns the result that the caller of a tool would get in place of err, or nil if it would get an error.
func (r *Request) ToolResult(err error) *protocol.CallToolResult {
	if r.Err() != nil || errors.Is(err, ErrInputRequired) || !r.Explain(err).AsResult {
		return nil
	}
	return r.fail(err, false).Result.(*protocol.CallToolResult)
}

// Encode returns an outcome's result as encode writes it, or else a refusal. A result that cannot be encoded is a failure.
func (r *Request) Encode(o Outcome, encode func(protocol.Result) ([]byte, error)) ([]byte, *Refusal) {
	if o.Refusal != nil {
		return nil, o.Refusal
	}
	encoded, err := SafelyEncode(o.Result, encode)
	if err != nil {
		_, err = r.Call.Agree(nil, err)
		return r.Encode(r.fail(err, false), encode)
	}
	return encoded, nil
}

// SafelyEncode calls encode, and returns a panic as an error.
func SafelyEncode(result protocol.Result, encode func(protocol.Result) ([]byte, error)) (encoded []byte, err error) {
	defer Recover(&err)
	if result == nil {
		return nil, errors.New("a handler or middleware returned neither a result nor an error")
	}
	if encoded, err = encode(result); err != nil {
		return nil, fmt.Errorf("encoding the result: %w", err)
	}
	return encoded, nil
}

// Explain decides what the caller is told of err. It has no effects.
// An error whose own methods panic, as those of a nil pointer do, is concealed.
func (r *Request) Explain(err error) (e Explanation) {
	defer func() {
		if value := recover(); value != nil {
			e = r.explain(&panicError{fmt.Sprintf("examining an error of type %T: %v", err, value), debug.Stack()})
		}
	}()
	if e = r.explain(WithCause(r, err)); IsUncertain(err) { // a status or code of its own could invite a retry
		e.uncertain, e.Refusal = true, Refusal{Failure: protocol.Errorf(protocol.CodeInternalError, "%s", e.Failure.Message)}
	}
	return e
}

func (r *Request) explain(err error) Explanation {
	e := Explanation{AsResult: r.Method == protocol.MethodCallTool}
	switch meant := forCaller(err).(type) { //nolint:errorlint // forCaller has unwrapped it
	case *Refusal:
		return Explanation{Refusal: *meant}
	case *protocol.Error:
		if meant.Code == protocol.CodeMissingCapability && r.Parent == nil && !r.Call.Sender().Revision.Modern() { // which lacks that code
			return r.explain(&Public{Message: meant.Message})
		}
		return Explanation{Refusal: Refusal{Failure: meant}}
	case *Public:
		e.Failure = r.publicFailure(meant)
		return e
	case *panicError:
		e.AsResult = false
	}
	e.Failure, e.Concealed = &protocol.Error{Code: protocol.CodeInternalError}, err
	return e
}

// forCaller returns the outermost error in err's tree that decides what the caller is told, or nil.
func forCaller(err error) error {
	switch e := err.(type) { //nolint:errorlint // this is the unwrapping
	case *protocol.Error:
		if e != nil {
			return e
		}
	case *Refusal, *panicError, *Public:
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

// IsDeliberate reports whether err has a message that its author meant for the caller.
func IsDeliberate(err error) bool {
	meant := forCaller(err)
	_, panicked := meant.(*panicError) //nolint:errorlint // forCaller has unwrapped it
	return meant != nil && !panicked && !isContextError(err)
}

// IsUnexplained reports whether err is a failure, and neither a panic nor one with a message for the caller.
func IsUnexplained(err error) bool {
	return err != nil && forCaller(err) == nil && !errors.Is(err, ErrInputRequired)
}

// WithCause replaces the bare error of a context that has ended with the reason why it did.
func WithCause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && isContextError(err) && forCaller(err) == nil {
		if IsUncertain(err) {
			return Uncertain(context.Cause(ctx))
		}
		return context.Cause(ctx)
	}
	return err
}

func isContextError(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (r *Request) publicFailure(err *Public) *protocol.Error {
	failure := &protocol.Error{Code: protocol.CodeInvalidParams, Message: err.Message}
	switch {
	case r.Method == protocol.MethodReadResource && errors.Is(err, ErrNotFound):
		if err.Cause == nil { // ErrNotFound itself, which must read as a hidden resource does
			failure.Message = NoResource(r.Name).Error()
		}
		failure.Code = protocol.CodeResourceNotFound
		failure.Data, _ = rawjson.Marshal(protocol.URIParams{URI: r.Name})
	case isContextError(err):
		failure.Code = protocol.CodeInternalError
	}
	return failure
}
