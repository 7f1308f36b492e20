package call

import (
	"slices"
	"sync"
)

// pause counts the waits for a person that are under way.
type pause struct {
	mu       sync.Mutex
	waits    int
	watchers []Watcher
}

// A Watcher is told when a call begins to wait for a person, and when it stops.
type Watcher interface{ Paused(paused bool) }

// Watch adds a Watcher until stop is called.
func (c *Call) Watch(w Watcher) (stop func()) {
	p := &c.Root().pause
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watchers = append(p.watchers, w)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.watchers = slices.DeleteFunc(p.watchers, func(other Watcher) bool { return other == w })
	}
}

// Pause marks the call as waiting for a person until resume is called. A Peer
// that is a Watcher is told too.
func (c *Call) Pause() (resume func()) {
	root := c.Root()
	root.count(+1)
	return func() { root.count(-1) }
}

func (c *Call) count(delta int) {
	p := &c.pause
	p.mu.Lock()
	defer p.mu.Unlock()
	was := p.waits > 0
	p.waits += delta
	if paused := p.waits > 0; paused != was {
		for _, w := range p.watchers {
			w.Paused(paused)
		}
		if w, ok := c.Peer.(Watcher); ok {
			w.Paused(paused)
		}
	}
}

// A Follower is a Watcher that goes along with a call's work when that is detached.
type Follower interface {
	Watcher
	// Follow is called before the work begins, and done when it has ended.
	Follow(detached *Call) (done func())
}

// HandOver has c's Followers follow detached, and returns what to call when its work has ended.
func (c *Call) HandOver(detached *Call) (done func()) {
	c.pause.mu.Lock()
	watchers := slices.Clone(c.pause.watchers)
	c.pause.mu.Unlock()
	var ends []func()
	for _, w := range watchers {
		if follower, ok := w.(Follower); ok {
			ends = append(ends, follower.Follow(detached))
		}
	}
	return func() {
		for _, end := range ends {
			end()
		}
	}
}
