package source_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// twinFile is api.go of both twins. They differ in the order of the names
// FIRST and SECOND, in the word TEAM, and in what a case puts for the other marks.
const twinFile = `package api CLAUSE

import "embed"

//go:embed *.go
var Source embed.FS

// Args is from TEAM.
type Args struct{ From string TAG }

type Service struct{ sum string }

// Merge is from TEAM.
func (s *Service) Merge(FIRST, SECOND string) string { return s.sum + from + "TEAM" + into }

type Outer struct{ *Service }

type Merger interface {
	// Merge is from TEAM.
	Merge(FIRST, SECOND string) string
}

type Box[T any] struct{}

// Merge is from TEAM.
func (Box[T]) Merge(FIRST, SECOND T) []T { return []T{from, into} }

// Pair is from TEAM.
func Pair[T any](FIRST, SECOND T) []T { return []T{from, into} }

func Make(prefix string) func(string, string) string {
	// Made is from TEAM.
	return func(FIRST, SECOND string) string { return prefix + from + into }
}

// Join is from TEAM.
func Join(FIRST, SECOND string) string {
	println(from)BODY
	return into
}
`

// twinSubjects lists one subject of each kind, for the package imported as P.
const twinSubjects = `[]any{new(P.Service).Merge, (*P.Service).Merge, P.Merger(new(P.Service)).Merge, P.Merger.Merge,
	P.Outer{Service: new(P.Service)}.Merge, P.Box[int]{}.Merge, P.Pair[int], P.Make("x"), P.Join, P.Args{}}`

const twinMain = `package main

import (
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/source"
%s)

// answer returns the team whose text and names a subject gets, or else "none" or "doubt".
func answer(x *source.Index, subject any) string {
	text, err := "", error(nil)
	if v := reflect.ValueOf(subject); v.Kind() != reflect.Func {
		var doc *source.Doc
		if doc, err = x.Type(v.Type()); doc != nil {
			text = doc.Text
		}
	} else {
		var f *source.Func
		if f, err = x.Func(v); f != nil {
			text = f.Text
			if last := f.Params[len(f.Params)-1].Name; (last == "into") != strings.HasSuffix(text, "a.") {
				return "swapped"
			}
		}
	}
	switch {
	case err != nil && strings.Contains(err.Error(), "// import"):
		return "doubt"
	case err != nil:
		return err.Error()
	case text == "":
		return "none"
	}
	return text[len(text)-2 : len(text)-1]
}

func report(name string, a, b []any, sources ...fs.FS) {
	x := source.New()
	for _, fsys := range sources {
		if err := x.Add(fsys); err != nil {
			panic(err)
		}
	}
	fmt.Print(name, ":")
	for _, subjects := range [][]any{a, b} {
		var answers []string
		for _, subject := range subjects {
			answers = append(answers, answer(x, subject))
		}
		fmt.Print(" ", strings.Join(slices.Compact(answers), ","))
	}
	fmt.Println()
}

func main() {
%s}
`

// twin is what sets one package apart from twinFile.
type twin struct {
	claims          bool
	tag, body, tail string
	extra           string // the name of a second file
}

// Packages a/api and b/api each embed their own files. A case wants the answers
// for the subjects of a, then for those of b.
var twinCases = []struct {
	name        string
	a, b        twin
	onlyA, both string
}{
	{name: "same", onlyA: "doubt doubt", both: "doubt doubt"},
	{name: "claimed", a: twin{claims: true}, onlyA: "a none", both: "a b"},
	{name: "longer", b: twin{body: "\n\tprintln(from)\n\tprintln(into)"}, onlyA: "a none", both: "a b"},
	{name: "shorter", a: twin{body: "\n\tprintln(from)\n\tprintln(into)"}, onlyA: "doubt doubt", both: "a b"},
	{name: "morefuncs", b: twin{tail: "func Moreb() {}"}, onlyA: "a none", both: "a b"},
	{name: "files", a: twin{extra: "x.go"}, b: twin{extra: "y.go"}, onlyA: "doubt doubt", both: "a b"},
	{name: "tags", b: twin{tag: "`json:\"from\"`"}, onlyA: "doubt doubt,none", both: "doubt,a doubt,b"},
}

