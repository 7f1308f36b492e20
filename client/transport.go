package client

import (
	"context"
	"io"
)

// A Transport says where a server is and how to reach it: a [Stdio], an [HTTP],
// an [SSE], an [InMemory], or a [Dialer] of your own. It holds no connection, so
// one value serves any number of calls of [Connect].
type Transport interface {
	// String names the server, without arguments, credentials or a query.
	String() string
	dial(ctx context.Context, c *Client) (link, error)
	// fallback returns what to try, with no probe, after a failure to connect. It may be nil.
	fallback(err error) Transport
}

// A link carries messages. It hands those that arrive to Client.receive, and calls Client.lose if it breaks.
type link interface {
	// start begins to read.
	start()
	// send sends one message. It may use the line's spare capacity. A link on
	// which each request has its own response reads that before it returns.
	send(ctx context.Context, m outgoing) error
	// close frees the link, letting the server finish of its own accord until ctx ends.
	close(ctx context.Context, s *session) error
}

type outgoing struct {
	session  *session
	method   string // empty in an answer
	line     []byte
	exchange *exchange // nil unless it is a request
}

// A Server serves one client over a pair of streams until in ends, as a *server.Server does.
type Server interface {
	Serve(ctx context.Context, in io.Reader, out io.Writer) error
}
