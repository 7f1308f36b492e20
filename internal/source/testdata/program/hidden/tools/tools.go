// Package tools has two namesakes that differ from it only in their words.
package tools

// Args is the hidden input.
type Args struct {
	Query string // the hidden query
}

// Search searches the hidden.
func Search(hidden string) string { return hidden }

// Store is a store.
type Store struct{}

// Get gets from the hidden.
func (*Store) Get(hidden string) string { return hidden }

// Make is small enough to be inlined.
func Make(prefix string) func(string) string {
	// Made in the hidden.
	return func(hidden string) string { return prefix + hidden }
}

// Getter gets.
type Getter interface {
	// Get gets through the hidden interface.
	Get(hidden string) string
}
