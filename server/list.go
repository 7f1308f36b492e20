package server

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// cachedEntries bounds the encoded pages of one snapshot, by the entries in them.
const cachedEntries = 50_000

var listedBy = map[string]Kind{
	protocol.MethodListTools: KindTool, protocol.MethodListPrompts: KindPrompt, protocol.MethodListResources: KindResource, protocol.MethodListResourceTemplates: KindTemplate,
}

// A snapshot is one list at one version of the catalogs.
type snapshot struct {
	versions []uint64
	entries  []Entry // by name, and then in the order of their catalogs
	listers  []Entry
	ruled    bool // an entry has a visibility rule
	repeats  bool // two entries have one name

	pages  sync.Map     // of pageKey to *protocol.RawResult
	cached atomic.Int64 // about the entries in those
}

// Entries returns the entries of a kind from all the server's catalogs, sorted by name. It includes
// those that the caller of ctx may not see: check [Entry.VisibleTo]. Do not change the slice.
func (s *Server) Entries(ctx *Context, kind Kind) ([]Entry, error) {
	list, err := s.snapshot(ctx, kind)
	if err != nil {
		return nil, err
	}
	return list.entries, nil
}

func (s *Server) snapshot(ctx *Context, kind Kind) (*snapshot, error) {
	lists, versions := make([][]Entry, 0, 4), make([]uint64, 0, 4)
	for _, catalog := range s.catalogs {
		entries, version, err := catalog.List(ctx, kind)
		if err != nil {
			return nil, err
		}
		lists, versions = append(lists, entries), append(versions, version)
	}
	personal := len(lists) > 1 && call.From(ctx).Call.Personal() // a catalog, or middleware for it, has looked at the caller
	reusable := !personal && !slices.Contains(versions, 0)
	if last, ok := s.snapshots.Load(kind); ok && reusable && slices.Equal(last.(*snapshot).versions, versions) {
		return last.(*snapshot), nil
	}
	list := &snapshot{versions: slices.Clone(versions), entries: lists[0], ruled: personal}
	if len(lists) > 1 { // the registry's own is sorted
		list.entries = slices.DeleteFunc(slices.Concat(lists...), func(e Entry) bool { return e.Kind != kind && e.spec != nil })
		slices.SortStableFunc(list.entries, byName)
	}
	for i, e := range list.entries {
		if e.spec == nil {
			return nil, errNotAnEntry
		}
		list.ruled = list.ruled || len(e.spec.rules) > 0
		list.repeats = list.repeats || i > 0 && e.Name == list.entries[i-1].Name
		if e.spec.lister != nil {
			list.listers = append(list.listers, e)
		}
	}
	if reusable {
		s.snapshots.Store(kind, list)
	}
	return list, nil
}

// list serves one page. A cursor holds the last name sent, so it survives any change to the catalogs.
func (s *Server) list(ctx *Context, kind Kind) (protocol.Result, error) {
	r := call.From(ctx)
	after, err := readCursor(r)
	if err != nil {
		return nil, err
	}
	list, err := s.snapshot(ctx, kind)
	if err != nil {
		return nil, err
	}
	if kind == KindResource {
		if templates, err := s.snapshot(ctx, KindTemplate); err != nil {
			return nil, err
		} else if len(templates.listers) > 0 {
			return s.listWith(ctx, list, templates.listers, after)
		}
	}
	rest, sender, cache := list.after(after), r.Call.Sender(), s.listCache
	key := pageKey{revision: sender.Revision, rest: len(rest)}
	if list.ruled || list.repeats {
		rest, key.shown = visibleOf(ctx, rest, s.limits.PageSize+1)
	}
	if list.ruled {
		cache.Scope = protocol.CachePrivate
	}
	if page, ok := list.pages.Load(key); ok {
		return new(*page.(*protocol.RawResult)), nil // middleware may set its Meta
	}
	entries, next := rest[:min(len(rest), s.limits.PageSize)], ""
	if len(rest) > len(entries) {
		next = cursorAfter(r, entries[len(entries)-1].Name)
	}
	page, err := sender.Encoder.Encode(newPage(kind, entries, next, cache))
	if err != nil {
		return nil, err
	}
	if size := int64(1 + len(entries) + len(key.shown)/256); list.cached.Add(size) > cachedEntries {
		list.pages.Clear()
		list.cached.Store(size)
	}
	list.pages.Store(key, new(*page))
	return page, nil
}

