package command

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
)

// A project is a module in a temporary directory.
type project struct {
	*testing.T
	dir, tool string
	env       []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newProject copies a directory. Given a module path, the copy gets a go.mod with the framework's requirements.
func newProject(t *testing.T, from, module string) *project {
	p := (&project{T: t, dir: from, tool: install(t).program, env: []string{"GOWORK=off", "GOFLAGS=-buildvcs=false"}}).clone(t)
	if module != "" {
		for _, name := range []string{"go.mod", "go.sum"} {
			p.write(name, string(must(os.ReadFile(filepath.Join(rig.Checkout(), name)))))
		}
		p.run("go", "mod", "edit", "-module="+module, "-require="+modulePath+"@v0.0.0")
	}
	p.run("go", "mod", "edit", "-replace="+modulePath+"="+rig.Checkout())
	return p
}

// newApp returns testdata/app, with a module cache of its own that has testdata/atlas
// as v1.0.0, and as v1.1.0 with two parameters swapped.
func newApp(t *testing.T) *project {
	p := newProject(t, "testdata/app", "example.com/app")
	proxy := &project{T: t, dir: t.TempDir()}
	const goMod = "module example.com/atlas\n\ngo 1.26.0\n"
	src := string(must(os.ReadFile("testdata/atlas/atlas.go")))
	for version, src := range map[string]string{"v1.0.0": src, "v1.1.0": strings.Replace(src, "from, to string", "to, from string", 1)} {
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		for name, text := range map[string]string{"go.mod": goMod, "atlas.go": src} {
			must(must(w.Create("example.com/atlas@" + version + "/" + name)).Write([]byte(text)))
		}
		must(0, w.Close())
		for extension, text := range map[string]string{".zip": archive.String(), ".mod": goMod, ".info": `{"Version":"` + version + `"}`} {
			proxy.write("example.com/atlas/@v/"+version+extension, text)
		}
	}
	p.run("go", "list", "-deps", modulePath+"/server/cli") // fills the cache that serves as the second proxy
	cache := filepath.Join(strings.TrimSpace(p.run("go", "env", "GOMODCACHE")), "cache", "download")
	url := func(dir string) string { return "file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/") }
	p.env = append(p.env, "GOPROXY="+url(proxy.dir)+","+url(cache), "GOSUMDB=off", "GOMODCACHE="+t.TempDir(), "GOFLAGS=-buildvcs=false -modcacherw -trimpath", "CGO_ENABLED=0")
	p.require("v1.0.0")
	return p
}

func (p *project) require(version string) {
	p.run("go", "mod", "edit", "-require=example.com/atlas@"+version)
	p.run("go", "mod", "download", "example.com/atlas")
}

func (p *project) clone(t *testing.T) *project {
	clone := &project{T: t, dir: t.TempDir(), tool: p.tool, env: slices.Clip(p.env)}
	must(0, os.CopyFS(clone.dir, os.DirFS(p.dir)))
	return clone
}

func (p *project) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(p.dir, name))))
}

func (p *project) write(name, text string) {
	name = filepath.Join(p.dir, name)
	must(0, os.MkdirAll(filepath.Dir(name), 0o755))
	must(0, os.WriteFile(name, []byte(text), 0o644))
}

func (p *project) edit(name, old, updated string) {
	p.Helper()
	p.expect(p.read(name), old)
	p.write(name, strings.Replace(p.read(name), old, updated, 1))
}

func (p *project) try(name string, args ...string) (string, error) {
	if name == p.tool {
		args = append([]string{"docs"}, args...)
	}
	cmd := exec.CommandContext(p.Context(), name, args...)
	cmd.Dir = p.dir
	cmd.Env = append(cmd.Environ(), p.env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (p *project) run(name string, args ...string) string {
	p.Helper()
	out, err := p.try(name, args...)
	if err != nil {
		p.Fatalf("%s %s: %v\n%s", name, args, err, out)
	}
	return out
}

func (p *project) fail(name string, args ...string) string {
	p.Helper()
	out, err := p.try(name, args...)
	if err == nil {
		p.Fatalf("%s %s succeeded:\n%s", name, args, out)
	}
	return out
}

// build returns the path of a stripped binary.
func (p *project) build(flags ...string) string {
	p.Helper()
	binary := filepath.Join(p.TempDir(), "server.exe")
	p.run("go", append([]string{"build", "-ldflags=-s -w", "-o", binary}, flags...)...)
	return binary
}

func (p *project) expect(got string, wanted ...string) {
	p.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			p.Errorf("want %q in:\n%s", want, got)
		}
	}
}
