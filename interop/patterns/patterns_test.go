// Package patterns checks that Node and Go agree on every published pattern.
package patterns

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
)

// The script tries each start itself, because V8 also tries the middle of a
// surrogate pair, against the standard, and finds \B there.
const script = `
const {patterns, texts} = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(patterns.map(p => {
	try { new RegExp(p, "u") } catch { return null }
	const re = new RegExp("^[^]*?(?:" + p + ")", "u");
	return texts.map(text => re.test(text));
})));`

// askNode returns whether each pattern matches each text, or nil for a pattern that Node refuses.
func askNode(t *testing.T, patterns, texts []string) (verdicts [][]bool) {
	t.Helper()
	cmd := rig.Command(t, "node", "-e", script)
	cmd.Stdin = bytes.NewReader(encode(map[string]any{"patterns": patterns, "texts": texts}))
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &verdicts)
	}
	if err != nil {
		t.Fatal(err)
	}
	return verdicts
}

func encode(v any) []byte {
	text, _ := json.Marshal(v)
	return text
}

func compile(pattern string) (d schema.Document, published string, err error) {
	if d, err = handwritten.Compile(string(encode(map[string]string{"pattern": pattern}))); err != nil {
		return nil, "", err
	}
	var s struct{ Pattern string }
	err = json.Unmarshal(d.JSON(), &s)
	return d, s.Pattern, err
}

type grammar struct{ atoms, classItems, groups []string }

const (
	sharedAtoms = `a a b b k S é σ 😀 1 - _ . . ^ $ \b \B \d \D \s \S \w \W \n \r \v \. \/ \x41 \0 \p{L} \P{Lu} \p{Letter} \p{ASCII} \- { } ] |`
	sharedItems = `a b k a-c A-Z 0-9 - - ^ [ . é 😀 \d \D \s \S \w \W \- \] \n \x41 \0 \p{Ll} \P{L} +--`
)

var (
	goSyntax = grammar{
		strings.Fields(sharedAtoms + ` \A \z \pL \PN \p{Greek} \p{^greek} \p{lowercase-letter} \p{Any} \P{assigned} \a \_ \101 \x{1F600} \Qa.k\E \Q\E (?i) (?i) (?-i) (?m) (?s) (?U) {01} {,2}`),
		strings.Fields(sharedItems + ` ] [:alpha:] [:^lower:] [:space:] [:punct:] \pN \p{Greek} \_ \12 \x{17f}`),
		strings.Fields(`( (?: (?i: (?m: (?s: (?i-s: (?P<n> (?<n> (?P<1>`),
	}
	ecmaSyntax = grammar{
		strings.Fields(sharedAtoms + ` \u0041 \u{1F600} \uD83D\uDE00 \uD83D \cJ \1 \1 \2 \k<n> [^] [] \p{sc=Greek} \p{gc=Nd} \p{White_Space} \p{Alphabetic} \u{110000} \c1 a{0,1001}`),
		strings.Fields(sharedItems + ` \b \B \u00e9 \u{1F600} \cj \uD800-\uDFFF \p{Script=Latin} \1`),
		strings.Fields(`( ( ( (?: (?= (?! (?<= (?<! (?<n>`),
	}
)

func pick(r *rand.Rand, from []string) string { return from[r.IntN(len(from))] }

func (g grammar) pattern(r *rand.Rand, depth int) string {
	var b strings.Builder
	for range 1 + r.IntN(3) {
		switch n := r.IntN(10); {
		case n < 3 && depth > 0:
			b.WriteString(pick(r, g.groups) + g.pattern(r, depth-1) + pick(r, []string{"", "", "|", "|b"}) + ")")
		case n < 5:
			b.WriteString(pick(r, []string{"[", "[", "[^"}))
			for range 1 + r.IntN(3) {
				b.WriteString(pick(r, g.classItems))
			}
			b.WriteString("]")
		default:
			b.WriteString(pick(r, g.atoms))
		}
		if r.IntN(3) == 0 {
			b.WriteString(pick(r, strings.Fields(`* + ? *? +? {2} {0,2} {1,}`)))
		}
	}
	return b.String()
}

// sample returns the same patterns, not all of them valid, and the same texts on every run.
func (g grammar) sample() (patterns, texts []string) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		patterns = append(patterns, pick(r, []string{"", "^"})+g.pattern(r, 2)+pick(r, []string{"", "$"}))
	}
	letters := strings.Split("aaabbABkK\u212AsS\u017FéÉσςΣ😀1٣-_.,^/[]{} \n\n\r\t\v\b\a\x00\u00A0\u2028\uFEFF", "")
	texts = append(texts, letters...)
	for range 200 {
		from := letters
		if r.IntN(4) == 0 {
			from = letters[:5]
		}
		var text strings.Builder
		for range r.IntN(5) {
			text.WriteString(pick(r, from))
		}
		texts = append(texts, text.String())
	}
	return patterns, texts
}

func agree(t *testing.T, pattern, published string, texts []string, node []bool, matches func(string) bool) {
	t.Helper()
	if node == nil {
		t.Errorf("%s is published as %.200s, which Node refuses", pattern, published)
	}
	for i, want := range node {
		if matches(texts[i]) != want {
			t.Errorf("%s is published as %.200s; on %q only Node says %v", pattern, published, texts[i], want)
			return
		}
	}
}

func TestGoSyntaxMeansTheSameInNode(t *testing.T) {
	candidates, texts := goSyntax.sample()
	var valid []*regexp.Regexp
	var published []string
	for i, pattern := range candidates {
		pattern = []string{"(?U)", "(?i)", "(?m)"}[i%3] + pattern // a flag makes it Go syntax alone
		if re, err := regexp.Compile(pattern); err == nil {
			_, translation, err := compile(pattern)
			if err != nil {
				t.Fatal(err)
			}
			valid, published = append(valid, re), append(published, translation)
		}
	}
	for i, node := range askNode(t, published, texts) {
		agree(t, valid[i].String(), published[i], texts, node, valid[i].MatchString)
	}
}

func TestECMASyntaxMeansTheSameInGo(t *testing.T) {
	patterns, texts := ecmaSyntax.sample()
	for i, node := range askNode(t, patterns, texts) {
		pattern := patterns[i]
		d, published, err := compile(pattern)
		asGiven := err == nil && published == pattern
		switch {
		case node == nil && asGiven:
			t.Errorf("%s is published, and Node refuses it", pattern)
		case node != nil && asGiven:
			agree(t, pattern, published, texts, node, func(text string) bool { return d.Validate(encode(text)) == nil })
		case node != nil && strings.Count(pattern, "(?<n>") < 2: // only a recent Node lets a name repeat
			t.Errorf("%s is published as %.200s, with the error %v", pattern, published, err)
		}
	}
}
