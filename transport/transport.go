// Package transport is for carrying MCP over something of your own, such as a WebSocket or a message queue.
//
// Implement [Conn]. Give one end to server.Server.ServeConn, and have a client.Dialer
// return the other. Stdio and HTTP are built into those two packages.
package transport

import "context"

// A Conn carries whole JSON-RPC messages, in order, between one client and one server.
// One Read and one Write may run at a time, and Close at any time.
type Conn interface {
	// Read returns the next message, or io.EOF when the other end has closed.
	Read(ctx context.Context) ([]byte, error)
	// Write sends a message, which it may keep.
	Write(ctx context.Context, message []byte) error
	// Close ends the connection. It is called once, and the contexts of Read and Write end with it.
	Close() error
}
