// Package rig starts the outside programs that the interop tests run against.
package rig

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// root returns the folder of this module, which tests run beneath.
var root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
})

func npmBin() string { return filepath.Join(root(), "node_modules", ".bin") }

// Path returns the PATH=... entry that puts the pinned npm programs first, node among them.
func Path() string { return "PATH=" + npmBin() + string(os.PathListSeparator) + os.Getenv("PATH") }

// Missing skips the test for want of something, or fails it if CI is set.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Tool returns the path of a program in node_modules/.bin or else on PATH. See [Missing].
func Tool(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{filepath.Join(npmBin(), name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, "%s is not installed; npm programs come with `npm ci` in interop/", name)
	return ""
}

// Command returns a command for a [Tool] or a path, with [Path] in its environment. It is killed when the test ends.
func Command(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	if !filepath.IsAbs(name) {
		name = Tool(t, name)
	}
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env = append(os.Environ(), Path())
	cmd.WaitDelay = stopTimeout
	return cmd
}

// Build compiles a main package, named by import path or relative to the test, and returns the program's path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), filepath.Base(pkg))
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, pkg).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, output)
	}
	return program
}

// RunJSON runs a command that must succeed, and decodes what it prints.
func RunJSON[T any](t testing.TB, cmd *exec.Cmd) (printed T) {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(stdout, &printed)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s\n%s", cmd, err, stdout, &stderr)
	}
	return printed
}
