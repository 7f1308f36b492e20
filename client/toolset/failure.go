package toolset

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mcpfunc/mcpfunc/client"
)

// Why a call had no result, besides a [*client.Error]. Test for them with errors.Is.
var (
	// ErrUnknownTool means that there is no such tool, or that it is filtered out.
	ErrUnknownTool = errors.New("unknown tool")
	// ErrBadArguments means that the model wrote something other than one valid JSON object.
	ErrBadArguments = errors.New("the arguments are not a valid JSON object")
	// ErrToolChanged means that the server redefined the tool while the call waited for approval or a retry.
	ErrToolChanged = errors.New("the tool changed before the call could run")
	// ErrRejected matches every error from [Reject].
	ErrRejected = errors.New("the call was rejected")
)

func unknown(name string) error { return fmt.Errorf("%w %.200q", ErrUnknownTool, name) }

// Reject returns the error with which a rule turns down a call or a result. The model gets message in its place.
func Reject(message string) error { return rejection(cmp.Or(message, "The call was rejected.")) }

type rejection string

func (r rejection) Error() string { return string(r) }

func (rejection) Is(target error) bool { return target == ErrRejected }

// refuse returns the outcome of a call that a rule has stopped.
func refuse(err error) (*Result, error) {
	if message, ok := errors.AsType[rejection](err); ok {
		return failedResult(string(message), err), nil
	}
	return nil, err
}

// Explain is the default OnFailure. It tells the model what went wrong and whether
// the tool may have run. It quotes a server's answer but no other cause, since
// addresses and a process's last output can hold secrets: those are in [Result].Err.
func Explain(_ context.Context, call Call, err error) (string, error) {
	if errors.Is(err, ErrUnknownTool) || errors.Is(err, ErrBadArguments) || errors.Is(err, ErrToolChanged) {
		return fmt.Sprintf("The call did not run: %v.", err), nil
	}
	outcome := "failed, and may or may not have taken effect"
	if errors.Is(err, client.ErrNotRun) {
		outcome = "did not run"
	}
	cause := "the tool is unavailable"
	if answer, ok := errors.AsType[*client.Error](err); ok && answer.Answered() {
		cause = fmt.Sprintf("the server answered %.2000q", answer.Message)
	} else if errors.Is(err, context.DeadlineExceeded) {
		cause = "the server took too long"
	} else if errors.Is(err, client.ErrTooLong) {
		cause = "its result is too large"
	}
	return fmt.Sprintf("The call of %.200s %s: %s.", call.Tool.Name, outcome, cause), nil
}

// ReturnError is the OnFailure that makes each failure an error from [Set.Call].
func ReturnError(_ context.Context, _ Call, err error) (string, error) { return "", err }

// fail returns the outcome of a call that got no result.
func (j *job) fail(ctx context.Context, cause error) (*Result, error) {
	if err := j.set.stopped(ctx); err != nil {
		if errors.Is(cause, err) {
			err = cause // which names the server too
		}
		return nil, err
	}
	explain := Explain
	for _, r := range j.rules {
		if r.OnFailure != nil {
			explain = r.OnFailure
		}
	}
	text, err := explain(ctx, j.call(), cause)
	if err != nil {
		return refuse(err)
	}
	j.set.warn(ctx, "a tool call failed", cause)
	return j.checkOutput(ctx, failedResult(text, cause))
}
