package subscriptions

import (
	"context"
	"slices"
	"sync"
	"unique"

	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
)

// A Hub fans events out to the subscribers in one process. The zero Hub is ready to use.
type Hub struct {
	mu     sync.RWMutex
	wanted map[Event]map[subscription]struct{} // by the normal form of the event
	onward map[*context.Context]*Hub
}

// A subscription has the event as its subscriber spelt it.
type subscription struct {
	*Subscriber
	event shared
}

// A shared is an Event that is stored once for all its subscribers.
type shared = unique.Handle[Event]

// normal makes events equal whose URIs differ only in their escapes.
func (e Event) normal() Event {
	if e.Kind == ResourceUpdated {
		e.Key = uritemplate.Key(e.Key)
	}
	return e
}

// Publish offers an event to those who asked for it. It waits for none of them.
func (h *Hub) Publish(event Event) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, other := range h.onward {
		other.Publish(event)
	}
	if event.Kind != Missed {
		h.fanOut(event.normal())
		return
	}
	for event := range h.wanted {
		h.fanOut(event)
	}
}

func (h *Hub) fanOut(event Event) {
	for s := range h.wanted[event] {
		s.offer(s.event)
	}
}

// Forward publishes all that is published here to another hub too, until ctx ends. Hubs must not form a cycle.
func (h *Hub) Forward(ctx context.Context, to *Hub) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.onward == nil {
		h.onward = map[*context.Context]*Hub{}
	}
	h.onward[&ctx] = to
	context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.onward, &ctx)
	})
}

// Subscribe returns a Subscriber to the given events. Close it when done.
func (h *Hub) Subscribe(events ...Event) *Subscriber {
	s := &Subscriber{hub: h, queued: make(map[shared]bool, len(events))}
	s.Add(events...)
	return s
}

// A Subscriber collects the events that it asked for until they are taken.
// It is safe for concurrent use.
type Subscriber struct {
	hub *Hub

	mu       sync.Mutex      // taken after hub.mu
	queued   map[shared]bool // every event asked for, and whether it is in queue; nil once closed
	queue    []shared
	releases map[Event]func()
	ready    chan struct{} // nil until it is asked for
	wake     func()
}

// Ready receives a value when there may be something to take.
func (s *Subscriber) Ready() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ready == nil {
		if s.ready = make(chan struct{}, 1); len(s.queue) > 0 {
			s.ready <- struct{}{}
		}
	}
	return s.ready
}

// OnReady calls wake whenever there begins to be something to take, which may be now.
// It replaces an earlier func. wake must not wait, nor use the hub.
func (s *Subscriber) OnReady(wake func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wake = wake; len(s.queue) > 0 {
		wake()
	}
}

// Take appends the waiting events to dst, oldest first.
func (s *Subscriber) Take(dst []Event) []Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, event := range s.queue {
		s.queued[event], dst = false, append(dst, event.Value())
	}
	s.queue = s.queue[:0]
	return dst
}

// Offer gives an event to this subscriber alone, if it asked for it.
func (s *Subscriber) Offer(event Event) {
	if s.offer(unique.Make(event)) {
		return
	}
	event = event.normal()
	s.hub.mu.RLock()
	defer s.hub.mu.RUnlock()
	for other := range s.hub.wanted[event] {
		if other.Subscriber == s {
			s.offer(other.event)
		}
	}
}

// offer reports whether the subscriber asked for the event, spelt so.
func (s *Subscriber) offer(event shared) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if queued, asked := s.queued[event]; !asked || queued {
		return asked
	}
	s.queued[event] = true
	if s.queue = append(s.queue, event); s.wake != nil && len(s.queue) == 1 {
		s.wake()
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
	return true
}

// Add asks for more events.
func (s *Subscriber) Add(events ...Event) {
	defer s.lock()()
	if s.hub.wanted == nil {
		s.hub.wanted = map[Event]map[subscription]struct{}{}
	}
	for _, event := range events {
		spelt := unique.Make(event)
		if _, asked := s.queued[spelt]; asked || s.queued == nil {
			continue
		}
		s.queued[spelt] = false
		normal := event.normal()
		if s.hub.wanted[normal] == nil {
			s.hub.wanted[normal] = map[subscription]struct{}{}
		}
		s.hub.wanted[normal][subscription{s, spelt}] = struct{}{}
	}
}

// Remove stops asking for an event, and drops it if it is waiting.
func (s *Subscriber) Remove(event Event) {
	defer s.lock()()
	spelt := unique.Make(event)
	if s.queued[spelt] {
		s.queue = slices.DeleteFunc(s.queue, func(e shared) bool { return e == spelt })
	}
	s.forget(spelt)
}

// OnRemove calls release once: when the subscriber does not ask for the event, which may be
// now, or when another func is given for it. release must not wait, nor use the hub.
func (s *Subscriber) OnRemove(event Event, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, asked := s.queued[unique.Make(event)]; asked {
		if s.releases == nil {
			s.releases = map[Event]func(){}
		}
		s.releases[event], release = release, s.releases[event]
	}
	if release != nil {
		release()
	}
}

// Close stops asking for anything. Later calls of Add do nothing.
func (s *Subscriber) Close() {
	defer s.lock()()
	for event := range s.queued {
		s.forget(event)
	}
	s.queued, s.queue = nil, nil
}

func (s *Subscriber) forget(spelt shared) {
	delete(s.queued, spelt)
	event := spelt.Value()
	normal := event.normal()
	delete(s.hub.wanted[normal], subscription{s, spelt})
	if len(s.hub.wanted[normal]) == 0 {
		delete(s.hub.wanted, normal)
	}
	if release := s.releases[event]; release != nil {
		delete(s.releases, event)
		release()
	}
}

func (s *Subscriber) lock() (unlock func()) {
	s.hub.mu.Lock()
	s.mu.Lock()
	return func() {
		s.mu.Unlock()
		s.hub.mu.Unlock()
	}
}
