package uritemplate

import (
	"strings"
	"testing"
)

func TestUnsafe(t *testing.T) {
	for cause, uris := range map[string][]string{
		"": {
			"p:v1..v2", "p:a:b", "p:..a/b..", "p:...", "p:a/../b", "p:./a", "p:12:/a", "p:%252e%252e",
			"l:", "l:/a/b", "l:/a//b", "q:?v=",
		},
		"climbs out": {
			"p:..", "p:../a", "p:a/../..", `p:..\a`, `p:a/..\..\b`, `p:a\b/../..`, "p:.//..", "p:%2e%2e%2Fa",
			"p:..%20/a", `p:C:..\a`, "l:/a/..", "l:/a/..%2Fb", "q:?v=../a",
		},
		"absolute path": {
			"p:/a", "p:%2Fa", `p:\a`, `p:C:\a`, "p:c:/a", "p:C:", `p:\\host\share`, "p://host/share",
			"l://a", "l:/C:/a", "l:/a/%2Fb",
		},
		"NUL": {"p:a%00b", "l:/a/%00"},
	} {
		for _, uri := range uris {
			template := map[byte]string{'p': "p:{+v}", 'l': "l:{/v*}", 'q': "q:{?v}"}[uri[0]]
			values, ok := mustParse(t, template).Match(uri)
			if !ok {
				t.Fatalf("%s does not match %s", uri, template)
			}
			switch err := values[0].Unsafe(); {
			case (err == nil) != (cause == ""):
				t.Errorf("%s: got %v, want %q", uri, err, cause)
			case err != nil && (!strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), `"v"`)):
				t.Errorf("%s: %q does not name the variable and %q", uri, err, cause)
			}
		}
	}
}
