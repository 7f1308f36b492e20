package source_test

import (
	"embed"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/source"
)

func files(nameThenText ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for i := 0; i < len(nameThenText); i += 2 {
		fsys[nameThenText[i]] = &fstest.MapFile{Data: []byte(nameThenText[i+1])}
	}
	return fsys
}

func indexOf(t *testing.T, all ...fs.FS) *source.Index {
	t.Helper()
	x := source.New()
	for _, fsys := range all {
		if err := x.Add(fsys); err != nil {
			t.Fatal(err)
		}
	}
	return x
}

// month declares a stand-in for time.Month with the given comment.
func month(comment string) string { return "package time\n" + comment + "\ntype Month int\n" }

func monthDoc(x *source.Index) string {
	doc, err := x.Type(reflect.TypeFor[time.Month]())
	if doc == nil {
		return fmt.Sprint(err)
	}
	return doc.Text
}

func TestAddNamesWhatIsWrong(t *testing.T) {
	for want, fsys := range map[string]fs.FS{
		"is nil":                       nil,
		"embed.FS holds no Go file":    embed.FS{},
		"only a.txt":                   files("a.txt", ""),
		"only a, b, c and 1 more":      files("a", "", "b", "", "c", "", "d", ""),
		"sub/broken.go:2:6: expected ": files("month.go", month("// Added."), "sub/broken.go", "package p\nfunc {"),
	} {
		x := source.New()
		if err := x.Add(fsys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if got := monthDoc(x); got != "<nil>" {
			t.Errorf("a failed Add left %q", got)
		}
	}
}

func TestNilIndexHoldsNothing(t *testing.T) {
	var x *source.Index
	if f, doc := summary(x.Func(reflect.ValueOf(SearchBooks))), monthDoc(x); f != "<nil>" || doc != "<nil>" {
		t.Errorf("got %s and %s", f, doc)
	}
}

func TestNamesakeTypes(t *testing.T) {
	right, wrong := month("// Right."), month("// Wrong.")
	for name, c := range map[string]struct {
		all  []fs.FS
		want string
	}{
		"other directory": {[]fs.FS{files("time/a.go", right, "x/time/a.go", wrong)}, "Right."},
		"other package":   {[]fs.FS{files("a.go", "package clock\n// Wrong.\ntype Month int")}, "<nil>"},
		"other kind":      {[]fs.FS{files("a.go", "package time\n// Wrong.\ntype Month string")}, "<nil>"},
		"other system":    {[]fs.FS{files("a.go", right, "a_plan9.go", wrong)}, "Right."},
		"claimed":         {[]fs.FS{files("a.go", strings.Replace(right, "\n", ` /* import "time" */`+"\n", 1))}, "Right."},
		"claims another":  {[]fs.FS{files("a.go", strings.Replace(wrong, "\n", ` // import "x/time"`+"\n", 1))}, "<nil>"},
		"ignored":         {[]fs.FS{files("a.go", "//go:build ignore\n\n"+wrong)}, "<nil>"},
		"added twice":     {[]fs.FS{files("a.go", right), files("a.go", right)}, "Right."},
		"two roots": {
			[]fs.FS{files("a.go", right), files("b.go", wrong)},
			"cannot tell whether time.Month is declared at a.go:3 (package time) or at b.go:3 (package time)",
		},
	} {
		if got := monthDoc(indexOf(t, c.all...)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestNamesakeFuncs(t *testing.T) {
	src, err := testFiles.ReadFile("func_test.go")
	if err != nil {
		t.Fatal(err)
	}
	edited := func(from, to string) fs.FS { return files("func_test.go", strings.Replace(string(src), from, to, 1)) }
	for name, c := range map[string]struct {
		fsys fs.FS
		want string
	}{
		"other file":      {files("other.go", string(src)), "<nil>"},
		"other line":      {edited("\n", "\n\n"), "<nil>"},
		"other signature": {edited("query string, tags", "query int, tags"), "<nil>"},
		"other directory": {files("elsewhere/func_test.go", string(src)), "<nil>"},
		"other package":   {edited("package source_test", "package odd_test"), "cannot tell whether source_test.SearchBooks"},
		"import comment": {
			edited("package source_test", `package odd_test // import "github.com/mcpfunc/mcpfunc/internal/source"`), "Searches the catalog",
		},
		"CRLF and BOM": {files("func_test.go", "\uFEFF"+strings.ReplaceAll(string(src), "\n", "\r\n")), "Searches the catalog by title or author.("},
	} {
		if got := summary(indexOf(t, c.fsys).Func(reflect.ValueOf(SearchBooks))); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCostIsLinear(t *testing.T) {
	const fiveLines = "// F%[1]d does it.\nfunc F%[1]d(a int /* A. */) {\n// Inner.\n_ = func(b int) {}\n}\n"
	allocations := func(lines int) (add, lookup float64) {
		var src strings.Builder
		src.WriteString(month("// Found."))
		for i := range lines / 5 {
			fmt.Fprintf(&src, fiveLines, i)
		}
		var x *source.Index
		add = testing.AllocsPerRun(1, func() { x = indexOf(t, files("big.go", src.String())) })
		return add, testing.AllocsPerRun(10, func() {
			if got := monthDoc(x); got != "Found." {
				t.Errorf("got %q", got)
			}
		})
	}
	smallAdd, smallLookup := allocations(5_000)
	largeAdd, largeLookup := allocations(50_000)
	if largeAdd > 11*smallAdd || largeLookup > smallLookup {
		t.Errorf("ten times the source: Add allocates %v then %v, a lookup %v then %v", smallAdd, largeAdd, smallLookup, largeLookup)
	}
}

func TestAddWhileLookingUp(t *testing.T) {
	x := testIndex(t)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			err := x.Add(files("a.go", month("// Shared.")))
			doc, f := monthDoc(x), summary(x.Func(reflect.ValueOf(shop{}.Open)))
			if err != nil || doc != "Shared." || f != "Opens the shop.(hour)" {
				t.Errorf("got %v, %q and %q", err, doc, f)
			}
		})
	}
	wg.Wait()
}
