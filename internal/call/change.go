package call

import "github.com/mcpfunc/mcpfunc/subscriptions"

// A Change is an event that a handler announces.
type Change struct {
	subscriptions.Event
	ToCaller bool // alone, if it has a session
}

// Announce tells subscribers of a change now.
func (c *Call) Announce(change Change) {
	root := c.Root()
	root.mu.Lock()
	if root.uncommitted != nil {
		root.uncommitted[change] = struct{}{}
	}
	root.mu.Unlock()
	if !change.ToCaller || !c.Peer.Offer(change.Event) {
		c.Host.Publish(change.Event)
	}
}

// NoteChanges starts to remember what is announced, since a commit is still to come.
func (c *Call) NoteChanges() {
	root := c.Root()
	root.mu.Lock()
	defer root.mu.Unlock()
	if root.uncommitted == nil {
		root.uncommitted = map[Change]struct{}{}
	}
}

// TakeChanges returns what was announced since NoteChanges, and remembers no more.
func (c *Call) TakeChanges() map[Change]struct{} {
	root := c.Root()
	root.mu.Lock()
	defer root.mu.Unlock()
	changes := root.uncommitted
	root.uncommitted = nil
	return changes
}
