//go:build !fancy

package tools

// Edition names the twin that was built.
const Edition = "plain"

// Twin is the plain twin.
type Twin struct{}

// Do does the plain thing.
func (Twin) Do(plain int) {}
