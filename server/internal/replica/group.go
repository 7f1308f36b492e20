package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/server/internal/seal"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

const (
	idLength   = 16
	renewEvery = time.Minute
)

// A Group is the Set of a server whose processes share a Backplane.
type Group struct {
	alone
	ID string // of this replica

	config    Config
	backplane subscriptions.Backplane
	rejoined  chan struct{}
	gap       atomic.Pointer[chan struct{}]
	handlers  sync.Map // of topic to Handler
	calls     sync.Map // of id to the *inbox of its replies
	served    sync.Map // of sender and id to the *inbox of its request
	peerKeys  sync.Map // of replica to the seal.Keys that it has shared
	lastCall  atomic.Int64
}

func newGroup(config Config, self alone, backplane subscriptions.Backplane) *Group {
	g := &Group{alone: self, ID: rand.Text()[:idLength], config: config, backplane: backplane, rejoined: make(chan struct{}, 1)}
	g.store = backplane
	g.gap.Store(new(make(chan struct{})))
	return g
}

// sharesKey reports whether the key is a random one, which the others fetch from the store.
func (g *Group) sharesKey() bool { return g.config.Keys == nil }

// Start implements Set.
func (g *Group) Start(ctx context.Context, running *sync.WaitGroup, deliver func(subscriptions.Event)) {
	g.backplane.Join(ctx, subscriptions.Member{Service: g.config.Service, ID: g.ID, Receive: g.receive, Warn: g.config.Logger.Warn, Rejoined: func() {
		select {
		case g.rejoined <- struct{}{}:
		default:
		}
	}})
	g.shareKey(ctx)
	running.Go(func() { g.keepKeyShared(ctx) })
	g.alone.Start(ctx, running, deliver)
}

func (g *Group) keepKeyShared(ctx context.Context) {
	for next := renewEvery; ; {
		gap := false
		select {
		case <-ctx.Done():
			return
		case <-time.After(next):
		case <-g.rejoined:
			gap = true
		}
		if next = renewEvery; !g.shareKey(ctx) {
			next = time.Second
		}
		if gap {
			close(*g.gap.Swap(new(make(chan struct{}))))
		}
	}
}

// Gap returns a channel that is closed after the next time that messages and records may have been lost.
func (g *Group) Gap() <-chan struct{} { return *g.gap.Load() }

// shareKey lets the others open what this replica sealed, for as long as that is good.
func (g *Group) shareKey(ctx context.Context) bool {
	return !g.sharesKey() || g.store.Put(ctx, "key:"+g.ID, map[string]string{"secret": string(g.keys[0])}, g.config.StateLife+2*renewEvery) == nil
}

// Name implements Set.
func (g *Group) Name(id string) string { return g.ID + "." + id }

// Elsewhere implements Set.
func (g *Group) Elsewhere(name string) (replica string, ok bool) {
	replica, _, named := strings.Cut(name, ".")
	return replica, named && len(replica) == idLength && replica != g.ID
}

// Seal implements Set.
func (g *Group) Seal(payload, binding []byte, expiry time.Time) string {
	return g.Name(g.alone.Seal(payload, binding, expiry))
}

// ErrUnavailable reports a token that may be good, but whose key cannot be fetched now.
var ErrUnavailable = errors.New("the shared store cannot be reached")

// Open implements Set.
func (g *Group) Open(ctx context.Context, token string, binding []byte) (_ []byte, err error) {
	sealer := g.alone
	if replica, ok := g.Elsewhere(token); ok && g.sharesKey() {
		if sealer.keys, err = g.keyOf(ctx, replica); err != nil {
			return nil, err
		}
	}
	return sealer.Open(ctx, token, binding)
}

func (g *Group) keyOf(ctx context.Context, replica string) (seal.Keys, error) {
	if known, ok := g.peerKeys.Load(replica); ok {
		return known.(seal.Keys), nil
	}
	record, err := g.store.Get(ctx, "key:"+replica)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if record["secret"] == "" {
		return nil, errors.New("the state is from a replica whose key is not in the store")
	}
	keys := seal.Keys{[]byte(record["secret"])}
	g.peerKeys.Store(replica, keys)
	return keys, nil
}