func cursorAfter(r *call.Request, name string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(r.Method + " " + name))
}

// readCursor returns the last name of the previous page, or "".
func readCursor(r *call.Request) (string, error) {
	cursor, isText := rawjson.Text(r.Cursor)
	if rawjson.IsAbsent(r.Cursor) || isText && cursor == "" {
		return "", nil
	}
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	last, ours := strings.CutPrefix(string(decoded), r.Method+" ")
	if err != nil || !ours {
		return "", invalidParams("Invalid cursor: send a nextCursor from %s as it came, or none.", r.Method)
	}
	return last, nil
}

func (s *snapshot) after(name string) []Entry {
	return s.entries[sort.Search(len(s.entries), func(i int) bool { return s.entries[i].Name > name }):]
}

// visibleOf returns up to limit entries that the caller may see, one of each name, and a string that is equal for the same choice.
func visibleOf(ctx *Context, entries []Entry, limit int) (visible []Entry, choice string) {
	visible = make([]Entry, 0, min(limit, len(entries)))
	shown := make([]byte, (len(entries)+7)/8)
	for i := 0; i < len(entries) && len(visible) < limit; i++ {
		if e := entries[i]; (len(visible) == 0 || visible[len(visible)-1].Name != e.Name) && e.spec.visibleTo(ctx) {
			visible = append(visible, e)
			shown[i/8] |= 1 << (i % 8)
		}
	}
	return visible, string(shown)
}

type pageKey struct {
	revision protocol.Revision
	rest     int // how many entries follow the cursor
	shown    string
}

// listWith serves a page of the fixed resources together with those that templates list.
func (s *Server) listWith(ctx *Context, fixed *snapshot, listers []Entry, after string) (_ protocol.Result, err error) {
	r, size := call.From(ctx), s.limits.PageSize
	visible, _ := visibleOf(ctx, fixed.after(after), size+1)
	found, private := describe(visible, asResource), fixed.ruled
	for _, e := range listers {
		if found, err = appendListed(ctx, found, e, after, size+1); err != nil {
			return nil, err
		}
		private = private || e.spec.restricted()
	}
	slices.SortStableFunc(found, func(a, b protocol.Resource) int { return strings.Compare(a.URI, b.URI) })
	found = slices.CompactFunc(found, func(a, b protocol.Resource) bool { return a.URI == b.URI })
	page := &protocol.ListResourcesResult{Resources: found, Cache: s.listCache}
	if len(found) > size {
		page.Resources, page.NextCursor = found[:size], cursorAfter(r, found[size-1].URI)
	}
	if private || r.Call.Personal() {
		page.Scope = protocol.CachePrivate
	}
	return r.Call.Sender().Encoder.Encode(page)
}

// appendListed appends up to limit of a template's resources that the caller may read.
func appendListed(ctx *Context, found []protocol.Resource, e Entry, after string, limit int) ([]protocol.Resource, error) {
	for resource, err := range e.spec.lister(ctx, after) {
		if err != nil {
			return nil, err
		}
		if resource.URI <= after {
			return nil, fmt.Errorf("the Lister of %s gave %q after %q, out of order", e.Name, resource.URI, after)
		}
		after, resource.Name = resource.URI, cmp.Or(resource.Name, resource.URI)
		if e.spec.restricted() && !e.spec.readableBy(call.From(ctx).Reading(ctx, resource.URI)) {
			continue
		}
		found = append(found, resource)
		if limit--; limit == 0 {
			break
		}
	}
	return found, nil
}
