package session

import (
	"errors"
	"net/http"
)

// An Output sends messages to a client. It does not keep them, and may use their spare capacity.
type Output interface{ Send(message []byte) error }

// ErrCannotStream is the error of an Output whose client takes nothing but the reply.
var ErrCannotStream = errors.New("the client does not accept text/event-stream")

// A Stream carries the messages that belong to one request. If it has a method
// CloseStream, that ends a connection whose client will come back for the rest.
type Stream interface {
	Output
	Reply(Reply)
}

// A Reply is the last message of a Stream.
type Reply struct {
	Message []byte // nil if the request was cancelled
	Status  Status
	Early   bool // the call goes on, so its Job has not finished
}

// A Status is how HTTP reports a refusal. It is zero for an ordinary reply.
type Status struct {
	Code   int
	Header http.Header
}

// A Job is the work of answering one request.
type Job interface {
	// Run runs the call on this goroutine. The reply may come long before it returns, or after.
	Run()
	// HangUp says that the request's own HTTP connection was lost.
	HangUp()
}
