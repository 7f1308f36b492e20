package hosts

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A transport is a way to reach the bookshop.
type transport string

const (
	stdio      transport = "stdio"
	streamable transport = "http"
	sse        transport = "sse"
)

// target returns the command or the URL of a bookshop that no one else uses.
func (via transport) target(t *testing.T, bookshop string) string {
	t.Helper()
	switch via {
	case streamable:
		return rig.ServeHTTP(t, bookshop) + "/mcp"
	case sse:
		return rig.ServeHTTP(t, bookshop) + "/sse"
	}
	return bookshop
}

// eras has the newest revision of each era, under the name that the TypeScript programs give it.
var eras = map[string]protocol.Revision{"legacy": protocol.LatestHandshake, "modern": protocol.Latest}

// script returns the command for a file in scripts/.
func script(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	rig.Tool(t, "mcp-inspector") // node may be on PATH without the npm packages
	return rig.Command(t, "node", append([]string{"scripts/" + name}, args...)...)
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s is %q, want it to contain %q", what, got, want)
	}
}

// wantDuneFound judges the result of search_books for "dune".
func wantDuneFound(t *testing.T, text string) {
	t.Helper()
	wantText(t, "the search result", text, "Found 3 books matching 'dune'.")
}

// wantBookshopTools wants the tools that a bookshop starts with, and allows others.
func wantBookshopTools(t *testing.T, names []string) {
	t.Helper()
	for _, name := range []string{"search_books", "describe_catalog", "enable_recommendations", "restock", "order_book"} {
		if !slices.Contains(names, name) {
			t.Errorf("%s is not among the tools %q", name, names)
		}
	}
}
