// Package tools has two namesakes that differ from it only in their words.
package tools

// Args is the west input.
type Args struct {
	Query string // the west query
}

// Search searches the west.
func Search(west string) string { return west }

// Store is a store.
type Store struct{}

// Get gets from the west.
func (*Store) Get(west string) string { return west }

// Make is small enough to be inlined.
func Make(prefix string) func(string) string {
	// Made in the west.
	return func(west string) string { return prefix + west }
}

// Getter gets.
type Getter interface {
	// Get gets through the west interface.
	Get(west string) string
}
