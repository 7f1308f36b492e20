// Package rack is laid out as shelf is, but its source is never added.
package rack

import "embed"

// Source is this package's own file.
//
//go:embed own.go
var Source embed.FS

// Args is the rack input.
type Args struct{ Query string }

// Search searches the rack.
func Search(rack string) string { return rack }

// Store is a store.
type Store struct{}

// Get gets from the rack.
func (Store) Get(rack string) string { return rack }

// Make is small enough to be inlined.
func Make(prefix string) func(string) string {
	// Made in the rack.
	return func(rack string) string { return prefix + rack }
}
