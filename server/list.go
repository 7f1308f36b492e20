package server

import (
	"encoding/base64"
	"strings"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/lru"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// cachedEntries bounds the encoded pages of one snapshot, by the entries in them.
const cachedEntries = 50_000

// list serves one page. A cursor holds the last key sent, so it survives any change to the catalog.
func (s *Server) list(ctx *Context, c *call.Call, from *catalog) (protocol.Result, error) {
	snapshot := from.snapshot()
	after, err := readCursor(c)
	if err != nil {
		return nil, err
	}
	start := snapshot.seek(after)
	rest := snapshot.entries[start:]
	key := pageKey{revision: c.Peer.Round().Revision, start: start}
	cache := s.listCache
	if snapshot.restricted() {
		rest, key.shown = visibleOf(ctx, c, rest, s.limits.PageSize+1)
		cache.Scope = protocol.CachePrivate
	}
	page := snapshot.pages.get(key)
	if page == nil {
		entries, next := rest[:min(len(rest), s.limits.PageSize)], ""
		if len(rest) > len(entries) {
			next = cursorAfter(c, entries[len(entries)-1].key)
		}
		if page, err = jsonrpc.For(key.revision).Encode(newPage(c.Method, entries, next, cache)); err != nil {
			return nil, err
		}
		snapshot.pages.put(key, page, len(entries))
	}
	own := *page // middleware may set its Meta
	return &own, nil
}

func cursorAfter(c *call.Call, key string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(c.Method + " " + key))
}

// readCursor returns the last key of the previous page, or "".
func readCursor(c *call.Call) (string, error) {
	cursor, isText := rawjson.Text(c.Routing.Cursor)
	if rawjson.IsAbsent(c.Routing.Cursor) || isText && cursor == "" {
		return "", nil
	}
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	last, ours := strings.CutPrefix(string(decoded), c.Method+" ")
	if err != nil || !ours {
		return "", invalidParams("Invalid cursor: send a nextCursor from %s as it came, or none.", c.Method)
	}
	return last, nil
}

// seek returns the index of the first entry after a key.
func (s *snapshot) seek(last string) int {
	at, found := search(s.entries, last)
	if found {
		at++
	}
	return at
}

// visibleOf returns up to limit entries that the caller may see, and a string that is equal for the same choice.
func visibleOf(ctx *Context, c *call.Call, entries []*entry, limit int) (visible []*entry, choice string) {
	visible = make([]*entry, 0, min(limit, len(entries)))
	shown := make([]byte, (len(entries)+7)/8)
	for i := 0; i < len(entries) && len(visible) < limit; i++ {
		if entries[i].visibleTo(ctx, c) {
			visible = append(visible, entries[i])
			shown[i/8] |= 1 << (i % 8)
		}
	}
	return visible, string(shown)
}

func newPage(method string, entries []*entry, next string, cache protocol.Cache) protocol.Result {
	switch method {
	case protocol.MethodListTools:
		return &protocol.ListToolsResult{Tools: describe(entries, (*entry).asTool), NextCursor: next, Cache: cache}
	case protocol.MethodListPrompts:
		return &protocol.ListPromptsResult{Prompts: describe(entries, (*entry).asPrompt), NextCursor: next, Cache: cache}
	case protocol.MethodListResources:
		return &protocol.ListResourcesResult{Resources: describe(entries, (*entry).asResource), NextCursor: next, Cache: cache}
	}
	return &protocol.ListResourceTemplatesResult{Templates: describe(entries, (*entry).asTemplate), NextCursor: next, Cache: cache}
}

func describe[T any](entries []*entry, as func(*entry) T) []T {
	described := make([]T, len(entries))
	for i, e := range entries {
		described[i] = as(e)
	}
	return described
}

type pageKey struct {
	revision protocol.Revision
	start    int
	shown    string
}

// A pageCache keeps the pages that were encoded last.
type pageCache struct {
	mu    sync.RWMutex
	pages lru.Map[pageKey, cachedPage]
}

type cachedPage struct {
	key  pageKey
	page *protocol.RawResult
}

func (c *pageCache) get(key pageKey) *protocol.RawResult {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.pages.Get(key).page
}

func (c *pageCache) put(key pageKey, page *protocol.RawResult, entries int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pages.Put(key, cachedPage{key, page}, 1+entries+len(key.shown)/256)
	for c.pages.Bytes() > cachedEntries && c.pages.Len() > 1 {
		c.pages.Remove(c.pages.Oldest().key)
	}
}
