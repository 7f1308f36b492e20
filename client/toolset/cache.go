package toolset

import (
	"context"
	"slices"
	"sync"

	"github.com/mcpfunc/mcpfunc/protocol"
)

// Invalidate drops the cached tools of the named servers, or of all if none is named.
func (s *Set) Invalidate(servers ...string) {
	for _, m := range s.members {
		if c, err := m.connection(); err == nil && (len(servers) == 0 || slices.Contains(servers, m.Name)) {
			c.cache.invalidate()
		}
	}
}

// A cache holds a server's latest list of tools. Entries never change, so they are shared.
type cache struct {
	mu      sync.Mutex
	entries []*entry
	valid   bool
	version uint64 // counts invalidations
}

func (c *cache) load() (entries []*entry, valid bool, version uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries, c.valid, c.version
}

// store keeps a list whose fetch began at version, unless it went stale on the way.
func (c *cache) store(entries []*entry, version uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.version == version {
		c.entries, c.valid = entries, true
	}
}

func (c *cache) invalidate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries, c.valid = nil, false
	c.version++
}

// watch invalidates the cache at each change that the server announces, until
// the connection ends. ctx limits only the wait for the server to agree.
func (c *connection) watch(ctx context.Context) error {
	if tools := c.Server().Capabilities.Tools; tools == nil || !tools.ListChanged {
		return nil
	}
	listening, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, cancel)
	changes, err := c.Listen(listening, protocol.Filter{Tools: true})
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		cancel()
		return err
	}
	c.watcher.Go(func() {
		defer cancel()
		for range changes {
			c.cache.invalidate()
		}
	})
	return nil
}
