package shelf

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
)

var screenshot = flag.String("screenshot", "", "save the shelf to this `file`, such as ../../docs/shelf.png")

// shelved builds the bookshop, and returns the text of each book that the Inspector shows.
func shelved(t *testing.T, screenshot string) []string {
	t.Helper()
	rig.Tool(t, "mcp-inspector")
	cmd := rig.Command(t, "node", "shelf.js", rig.Tool(t, "chromium"), rig.Build(t, rig.Bookshop), screenshot)
	cmd.Stderr = t.Output()
	var seen struct{ Books, Errors []string }
	printed, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(printed, &seen)
	}
	if err != nil || len(seen.Errors) > 0 {
		t.Fatalf("the script ended with %v, and printed %s", err, printed)
	}
	return seen.Books
}

func TestShelfRenders(t *testing.T) {
	books := shelved(t, *screenshot)
	if len(books) != 9 || books[0] != "Dune\nFrank Herbert\n5 in stock" {
		t.Errorf("the shelf has %q, want nine books with Dune first", books)
	}
}

func TestCatalogTextStaysText(t *testing.T) {
	const title, author = `<img src=x onerror="throw 'ran'">`, "</script><i>Tom &amp; Jerry</i>"
	catalog, err := filepath.Abs("../../examples/bookshop/books.json")
	if err != nil {
		t.Fatal(err)
	}
	marked := writeJSON(t, []map[string]any{{"isbn": "1", "title": title, "author": author, "genre": "poetry", "stock": 1}})
	overlay := writeJSON(t, map[string]any{"Replace": map[string]string{catalog: marked}})
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" '-overlay="+overlay+"'") // the bookshop embeds this catalog instead
	if got, want := shelved(t, ""), []string{title + "\n" + author + "\n1 in stock"}; !slices.Equal(got, want) {
		t.Errorf("the shelf has %q, want %q", got, want)
	}
}

// writeJSON returns the path of a new file that holds v.
func writeJSON(t *testing.T, v any) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.json")
	data, err := json.Marshal(v)
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
