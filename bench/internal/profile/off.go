//go:build !profile

package profile

// During calls run.
func During(run func() error) error { return run() }
