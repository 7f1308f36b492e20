package source

import "testing"

func TestClean(t *testing.T) {
	for _, c := range []struct{ name, comment, want string }{
		{"SearchBooks", "// SearchBooks searches the catalog.", "Searches the catalog."},
		{"Title", "// Title is the book's title.", "The book's title."},
		{"Tags", "// Tags are its labels.", "Its labels."},
		{"Title", "// Title: what it is called", "What it is called"},
		{"Title", "// Title - what it is called", "What it is called"},
		{"Book", "// A Book holds pages.", "Holds pages."},
		{"Add", "// Add adds to a total.", "Adds to a total."},
		{"Query", "// Query queries SQL.", "Queries SQL."},
		{"Hello", "// Hello greets a person.", "Greets a person."},
		{"Model", "// Model is iPhone or iPad.", "iPhone or iPad."},

		{"Title", "// Title of the book", "Title of the book"},
		{"Title", "// Title", "Title"},
		{"Title", "// Titles are unique.", "Titles are unique."},
		{"Search", "// Search books by title.", "Search books by title."},
		{"Search", "// Search reports to include.", "Search reports to include."},
		{"Email", "// Email address the user gave.", "Email address the user gave."},
		{"UserID", "// UserID as a number.", "UserID as a number."},
		{"Path", "// Path is not checked.", "Not checked."},
		{"Price", "// The Price of a book.", "The Price of a book."},

		{"X", "// One\n// line.\n//\n// Two.", "One line.\n\nTwo."},
		{"X", "// Modes:\n//   - fast, which\n//     skips checks\n//     - very\n//   - slow\n// Pick one.", "Modes:\n- fast, which skips checks\n  - very\n- slow\nPick one."},
		{"X", "// 1. Ask.\n// 2. Wait.", "1. Ask.\n2. Wait."},
		{"X", "// Since\n// 2024 only.", "Since 2024 only."},
		{"X", "// Like:\n//\n//\ta = 1\n//\tb = 2\n//\n// Done.", "Like:\n\n\ta = 1\n\tb = 2\n\nDone."},
		{"X", "// Kept.\n//\n//go:generate x\n//nolint\n// nolint:all\n// #nosec G101", "Kept."},
		{"X", "//go:noinline", ""},
		{"X", "/*\n\tOne\n\tline.\n*/", "One line."},
		{"X", "/**\n * One\n * line.\n *\n * Two.\n */", "One line.\n\nTwo."},
		{"X", "\r\n/* One\r\n   line. */\r", "One line."},
	} {
		src := "package p\n" + c.comment + "\nfunc " + c.name + "() {}\n"
		f, err := parseFile(&tree{packages: map[string][]*pkg{}}, "p.go", []byte(src))
		if err != nil {
			t.Fatal(err)
		}
		if got := f.pkg.funcs[funcKey{name: c.name}][0].text; got != c.want {
			t.Errorf("%q: got %q, want %q", c.comment, got, c.want)
		}
	}
}
