// Package portable rewrites JSON Schemas and their patterns so that clients in
// other languages can use them.
package portable

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Pattern translates the syntax of package regexp into an ECMA-262 pattern
// that, with the u flag alone, matches the same strings. The parts that already
// mean the same keep their spelling. The error is that of regexp.Compile.
func Pattern(goSyntax string) (string, error) {
	if _, err := syntax.Parse(goSyntax, syntax.Perl); err != nil {
		return "", err
	}
	t := translator{rest: goSyntax}
	return t.sequence(flags{}), nil
}

// A translator reads a pattern that is known to be valid.
type translator struct {
	rest  string
	names []string // of the groups so far
}

type flags struct{ fold, multiline, dotAll bool }

// take reads n bytes.
func (t *translator) take(n int) string {
	text := t.rest[:n]
	t.rest = t.rest[n:]
	return text
}

// skip reads prefix if it comes next.
func (t *translator) skip(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

// until reads past the next end, or else everything, and returns the text before it.
func (t *translator) until(end string) (text string) {
	text, t.rest, _ = strings.Cut(t.rest, end)
	return text
}

// sequence translates the rest of a group, or of the pattern.
func (t *translator) sequence(f flags) string {
	var terms []string
	repeatable := false // whether ECMA-262 lets a quantifier follow the last term
	add := func(term string, canRepeat bool) { terms, repeatable = append(terms, term), canRepeat }
	for t.rest != "" && !t.skip(")") {
		switch quantifier := t.quantifier(); {
		case quantifier != "":
			last := &terms[len(terms)-1]
			if !repeatable {
				*last = "(?:" + *last + ")"
			}
			*last += quantifier
			repeatable = false
		case t.skip("("):
			if group := t.group(&f); group != "" {
				add(group, true)
			}
		case f.multiline && t.skip("^"):
			add(`(?<=^|\n)`, false)
		case f.multiline && t.skip("$"):
			add(`(?=\n|$)`, false)
		case t.skip("^"), t.skip(`\A`):
			add("^", false)
		case t.skip("$"), t.skip(`\z`):
			add("$", false)
		case t.skip("|"):
			add("|", false)
		case strings.HasPrefix(t.rest, `\b`), strings.HasPrefix(t.rest, `\B`):
			add(t.take(2), false)
		case t.skip(`\Q`):
			for _, r := range t.until(`\E`) {
				add(literal(r, spell(r, special), f.fold), true)
			}
		default:
			add(t.atom(f), true)
		}
	}
	return strings.Join(terms, "")
}

// quantifier reads a quantifier if one comes next.
func (t *translator) quantifier() string {
	n := 1
	switch t.rest[0] {
	case '*', '+', '?':
	case '{':
		counts, _, closed := strings.Cut(t.rest[1:], "}")
		least, most, _ := strings.Cut(counts, ",")
		if !closed || !isCount(least) || most != "" && !isCount(most) {
			return ""
		}
		n = len(counts) + 2
	default:
		return ""
	}
	if strings.HasPrefix(t.rest[n:], "?") {
		n++
	}
	return t.take(n)
}

// isCount reports whether Go reads text in braces as a number. It does not after a leading zero.
func isCount(text string) bool {
	return text == "0" || text != "" && text[0] != '0' && strings.Trim(text, "0123456789") == ""
}

// group translates what follows "(". If that only sets flags, it sets outer and returns "".
func (t *translator) group(outer *flags) string {
	open, f := "(", *outer
	switch {
	case t.skip("?P<"), t.skip("?<"):
		// ECMA-262 refuses a name that is repeated or starts with a digit.
		if name := t.until(">"); name[0] > '9' && !slices.Contains(t.names, name) {
			t.names = append(t.names, name)
			open = "(?<" + name + ">"
		}
	case t.skip("?"):
		on := true
		for _, letter := range t.take(strings.IndexAny(t.rest, ":)")) {
			switch letter { // U changes what is matched first, but not whether anything is
			case '-':
				on = false
			case 'i':
				f.fold = on
			case 'm':
				f.multiline = on
			case 's':
				f.dotAll = on
			}
		}
		if t.take(1) == ")" {
			*outer = f
			return ""
		}
		open = "(?:"
	}
	return open + t.sequence(f) + ")"
}

// atom translates a term that matches one character.
func (t *translator) atom(f flags) string {
	switch {
	case f.dotAll && t.skip("."):
		return `[\s\S]`
	case t.skip("."):
		return `[^\n]` // the dot of ECMA-262 also refuses \r, U+2028 and U+2029
	case t.skip("["):
		return t.class(f.fold)
	case t.atClassEscape():
		return t.loneClassEscape(f.fold)
	}
	r, text := t.character(special)
	return literal(r, text, f.fold)
}

// character reads a character and spells it for a place where those in reserved need a backslash.
func (t *translator) character(reserved string) (rune, string) {
	r, n := utf8.DecodeRuneInString(t.rest)
	if r != '\\' {
		if t.take(n); strings.ContainsRune(reserved, r) {
			return r, spell(r, reserved)
		}
		return r, string(r)
	}
	n = 2
	valid := strings.Contains(special+reserved+"/fnrtv", t.rest[1:2])
	switch c := t.rest[1]; {
	case strings.HasPrefix(t.rest, `\x{`):
		n = strings.IndexByte(t.rest, '}') + 1
	case c == 'x':
		n, valid = 4, true
	case '0' <= c && c <= '7':
		for n < min(4, len(t.rest)) && '0' <= t.rest[n] && t.rest[n] <= '7' {
			n++
		}
		// \0 is valid wherever no digit can come to follow it.
		valid = n == 2 && (len(t.rest) == 2 || strings.Contains("]-)|*+?$", t.rest[2:3]))
	}
	text := t.take(n)
	if r = setOf("["+text+"]", false)[0].first; !valid {
		text = spell(r, reserved)
	}
	return r, text
}
