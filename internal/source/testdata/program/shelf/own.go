// Package shelf embeds its own file.
package shelf

import "embed"

// Source is this package's own file.
//
//go:embed own.go
var Source embed.FS

// Args is the shelf input.
type Args struct{ Query string }

// Search searches the shelf.
func Search(shelf string) string { return shelf }

// Store is a store.
type Store struct{}

// Get gets from the shelf.
func (Store) Get(shelf string) string { return shelf }

// Make is small enough to be inlined.
func Make(prefix string) func(string) string {
	// Made in the shelf.
	return func(shelf string) string { return prefix + shelf }
}
