package server

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/internal/call"
)

// keptSnapshots bounds the lists of one kind that are kept for callers whose catalogs differ.
const keptSnapshots = 16

var lastVersion atomic.Uint64

// A snapshot is one list at one version of the catalogs.
type snapshot struct {
	kind     Kind
	sources  []listSource
	version  uint64  // 0 if it cannot be used again
	entries  []Entry // by name, and then by precedence
	listers  []Entry
	personal bool // something had looked at the caller
	ruled    bool // an entry has a visibility rule
	repeats  bool // two entries have one name

	pages  sync.Map     // of pageKey to *page
	cached atomic.Int64 // about the entries in those

	presented [2]struct { // as usual, and whole
		sync.Once
		list *snapshot
	}
}

// A listSource is what the registry, or one mount's catalog, has listed.
type listSource struct {
	mount   *mount
	entries []Entry
	version uint64
}

// Entries returns the entries of a kind from all the server's catalogs, sorted by name. It may include
// those that the caller of ctx cannot see: check [Entry.VisibleTo]. Do not change the slice.
func (s *Server) Entries(ctx *Context, kind Kind) ([]Entry, error) {
	list, err := s.snapshot(s.seenFrom(ctx), kind)
	if err != nil {
		return nil, err
	}
	return list.entries, nil
}

func (s *Server) snapshot(ctx *Context, kind Kind) (*snapshot, error) {
	if listMembers[kind] == "" {
		return nil, fmt.Errorf("there is no list of the kind %d", kind)
	}
	sources := make([]listSource, 1, 4)
	sources[0].entries, sources[0].version = s.registry.list(kind)
	for _, m := range s.mounts.load() {
		entries, version, err := m.catalog.List(From(m.enter(ctx, m.child)), kind)
		if err != nil {
			return nil, err
		}
		sources = append(sources, listSource{m, entries, version})
	}
	// Once anything has looked at the caller, a version alone does not show that two lists are the same.
	personal, kept := call.From(ctx).Call.Personal(), &s.snapshots[kind.bit()]
	same := func(a, b listSource) bool {
		return a.mount == b.mount && a.version == b.version && (!personal || a.mount == nil || sameSlice(a.entries, b.entries))
	}
	for _, list := range kept.load() {
		if (personal || !list.personal) && slices.EqualFunc(list.sources, sources, same) {
			return list, nil
		}
	}
	list, err := s.newSnapshot(ctx, kind, slices.Clone(sources))
	if err == nil && list.version != 0 {
		list.personal = personal && len(sources) > 1
		kept.update(func(all []*snapshot) []*snapshot {
			all = slices.DeleteFunc(all, func(old *snapshot) bool { return !list.personal || !same(old.sources[0], sources[0]) })
			return append(all[max(0, len(all)+1-keptSnapshots):], list)
		})
	}
	return list, err
}

func sameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

func (s *Server) newSnapshot(ctx *Context, kind Kind, sources []listSource) (*snapshot, error) {
	list := &snapshot{kind: kind, sources: sources, entries: slices.Clip(sources[0].entries), version: lastVersion.Add(1)}
	for _, source := range sources[1:] {
		if source.version == 0 {
			list.version = 0
		} else if kind == KindTool {
			source.mount.warnOfUnused(ctx, source.entries)
		}
		for _, e := range source.entries {
			if e.spec == nil {
				return nil, errNotAnEntry
			} else if e.Kind == kind && !e.Builtin {
				list.entries = append(list.entries, source.mount.wrap(e.spec).entry())
			}
		}
	}
	if len(list.entries) > len(sources[0].entries) { // the registry's own are sorted
		slices.SortStableFunc(list.entries, func(a, b Entry) int {
			if a.Name != b.Name {
				return strings.Compare(a.Name, b.Name)
			}
			return byPrecedence(a.spec, b.spec)
		})
	}
	var winner *entrySpec // of the entries that have the latest name
	for i, e := range list.entries {
		list.ruled = list.ruled || e.spec.ruled()
		if e.spec.lister != nil {
			list.listers = append(list.listers, e)
		}
		if i == 0 || e.Name != list.entries[i-1].Name {
			winner = e.spec
			continue
		}
		if list.repeats = true; winner.isVariantOf(e.spec) {
			winner = e.spec
		} else if e.spec.fn == nil && list.version != 0 {
			s.logger.Warn("An entry is left out, since its name is taken", "name", fmt.Sprintf("%.200s", e.Name), "of", e.spec.origin(), "by", winner.origin())
		}
	}
	return list, nil
}

// warnOfUnused logs a For that names nothing in a catalog whose entries are not known at the start.
func (m *mount) warnOfUnused(ctx *Context, tools []Entry) {
	if len(m.perEntry) == 0 || len(tools) == 0 {
		return
	}
	unused := maps.Clone(m.perEntry)
	for _, e := range tools {
		delete(unused, e.Name)
	}
	for name := range unused {
		if !strings.Contains(name, ":") && !m.has(ctx, KindPrompt, name) {
			m.server.logger.Warn("server.For names an entry that the catalog does not have", "mount", m.prefix, "name", name)
		}
	}
}
