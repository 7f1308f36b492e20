package rig

import (
	"bytes"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Checkout returns the folder of the library's module.
func Checkout() string { return filepath.Dir(root()) }

// TrackedFiles copies the checkout's tracked files, as they are now, to dir, and returns that.
func TrackedFiles(t testing.TB, dir string) string {
	t.Helper()
	if _, err := os.Stat(filepath.Join(Checkout(), ".git")); err != nil {
		Missing(t, "this is not a git checkout: %v", err)
	}
	names := Shell{T: t, Dir: Checkout()}.Run("git", "ls-files", "-z")
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		if data, err := os.ReadFile(filepath.Join(Checkout(), name)); err == nil {
			Write(t, filepath.Join(dir, name), data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			t.Fatal(err)
		}
	}
	return dir
}

// Repository makes dir a git repository with one commit, of the [TrackedFiles].
func Repository(t testing.TB, dir string) Shell {
	t.Helper()
	repository := Shell{T: t, Dir: TrackedFiles(t, dir)}.With("GIT_CONFIG_GLOBAL=" + os.DevNull)
	repository.Run("git", "init", "--initial-branch=main")
	repository.Run("git", "add", "--force", ".")
	// Fixed dates give the same files the same version, so the build cache serves the next run.
	repository.With("GIT_AUTHOR_DATE=2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z").
		Run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message=Snapshot")
	return repository
}

// Outside returns the environment of a user whose module cache and git settings are in dir.
// Modules come from the proxies given, then the shared cache, then the usual proxies.
func Outside(t testing.TB, dir string, proxies ...string) []string {
	t.Helper()
	sh := Shell{T: t, Dir: dir}
	shared := FileURL(filepath.Join(sh.Run("go", "env", "GOMODCACHE"), "cache", "download"))
	return []string{
		"GOPROXY=" + strings.Join(append(proxies, shared, sh.Run("go", "env", "GOPROXY")), ","),
		"GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=", "GOWORK=off",
		"GOMODCACHE=" + filepath.Join(dir, "modules"),
		"GOFLAGS=-modcacherw -buildvcs=false",
		"CGO_ENABLED=0", // as in a bundle, so that they share the build cache
		"GIT_CONFIG_GLOBAL=" + filepath.Join(dir, "gitconfig"),
	}
}

// A Shell runs commands in a folder, with additions to the environment.
type Shell struct {
	T   testing.TB
	Dir string
	Env []string
}

// With returns a Shell with more variables.
func (s Shell) With(env ...string) Shell {
	s.Env = slices.Concat(s.Env, env)
	return s
}

// Command returns a command that is killed when the test ends.
func (s Shell) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.T.Context(), name, args...)
	cmd.Dir = s.Dir
	// In a git hook, these would point git at the real repository.
	inherited := slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return key == "GIT_DIR" || key == "GIT_WORK_TREE" || key == "GIT_INDEX_FILE"
	})
	cmd.Env = slices.Concat(inherited, s.Env)
	cmd.WaitDelay = stopTimeout
	return cmd
}

// Run returns the output of a command that must succeed.
func (s Shell) Run(name string, args ...string) string {
	s.T.Helper()
	cmd := s.Command(name, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		s.T.Fatalf("%s: %v\n%s%s", cmd, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// FileURL returns the URL of a path.
func FileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// Write writes a file, and makes its folder if need be.
func Write(t testing.TB, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}
