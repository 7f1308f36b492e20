package outside

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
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
	repository := rig.Repository(t, t.TempDir())
	user := newModule(t)
	user.With("URL="+rig.FileURL(repository.Dir)).Run("sh", "-ec", recipe(t, "insteadOf"))
	commit := repository.Run("git", "rev-parse", "HEAD")
	if got, want := installed(user), "v0.0.0-20260101000000-"+commit[:12]; got != want {
		t.Errorf("installed %s, want %s", got, want)
	}
	buildAndGreet(user)
}

func TestInstallFromModuleZip(t *testing.T) {
	release := module.Version{Path: modulePath, Version: "v0.0.1-outside"}
	var archive bytes.Buffer
	if err := zip.CreateFromDir(&archive, release, rig.TrackedFiles(t, t.TempDir())); err != nil {
		t.Fatal(err)
	}
	proxy := t.TempDir()
	stem := filepath.Join(proxy, modulePath, "@v", release.Version)
	rig.Write(t, stem+".zip", archive.Bytes())
	rig.Write(t, stem+".mod", read(t, checkout, "go.mod"))
	rig.Write(t, stem+".info", []byte(`{"Version":"`+release.Version+`"}`))

	user := newModule(t, rig.FileURL(proxy))
	user.Run("go", "mod", "edit", "-require="+release.String())
	user.Run("go", "mod", "tidy")
	if got := installed(user); got != release.Version {
		t.Errorf("installed %s, want %s", got, release.Version)
	}
	buildAndGreet(user)
}

func TestBuildsForOtherSystems(t *testing.T) {
	for system, arch := range map[string]string{"windows": "amd64", "darwin": "arm64"} {
		t.Run(system, func(t *testing.T) {
			// Built as a bundle's programs are, it shares their build cache.
			rig.Shell{T: t, Dir: checkout}.With("GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0").Run("go", "build", "-trimpath", "./...")
		})
	}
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
func newModule(t *testing.T, proxies ...string) rig.Shell {
	t.Helper()
	sh := rig.Shell{T: t, Dir: t.TempDir()}.With(rig.Outside(t, t.TempDir(), proxies...)...)
	sh.Run("go", "mod", "init", "example.com/greeter")
	rig.Write(t, filepath.Join(sh.Dir, "main.go"), read(t, checkout, "examples/hello/main.go"))
	return sh
}

func installed(user rig.Shell) string {
	user.T.Helper()
	return user.Run("go", "list", "-m", "-f", "{{.Version}}", modulePath)
}

func buildAndGreet(user rig.Shell) {
	t := user.T
	t.Helper()
	program := filepath.Join(t.TempDir(), "greeter.exe")
	// Without -trimpath, each new module cache would miss the build cache.
	user.Run("go", "build", "-trimpath", "-ldflags=-s -w", "-o", program)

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

func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The SDK's log module builds only with the OpenTelemetry of its own release.
func TestInstallingRaisesNoVersionOfTheUsers(t *testing.T) {
	user := newModule(t)
	rig.Write(t, filepath.Join(user.Dir, "logs.go"), []byte("package main\n\nimport _ \"go.opentelemetry.io/otel/sdk/log\"\n"))
	user.Run("go", "get", "go.opentelemetry.io/otel/sdk/log@v0.19.0")
	versions := func() string {
		return user.Run("go", "list", "-m", "go.opentelemetry.io/otel", "go.opentelemetry.io/otel/sdk", "golang.org/x/sys")
	}
	before := versions()
	user.Run("go", "mod", "edit", "-replace="+modulePath+"="+rig.TrackedFiles(t, t.TempDir()))
	user.Run("go", "mod", "tidy")
	if after := versions(); after != before {
		t.Errorf("the user's versions went from\n%s\nto\n%s", before, after)
	}
	buildAndGreet(user)
}
