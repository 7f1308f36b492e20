package outside

import (
	"bytes"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
)

const (
	modulePath = "github.com/mcpfunc/mcpfunc"
	checkout   = "../.."
)

func TestInstallFromGitURL(t *testing.T) {
	repository := shell{t: t, dir: trackedFiles(t), env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}}
	repository.run("git", "init", "--initial-branch=main")
	repository.run("git", "add", "--force", ".")
	// Fixed dates give the same files the same version, so the build cache serves the next run.
	repository.with("GIT_AUTHOR_DATE=2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z").
		run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Snapshot")

	user := newModule(t)
	user.with("URL="+fileURL(repository.dir)).run("sh", "-ec", recipe(t, "insteadOf"))
	commit := repository.run("git", "rev-parse", "HEAD")
	if got, want := installed(user), "v0.0.0-20260101000000-"+commit[:12]; got != want {
		t.Errorf("installed %s, want %s", got, want)
	}
	buildAndGreet(user)
}

func TestInstallFromModuleZip(t *testing.T) {
	release := module.Version{Path: modulePath, Version: "v0.0.1-outside"}
	var archive bytes.Buffer
	if err := zip.CreateFromDir(&archive, release, trackedFiles(t)); err != nil {
		t.Fatal(err)
	}
	proxy := t.TempDir()
	stem := filepath.Join(proxy, modulePath, "@v", release.Version)
	write(t, stem+".zip", archive.Bytes())
	write(t, stem+".mod", read(t, checkout, "go.mod"))
	write(t, stem+".info", []byte(`{"Version":"`+release.Version+`"}`))

	user := newModule(t, fileURL(proxy))
	user.run("go", "mod", "edit", "-require="+release.String())
	user.run("go", "mod", "tidy")
	if got := installed(user); got != release.Version {
		t.Errorf("installed %s, want %s", got, release.Version)
	}
	buildAndGreet(user)
}

func TestBuildsForOtherSystems(t *testing.T) {
	for system, arch := range map[string]string{"windows": "amd64", "darwin": "arm64"} {
		t.Run(system, func(t *testing.T) {
			shell{t: t, dir: checkout}.with("GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0").run("go", "build", "./...")
		})
	}
}

// trackedFiles copies the checkout's tracked files, as they are now, to a new folder.
func trackedFiles(t *testing.T) string {
	t.Helper()
	if _, err := os.Stat(filepath.Join(checkout, ".git")); err != nil {
		rig.Missing(t, "this is not a git checkout: %v", err)
	}
	dir := t.TempDir()
	names := shell{t: t, dir: checkout}.run("git", "ls-files", "-z")
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		if _, err := os.Stat(filepath.Join(checkout, name)); !errors.Is(err, fs.ErrNotExist) {
			write(t, filepath.Join(dir, name), read(t, checkout, name))
		}
	}
	return dir
}

// recipe returns the README's shell block that has a word.
func recipe(t *testing.T, word string) string {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(read(t, checkout, "README.md"), -1) {
		if script := string(block[1]); strings.Contains(script, word) {
			return script
		}
	}
	t.Fatalf("the README has no shell block with %q", word)
	return ""
}

// newModule makes a module that holds the README's server, with a module cache and git settings of its own.
// It gets modules from the proxies given, then the shared cache, then the usual proxies.
func newModule(t *testing.T, proxies ...string) shell {
	t.Helper()
	sh := shell{t: t, dir: t.TempDir()}
	shared := fileURL(filepath.Join(sh.run("go", "env", "GOMODCACHE"), "cache", "download"))
	sh = sh.with(
		"GOPROXY="+strings.Join(append(proxies, shared, sh.run("go", "env", "GOPROXY")), ","),
		"GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=", "GOWORK=off",
		"GOMODCACHE="+t.TempDir(),
		"GOFLAGS=-modcacherw -buildvcs=false",
		"GIT_CONFIG_GLOBAL="+filepath.Join(t.TempDir(), "gitconfig"),
	)
	sh.run("go", "mod", "init", "example.com/greeter")
	write(t, filepath.Join(sh.dir, "main.go"), read(t, checkout, "examples/hello/main.go"))
	return sh
}

func installed(user shell) string {
	user.t.Helper()
	return user.run("go", "list", "-m", "-f", "{{.Version}}", modulePath)
}

func buildAndGreet(user shell) {
	t := user.t
	t.Helper()
	program := filepath.Join(t.TempDir(), "greeter.exe")
	// Without -trimpath, each new module cache would miss the build cache.
	user.run("go", "build", "-trimpath", "-ldflags=-s -w", "-o", program)

	c, err := client.Connect(t.Context(), client.Stdio{Command: program})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	got, err := client.Call[string](t.Context(), c, "greet", map[string]any{"name": "Ada"})
	if err != nil || got != "Hello, Ada" {
		t.Errorf("greet = %q, %v", got, err)
	}
}

// A shell runs commands in a folder, with additions to the environment.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) with(env ...string) shell {
	s.env = slices.Concat(s.env, env)
	return s
}

// run returns the output of a command that must succeed.
func (s shell) run(name string, args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), name, args...)
	cmd.Dir = s.dir
	// In a git hook, these would point git at the real repository.
	inherited := slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return key == "GIT_DIR" || key == "GIT_WORK_TREE" || key == "GIT_INDEX_FILE"
	})
	cmd.Env = slices.Concat(inherited, s.env)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", cmd, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

// The SDK's log module builds only with the OpenTelemetry of its own release.
func TestInstallingRaisesNoVersionOfTheUsers(t *testing.T) {
	user := newModule(t)
	write(t, filepath.Join(user.dir, "logs.go"), []byte("package main\n\nimport _ \"go.opentelemetry.io/otel/sdk/log\"\n"))
	user.run("go", "get", "go.opentelemetry.io/otel/sdk/log@v0.19.0")
	versions := func() string {
		return user.run("go", "list", "-m", "go.opentelemetry.io/otel", "go.opentelemetry.io/otel/sdk", "golang.org/x/sys")
	}
	before := versions()
	user.run("go", "mod", "edit", "-replace="+modulePath+"="+trackedFiles(t))
	user.run("go", "mod", "tidy")
	if after := versions(); after != before {
		t.Errorf("the user's versions went from\n%s\nto\n%s", before, after)
	}
	buildAndGreet(user)
}
