// Package cluster lets the replicas of a server reach each other and share records.
package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// Store holds records of named fields. server.Store documents it.
type Store interface {
	Put(ctx context.Context, key string, fields map[string]string, ttl time.Duration) error
	Get(ctx context.Context, key string, names ...string) (map[string]string, error)
	Set(ctx context.Context, key, name, value string) (string, error)
	Add(ctx context.Context, key, name, value string) (string, error)
	Delete(ctx context.Context, key string) error
}

// A Backplane is a Bus that also carries messages and keeps records.
type Backplane interface {
	subscriptions.Bus
	Store
	// Join starts receiving for a member. It returns once that works, or has failed once.
	// Run keeps it going.
	Join(ctx context.Context, m Member)
	// Send delivers a message to one replica or, if to is empty, to all. It
	// returns ErrGone if that one is not listening. A message may arrive twice.
	Send(ctx context.Context, to string, message []byte) error
}

// A Member is one replica, as its Backplane sees it. Its funcs must not wait.
type Member struct {
	Service, ID string
	Receive     func(message []byte)
	Rejoined    func() // messages may have been lost, and records too
	Warn        func(message string, attributes ...any)
}

// ErrGone reports a replica that has stopped, or cannot be reached.
var ErrGone = errors.New("the replica is gone")

// Patience bounds one exchange with a Store, so that an outage holds nothing up for long.
const Patience = 2 * time.Second
