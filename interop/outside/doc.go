// Package outside tests that a module outside this checkout can install mcpfunc, and that it builds for other systems.
package outside