func TestTwinPackages(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	const module = "github.com/mcpfunc/mcpfunc/twins"
	dir := t.TempDir()
	write := func(name, text string) {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	write("go.mod", fmt.Sprintf("module %s\ngo 1.26.0\nrequire %[2]s v0.0.0\nreplace %[2]s => %q\n", module, strings.TrimSuffix(module, "/twins"), root))

	var imports, calls, want strings.Builder
	// add writes one twin, and returns its subjects. The package is named after its case.
	add := func(name, team string, w twin) (subjects string) {
		pkgDir, order, clause := name+"/"+team+"/"+name, []string{"from", "into"}, ""
		if team == "b" {
			order = []string{"into", "from"}
		}
		if w.claims {
			clause = fmt.Sprintf("// import %q", module+"/"+pkgDir)
		}
		write(pkgDir+"/api.go", strings.NewReplacer("api CLAUSE", name+" "+clause, "TEAM", team, "FIRST", order[0], "SECOND", order[1],
			"TAG", w.tag, "BODY", w.body).Replace(twinFile)+w.tail)
		if w.extra != "" {
			write(pkgDir+"/"+w.extra, "package "+name+"\nfunc More"+team+"() {}\n")
		}
		fmt.Fprintf(&imports, "%s%s %q\n", name, team, module+"/"+pkgDir)
		if w.extra+w.tail != "" {
			fmt.Fprintf(&calls, "_ = fmt.Sprint(reflect.ValueOf(%s%s.More%[2]s))\n", name, team)
		}
		return strings.ReplaceAll(twinSubjects, "P.", name+team+".")
	}
	expect := func(name, subjects, sources, answers string) {
		fmt.Fprintf(&calls, "report(%q, %s, %s)\n", name, subjects, sources)
		fmt.Fprintf(&want, "%s: %s\n", name, answers)
	}
	for _, c := range twinCases {
		subjects := add(c.name, "a", c.a) + ", " + add(c.name, "b", c.b)
		expect(c.name+", only a", subjects, c.name+"a.Source", c.onlyA)
		expect(c.name+", both", subjects, c.name+"a.Source, "+c.name+"b.Source", c.both)
		if c.name == "same" {
			expect("from a parent", subjects, "parent.Source", "a b")
			expect("from main", subjects, "fromMain", "a b")
		}
	}
	// Only the wrappers of these methods are linked, with the methods inlined.
	add("inlined", "a", twin{})
	add("inlined", "b", twin{tag: "\n"})
	expect("inlined, only a", "[]any{new(inlineda.Service).Merge}, []any{new(inlinedb.Service).Merge}", "inlineda.Source", "a none")
	expect("inlined, both", "[]any{new(inlineda.Service).Merge}, []any{new(inlinedb.Service).Merge}", "inlineda.Source, inlinedb.Source", "a b")
	// No code of a is linked.
	add("unused", "a", twin{})
	expect("unused", "nil, "+add("unused", "b", twin{tag: "\n"}), "unuseda.Source", " none")

	write("same/parent.go", "package parent\nimport \"embed\"\n//go:embed a b\nvar Source embed.FS\n")
	fmt.Fprintf(&imports, "parent %q\n", module+"/same")
	write("embed.go", "package main\nimport \"embed\"\n//go:embed embed.go same\nvar fromMain embed.FS\n")
	write("main.go", fmt.Sprintf(twinMain, &imports, &calls))

	for _, flags := range [][]string{nil, {"-trimpath", "-ldflags=-s -w"}} {
		cmd := exec.CommandContext(t.Context(), "go", append(append([]string{"run"}, flags...), ".")...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil || string(out) != want.String() {
			t.Errorf("go run %s: %v\ngot:\n%s\nwant:\n%s", flags, err, out, &want)
		}
	}
}
