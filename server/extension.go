package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/session"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// Extension declares an extension among the server's capabilities. id has a
// prefix, as in "com.example/search", and settings is nil or encodes as an
// object. Extension panics otherwise.
func (s *Server) Extension(id string, settings any) {
	encoded, err := rawjson.Marshal(settings)
	if settings == nil {
		encoded = []byte("{}")
	}
	if prefix, name, _ := strings.Cut(id, "/"); prefix == "" || name == "" || err != nil || !rawjson.IsObject(encoded) {
		must(fmt.Errorf(`extension %q: it needs an id such as "com.example/search", and settings that encode as an object`, id))
	}
	s.extensions.Store(id, json.RawMessage(encoded))
}

// Once returns what the first call with this key made, so that an extension has
// one state for each server. key is of a type of the extension's own, as for context.WithValue.
func Once[T any](s *Server, key any, create func() T) T {
	once, _ := s.states.LoadOrStore(key, sync.OnceValue(create))
	return once.(func() T)()
}

// Topic lets a subscriptions/listen name keys under a field of its filter. When
// an event of that kind is published for one of them, the listener is sent a
// notification with the params that describe returns. describe also vets each key as
// the listen opens: [ErrNotFound] leaves it out, and another error refuses the listen.
func (s *Server) Topic(field string, kind subscriptions.Kind, describe func(ctx *Context, key string) (params any, err error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.topics.Store(new(append(slices.Clip(core{s}.Topics()), session.Topic{
		Field: field, Kind: kind, Describe: func(c *call.Call, key string) (any, error) { return describe(From(c), key) },
	})))
}

func (s core) Topics() []session.Topic {
	if topics := s.topics.Load(); topics != nil {
		return *topics
	}
	return nil
}

// Subscribe collects events from every replica in this process. Close the Subscriber when done.
func (s *Server) Subscribe(events ...subscriptions.Event) *subscriptions.Subscriber {
	return s.hub.Subscribe(events...)
}

// A Delegate stands in for the client of a call that has been detached. All its funcs must be set.
type Delegate struct {
	// Ask waits for the result of a question, or until ctx ends.
	Ask func(ctx context.Context, q protocol.Question) (json.RawMessage, error)
	// Progress gets each report.
	Progress func(protocol.ProgressParams)
	// Done gets, once, what the client would have been sent.
	Done func(result json.RawMessage, failure *protocol.Error)
}

// Detach lets middleware answer a request now, while next goes on in the
// background with the values of ctx. The call keeps its caller and its limits, and
// a shutdown waits for it as for any other. It ends only by cancel, or by itself.
func Detach(ctx context.Context, next Next, to Delegate) (cancel func(), err error) {
	c := call.From(ctx)
	if c == nil || c.Parent != nil {
		return nil, errors.New("only a client's own request can be detached")
	}
	return c.Peer.Detach(ctx, func(detached *call.Call) (protocol.Result, error) { return next(detached) }, call.Delegate(to))
}

// A Store holds records of named fields, each record for a limited time. Values are never empty.
type Store interface {
	// Put creates a record or adds to one, and lets it live for ttl from now. With no fields it creates none.
	Put(ctx context.Context, key string, fields map[string]string, ttl time.Duration) error
	// Get returns those of the named fields that are set, or all if none is named.
	Get(ctx context.Context, key string, names ...string) (map[string]string, error)
	// Set changes a field, if the record exists, and returns what it was. An empty value removes it.
	Set(ctx context.Context, key, name, value string) (old string, err error)
	// Add is Set, but leaves a field that has a value as it is.
	Add(ctx context.Context, key, name, value string) (old string, err error)
	// Delete removes a record.
	Delete(ctx context.Context, key string) error
}

// Store returns the records that the server's replicas share, or that its memory
// holds if it has none. Begin each key with your extension's id. It works once the server is starting.
func (s *Server) Store() Store { return s.node.Store }
