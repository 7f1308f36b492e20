package files_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/files"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

const prefix = "docs:///"

// named returns files that each hold their own name.
func named(names ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for _, name := range names {
		fsys[name] = &fstest.MapFile{Data: []byte(name)}
	}
	return fsys
}

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, config files.Config, fsys fs.FS, options ...server.Option) *servertest.Client {
	t.Helper()
	s := server.New("Files", server.WithLimits(server.Limits{PageSize: 3}))
	must(t, config.Add(s, prefix, fsys, options...))
	return servertest.Connect(t, s)
}

func listed(t *testing.T, c *servertest.Client) []protocol.Resource {
	t.Helper()
	resources, err := client.Collect(c.Resources(t.Context()))
	must(t, err)
	return resources
}

func wantListed(t *testing.T, c *servertest.Client, want ...string) {
	t.Helper()
	var got []string
	for _, resource := range listed(t, c) {
		got = append(got, resource.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}
}

// wantAbsent checks that each path fails exactly as a URI that nothing serves does.
func wantAbsent(t *testing.T, c *servertest.Client, paths ...string) {
	t.Helper()
	failure := func(uri string) string {
		_, err := c.ReadResource(t.Context(), uri)
		refusal, ok := errors.AsType[*client.Error](err)
		if !ok {
			return fmt.Sprint("no refusal: ", err)
		}
		return strings.NewReplacer(uri, "URI", uri[:min(len(uri), 200)], "URI").Replace(fmt.Sprint(refusal.Code, refusal.Message))
	}
	for _, path := range paths {
		if got, want := failure(prefix+path), failure("other:///x"); got != want {
			t.Errorf("reading %.40q: %s, want %s", path, got, want)
		}
	}
}

func TestTypesAndContents(t *testing.T) {
	png := "\x89PNG\r\n\x1a\n\x00"
	cases := []struct {
		name, data, listedAs, readAs string
		blob                         bool
	}{
		{"Makefile", "all:", "", "text/plain", false},
		{"ascii.pdf", "%PDF-1.4", "application/pdf", "application/pdf", true},
		{"bom.MD", "\ufeff# Title\r\n", "text/markdown", "text/markdown", false},
		{"empty.png", "", "image/png", "image/png", true},
		{"empty.txt", "", "text/plain", "text/plain", false},
		{"go.mod", "module x", "", "text/plain", false},
		{"latin1.csv", "caf\xe9", "text/csv", "text/csv", true},
		{"logo.svg", "<svg/>", "image/svg+xml", "image/svg+xml", false},
		{"picture", png, "", "image/png", true},
		{"zeros", "\x00\x00", "", "application/octet-stream", true},
	}
	fsys := fstest.MapFS{}
	for _, test := range cases {
		fsys[test.name] = &fstest.MapFile{Data: []byte(test.data)}
	}
	newServer := func() *server.Server {
		s := server.New("Files")
		must(t, files.Add(s, prefix, fsys))
		return s
	}
	servertest.EachRevision(t, newServer, func(t *testing.T, c *servertest.Client) {
		resources := listed(t, c)
		for i, test := range cases {
			uri := prefix + test.name
			if diff := cmp.Diff(protocol.Resource{URI: uri, Name: test.name, MIMEType: test.listedAs, Size: int64(len(test.data))}, resources[i]); diff != "" {
				t.Error(diff)
			}
			want := protocol.ResourceContents{URI: uri, MIMEType: test.readAs, Text: test.data}
			if test.blob {
				want.Text, want.Blob = "", []byte(test.data)
			}
			got, err := c.ReadResource(t.Context(), uri)
			must(t, err)
			if diff := cmp.Diff([]protocol.ResourceContents{want}, got.Contents); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func TestEveryNameRoundTripsAcrossPages(t *testing.T) {
	fsys := named("a b.txt", "a+b.txt", "a%20b.txt", "100%.txt", "c#.md", "why?.md", "é/日本語.txt", "{x}", "a&b=c;d",
		"a/z", "a-b/z", "a.txt", "a0", "a b/z", "a/b/c/d", "a/b.c", "a/b0", "v1..v2", "%2F", "%2e%2e/x", "Z", "~", "line\nbreak")
	c := serve(t, files.Config{}, fsys)
	var names []string
	for _, resource := range listed(t, c) {
		names = append(names, resource.Name)
		if got := c.Read(resource.URI); got != resource.Name || resource.URI != files.URI(prefix, resource.Name) {
			t.Errorf("%s, listed for %q, holds %q", resource.URI, resource.Name, got)
		}
		if parsed, err := url.Parse(resource.URI); err != nil || parsed.Path != "/"+resource.Name {
			t.Errorf("%s parses as %v, %v", resource.URI, parsed, err)
		}
	}
	slices.Sort(names)
	if diff := cmp.Diff(slices.Sorted(maps.Keys(fsys)), names); diff != "" {
		t.Error(diff)
	}
}

func TestOtherSpellingsAreRead(t *testing.T) {
	c := serve(t, files.Config{}, named("é/a+b (1).txt"))
	for _, path := range []string{"é/a+b (1).txt", "%c3%a9/a+b%20(1).txt", "%C3%A9%2F%61%2Bb%20%281%29.txt"} {
		got, err := c.ReadResource(t.Context(), prefix+path)
		must(t, err)
		if contents := got.Contents[0]; contents.URI != prefix+path || contents.Text != "é/a+b (1).txt" {
			t.Errorf("%s = %+v", path, contents)
		}
	}
}

func TestHiddenOutsideAndAbsentLookAlike(t *testing.T) {
	fsys := named("a.txt", "sub/b.txt", ".env", ".git/config", "sub/.key", "bad\xff")
	maps.Copy(fsys, fstest.MapFS{
		"good": link("sub/b.txt"), "sub/up": link("../a.txt"), "via": link("sub"), "sub/self": link("."),
		"env": link(".env"), "git": link(".git"), "out": link("../a.txt"), "root": link("/a.txt"), "loop": link("loop"), "broken": link("none"),
		"pipe": {Mode: fs.ModeNamedPipe}, "device": {Mode: fs.ModeDevice},
	})
	c := serve(t, files.Config{}, fsys)
	wantListed(t, c, "a.txt", "good", "sub/b.txt", "sub/up")
	for path, want := range map[string]string{"good": "sub/b.txt", "sub/up": "a.txt", "via/b.txt": "sub/b.txt", "via/self/up": "a.txt"} {
		if got := c.Read(prefix + path); got != want {
			t.Errorf("%s = %q, want %q", path, got, want)
		}
	}
	wantAbsent(t, c, "none", "sub", "sub/", "a.txt/", "a.txt/x", ".", ".env", "%2Eenv", ".git/config", "sub/.key", "env", "git/config",
		"out", "root", "loop", "broken", "pipe", "device", "../a.txt", "%2E%2E/a.txt", "sub/../a.txt", "/a.txt", "a.txt%00")
}

func TestDotfilesOnRequest(t *testing.T) {
	c := serve(t, files.Config{Dotfiles: true}, named(".github/ci.yml", ".nvmrc"))
	wantListed(t, c, ".github/ci.yml", ".nvmrc")
	if got := c.Read(prefix + ".nvmrc"); got != ".nvmrc" {
		t.Errorf("read %q", got)
	}
	wantAbsent(t, c, "../.nvmrc", ".github/../.nvmrc")
}

func TestRulesGovernEachFileByEveryName(t *testing.T) {
	fsys := named("open.txt", "private/plan.txt", "staff/rota.txt")
	fsys["shortcut"] = link("private/plan.txt")
	within := func(ctx *server.Context, folder string) bool {
		return strings.HasPrefix(ctx.Request().Name(), prefix+folder)
	}
	c := serve(t, files.Config{}, fsys,
		server.VisibleIf(func(ctx *server.Context) bool { return !within(ctx, "private/") }),
		server.Guard(func(ctx *server.Context) error {
			if within(ctx, "staff/") {
				return server.Errorf("Staff only.")
			}
			return nil
		}))
	wantListed(t, c, "open.txt")
	wantAbsent(t, c, "private/plan.txt", "%70rivate/plan.txt", "private%2Fplan.txt", "shortcut")
	for _, path := range []string{"staff/rota.txt", "%73taff/rota.txt", "%73taff/none.txt"} {
		if _, err := c.ReadResource(t.Context(), prefix+path); err == nil || !strings.Contains(err.Error(), "Staff only.") {
			t.Errorf("reading %s: %v", path, err)
		}
	}
}

// A meter counts what is asked of a file system. With understate, it gives each file the size of an empty one.
type meter struct {
	fs.ReadLinkFS
	opens, stats atomic.Int64
	understate   bool
}

func (m *meter) Open(name string) (fs.File, error) {
	m.opens.Add(1)
	return m.ReadLinkFS.Open(name)
}

func (m *meter) Lstat(name string) (fs.FileInfo, error) {
	if m.stats.Add(1); m.understate {
		return fstest.MapFS{name: {}}.Stat(name)
	}
	return m.ReadLinkFS.Lstat(name)
}

func TestSizeLimit(t *testing.T) {
	for _, understate := range []bool{false, true} {
		fsys := &meter{ReadLinkFS: named("12345", "123456"), understate: understate}
		c := serve(t, files.Config{MaxBytes: 5}, fsys)
		if got := c.Read(prefix + "12345"); got != "12345" {
			t.Errorf("a file at the limit = %q", got)
		}
		fsys.opens.Store(0)
		if _, err := c.ReadResource(t.Context(), prefix+"123456"); err == nil || !strings.Contains(err.Error(), "limit of 5 bytes") {
			t.Errorf("a file over the limit: %v", err)
		}
		if !understate && fsys.opens.Load() > 0 {
			t.Error("a file known to be over the limit was opened")
		}
	}
}

func TestLargestDefaultFileFitsAMessage(t *testing.T) {
	data := make([]byte, 8<<20+1)
	c := serve(t, files.Config{}, fstest.MapFS{"at": {Data: data[1:]}, "over": {Data: data}})
	if !bytes.Equal([]byte(c.Read(prefix+"at")), data[1:]) {
		t.Error("the bytes changed")
	}
	if _, err := c.ReadResource(t.Context(), prefix+"over"); err == nil || !strings.Contains(err.Error(), "8388608") {
		t.Errorf("a file over the limit: %v", err)
	}
}

func TestAPageExaminesOnlyItsOwnFiles(t *testing.T) {
	var names []string
	for i := range 200 {
		names = append(names, fmt.Sprintf("%02d/%03d", i/20, i))
	}
	fsys := &meter{ReadLinkFS: named(names...)}
	c := serve(t, files.Config{}, fsys)
	for cursor, seen := "", 0; seen < len(names); {
		fsys.opens.Store(0)
		fsys.stats.Store(0)
		var page protocol.ListResourcesResult
		must(t, c.Do(t.Context(), protocol.MethodListResources, map[string]string{"cursor": cursor}, &page))
		if opens, stats := fsys.opens.Load(), fsys.stats.Load(); opens > 6 || stats > 7 || page.Resources[0].Name != names[seen] {
			t.Fatalf("the page of 3 from %s took %d opens and %d stats, and has %v", names[seen], opens, stats, page.Resources)
		}
		cursor, seen = page.NextCursor, seen+len(page.Resources)
	}
}

func TestFoldersShareAListWithOtherResources(t *testing.T) {
	s := server.New("Files", server.WithLimits(server.Limits{PageSize: 2}))
	must(t, files.Add(s, "b://one/", named("1", "2", "3")))
	must(t, files.Add(s, "d://two/", named("4", "5")))
	for _, name := range []string{"a", "c", "e"} {
		s.Resource(name+"://x", func() string { return "" }, server.Name(name))
	}
	wantListed(t, servertest.Connect(t, s), "a", "1", "2", "3", "c", "4", "5", "e")
}

// faulty fails to open one name.
type faulty struct {
	fstest.MapFS
	name string
	err  error
}

func (f faulty) Open(name string) (fs.File, error) {
	if name == f.name {
		return nil, &fs.PathError{Op: "open", Path: "/srv/secret", Err: f.err}
	}
	return f.MapFS.Open(name)
}

func TestFaults(t *testing.T) {
	fsys := named("a", "b/c", "d")
	wantListed(t, serve(t, files.Config{}, faulty{fsys, "b", fs.ErrPermission}), "a", "d")

	disk := errors.New("disk on fire")
	_, listErr := client.Collect(serve(t, files.Config{}, faulty{fsys, "b", disk}).Resources(t.Context()))
	_, readErr := serve(t, files.Config{}, faulty{fsys, "a", disk}).ReadResource(t.Context(), prefix+"a")
	for _, err := range []error{listErr, readErr} {
		if err == nil || !strings.Contains(err.Error(), "Internal error") || strings.Contains(err.Error(), "secret") {
			t.Errorf("a fault was reported as: %v", err)
		}
	}
}

func TestMistakes(t *testing.T) {
	s := server.New("Files")
	for want, err := range map[string]error{
		`"docs:///a" is not`: files.Add(s, "docs:///a", named()),
		`"docs/" is not`:     files.Add(s, "docs/", named()),
		`"d://{x}/" is not`:  files.Add(s, "d://{x}/", named()),
		"MaxBytes":           files.Config{MaxBytes: -1}.Add(s, prefix, named()),
		"no-such-folder":     files.Add(s, prefix, files.Dir("no-such-folder")),
		"server.ReadOnly":    files.Add(s, prefix, named(), server.ReadOnly()),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}
