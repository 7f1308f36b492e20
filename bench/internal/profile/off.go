//go:build !profile

// Package profile writes a CPU profile in programs built with the tag profile,
// and keeps runtime/pprof out of all others.
package profile

// During calls run.
func During(run func() error) error { return run() }
