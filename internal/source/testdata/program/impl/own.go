// Package books is not named after its directory.
package books

import "embed"

// Source is this package's own file.
//
//go:embed own.go
var Source embed.FS

// Args is the books input.
type Args struct{ Query string }

// Search searches the books.
func Search(books string) string { return books }

// Store is a store.
type Store struct{}

// Get gets from the books.
func (Store) Get(books string) string { return books }

// Make is small enough to be inlined.
func Make(prefix string) func(string) string {
	// Made in the books.
	return func(books string) string { return prefix + books }
}
