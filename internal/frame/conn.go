package frame

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/mcpfunc/mcpfunc/transport"
)

// Lines presents a connection of whole messages as a stream with one message a line.
func Lines(conn transport.Conn) io.ReadWriteCloser {
	ctx, cancel := context.WithCancel(context.Background())
	return &connLines{ctx: ctx, conn: conn, close: sync.OnceValue(func() error {
		cancel()
		return conn.Close()
	})}
}

type connLines struct {
	ctx    context.Context
	conn   transport.Conn
	close  func() error
	unread []byte // the rest of the latest message's line
	unsent []byte // the start of a line
}

func (c *connLines) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		message, err := c.conn.Read(c.ctx)
		if err != nil {
			return 0, err
		}
		// Like a newline, a tab is white space outside a string and an error inside one.
		c.unread = append(bytes.ReplaceAll(message, []byte("\n"), []byte("\t")), '\n')
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *connLines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		text, whole := bytes.CutSuffix(part, []byte("\n"))
		if c.unsent = append(c.unsent, text...); whole {
			message := c.unsent
			c.unsent = nil
			if err := c.conn.Write(c.ctx, message); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (c *connLines) Close() error { return c.close() }
