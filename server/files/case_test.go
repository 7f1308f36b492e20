package files_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/files"
)

// A lenientDisk ignores case and the form of accents in names, as those of macOS do.
type lenientDisk struct{ fs.FS }

func (d lenientDisk) Open(name string) (fs.File, error) {
	return d.FS.Open(strings.ReplaceAll(strings.ToLower(name), "e\u0301", "é"))
}

func TestNoSpellingThatADiskForgivesGetsRoundARule(t *testing.T) {
	rule := server.VisibleIf(func(ctx *server.Context) bool {
		path, _ := ctx.Request().Variable("path")
		return !strings.HasPrefix(path, "staff/") && path != "café/pay.txt"
	})
	c := serve(t, files.Config{}, lenientDisk{named("staff/rota.txt", "café/pay.txt", "café/menu.txt", "2026/1")}, rule)
	wantAbsent(t, c, "STAFF/rota.txt", "Staff/rota.txt", "caf%C3%A9/PAY.txt", "cafe%CC%81/pay.txt", "caf%C3%89/pay.txt")
	for _, name := range []string{"café/menu.txt", "2026/1"} {
		if got := c.Read(files.URI(prefix, name)); got != name {
			t.Errorf("read %q, want %q", got, name)
		}
	}
}

func TestNamesThatDifferByCaseAreTwoFiles(t *testing.T) {
	names := []string{"README", "readme"}
	c := serve(t, files.Config{}, named(names...))
	for _, name := range names {
		if got := c.Read(prefix + name); got != name {
			t.Errorf("read %q, want %q", got, name)
		}
	}
}
