package client

import (
	"cmp"
	"context"
	"errors"
	"io"
)

// InMemory returns the transport to a server in this process. Messages are
// encoded as they are for a child process, so a test sees the real wire.
func InMemory(s Server) Transport { return &memory{s} }

type memory struct{ server Server }

func (*memory) String() string { return "in-memory" }

func (*memory) fallback(error) Transport { return nil }

func (m *memory) dial(ctx context.Context, c *Client) (link, error) {
	serverIn, out := io.Pipe()
	in, serverOut := io.Pipe()
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	g := &guest{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(g.done)
		defer cancel()
		g.err = cmp.Or(m.server.Serve(ctx, serverIn, serverOut), errors.New("the server stopped serving"))
		serverIn.Close()
		serverOut.Close()
	}()
	return newPipe(c, in, out, g), nil
}

// A guest is a running call of Serve.
type guest struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func (g *guest) ended() <-chan struct{} { return g.done }

func (g *guest) outcome() error { return g.err }

func (g *guest) stop() error {
	g.cancel()
	if !ends(g.done, patience) {
		return errors.New("its Serve method did not return when its input and its context ended")
	}
	return nil
}
