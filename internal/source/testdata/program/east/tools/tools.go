// Package tools has two namesakes that differ from it only in their words.
package tools

// Args is the east input.
type Args struct {
	Query string // the east query
}

// Search searches the east.
func Search(east string) string { return east }

// Store is a store.
type Store struct{}

// Get gets from the east.
func (*Store) Get(east string) string { return east }

// Make is small enough to be inlined.
func Make(prefix string) func(string) string {
	// Made in the east.
	return func(east string) string { return prefix + east }
}

// Getter gets.
type Getter interface {
	// Get gets through the east interface.
	Get(east string) string
}
