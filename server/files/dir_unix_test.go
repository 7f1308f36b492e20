//go:build unix

package files_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"github.com/mcpfunc/mcpfunc/server/files"
)

// onDisk returns a folder, which has secret.txt beside it.
func onDisk(t *testing.T, names ...string) string {
	t.Helper()
	parent := t.TempDir()
	dir := filepath.Join(parent, "served")
	must(t, os.WriteFile(filepath.Join(parent, "secret.txt"), []byte("secret"), 0o600))
	must(t, os.CopyFS(dir, named(names...)))
	return dir
}

func TestDirIsAFileSystem(t *testing.T) {
	must(t, fstest.TestFS(files.Dir(onDisk(t, "a.txt", "sub/b.txt")), "a.txt", "sub/b.txt"))
}

func TestOnDisk(t *testing.T) {
	names := []string{"C:", "a #1?%.txt", "sub/é.txt"}
	dir := onDisk(t, append(names, ".env")...)
	for name, target := range map[string]string{
		"in": "sub/é.txt", "up": "../secret.txt", "parent": "..", "back": "../served/C:", "env": ".env", "loop": "loop", "piped": "pipe",
		"absolute": filepath.Join(dir, "..", "secret.txt"),
	} {
		must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	must(t, unix.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	for _, fsys := range []fs.FS{files.Dir(dir), os.DirFS(dir)} {
		c := serve(t, files.Config{}, fsys)
		wantListed(t, c, "C:", "a #1?%.txt", "in", "sub/é.txt")
		for _, name := range names {
			if got := c.Read(files.URI(prefix, name)); got != name {
				t.Errorf("%s = %q", name, got)
			}
		}
		wantAbsent(t, c, "none", "up", "parent/secret.txt", "back", "absolute", "env", "loop", "pipe", "piped", "pipe/x",
			"../secret.txt", "in%00", strings.Repeat("x", 5000))
	}
}

// stale describes every name as a regular file, as if it were replaced just after being examined.
type stale struct{ files.Dir }

func (s stale) Lstat(string) (fs.FileInfo, error) { return s.Dir.Lstat("a.txt") }

func TestAFileReplacedAtTheLastMoment(t *testing.T) {
	dir := onDisk(t, "a.txt")
	must(t, unix.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	must(t, os.Symlink("../secret.txt", filepath.Join(dir, "up")))
	c := serve(t, files.Config{}, stale{files.Dir(dir)})
	wantAbsent(t, c, "pipe")
	if got, err := c.ReadResource(t.Context(), prefix+"up"); err == nil {
		t.Errorf("read %+v from outside", got)
	}
}

func TestChangesOnDiskAreServed(t *testing.T) {
	dir := onDisk(t, "old.txt")
	c := serve(t, files.Config{}, files.Dir(dir))
	wantListed(t, c, "old.txt")
	must(t, os.RemoveAll(dir))
	wantListed(t, c)
	must(t, os.Rename(onDisk(t, "new.txt"), dir))
	wantListed(t, c, "new.txt")
	wantAbsent(t, c, "old.txt")
}
