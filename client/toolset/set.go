package toolset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// ErrClosed is the error of a [Set] that has been closed.
var ErrClosed = errors.New("the toolset is closed")

// A Set owns the connections to some servers, and offers their tools as one
// list. It is safe for concurrent use. One Reconnect, Restart or Close runs at a time.
type Set struct {
	config    Config
	members   []*member
	lifecycle *semaphore.Weighted
	closed    atomic.Bool
	wanted    context.Context // ends as Close is called, and with it the lists and the retries under way
	giveUp    context.CancelFunc
	waiting   waitingRoom
}

// Connect connects to the servers, in parallel. It fails on a bad Config, when
// ctx ends and, with RequireAll, at the first server that fails; nothing is
// then left open. ctx limits the connecting, not the Set. Close the Set when done.
func Connect(ctx context.Context, config Config) (*Set, error) {
	servers, err := config.distinctServers()
	if err != nil {
		return nil, fmt.Errorf("toolset: %w", err)
	}
	config.Reserved = slices.Clone(config.Reserved)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	s := &Set{config: config, lifecycle: semaphore.NewWeighted(1)}
	s.wanted, s.giveUp = context.WithCancel(context.Background())
	s.waiting.capacity = cmp.Or(config.MaxPending, defaultMaxPending)
	s.waiting.ttl = cmp.Or(config.PendingTTL, defaultPendingTTL)
	for _, server := range servers {
		s.members = append(s.members, newMember(s, server))
	}

	connecting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	err = s.connect(connecting, func(*member) bool { return true }, giveUp)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Reconnect connects again to the servers that have failed. One that fails
// again is in [Set.Failed], and with RequireAll is an error too.
func (s *Set) Reconnect(ctx context.Context) error {
	return s.connect(ctx, func(m *member) bool { return m.failure() != nil }, func() {})
}

// Restart is [Set.Reconnect] for every server. Calls under way fail.
func (s *Set) Restart(ctx context.Context) error {
	return s.connect(ctx, func(*member) bool { return true }, func() {})
}

// connect gives the chosen members new connections. With RequireAll it returns
// the first failure, and calls failed as soon as that is known.
func (s *Set) connect(ctx context.Context, chosen func(*member) bool, failed func()) error {
	if err := s.lifecycle.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.lifecycle.Release(1)
	if s.closed.Load() {
		return ErrClosed
	}
	var (
		group errgroup.Group
		once  sync.Once
		first error
	)
	group.SetLimit(cmp.Or(s.config.Parallel, -1))
	for _, m := range s.members {
		if !chosen(m) {
			continue
		}
		group.Go(func() error {
			if err := m.reconnect(ctx); err != nil && s.config.RequireAll {
				once.Do(func() { first = err; failed() })
			} else if err != nil {
				s.warn(ctx, "leaving out a server", err)
			}
			return ctx.Err()
		})
	}
	ended := group.Wait()
	return cmp.Or(first, ended)
}

// Close ends every connection, in parallel, and forgets the calls that await
// approval. It reports each server that had to be stopped by force or outlasted
// CloseTimeout; the stopping of the latter goes on in the background.
func (s *Set) Close() error {
	s.giveUp()
	_ = s.lifecycle.Acquire(context.Background(), 1) // fails only if its context ends
	defer s.lifecycle.Release(1)
	s.closed.Store(true)
	s.waiting.clear()
	return errors.Join(s.each(func(_ int, m *member) error { return m.disconnect(ErrClosed) })...)
}

// stopped returns the reason, if there is one, that the run of ctx cannot go on.
func (s *Set) stopped(ctx context.Context) error {
	if s.wanted.Err() != nil {
		return ErrClosed
	}
	return ctx.Err()
}

// each runs a func for all members at once, and returns the outcomes in order.
func (s *Set) each(run func(int, *member) error) []error {
	errs := make([]error, len(s.members))
	var running sync.WaitGroup
	for i, m := range s.members {
		running.Go(func() { errs[i] = run(i, m) })
	}
	running.Wait()
	return errs
}

// Active returns the names of the servers that work, in the order of the Config.
func (s *Set) Active() []string {
	var names []string
	for _, m := range s.members {
		if m.failure() == nil {
			names = append(names, m.Name)
		}
	}
	return names
}

// Failed returns, by name, what is wrong with each of the other servers: it
// could not be connected, its connection has ended, or its latest list failed.
func (s *Set) Failed() map[string]error {
	failed := map[string]error{}
	for _, m := range s.members {
		if err := m.failure(); err != nil {
			failed[m.Name] = err
		}
	}
	return failed
}

// A Source is the part of a [client.Client] that reaches prompts and resources. No [Rules] apply to them.
type Source interface {
	Server() client.ServerInfo
	Prompts(ctx context.Context, opts ...client.CallOption) iter.Seq2[protocol.Prompt, error]
	GetPrompt(ctx context.Context, name string, arguments map[string]string, opts ...client.CallOption) (*protocol.GetPromptResult, error)
	Resources(ctx context.Context, opts ...client.CallOption) iter.Seq2[protocol.Resource, error]
	ResourceTemplates(ctx context.Context, opts ...client.CallOption) iter.Seq2[protocol.ResourceTemplate, error]
	ReadResource(ctx context.Context, uri string, opts ...client.CallOption) (*protocol.ReadResourceResult, error)
}

// Source returns the prompts and resources of a server. It is good until the server is connected again.
func (s *Set) Source(server string) (Source, error) {
	for _, m := range s.members {
		if m.Name == server {
			c, err := m.connection()
			if err != nil {
				return nil, err
			}
			return c.Client, nil
		}
	}
	return nil, fmt.Errorf("toolset: no server is named %q", server)
}

// warn logs a failure, unless the caller has given up and so knows.
func (s *Set) warn(ctx context.Context, message string, err error) {
	if ctx.Err() == nil {
		s.config.Logger.WarnContext(ctx, message, "error", err)
	}
}
