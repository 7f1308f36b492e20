package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// ErrNotFound tells the caller, when a resource returns it, that there is none at that URI.
var ErrNotFound = call.ErrNotFound

// Errorf returns an error whose message is meant for the caller, formatted and
// wrapping as fmt.Errorf does. From a tool it becomes a result that the model
// reads. The text of any other error goes to the log alone.
func Errorf(format string, args ...any) error { return call.Publicf(format, args...) }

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

// Explain is the one place where an error becomes what a caller is told.
func (s core) Explain(c *call.Call, err error) (protocol.Result, *call.Refusal) {
	verdict := c.Judge(err)
	if verdict.Concealed != nil {
		verdict.Failure = s.conceal(c, verdict.Concealed)
	}
	if verdict.AsResult {
		return &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: verdict.Failure.Message}}, IsError: true}, nil
	}
	return nil, &verdict.Refusal
}

// conceal logs an error whole, and returns one that holds only a reference to that line.
func (s *Server) conceal(c *call.Call, err error) *protocol.Error {
	detail := slog.String("hint", "return server.Errorf(...) to show the caller a message")
	if panicked, ok := errors.AsType[*call.PanicError](err); ok {
		detail = slog.String("stack", string(panicked.Stack))
	}
	reference := rand.Text()[:8]
	s.logger.With("reference", reference, "method", fmt.Sprintf("%.200s", c.Method), "name", fmt.Sprintf("%.200s", c.Name), "error", err).
		ErrorContext(c, "A request failed", detail)
	if s.errorDetails {
		return protocol.Errorf(protocol.CodeInternalError, "Internal error (reference %s): %v", reference, err)
	}
	return protocol.Errorf(protocol.CodeInternalError, "Internal error (reference %s).", reference)
}
