package server

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A catalog holds the entries of one list. Readers never wait for a writer.
type catalog struct {
	entries sync.Map // of key to *entry
	version atomic.Uint64
	latest  atomic.Pointer[snapshot]
}

// A snapshot is a catalog at one time, sorted by key.
type snapshot struct {
	version    uint64
	entries    []*entry
	restricted bool // what it shows may vary by caller
	listers    []*entry
	pages      pageCache
}

// routes finds resources by URI.
type routes struct {
	uritemplate.Set[*entry]
	restricted atomic.Bool // a resource has had a rule or a guard
}

func (c *catalog) get(key string) *entry {
	found, _ := c.entries.Load(key)
	e, _ := found.(*entry)
	return e
}

// snapshot sorts on the first read after a change, so that a run of changes costs one sort.
func (c *catalog) snapshot() *snapshot {
	version := c.version.Load()
	if latest := c.latest.Load(); latest != nil && latest.version == version {
		return latest
	}
	s := &snapshot{version: version}
	for _, value := range c.entries.Range {
		e := value.(*entry)
		s.entries, s.restricted = append(s.entries, e), s.restricted || len(e.rules) > 0
		if e.lister != nil {
			s.listers = append(s.listers, e)
		}
	}
	slices.SortFunc(s.entries, func(a, b *entry) int { return strings.Compare(a.key, b.key) })
	c.latest.Store(s)
	return s
}

var changeEvents = map[kind]subscriptions.Kind{
	kindTool: subscriptions.ToolsChanged, kindPrompt: subscriptions.PromptsChanged, kindResource: subscriptions.ResourcesChanged,
}

// add puts an entry in a catalog, unless it has a namesake that must not be replaced.
func (s *Server) add(c *catalog, e *entry, replace bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := c.get(e.key)
	if old != nil && !replace {
		return e.blame(fmt.Errorf("%q is taken by %s; choose another, or replace it with an Add method", e.key, old.fn.label))
	}
	if s.frozen {
		if err := s.link(e); err != nil {
			return err
		}
	}
	if e.kind == kindResource {
		if e.restricted() {
			s.routes.restricted.Store(true)
		}
		s.routes.Put(e.template, e)
	}
	c.entries.Store(e.key, e)
	s.changed(c, e)
	if old != nil && c == &s.resources {
		s.hub.Publish(subscriptions.Event{Kind: subscriptions.ResourceUpdated, Key: e.key})
	}
	return nil
}

func (s *Server) remove(c *catalog, key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := c.get(key)
	if e == nil {
		return false
	}
	if e.kind == kindResource {
		s.routes.Delete(key)
	}
	c.entries.Delete(key)
	s.changed(c, e)
	return true
}

func (s *Server) changed(c *catalog, e *entry) {
	c.version.Add(1)
	if event, ok := changeEvents[e.kind]; ok && s.frozen {
		s.Publish(subscriptions.Event{Kind: event})
	}
}
