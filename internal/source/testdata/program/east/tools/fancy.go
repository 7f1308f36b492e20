//go:build fancy

package tools

// Edition names the twin that was built.
const Edition = "fancy"

// Twin is the fancy twin.
type Twin struct{}

// Do does the fancy thing.
func (Twin) Do(fancy int) {}
