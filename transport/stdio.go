package transport

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

// Stdio is the process's standard input and output, taken over for the wire.
type Stdio struct{ In, Out *os.File }

// TakeStdio takes over standard input and output for the rest of the process's
// life. From then on, whatever the program, a library or a child process prints
// goes to standard error, and whatever reads standard input finds it empty.
func TakeStdio() (*Stdio, error) {
	in, out, err := takeStdio()
	if err != nil {
		return nil, fmt.Errorf("taking over standard input and output: %w", err)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or a stray print could end the process
	return &Stdio{in, out}, nil
}

// Serve is [Serve] on the streams that were taken. When the input ends,
// requests run on for as long as somebody may read their replies.
func (s *Stdio) Serve(ctx context.Context, h Handler, o Options) error {
	// Closing a file can wait for a read that nothing will end, so the input stays open.
	p := &pipe{Options: o}
	p.baton = &baton{read: p.read}
	return p.serve(ctx, h, struct{ io.Reader }{s.In}, s.Out, hangUpProbe(s.Out))
}
