package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/frame"
)

// Serve serves one client, one message a line, until in ends or ctx does. Then
// it closes in and out, if they can be closed.
//
// When in ends, every request that was read is still answered, unless nothing
// is written for WriteTimeout. When ctx ends, running requests are cancelled.
// Neither is an error, nor is a client that closes its end of out.
func Serve(ctx context.Context, h Handler, in io.Reader, out io.Writer, o Options) error {
	return (&pipe{Options: o}).serve(ctx, h, in, out, nil)
}

// A pipe is one client's two streams of lines.
type pipe struct {
	Options
	ctx  context.Context
	conn Conn
	in   *frame.LineReader
	out  *frame.LineWriter

	inputEnded chan error
	baton      *baton // nil unless reads block a thread
}

// serve is Serve. If the pipe can tell whether anybody still holds its far end,
// gone does, and requests may then run for as long as they like after in ends.
func (p *pipe) serve(ctx context.Context, h Handler, in io.Reader, out io.Writer, gone func() bool) error {
	defer closeAll(in, out)
	writing, broken := context.WithCancelCause(context.Background())
	defer broken(nil)
	p.Options, p.ctx, p.inputEnded = p.withDefaults(), ctx, make(chan error, 1)
	p.in = frame.NewLineReader(in, p.MessageBytes)
	p.out = frame.NewLineWriter(out, broken)
	p.conn = h.Connect(ctx, nil, p)
	go p.read()

	readErr := p.supervise(writing.Done(), gone)
	p.conn.Close()
	select {
	case <-p.drain():
	case <-time.After(p.ShutdownTimeout):
		p.Logger.Warn("Stopped waiting for requests that ignore their cancellation", "waited", p.ShutdownTimeout)
	}
	p.out.Fail(io.ErrClosedPipe)
	return errors.Join(unlessHangUp("reading", readErr), unlessHangUp("writing", context.Cause(writing)))
}

// supervise returns when there is nothing more to do, or no way to do it.
func (p *pipe) supervise(broken <-chan struct{}, gone func() bool) (readErr error) {
	const checks = 4 // in each WriteTimeout
	var (
		drained   <-chan struct{}
		probe     <-chan time.Time
		lastCount uint64
		still     int
	)
	check := time.NewTicker(p.WriteTimeout / checks)
	defer check.Stop()
	for {
		select {
		case readErr = <-p.inputEnded:
			drained, still = p.drain(), 0
			if gone != nil {
				probe = time.Tick(100 * time.Millisecond)
			}
		case <-probe:
			if gone() {
				return readErr
			}
		case <-check.C:
			count, busy := p.out.Progress()
			if still++; count != lastCount || !busy && (drained == nil || gone != nil) {
				lastCount, still = count, 0
			}
			if still > checks && busy {
				p.out.Fail(fmt.Errorf("the client has read nothing for %v", p.WriteTimeout))
			}
			if still > checks {
				return readErr
			}
		case <-drained:
			return readErr
		case <-broken:
			return readErr
		case <-p.conn.Done():
			return readErr
		case <-p.ctx.Done():
			return readErr
		}
	}
}

// drain returns a channel that is closed when every reply is written.
func (p *pipe) drain() <-chan struct{} {
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		p.conn.Drain()
		p.out.Flush()
	}()
	return drained
}

func (p *pipe) read() {
	call.GrowStack()
	for {
		line, err := p.in.Next()
		if long, ok := errors.AsType[*frame.TooLongError](err); ok {
			refuse(p.conn, p, salvageID(long.Head, long.Tail), invalid("%v", long))
			continue
		}
		if err != nil {
			p.inputEnded <- err
			return
		}
		if job := p.accept(line); job == nil || p.baton == nil || job.Pace() == Ordered {
			start(job)
		} else if !p.baton.run(job, p.in.Buffered()) {
			return
		}
	}
}

func (p *pipe) accept(line []byte) Job {
	if isBatch(line) {
		p.acceptBatch(p.ctx, p.conn, line, nil, p)
		return nil
	}
	m, id, failure := p.parse(line)
	if failure != nil {
		refuse(p.conn, p, id, failure)
		return nil
	}
	return p.conn.Accept(p.ctx, m, nil, p)
}

func (p *pipe) Send(message []byte) error { return p.out.Queue(message) }

func (p *pipe) Yield() {
	if p.baton != nil {
		p.baton.pass(p.baton.holder.Load())
	}
}

func (p *pipe) Reply(message []byte, _ *Status) {
	if message != nil {
		_ = p.out.Write(message) // a failure ends the pipe
	}
}

func unlessHangUp(doing string, err error) error {
	for _, ordinary := range []error{nil, io.EOF, io.ErrClosedPipe, net.ErrClosed, syscall.EPIPE, syscall.ECONNRESET, errPipeClosing} {
		if errors.Is(err, ordinary) {
			return nil
		}
	}
	return fmt.Errorf("%s: %w", doing, err)
}

func closeAll(ends ...any) {
	for _, end := range ends {
		if closer, ok := end.(io.Closer); ok {
			closer.Close()
		}
	}
}
