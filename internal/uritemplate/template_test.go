package uritemplate

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func mustParse(t interface{ Fatal(...any) }, text string) *Template {
	template, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func TestVars(t *testing.T) {
	for text, want := range map[string][]Var{
		"catalog://genres?all#top": nil,
		"a://{x,y}/{+p}{.ext}":     {{Name: "x"}, {Name: "y"}, {Name: "p"}, {Name: "ext"}},
		"a://{book.id}{/rest*}{?q,n}{&m}": {
			{Name: "book.id"}, {Name: "rest", List: true},
			{Name: "q", Optional: true}, {Name: "n", Optional: true}, {Name: "m", Optional: true},
		},
	} {
		template := mustParse(t, text)
		if diff := cmp.Diff(want, template.Vars()); diff != "" || template.String() != text {
			t.Errorf("%s prints as %s; Vars (-want +got):\n%s", text, template, diff)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":               "empty",
		"a://{x":         "not closed",
		"a://{x{y}}":     "not closed",
		"a://x}":         "closes nothing",
		"a://100%":       "%25",
		"a://\n":         "control character",
		"a://\xff{x}":    "invalid UTF-8",
		"a://{}":         "no name",
		"a://{x,}":       "no name",
		"a://{user-id}":  "not a variable name",
		"a://{x, y}":     "not a variable name",
		"a://{x..y}":     "not a variable name",
		"a://{x:3}":      "modifier",
		"a://{x*}":       "only in {/name*}",
		"a://{?x*}":      "only in {/name*}",
		"a://{#x}":       `"#" is not supported`,
		"a://{;x}":       `";" is not supported`,
		"a://{x}/{x}":    `"x" is repeated`,
		"a://{x}{?x}":    `"x" is repeated`,
		"a://{?x,x}":     `"x" is repeated`,
		"a://{x}{y}":     `where "x" ends and "y" begins`,
		"a://{+x}{/y*}":  `where "x" ends and "y" begins`,
		"a://{?x}/more":  "must come last",
		"a://{?x}{?y}":   "must come last",
		"a://b?c=1{?x}":  "follows a literal",
		"a://b?c=1{&x}":  "must follow",
		"a://b#part{?x}": "follows a literal",
	} {
		_, err := Parse(text)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), strconv.Quote(text)) {
			t.Errorf("Parse(%q) = %v, want the template and %q", text, err, cause)
		}
	}
}
