package server

import (
	"encoding/base64"
	"slices"
	"sort"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// cachedEntries bounds the encoded pages of one snapshot, by the entries in them.
const cachedEntries = 50_000

var listedBy = map[string]Kind{
	protocol.MethodListTools: KindTool, protocol.MethodListPrompts: KindPrompt, protocol.MethodListResources: KindResource, protocol.MethodListResourceTemplates: KindTemplate,
}

var listMethods = map[Kind]string{
	KindTool: protocol.MethodListTools, KindPrompt: protocol.MethodListPrompts, KindResource: protocol.MethodListResources, KindTemplate: protocol.MethodListResourceTemplates,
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
	if kind == KindTool && s.presenters != nil {
		list = s.presented(list, r)
	} else if kind == KindResource {
		if templates, err := s.snapshot(ctx, KindTemplate); err != nil {
			return nil, err
		} else if len(templates.listers) > 0 {
			return s.listWith(ctx, list, templates.listers, after)
		}
	}
	page, err := s.page(ctx, list, after, false)
	if err != nil {
		return nil, err
	}
	return new(*page.result), nil // middleware may set its Meta
}

// A page is some entries that a caller may see, and the result that lists them.
type page struct {
	entries []Entry
	result  *protocol.RawResult
	version uint64 // of the entries, as a snapshot has
}

// page returns one for the caller or, if whole is set, for the server that this one is mounted in:
// that has every entry and every variant, and is in the latest revision.
func (s *Server) page(ctx *Context, list *snapshot, after string, whole bool) (*page, error) {
	r := call.From(ctx)
	rest, encoder, size, cache := list.after(after), r.Call.Sender().Encoder, s.limits.PageSize, s.listCache
	if whole {
		encoder, size = jsonrpc.For(protocol.Latest), len(rest)
	}
	key := pageKey{revision: encoder.Revision, rest: len(rest), whole: whole, private: list.ruled || len(list.sources) > 1 && r.Call.Personal()}
	if list.ruled || list.repeats {
		rest, key.shown = visibleOf(ctx, rest, size+1, whole)
	}
	if key.private {
		cache.Scope = protocol.CachePrivate
	}
	if known, ok := list.pages.Load(key); ok {
		return known.(*page), nil
	}
	entries, next := rest[:min(len(rest), size)], ""
	if len(rest) > len(entries) {
		next = cursorAfter(r, entries[len(entries)-1].Name)
	}
	shown := entries
	if whole {
		shown = slices.CompactFunc(slices.Clone(entries), func(a, b Entry) bool { return a.Name == b.Name })
	}
	result, err := encodePage(encoder, list.kind, shown, next, cache)
	if err != nil {
		return nil, err
	}
	if size := int64(1 + len(entries) + len(key.shown)/256); list.cached.Add(size) > cachedEntries {
		list.pages.Clear()
		list.cached.Store(size)
	}
	made := &page{entries: entries, result: result}
	if list.version != 0 {
		made.version = lastVersion.Add(1)
	}
	list.pages.Store(key, made)
	return made, nil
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

// visibleOf returns up to limit entries that the caller may see, one of each name unless variants is set, and a string that is equal for the same choice.
func visibleOf(ctx *Context, entries []Entry, limit int, variants bool) (visible []Entry, choice string) {
	visible = make([]Entry, 0, min(limit, len(entries)))
	shown := make([]byte, (len(entries)+7)/8)
	for i := 0; i < len(entries) && len(visible) < limit; i++ {
		if e := entries[i]; (variants || len(visible) == 0 || visible[len(visible)-1].Name != e.Name) && e.spec.visibleTo(ctx) {
			visible = append(visible, e)
			shown[i/8] |= 1 << (i % 8)
		}
	}
	return visible, string(shown)
}

type pageKey struct {
	revision protocol.Revision
	rest     int // how many entries follow the cursor
	whole    bool
	private  bool
	shown    string
}
