package source_test

import (
	"os/exec"
	"strings"
	"testing"
)

// The program checks itself across packages, however it is built.
func TestRealProgram(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a program several times")
	}
	for name, args := range map[string][]string{
		"binary":           {"run", "."},
		"stripped":         {"run", "-trimpath", "-ldflags=-s -w", "."},
		"file list":        {"run", "main.go"},
		"trimmed list":     {"run", "-trimpath", "main.go"},
		"build tag":        {"run", "-tags=fancy", "."},
		"unoptimized":      {"run", "-gcflags=./...=-N -l", "."},
		"test":             {"test", "-count=1", "."},
		"test with tag":    {"test", "-count=1", "-trimpath", "-tags=fancy", "."},
		"test coverage":    {"test", "-count=1", "-cover", "."},
		"test file list":   {"test", "-count=1", "main.go", "main_test.go"},
		"renamed checkout": {"-C", "../checkout", "run", "./cmd"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "go", args...)
			cmd.Dir = "testdata/program"
			if out, err := cmd.CombinedOutput(); err != nil || !strings.HasPrefix(string(out), "ok") {
				t.Errorf("go %s: %v\n%s", strings.Join(args, " "), err, out)
			}
		})
	}
}
