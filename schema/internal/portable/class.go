package portable

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// These characters need a backslash in ECMA-262, outside a class and inside one.
const (
	special        = `\^$.*+?()[]{}|`
	specialInClass = `\]^-`
)

// goSpace is the \s of Go. That of ECMA-262 adds \v and the spaces of Unicode.
const goSpace = `\t\n\f\r `

// class translates what follows "[".
func (t *translator) class(fold bool) string {
	start, open := t.rest, "["
	if t.skip("^") {
		open = "[^"
	}
	var items []string
	for afterSet := false; len(items) == 0 || !t.skip("]"); {
		var item string
		isSet := true
		switch {
		case strings.HasPrefix(t.rest, "[:") && strings.Contains(t.rest[2:], ":]"):
			item = setOf("["+t.until(":]")+":]]", false).String()
		case t.atClassEscape():
			item = t.classEscape()
		default:
			item, isSet = t.classRange(len(items) == 0, afterSet, fold), false
		}
		items, afterSet = append(items, item), isSet
	}
	source := "[" + start[:len(start)-len(t.rest)]
	text := open + strings.Join(items, "")
	if text+"]" == source && !fold || source == `[\s\S]` || source == `[\S\s]` {
		return source
	}
	want := setOf(source, fold)
	listed := want.class()
	if fold {
		plain := setOf(source, false)
		added, removed := want.minus(plain), plain.minus(want)
		if open == "[^" {
			added, removed = removed, added
		}
		if len(removed) > 0 {
			return listed
		}
		text += added.String()
	}
	if text += "]"; len(listed) < len(text) {
		return listed
	}
	return text
}

// classRange translates a character or a range in a class.
func (t *translator) classRange(first, afterSet, fold bool) string {
	bare := func() bool { // whether a hyphen or caret that comes next can do without a backslash
		return t.rest[0] == '^' || t.rest[0] == '-' && !fold && (first || !afterSet || t.rest[1] == ']')
	}
	end := func() string {
		if bare() {
			return t.take(1)
		}
		_, text := t.character(specialInClass)
		return text
	}
	text := end()
	if !strings.HasPrefix(t.rest, "-]") && t.skip("-") {
		text += "-" + end()
	}
	return text
}

func (t *translator) atClassEscape() bool {
	return t.rest[0] == '\\' && strings.Contains("dDsSwWpP", t.rest[1:2])
}

// classEscape translates an escape such as \d or \pL for use inside a class.
func (t *translator) classEscape() string {
	escape := t.take(2)
	switch escape {
	case `\s`:
		return goSpace
	case `\S`:
		return setOf(escape, false).String()
	case `\p`, `\P`:
		name := t.take(1)
		if name == "{" {
			name = t.until("}")
		}
		name, caret := strings.CutPrefix(name, "^")
		if caret != (escape == `\P`) {
			return `\P{` + property(name) + "}"
		}
		return `\p{` + property(name) + "}"
	}
	return escape
}

// loneClassEscape translates an escape such as \d or \pL outside a class.
func (t *translator) loneClassEscape(fold bool) string {
	switch {
	case t.skip(`\s`):
		return "[" + goSpace + "]"
	case t.skip(`\S`):
		return "[^" + goSpace + "]"
	}
	start := t.rest
	text := t.classEscape()
	if !fold {
		return text
	}
	source := start[:len(start)-len(t.rest)]
	plain, want := setOf(source, false), setOf(source, true)
	if added := want.minus(plain); len(added) > 0 {
		return "[" + text + added.String() + "]"
	}
	if removed := plain.minus(want); len(removed) > 0 {
		opposite := string(text[1] ^ ('a' - 'A'))
		return `[^\` + opposite + text[2:] + removed.String() + "]"
	}
	return text
}

// property returns the exact name of a Unicode class. Go ignores case, spaces, hyphens and underscores.
func property(name string) string {
	if unicode.Categories[name] != nil || unicode.CategoryAliases[name] != "" {
		return name
	}
	squeeze := strings.NewReplacer(" ", "", "-", "", "_", "").Replace
	is := func(exact string) bool { return strings.EqualFold(squeeze(exact), squeeze(name)) }
	for alias, category := range unicode.CategoryAliases {
		if is(alias) || is(category) {
			return category
		}
	}
	for script := range unicode.Scripts {
		if is(script) {
			return "Script=" + script
		}
	}
	for _, other := range []string{"Any", "ASCII", "Assigned"} {
		if is(other) {
			return other
		}
	}
	return name
}

// literal returns text, which spells r, or with fold a class of all the cases of r.
func literal(r rune, text string, fold bool) string {
	if !fold || unicode.SimpleFold(r) == r {
		return text
	}
	text = spell(r, specialInClass)
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		text += spell(other, specialInClass)
	}
	return "[" + text + "]"
}

// spell writes r in ASCII, for a place where the characters in reserved need a backslash.
func spell(r rune, reserved string) string {
	switch {
	case '\t' <= r && r <= '\r':
		return `\` + string("tnvfr"[r-'\t'])
	case strings.ContainsRune(reserved, r):
		return `\` + string(r)
	case ' ' <= r && r <= '~':
		return string(r)
	case r <= 0xFF:
		return fmt.Sprintf(`\x%02X`, r)
	case r > 0xFFFF, unicode.Is(unicode.Cs, r): // braces keep two surrogates from pairing
		return fmt.Sprintf(`\u{%X}`, r)
	}
	return fmt.Sprintf(`\u%04X`, r)
}

// A set holds characters as sorted spans that do not overlap.
type set []span

type span struct{ first, last rune }

// setOf returns the characters that a valid class matches in Go.
func setOf(class string, fold bool) set {
	if fold {
		class = "(?i)" + class
	}
	re, _ := syntax.Parse(class, syntax.Perl)
	var s set
	switch re.Op {
	case syntax.OpAnyChar:
		return set{{0, unicode.MaxRune}}
	case syntax.OpAnyCharNotNL:
		return set{{0, '\n' - 1}, {'\n' + 1, unicode.MaxRune}}
	case syntax.OpLiteral: // one character, or the two cases of one
		r := re.Rune[0]
		if other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r {
			return set{{min(r, other), min(r, other)}, {max(r, other), max(r, other)}}
		}
		return set{{r, r}}
	}
	for pair := range slices.Chunk(re.Rune, 2) {
		s = append(s, span{pair[0], pair[1]})
	}
	return s
}

func (s set) minus(other set) set {
	var rest set
	for _, a := range s {
		for _, b := range other {
			if b.last < a.first || b.first > a.last {
				continue
			}
			if a.first < b.first {
				rest = append(rest, span{a.first, b.first - 1})
			}
			a.first = b.last + 1
		}
		if a.first <= a.last {
			rest = append(rest, a)
		}
	}
	return rest
}

// class writes s as a class, negated if that is shorter.
func (s set) class() string {
	in, out := s.String(), set{{0, unicode.MaxRune}}.minus(s).String()
	switch {
	case in == "":
		return `[^\s\S]`
	case out == "":
		return `[\s\S]`
	case len(out) < len(in):
		return "[^" + out + "]"
	}
	return "[" + in + "]"
}

// String writes s for use inside a class.
func (s set) String() string {
	var b strings.Builder
	for _, a := range s {
		b.WriteString(spell(a.first, specialInClass))
		if a.last > a.first+1 {
			b.WriteByte('-')
		}
		if a.last > a.first {
			b.WriteString(spell(a.last, specialInClass))
		}
	}
	return b.String()
}
