package server

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// The registry is the Catalog of the funcs that a server registers. Readers never wait; the server's lock orders the writers.
type registry struct {
	lists      [9]entryList // by the bit of their Kind
	byURI      uritemplate.Set[Entry]
	shapes     map[string]string // the names of the resources that hide any other of their shape
	restricted atomic.Bool       // a resource has had a rule or a guard
}

type entryList struct {
	byName  sync.Map // to *[1]Entry
	changes atomic.Uint64
	sorted  atomic.Pointer[sortedEntries]
}

type sortedEntries struct {
	entries []Entry
	version uint64
}

func (r *registry) of(kind Kind) *entryList { return &r.lists[bits.TrailingZeros8(uint8(kind))] }

// List sorts on the first read after a change, so that a run of changes costs one sort.
func (r *registry) List(_ *Context, kind Kind) ([]Entry, uint64, error) {
	list := r.of(kind)
	s, version := cmp.Or(list.sorted.Load(), &neverSorted), 1+list.changes.Load()
	if s.version != version {
		s = &sortedEntries{make([]Entry, 0, 1+len(s.entries)), version}
		for _, one := range list.byName.Range {
			s.entries = append(s.entries, one.(*[1]Entry)[0])
		}
		slices.SortFunc(s.entries, byName)
		list.sorted.Store(s)
	}
	return s.entries, version, nil
}

var neverSorted sortedEntries

func byName(a, b Entry) int { return strings.Compare(a.Name, b.Name) }

func (r *registry) Find(_ *Context, kind Kind, name string) ([]Entry, error) {
	if kind == KindResource {
		return r.byURI.Candidates(name), nil
	}
	return r.named(kind, name), nil
}

func (r *registry) named(kind Kind, name string) []Entry {
	if one, ok := r.of(kind).byName.Load(name); ok {
		return one.(*[1]Entry)[:]
	}
	return nil
}

// Watch has nothing to do: the server publishes each change as it makes it.
func (*registry) Watch(context.Context, *subscriptions.Hub) {}

// route refuses a resource that could never be read, or that would hide another for good.
func (r *registry) route(e Entry) error {
	template := e.spec.template
	shape := template.Shape()
	if twin, ok := r.shapes[shape]; ok && twin != e.Name {
		return fmt.Errorf("%s matches the same URIs as %s; remove one, or change its text", e.Name, twin)
	}
	if delete(r.shapes, shape); len(e.spec.rules) == 0 || e.Kind == KindResource {
		r.shapes[shape] = e.Name
	}
	if e.spec.restricted() {
		r.restricted.Store(true)
	}
	r.byURI.Put(template, e)
	return nil
}

// add registers an entry, unless it has a namesake that must not be replaced.
func (s *Server) add(e Entry, replace bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.registry.named(e.Kind, e.Name)
	if old != nil && !replace {
		return fmt.Errorf("%q is taken by %s; choose another, or replace it with an Add method", e.Name, old[0].spec.fn.Label())
	}
	if s.frozen {
		if err := e.spec.fn.Link(); err != nil {
			return err
		}
	}
	if e.spec.template != nil {
		if err := s.registry.route(e); err != nil {
			return err
		}
	}
	s.registry.of(e.Kind).byName.Store(e.Name, &[1]Entry{e})
	if s.changed(e.Kind); old != nil && e.Kind == KindResource && s.frozen {
		s.NotifyResourceUpdated(e.Name)
	}
	return nil
}

func (s *Server) remove(kind Kind, name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.registry
	old := r.named(kind, name)
	if old == nil {
		return false
	}
	if template := old[0].spec.template; template != nil {
		if r.shapes[template.Shape()] == name {
			delete(r.shapes, template.Shape())
		}
		r.byURI.Delete(name)
	}
	r.of(kind).byName.Delete(name)
	s.changed(kind)
	return true
}

var changeEvents = map[Kind]subscriptions.Kind{
	KindTool: subscriptions.ToolsChanged, KindPrompt: subscriptions.PromptsChanged,
	KindResource: subscriptions.ResourcesChanged, KindTemplate: subscriptions.ResourcesChanged,
}

func (s *Server) changed(kind Kind) {
	s.registry.of(kind).changes.Add(1)
	if event, ok := changeEvents[kind]; ok && s.frozen {
		s.notify(event, "")
	}
}
