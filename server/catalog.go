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
	changes atomic.Pointer[change]
	latest  atomic.Pointer[snapshot]
}

// mostPatches is how many changes are remembered, for a snapshot to be patched rather than sorted anew.
const mostPatches = 64

// A change names an entry that was added, replaced or removed.
type change struct {
	key     string
	earlier *change // nil where the memory ends
	depth   int
}

// A snapshot is a catalog at one time, sorted by key.
type snapshot struct {
	upTo    *change
	entries []*entry
	ruled   int // how many entries have a visibility rule
	listers []*entry
	pages   pageCache
}

// restricted reports whether what a snapshot shows may vary by caller.
func (s *snapshot) restricted() bool { return s.ruled > 0 }

// routes finds resources by URI.
type routes struct {
	uritemplate.Set[*entry]
	restricted atomic.Bool       // a resource has had a rule or a guard
	shapes     map[string]*entry // of those that hide any other of their shape; the server's lock guards it
}

// put refuses a resource that could never be read, or that would hide another for good.
func (r *routes) put(e *entry) error {
	shape := e.template.Shape()
	if twin := r.shapes[shape]; twin != nil && twin.key != e.key {
		return e.blame(fmt.Errorf("%s matches the same URIs as %s; remove one, or change its text", e.key, twin.key))
	}
	if delete(r.shapes, shape); len(e.rules) == 0 || len(e.template.Vars()) == 0 {
		if r.shapes == nil {
			r.shapes = map[string]*entry{}
		}
		r.shapes[shape] = e
	}
	if e.restricted() {
		r.restricted.Store(true)
	}
	r.Put(e.template, e)
	return nil
}

func (r *routes) remove(e *entry) {
	if shape := e.template.Shape(); r.shapes[shape] == e {
		delete(r.shapes, shape)
	}
	r.Delete(e.key)
}

func (c *catalog) get(key string) *entry {
	found, _ := c.entries.Load(key)
	e, _ := found.(*entry)
	return e
}

// snapshot is made on the first read after a change, so that a run of changes costs one sort.
func (c *catalog) snapshot() *snapshot {
	last, newest := c.latest.Load(), c.changes.Load()
	if last != nil && last.upTo == newest {
		return last
	}
	s := &snapshot{upTo: newest}
	if !s.patch(last, c) {
		var all []*entry
		for _, e := range c.entries.Range {
			all = append(all, e.(*entry))
		}
		slices.SortFunc(all, func(a, b *entry) int { return strings.Compare(a.key, b.key) })
		s.entries = make([]*entry, 0, len(all))
		for i, e := range all {
			s.insert(i, e)
		}
	}
	c.latest.Store(s)
	return s
}

// patch takes the entries of the last snapshot and applies the changes since, if those are remembered.
func (s *snapshot) patch(last *snapshot, c *catalog) bool {
	var keys []string
	for at := s.upTo; last == nil || at == nil || at != last.upTo; at = at.earlier {
		if at == nil {
			return false
		}
		keys = append(keys, at.key)
	}
	s.entries = append(make([]*entry, 0, len(last.entries)+len(keys)), last.entries...)
	s.ruled, s.listers = last.ruled, slices.Clone(last.listers)
	for _, key := range keys {
		at, found := search(s.entries, key)
		if found {
			s.delete(at)
		}
		if e := c.get(key); e != nil {
			s.insert(at, e)
		}
	}
	return true
}

func (s *snapshot) insert(at int, e *entry) {
	s.entries = slices.Insert(s.entries, at, e)
	if s.ruled += min(len(e.rules), 1); e.lister != nil {
		at, _ = search(s.listers, e.key)
		s.listers = slices.Insert(s.listers, at, e)
	}
}

func (s *snapshot) delete(at int) {
	e := s.entries[at]
	s.entries = slices.Delete(s.entries, at, at+1)
	if s.ruled -= min(len(e.rules), 1); e.lister != nil {
		at, _ = search(s.listers, e.key)
		s.listers = slices.Delete(s.listers, at, at+1)
	}
}

func search(sorted []*entry, key string) (at int, found bool) {
	return slices.BinarySearchFunc(sorted, key, func(e *entry, key string) int { return strings.Compare(e.key, key) })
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
	if len(e.rules) > 0 || e.lister != nil {
		s.listsRunCode.Store(true)
	}
	if e.kind == kindResource {
		if err := s.routes.put(e); err != nil {
			return err
		}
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
		s.routes.remove(e)
	}
	c.entries.Delete(key)
	s.changed(c, e)
	return true
}

func (s *Server) changed(c *catalog, e *entry) {
	newest := &change{key: e.key}
	if earlier := c.changes.Load(); earlier != nil && earlier.depth < mostPatches {
		newest.earlier, newest.depth = earlier, earlier.depth+1
	}
	c.changes.Store(newest)
	if event, ok := changeEvents[e.kind]; ok && s.frozen {
		s.Publish(subscriptions.Event{Kind: event})
	}
}
