package server

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/server/internal/session"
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
	s.topics.Store(new(append(slices.Clip(host{s}.Topics()), session.Topic{
		Field: field, Kind: kind, Describe: func(ctx context.Context, key string) (any, error) { return describe(From(ctx), key) },
	})))
}

func (s host) Topics() []session.Topic {
	if topics := s.topics.Load(); topics != nil {
		return *topics
	}
	return nil
}

// Subscribe collects events from every replica in this process. Close the Subscriber when done.
func (s *Server) Subscribe(events ...subscriptions.Event) *subscriptions.Subscriber {
	return s.hub.Subscribe(events...)
}

// A Store holds records of named fields, each record for a limited time. See [subscriptions.Store].
type Store = subscriptions.Store

// Store returns the records that the server's replicas share, or that its memory
// holds if it has none. Begin each key with your extension's id. It works once the server is starting.
func (s *Server) Store() Store { return s.replicas.Store() }
