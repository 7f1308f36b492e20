package call

import "slices"

// watchers are the funcs that are told of a call's pauses.
type watchers struct {
	funcs   []*func(paused bool) // replaced, never changed
	paused  bool                 // as they were last told
	telling bool
}

// Watch calls f each time that the call begins or stops waiting for a person, until stop is called.
// f may block, and may be running or about to run when stop returns.
func (c *Call) Watch(f func(paused bool)) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := &c.watchers
	w.funcs = append(slices.Clip(w.funcs), &f)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		w.funcs = slices.DeleteFunc(slices.Clone(w.funcs), func(other *func(bool)) bool { return other == &f })
	}
}

// tellWatchers runs the watchers outside the lock, on one goroutine at a time.
func (c *Call) tellWatchers() {
	c.mu.Lock()
	for w := &c.watchers; !w.telling && w.paused != (c.waits > 0); w.telling = false {
		w.telling, w.paused = true, !w.paused
		funcs, paused := w.funcs, w.paused
		c.mu.Unlock()
		for _, f := range funcs {
			(*f)(paused)
		}
		c.mu.Lock()
	}
	c.mu.Unlock()
}
