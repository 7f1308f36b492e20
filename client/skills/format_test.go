package skills_test

import (
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
)

// Users store these, so a release that changed them would lose every approval.
func TestIDAndFingerprintAreStable(t *testing.T) {
	skill := first(t, scripted("{}", nil, entry(fields, file("SKILL.md", mainText))), client.WithName("north"))
	expect(t, skill.ID, "sha256:c47560dcf421b88f1f4d019cd69f6a9ca1283a7523df23002b6c6c39fa3b15ea")
	expect(t, skill.Fingerprint, "sha256:35ec90f745816cbe7e9cb2a277070bcaff4cfb081b40ce40c25c160e5329dde6")
}
