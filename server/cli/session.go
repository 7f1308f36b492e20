package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/transport"
)

// shutdownTimeout is how long a handler may run on after the command has stopped waiting for it.
const shutdownTimeout = time.Second

// A session is a command's connection to the server in its own process.
type session struct {
	*invocation
	server *server.Server
	client *client.Client
	out    *output
	status *status
}

// connected returns a command that runs between the server's start and its shutdown.
func connected(work func(*session, context.Context) error) func(context.Context, *server.Server, *invocation) error {
	return func(ctx context.Context, s *server.Server, inv *invocation) error {
		in, out, err := transport.TakeStdio() // so that no stray print mixes with the output
		if err != nil {
			return err
		}
		cause := watchErrors(s)
		if err := s.Start(ctx); err != nil {
			return orInterrupted(ctx, fmt.Errorf("starting the server: %w", err))
		}
		sn := &session{invocation: inv, server: s, out: newOutput(out), status: newStatus()}
		err = orInterrupted(ctx, cause.explain(sn.run(ctx, in, work)))
		return errors.Join(err, sn.out.flush(), shutDown(s))
	}
}

// run leaves the connection for the server's shutdown to end.
func (sn *session) run(ctx context.Context, in *os.File, work func(*session, context.Context) error) (err error) {
	user := newInterviewer(in, sn.status)
	sn.client, err = client.Connect(server.Authenticated(ctx, sn.caller), client.InMemory(sn.server),
		client.WithName(programName()), client.WithTimeout(0), client.WithMessageLimit(1<<30),
		client.WithCallbacks(client.Callbacks{Elicit: user.form, ElicitURL: user.page, Log: sn.status.log}))
	if err != nil {
		return err
	}
	defer sn.status.clear()
	if err = work(sn, ctx); ctx.Err() != nil {
		sn.hangUp()
	}
	if failure, ok := errors.AsType[*client.Error](err); ok && failure.Message != "" {
		if strings.HasPrefix(failure.Message, "Unknown ") {
			return errors.New(failure.Message + "\nRun it with list to see what it has.")
		}
		return errors.New(failure.Message) // the user knows which server and request
	}
	return err
}

// hangUp waits for a task to be cancelled, since a server that is shutting down would refuse to.
func (sn *session) hangUp() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = sn.client.Close() // the command has failed already
	}()
	select {
	case <-closed:
	case <-time.After(shutdownTimeout):
	}
}

func shutDown(s *server.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if err := s.Shutdown(ctx); err != nil {
		return fmt.Errorf("shutting down: %w", err)
	}
	return nil
}

func orInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// A lastError is what a handler really returned. The server conceals it from
// clients, and its log may be going anywhere.
type lastError struct{ atomic.Pointer[error] }

func watchErrors(s *server.Server) (last *lastError) {
	last = new(lastError)
	defer func() { _ = recover() }() // a server that the program has started takes no middleware, so its log must do
	s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		result, err := next(ctx)
		if err != nil && !ctx.Request().Nested() && !errors.Is(err, server.ErrInputRequired) {
			last.Store(&err)
		}
		return result, err
	})
	return last
}

// A panicError is how middleware gets a panic.
type panicError interface {
	error
	Stack() []byte
}

// explain adds to a failure what the client was not told.
func (last *lastError) explain(told error) error {
	stored := last.Load()
	if told == nil || stored == nil {
		return told
	}
	cause := (*stored).Error()
	if panicked, ok := errors.AsType[panicError](*stored); ok {
		cause += "\n\n" + strings.TrimSpace(string(panicked.Stack()))
	} else if failure, ok := errors.AsType[*protocol.Error](*stored); ok {
		cause = failure.Message
	}
	if !slices.ContainsFunc(strings.Split(cause, ": "), func(part string) bool { return !strings.Contains(told.Error(), part) }) {
		return told
	}
	return fmt.Errorf("%w\nThe cause, which clients are not shown: %s", told, cause)
}
