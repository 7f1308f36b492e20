// Package books is the root of a module checked out under another name.
package books

import "embed"

// Source is this package's own file.
//
//go:embed books.go
var Source embed.FS

// Make is small enough to be inlined.
func Make(prefix string) func(string) string {
	// ok
	return func(text string) string { return prefix + text }
}
