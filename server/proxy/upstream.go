package proxy

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/redial"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

const appsExtension = "io.modelcontextprotocol/ui"

// connectTimeout leaves time for a download or a sign-in. Each request of the attempt has the client's timeout too.
const connectTimeout = 6 * time.Minute

// An upstream is one connection, with what is known of its server.
type upstream struct {
	pool   *pool
	conn   *redial.Conn
	logger *slog.Logger
	lists  map[server.Kind]*list
	others []server.Entry // the one entry for the resources that it does not list
	linked []server.Entry // the same for those in links, which is tried before any other upstream's
	links  links
	turns  turns
	quiet  atomic.Bool // a failure to connect is returned to the operator, and so is not logged
	isCopy bool        // this process repeats an ancestor, so it lists nothing

	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	calls   callCount
	logging atomic.Pointer[client.Client] // the client whose session has been asked for log messages
	noise   rate.Sometimes

	mu          sync.Mutex
	watches     map[string]*watch // by URI
	reconnected chan struct{}     // closed and replaced when the connection comes or goes
}

func newUpstream(p *pool, transport client.Transport, quiet bool, options ...client.Option) *upstream {
	u := &upstream{
		pool: p, logger: p.at.Logger.With("mount", p.at.Prefix), lists: map[server.Kind]*list{},
		noise: rate.Sometimes{First: 10, Interval: time.Second}, watches: map[string]*watch{}, reconnected: make(chan struct{}),
	}
	u.quiet.Store(quiet)
	u.life, u.end = context.WithCancel(context.Background())
	for kind := range listings {
		u.lists[kind] = newList(u, kind)
	}
	u.others, u.linked = u.unlisted(linkedTurn+1), u.unlisted(linkedTurn)
	transport, u.isCopy = withoutLoop(transport, p.at.Prefix)
	defaults := []client.Option{u.declare(), client.WithClientInfo(protocol.Implementation{Name: clientName, Version: "0"}), client.WithLogger(u.logger)}
	u.conn = redial.Start(redial.Config{
		Transport: transport, Options: slices.Concat(defaults, p.options, options, []client.Option{u.callbacks()}),
		ConnectTimeout: connectTimeout, Logger: slog.New(muted{u.logger.Handler(), &u.quiet}),
		Filter: protocol.Filter{Tools: true, Prompts: true, Resources: true}, OnEvent: u.hear,
	})
	for _, l := range u.lists {
		u.workers.Go(l.keepFresh)
	}
	return u
}

// A muted handler logs nothing while its flag is set.
type muted struct {
	slog.Handler
	flag *atomic.Bool
}

func (m muted) Enabled(ctx context.Context, level slog.Level) bool {
	return !m.flag.Load() && m.Handler.Enabled(ctx, level)
}

// declare says what some caller may be able to do. A modern upstream is told of each call's own caller instead.
// A session that callers share has no roots: servers keep them, and would give one caller's to all.
func (u *upstream) declare() client.Option {
	return client.WithCapabilities(func(can *protocol.ClientCapabilities) {
		can.Sampling = &protocol.SamplingCapability{Tools: &protocol.Capability{}}
		can.Extensions[appsExtension] = json.RawMessage(`{"mimeTypes":["text/html;profile=mcp-app"]}`)
		if u.pool.perCaller == nil {
			can.Roots = nil
		}
	})
}

// callbacks get only the questions that nothing shows to be of one caller.
func (u *upstream) callbacks() client.Option {
	refuse := func() error {
		u.turns.noteStray()
		return protocol.Errorf(protocol.CodeInvalidRequest, "The gateway cannot tell which of its callers this question is for, so it has asked none.")
	}
	elicit := func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) { return nil, refuse() }
	return client.WithCallbacks(client.Callbacks{
		Elicit: elicit, ElicitURL: elicit,
		Sample: func(context.Context, *protocol.CreateMessageParams) (*protocol.CreateMessageResult, error) {
			return nil, refuse()
		},
		Roots: func(context.Context) ([]protocol.Root, error) { return nil, refuse() },
	})
}

func (u *upstream) hear(event subscriptions.Event) {
	for kind, l := range u.lists {
		if listings[kind].change == event.Kind || event.Kind == subscriptions.Missed {
			l.invalidate(event.Kind != subscriptions.Missed)
		}
	}
	if event.Kind == subscriptions.Missed {
		u.mu.Lock()
		defer u.mu.Unlock()
		close(u.reconnected)
		u.reconnected = make(chan struct{})
	}
}

func (u *upstream) refresh() {
	for _, l := range u.lists {
		l.invalidate(false)
	}
}

// isIdle reports whether no call is running, and nobody is subscribed.
func (u *upstream) isIdle() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.watches) == 0 && u.calls.all.Load() == 0
}

// close lets the calls that are running finish. A child process is gone when it returns.
func (u *upstream) close() {
	for u.calls.all.Load() > 0 && u.pool.at.Life.Err() == nil { // a server that has stopped waits for none
		await(u.pool.at.Life, nil, fetchGap)
	}
	u.mu.Lock()
	u.end()
	u.mu.Unlock()
	if err := u.conn.Close(); err != nil {
		u.logger.Warn("Could not close an upstream in good order", "error", err)
	}
	u.workers.Wait()
}
