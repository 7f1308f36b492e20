package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mcpfunc/mcpfunc/client"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRun(t *testing.T) {
	shop := filepath.Join(t.TempDir(), "bookshop.exe")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", shop, "../bookshop").CombinedOutput(); err != nil {
		t.Fatalf("building the bookshop: %v\n%s", err, output)
	}
	for typed, outcome := range map[string]string{"y\n": `"stock":5`, "n\n": "The user said no.", "": "The user said no."} {
		var out strings.Builder
		if err := run(t.Context(), client.Stdio{Command: shop}, strings.NewReader(typed), &out); err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"shop__search_books: Searches the catalog", "Ariel, by Sylvia Plath", `unknown tool "shop__order_book"`, outcome} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("after typing %q, the output lacks %q:\n%s", typed, want, &out)
			}
		}
	}
}
