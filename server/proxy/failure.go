package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

// explain passes on an upstream's answer. Of any other failure the caller learns only which server it was, and whether the call ran.
func (u *upstream) explain(ctx *server.Context, c *client.Client, err error) error {
	if err == nil {
		return nil
	}
	ran := !errors.Is(err, client.ErrNotRun)
	if cause := context.Cause(ctx); cause != nil {
		if c != nil && ran && ctx.Request().Method() == protocol.MethodCallTool && !errors.Is(cause, tasks.ErrCancelled) {
			return server.Uncertain(cause) // the upstream may not heed the cancellation
		}
		return cause
	}
	u.conn.Report(c, err)
	if answer, ok := errors.AsType[*client.Error](err); ok {
		failure := &protocol.Error{Code: answer.Code, Message: answer.Message, Data: answer.Data}
		switch {
		case answer.Status == http.StatusTooManyRequests && !ran:
			failure := protocol.Errorf(http.StatusTooManyRequests, "%s has too many requests. The call did not run.", nameOf(u.pool.at.Prefix))
			return server.Refuse(failure, answer.Status, http.Header{"Retry-After": {cmp.Or(answer.Header.Get("Retry-After"), "1")}})
		case ctx.Request().Method() == protocol.MethodReadResource && isNotFound(ctx, answer):
			return server.ErrNotFound
		case isAboutTheRequest(answer):
			return failure
		}
	}
	if u.pool.strict {
		return u.failure(ctx, "failed: "+err.Error(), !ran)
	}
	u.noise.Do(func() { u.logger.WarnContext(ctx, "A request to an upstream failed", "error", err) })
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return u.failure(ctx, "took too long", !ran)
	case errors.Is(err, client.ErrTooLong):
		return u.failure(ctx, "sent a reply that is over the gateway's size limit", false)
	case ran:
		return u.failure(ctx, "failed", false)
	}
	return u.failure(ctx, "is unavailable", true)
}

// isNotFound takes any refusal of a URI that the upstream does not list, since servers spell that in many ways.
// An internal error of one that has linked to the URI is not that, or another's resource would stand in for its own.
func isNotFound(ctx *server.Context, answer *client.Error) bool {
	if entry, _ := server.EntryOf(ctx); entry.Name == Unlisted {
		return isAboutTheRequest(answer) && answer.Code != protocol.CodeMissingCapability && (entry.Fallback != linkedTurn || answer.Code != protocol.CodeInternalError)
	}
	var data protocol.URIParams
	return answer.Code == protocol.CodeResourceNotFound || answer.Code == protocol.CodeInvalidParams && json.Unmarshal(answer.Data, &data) == nil && data.URI != ""
}

// codeOfTransport is what the TypeScript SDK's servers give for a bad session or header.
const codeOfTransport = -32000

// isAboutTheRequest is false of an error about the proxy's own connection or credentials, which a caller would take for its own.
func isAboutTheRequest(answer *client.Error) bool {
	if answer.Method == protocol.MethodGetTask || answer.Method == protocol.MethodUpdateTask { // the proxy's own, for a call that has begun
		return false
	} else if !answer.Answered() || answer.Code == codeOfTransport && answer.Status == http.StatusBadRequest {
		return false
	}
	switch answer.Code {
	case protocol.CodeParseError, protocol.CodeHeaderMismatch, protocol.CodeUnsupportedRevision:
		return false
	case protocol.CodeInvalidRequest, protocol.CodeMethodNotFound:
		return answer.Status == 0
	}
	return answer.Status == 0 || answer.Status == http.StatusBadRequest || answer.Status == http.StatusInternalServerError
}

// failure is a result that the model reads if the request is a tool's.
func (u *upstream) failure(ctx *server.Context, what string, notRun bool) error {
	message := fmt.Sprintf("%s %s.", nameOf(u.pool.at.Prefix), what)
	switch {
	case ctx.Request().Method() != protocol.MethodCallTool:
		return protocol.Errorf(protocol.CodeInternalError, "%s", message)
	case notRun:
		return server.Errorf("%s The call did not run.", message)
	}
	return server.Uncertain(server.Errorf("%s", message))
}

func busy(prefix, what string) error {
	failure := protocol.Errorf(protocol.CodeInternalError, "%s %s. The call did not run.", nameOf(prefix), what)
	return server.Refuse(failure, http.StatusServiceUnavailable, http.Header{"Retry-After": {"1"}})
}

func nameOf(prefix string) string {
	if prefix == "" {
		return "The upstream server"
	}
	return fmt.Sprintf("The server %q", prefix)
}
