package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const pipeCapacity = 64 << 10

type stdioConn struct {
	requests io.Writer
	replies  *bufio.Reader
	out, in  []byte
}

func (c *stdioConn) Exchange(request *Request) (Reply, error) {
	id := nextID()
	c.out = append(request.appendTo(c.out[:0], id), '\n')

	start := time.Now()
	if _, err := c.requests.Write(c.out); err != nil {
		return Reply{}, fmt.Errorf("sending %s: %w", request.method, err)
	}
	body, err := c.Next()
	if err != nil {
		return Reply{}, fmt.Errorf("awaiting the reply to %s: %w", request.method, err)
	}
	return Reply{id, body, time.Since(start)}, nil
}

func (c *stdioConn) Next() ([]byte, error) {
	c.in = c.in[:0]
	for {
		part, err := c.replies.ReadSlice('\n')
		c.in = append(c.in, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return c.in, err
		}
	}
}

// blockingPipe is os.Pipe without the runtime's poller, whose wake-ups would
// be counted in every round trip.
func blockingPipe() (r, w *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	return os.NewFile(uintptr(ends[0]), "pipe"), os.NewFile(uintptr(ends[1]), "pipe"), nil
}
