package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/lru"
	"github.com/mcpfunc/mcpfunc/internal/seal"
)

const (
	idLength   = 16
	renewEvery = time.Minute
	knownKeys  = 1000
)

// Config is what a Node is made of.
type Config struct {
	Backplane Backplane // nil if the server has no replicas
	Service   string
	Keys      seal.Keys     // nil for a random one, which the Node shares
	StateLife time.Duration // the longest that sealed state is good for
	Logger    *slog.Logger
}

// A Node is one replica. Without a Backplane it only seals state, and keeps records in memory.
type Node struct {
	Config
	ID    string
	Store Store

	sharesKey bool
	rejoined  chan struct{}
	gap       atomic.Pointer[chan struct{}]
	handlers  sync.Map // of topic to Handler
	calls     sync.Map // of id to *outgoing
	served    sync.Map // of sender and id to *incoming
	lastCall  atomic.Int64

	mu   sync.Mutex
	keys lru.Map[string, peerKey]
}

type peerKey struct {
	replica string
	keys    seal.Keys
}

// New returns a Node that has not joined yet.
func New(config Config) *Node {
	n := &Node{Config: config, ID: rand.Text()[:idLength], Store: config.Backplane, rejoined: make(chan struct{}, 1)}
	if n.Alone() {
		n.Store = new(Memory)
	}
	if n.Keys == nil {
		n.Keys, n.sharesKey = seal.Random(), !n.Alone()
	}
	n.gap.Store(new(make(chan struct{})))
	return n
}

// Alone reports whether the server has no replicas.
func (n *Node) Alone() bool { return n.Backplane == nil }

// Join makes the Node reachable. Run must follow.
func (n *Node) Join(ctx context.Context) {
	n.Backplane.Join(ctx, Member{Service: n.Service, ID: n.ID, Receive: n.receive, Warn: n.Logger.Warn, Rejoined: func() {
		select {
		case n.rejoined <- struct{}{}:
		default:
		}
	}})
	n.shareKey(ctx)
}

// Run keeps the Node's key shared until ctx ends.
func (n *Node) Run(ctx context.Context) {
	for next := renewEvery; ; {
		gap := false
		select {
		case <-ctx.Done():
			return
		case <-time.After(next):
		case <-n.rejoined:
			gap = true
		}
		if next = renewEvery; !n.shareKey(ctx) {
			next = time.Second
		}
		if gap {
			close(*n.gap.Swap(new(make(chan struct{}))))
		}
	}
}

// Gap returns a channel that is closed after the next time that messages and records may have been lost.
func (n *Node) Gap() <-chan struct{} { return *n.gap.Load() }

// shareKey lets the others open what this replica sealed, for as long as that is good.
func (n *Node) shareKey(ctx context.Context) bool {
	return !n.sharesKey || n.Store.Put(ctx, "key:"+n.ID, map[string]string{"secret": string(n.Keys[0])}, n.StateLife+2*renewEvery) == nil
}

// Name returns an id that says which replica made it.
func (n *Node) Name(id string) string {
	if n.Alone() {
		return id
	}
	return n.ID + "." + id
}

// Elsewhere returns the replica that made an id with Name, unless that is this one.
func (n *Node) Elsewhere(name string) (replica string, ok bool) {
	replica, _, named := strings.Cut(name, ".")
	return replica, named && !n.Alone() && len(replica) == idLength && replica != n.ID
}

// Seal returns a token that any replica can open with the same binding, until expiry.
func (n *Node) Seal(payload, binding []byte, expiry time.Time) string {
	return n.Name(n.Keys.Seal(payload, binding, expiry))
}

// ErrUnavailable reports a token that may be good, but whose key cannot be fetched now.
var ErrUnavailable = errors.New("the shared store cannot be reached")

// Open returns a token's payload. Its errors are for the log.
func (n *Node) Open(ctx context.Context, token string, binding []byte) ([]byte, error) {
	keys := n.Keys
	if replica, ok := n.Elsewhere(token); ok && n.sharesKey {
		var err error
		if keys, err = n.keyOf(ctx, replica); err != nil {
			return nil, err
		}
	}
	if len(token) > idLength && token[idLength] == '.' {
		token = token[idLength+1:]
	}
	return keys.Open(token, binding)
}

func (n *Node) keyOf(ctx context.Context, replica string) (seal.Keys, error) {
	n.mu.Lock()
	known := n.keys.Get(replica).keys
	n.mu.Unlock()
	if known != nil {
		return known, nil
	}
	record, err := n.Store.Get(ctx, "key:"+replica)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if record["secret"] == "" {
		return nil, errors.New("the state is from a replica whose key is not in the store")
	}
	known = seal.Keys{[]byte(record["secret"])}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.keys.Put(replica, peerKey{replica, known}, 0); n.keys.Len() > knownKeys {
		n.keys.Remove(n.keys.Oldest().replica)
	}
	return known, nil
}
