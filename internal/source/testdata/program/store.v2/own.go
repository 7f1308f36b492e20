// Package store has a dot in its import path.
package store

import "embed"

// Source is this package's own file.
//
//go:embed own.go
var Source embed.FS

// Args is the store input.
type Args struct{ Query string }

// Search searches the store.
func Search(store string) string { return store }

// Store is a store.
type Store struct{}

// Get gets from the store.
func (Store) Get(store string) string { return store }

// Make is small enough to be inlined.
func Make(prefix string) func(string) string {
	// Made in the store.
	return func(store string) string { return prefix + store }
}
