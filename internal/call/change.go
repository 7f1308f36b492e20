package call

import "github.com/mcpfunc/mcpfunc/subscriptions"

// A Change is an event that a handler announces.
type Change struct {
	subscriptions.Event
	ToCaller bool // alone, if it has a session
}

// Announce tells subscribers of a change now.
func (r *Request) Announce(change Change) {
	c := r.Call
	c.mu.Lock()
	if c.uncommitted != nil {
		c.uncommitted[change] = struct{}{}
	}
	c.mu.Unlock()
	if session := c.Sender().Session; change.ToCaller && session != nil {
		session.Offer(change.Event)
	} else {
		r.Host.Publish(change.Event)
	}
}

// NoteChanges starts to remember what is announced, since a commit is still to come.
func (c *Call) NoteChanges() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.uncommitted == nil {
		c.uncommitted = map[Change]struct{}{}
	}
}

// RepeatChanges announces again what was noted: whoever fetched at the first notice saw what was there before the commit.
func (r *Request) RepeatChanges() {
	c := r.Call
	c.mu.Lock()
	changes := c.uncommitted
	c.uncommitted = nil
	c.mu.Unlock()
	for change := range changes {
		r.Announce(change)
	}
}
