package client

import (
	"cmp"
	"context"
	"errors"

	"github.com/mcpfunc/mcpfunc/internal/frame"
	"github.com/mcpfunc/mcpfunc/transport"
)

// A Dialer is a transport of your own.
type Dialer struct {
	Name string // what errors call the server
	// Dial opens a connection, which the Client closes. ctx limits the dialing alone.
	Dial func(ctx context.Context) (transport.Conn, error)
}

// String returns the Name.
func (d Dialer) String() string { return cmp.Or(d.Name, "dialed") }

func (Dialer) fallback(error) Transport { return nil }

func (d Dialer) dial(ctx context.Context, c *Client) (link, error) {
	if d.Dial == nil {
		return nil, errors.New("the Dialer has no Dial func")
	}
	conn, err := d.Dial(ctx)
	if err != nil {
		return nil, err
	}
	lines := frame.Lines(conn)
	return newPipe(c, lines, lines, remote{}), nil
}

// A remote is a peer of which nothing is known but its connection.
type remote struct{}

func (remote) ended() <-chan struct{} { return nil }
func (remote) outcome() error         { return nil }
func (remote) stop() error            { return nil }
