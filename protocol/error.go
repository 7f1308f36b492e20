package protocol

import (
	"encoding/json"
	"fmt"
)

// A Code is a JSON-RPC error code. Applications choose theirs outside -32768 to -32000.
type Code int

// The codes that JSON-RPC and MCP define.
const (
	CodeParseError          Code = -32700
	CodeInvalidRequest      Code = -32600
	CodeMethodNotFound      Code = -32601
	CodeInvalidParams       Code = -32602
	CodeInternalError       Code = -32603
	CodeResourceNotFound    Code = -32002 // a modern client gets CodeInvalidParams
	CodeHeaderMismatch      Code = -32020
	CodeMissingCapability   Code = -32021
	CodeUnsupportedRevision Code = -32022
	CodeURLRequired         Code = -32042 // 2025-11-25 only
)

// An Error is a JSON-RPC error. A handler that returns one fails the request itself.
type Error struct {
	Code    Code            `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Error returns the message and the code.
func (e *Error) Error() string { return fmt.Sprintf("%s (code %d)", e.Message, e.Code) }

// In returns the nearest code that r allows a server to send.
func (c Code) In(r Revision) Code {
	reserved := -32099 <= c && c < CodeUnsupportedRevision
	switch {
	case c == CodeResourceNotFound && r.Modern():
		return CodeInvalidParams
	case c == CodeURLRequired && r == Revision20251125:
		return c
	case reserved:
		return CodeInternalError
	}
	return c
}
