package portable_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/schema/internal/portable"
)

func TestPatternKeepsWhatMeansTheSame(t *testing.T) {
	for _, pattern := range []string{
		``, `^\d{3}-\d{4,}?$`, `^[a-zA-Z0-9-_.]+$`, `[\w-][-a^[][^\0]`, `\bé😀\B|(?:a)(?<n>b)`,
		`\p{L}\P{Letter}[\p{Lu}\d]`, `[\s\S]\/\.\x41\t[\-\]]`,
	} {
		if got, err := portable.Pattern(pattern); got != pattern || err != nil {
			t.Errorf("%s: got %s, %v", pattern, got, err)
		}
	}
}

func TestPatternTranslates(t *testing.T) {
	for pattern, want := range map[string]string{
		`^\d{3}\-\d{4}$`:          `^\d{3}-\d{4}$`,
		`(?i)ab(?-i)c`:            `[aA][bB]c`,
		`((?i)k|1)a`:              `([k\u212AK]|1)a`,
		`(?i)[a-f\d][^x]\W`:       `[a-f\dA-F][^xX][^\w\u017F\u212A]`,
		`(?i)\pL`:                 `[\p{L}\u0345]`,
		`[[:alpha:]][]a][\w-.]`:   `[A-Za-z][\]a][\w\-.]`,
		`\pL\p{^greek}\p{ascii}`:  `\p{L}\P{Script=Greek}\p{ASCII}`,
		`\Aa\z`:                   `^a$`,
		`(?m)^a$`:                 `(?<=^|\n)a(?=\n|$)`,
		`.(?s).`:                  `[^\n][\s\S]`,
		`\s\S[^\S\n]`:             `[\t\n\f\r ][^\t\n\f\r ][\t\f\r ]`,
		`(?P<n>a)(?<n>b)(?P<1>c)`: `(?<n>a)(b)(c)`,
		`{a]}b{01}c{,2}`:          `\{a\]\}b\{01\}c\{,2\}`,
		`^*a+(?U)?`:               `(?:^)*(?:a+)?`,
		`\Qa.\E+\101\a\x{1F600}`:  `a\.+A\x07\u{1F600}`,
		`\0\Q1`:                   `\x001`,
	} {
		if got, err := portable.Pattern(pattern); got != want || err != nil {
			t.Errorf("%s: got %s, %v, want %s", pattern, got, err, want)
		}
	}
}

func FuzzPatternAcceptsWhatGoDoes(f *testing.F) {
	for _, pattern := range []string{`(`, `(?=a)`, `(?i)[^\pL[:^digit:]-]\x{41}{2}`, `(?P<n>\Qa\E)*\012`} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		_, want := regexp.Compile(pattern)
		if _, err := portable.Pattern(pattern); (err == nil) != (want == nil) {
			t.Errorf("error = %v, want %v", err, want)
		}
	})
}

func TestRewrite(t *testing.T) {
	// Each @ is a keyword to drop.
	for _, schema := range []string{
		`true`, `{}`, `{@}`, `{"\u0074itle":"\u00e9","minimum":1.50,"not":{@}}`,
		`{"properties":{"format":{@},"const":{@},"b":false},"$defs":{"properties":{@}}}`,
		`{"const":{"format":1},"enum":[{"format":1}],"default":{"format":1},"examples":[{"format":1}],"x":{"format":1}}`,
		`{"items":[{@},true],"allOf":[],"anyOf":[{"items":{@}}],"dependencies":{"format":["format"],"a":{@}}}`,
	} {
		got := portable.Rewrite([]byte(strings.ReplaceAll(schema, "@", `"format":"uri"`)), func(keyword string, value []byte) []byte {
			if keyword == "format" {
				return nil
			}
			return value
		})
		if want := strings.ReplaceAll(schema, "@", ""); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
