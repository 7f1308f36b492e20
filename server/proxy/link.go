package proxy

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// withTrueLinks turns into text each link of a tool's result that a read would take to another mount's resource.
func (u *upstream) withTrueLinks(ctx *server.Context, raw *protocol.RawResult) protocol.Result {
	if ctx.Request().Method() != protocol.MethodCallTool || !bytes.Contains(raw.Members(), []byte(`"resource_link"`)) {
		return raw
	}
	result, changed := &protocol.CallToolResult{Meta: raw.Meta}, false
	if raw.Decode(result) != nil {
		return raw
	}
	for i, block := range result.Content {
		if link, ok := block.(protocol.ResourceLink); ok && u.isTaken(ctx, link.URI) {
			text := fmt.Sprintf("A link to %q at %s is left out: reading that URI here would return another server's resource.", link.Name, link.URI)
			result.Content[i], changed = protocol.TextContent{Text: text}, true
		}
	}
	if !changed {
		return raw
	}
	return result
}

// linkedTurn is the turn of an upstream that has linked to a URI which nobody lists.
const linkedTurn = 1

// isTaken reports whether a read of a URI would reach another entry, though this upstream has as good a claim: both list it, or both have linked to it.
func (u *upstream) isTaken(ctx *server.Context, uri string) bool {
	own := u.findResource(ctx, server.KindResource, uri)
	if len(own) == 0 || own[0].Fallback > 0 && (strings.HasPrefix(uri, "https:") || strings.HasPrefix(uri, "http:")) { // a host fetches such a link by itself
		return false
	}
	found, _ := server.Serving(ctx).Find(ctx, server.KindResource, uri)
	first := slices.IndexFunc(found, func(e server.Entry) bool {
		return server.Index([]server.Entry{e})(server.KindResource, uri) != nil && e.VisibleTo(ctx)
	})
	switch {
	case first < 0:
	case own[0].Fallback == 0, found[first].Fallback == linkedTurn:
		if !found[first].Is(own[0]) {
			return true
		}
	}
	if own[0].Fallback > 0 {
		u.links.add(uri)
	}
	return false
}

// keptLinks is how many URIs are remembered for one upstream, at least.
const keptLinks = 5000

// links has the latest URIs that an upstream has linked to, and does not list.
type links struct {
	mu           sync.Mutex
	newer, older map[[sha256.Size]byte]bool
}

func (l *links) add(uri string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.newer == nil || len(l.newer) == keptLinks {
		l.newer, l.older = map[[sha256.Size]byte]bool{}, l.newer
	}
	l.newer[sha256.Sum256([]byte(uri))] = true
}

func (l *links) has(uri string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := sha256.Sum256([]byte(uri))
	return l.newer[key] || l.older[key]
}

func (l *links) forget(uri string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := sha256.Sum256([]byte(uri))
	delete(l.newer, key)
	delete(l.older, key)
}
