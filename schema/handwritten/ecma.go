package handwritten

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// A parser checks an ECMA-262 pattern as the u flag prescribes, and writes it
// for regexp, or for regexp2 if it backtracks. Every class is written as ranges,
// because neither gives the usual escapes the meaning that ECMA-262 does.
type parser struct {
	output     string
	backtracks bool
	refers     bool           // whether there is a backreference
	numbers    map[string]int // of the groups, by name and by number

	rest          string
	groups, depth int
	size          int
	missing       string // a reference to no group
	err           error
}

// These limits bound the work on a value of the format regex.
const (
	maxPatternDepth = 1000
	maxPatternSize  = 4 << 20
)

func parseECMA(pattern string) (*parser, error) {
	p := &parser{numbers: map[string]int{}}
	if err := p.parse(pattern); err != nil || !p.backtracks {
		return p, err
	}
	// The second pass knows the groups, and that it writes for regexp2.
	if err := p.parse(pattern); err != nil || p.missing == "" {
		return p, err
	}
	return p, fmt.Errorf("there is no group %s", p.missing)
}

func (p *parser) parse(pattern string) error {
	p.rest, p.groups, p.size, p.missing = pattern, 0, 0, ""
	if p.output = p.disjunction(false); p.rest != "" {
		p.fail("unmatched )")
	}
	return p.err
}

// fail records the first error and ends the input.
func (p *parser) fail(format string, args ...any) {
	p.err, p.rest = cmp.Or(p.err, fmt.Errorf(format, args...)), ""
}

// grow counts output that is longer than its source.
func (p *parser) grow(n int) {
	if p.size += n; p.size > maxPatternSize {
		p.fail("the pattern is too large")
	}
}

// skip reads prefix if it comes next.
func (p *parser) skip(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

// span reads as many of the given characters as come next.
func (p *parser) span(characters string) string {
	start := p.rest
	p.rest = strings.TrimLeft(start, characters)
	return start[:len(start)-len(p.rest)]
}

func (p *parser) next() rune {
	r, n := utf8.DecodeRuneInString(p.rest)
	if p.rest = p.rest[n:]; n == 0 {
		p.fail("the pattern ends inside a class, an escape or a name")
	}
	return r
}

// disjunction reads up to a closing parenthesis. Inside a lookbehind, it is matched backward.
func (p *parser) disjunction(backward bool) string {
	if p.depth++; p.depth > maxPatternDepth {
		p.fail("groups nest too deeply")
	}
	var out strings.Builder
	for p.rest != "" && p.rest[0] != ')' {
		if text := p.assertion(); text != "" {
			out.WriteString(text)
		} else {
			out.WriteString(p.term(backward))
		}
	}
	p.depth--
	return out.String()
}

func (p *parser) groupBody(backward bool) string {
	body := p.disjunction(backward)
	if !p.skip(")") {
		p.fail("missing )")
	}
	return body + ")"
}

// assertion reads something that no quantifier may follow, if that comes next.
func (p *parser) assertion() string {
	const word = "[0-9A-Z_a-z]"
	const boundary = "(?:(?<=" + word + ")(?!" + word + ")|(?<!" + word + ")(?=" + word + "))"
	for _, a := range [...]struct{ source, linear, backtracking string }{
		{"|", "|", "|"}, {"^", `\A`, `\A`}, {"$", `\z`, `\z`},
		{`\b`, `\b`, boundary}, {`\B`, `\B`, "(?!" + boundary + ")"},
	} {
		if p.skip(a.source) {
			if p.backtracks {
				p.grow(len(a.backtracking))
				return a.backtracking
			}
			return a.linear
		}
	}
	for _, open := range [...]string{"(?=", "(?!", "(?<=", "(?<!"} {
		if p.skip(open) {
			p.backtracks = true
			return open + p.groupBody(open[2] == '<')
		}
	}
	return ""
}

func (p *parser) term(backward bool) string {
	before := p.groups
	atom := p.atom(backward)
	quantifier := p.quantifier()
	if quantifier == "" || !p.refers || p.groups == before {
		return atom + quantifier
	}
	// Each repetition starts by forgetting what the last one captured.
	var forget []byte
	for n := before + 1; n <= p.groups; n++ {
		forget = fmt.Appendf(forget, "(?<%d>)", n)
	}
	if p.grow(len(forget)); backward {
		return "(?:" + atom + string(forget) + ")" + quantifier
	}
	return "(?:" + string(forget) + atom + ")" + quantifier
}

const digits = "0123456789"

func (p *parser) quantifier() (text string) {
	switch {
	case p.skip("{"):
		least, err := strconv.Atoi(p.span(digits))
		most := least
		if text = "{" + strconv.Itoa(least); p.skip(",") {
			text += ","
			if count := p.span(digits); count != "" {
				most, _ = strconv.Atoi(count)
				text += strconv.Itoa(most)
			}
		}
		if text += "}"; err != nil || most < least || !p.skip("}") {
			p.fail(`invalid count in braces; write \{ for a brace`)
		}
	case p.rest != "" && strings.Contains("*+?", p.rest[:1]):
		text = string(p.next())
	}
	if text != "" && p.skip("?") {
		text += "?"
	}
	return text
}

func (p *parser) atom(backward bool) string {
	switch {
	case p.skip("(?:"):
		return "(?:" + p.groupBody(backward)
	case p.skip("("):
		p.groups++
		p.numbers[strconv.Itoa(p.groups)] = p.groups
		if p.skip("?<") {
			name := p.name()
			if n := p.numbers[name]; n != 0 && n != p.groups {
				p.fail("two groups are named %s", name)
			}
			p.numbers[name] = p.groups
		}
		if p.refers {
			return fmt.Sprintf("(?<%d>", p.groups) + p.groupBody(backward)
		}
		return "(?:" + p.groupBody(backward)
	case p.skip(`\k<`):
		return p.reference(p.name())
	case len(p.rest) > 1 && p.rest[0] == '\\' && '1' <= p.rest[1] && p.rest[1] <= '9':
		p.next()
		return p.reference(p.span(digits))
	case p.skip("."):
		return p.write(set{{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}.inverse())
	case p.skip("["):
		return p.write(p.class())
	case strings.Contains("*+?{}]", p.rest[:1]):
		p.fail("unexpected %c", p.rest[0])
		return ""
	}
	s, _ := p.characters()
	return p.write(s)
}

// reference writes a backreference. One to a group that captured nothing matches the empty string.
func (p *parser) reference(group string) string {
	p.backtracks, p.refers = true, true
	if p.numbers[group] == 0 {
		p.missing = group
	}
	return fmt.Sprintf(`(?(%d)\k<%[1]d>|)`, p.numbers[group])
}

// name reads the name of a group, and the ">" after it.
func (p *parser) name() string {
	var name []rune
	for p.err == nil && (name == nil || !p.skip(">")) {
		r := p.next()
		if r == '\\' && p.skip("u") {
			r = p.unicodeEscape()
		}
		starts := r == '$' || r == '_' || unicode.In(r, unicode.L, unicode.Nl, unicode.Other_ID_Start)
		continues := r == 0x200C || r == 0x200D || unicode.In(r, unicode.Mn, unicode.Mc, unicode.Nd, unicode.Pc, unicode.Other_ID_Continue)
		if !starts && (name == nil || !continues) {
			p.fail("unexpected %q in the name of a group", r)
		}
		name = append(name, r)
	}
	return string(name)
}

// class reads what follows "[".
func (p *parser) class() (s set) {
	negated := p.skip("^")
	end := func() (set, bool) {
		switch {
		case p.skip(`\b`):
			return set{{'\b', '\b'}}, true
		case p.skip(`\-`):
			return set{{'-', '-'}}, true
		}
		return p.characters()
	}
	for p.err == nil && !p.skip("]") {
		item, single := end()
		if !strings.HasPrefix(p.rest, "-]") && p.skip("-") {
			last, alsoSingle := end()
			if !single || !alsoSingle || last[0].first < item[0].first {
				p.fail("invalid range in a class")
				break
			}
			item[0].last = last[0].last
		}
		p.grow(len(item))
		s = append(s, item...)
	}
	if negated {
		return s.inverse()
	}
	return s
}

// characters reads a single character, or an escape such as \d.
func (p *parser) characters() (s set, single bool) {
	r := p.next()
	if r != '\\' {
		return set{{r, r}}, true
	}
	switch r = p.next(); r {
	case 'd', 'D':
		s = set{{'0', '9'}}
	case 'w', 'W':
		s = set{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}
	case 's', 'S':
		s = append(setOf(unicode.Zs), set{{'\t', '\r'}, {0x2028, 0x2029}, {0xFEFF, 0xFEFF}}...)
	case 'p', 'P':
		name, rest, closed := strings.Cut(p.rest, "}")
		name, opened := strings.CutPrefix(name, "{")
		if p.rest, s = rest, property(name); !opened || !closed || s == nil {
			p.fail("the Unicode property %s is unknown or not supported", report.Quote(name))
		}
	default:
		r = p.escaped(r)
		return set{{r, r}}, true
	}
	if unicode.IsUpper(r) {
		s = s.inverse()
	}
	return s, false
}

// escaped reads the rest of the escape that starts with a backslash and r.
func (p *parser) escaped(r rune) rune {
	switch r {
	case 't', 'n', 'v', 'f', 'r':
		return '\t' + rune(strings.IndexRune("tnvfr", r))
	case 'x':
		return p.hex(2)
	case 'u':
		return p.unicodeEscape()
	case 'c':
		if letter := p.next() | ('a' - 'A'); 'a' <= letter && letter <= 'z' {
			return letter - 'a' + 1
		}
	case '0':
		if p.span(digits) == "" {
			return 0
		}
	}
	if !strings.ContainsRune(`\^$.*+?()[]{}|/`, r) {
		p.fail(`invalid escape \%c`, r)
	}
	return r
}

// unicodeEscape reads what follows \u. Two escapes that are a surrogate pair are one character.
func (p *parser) unicodeEscape() rune {
	if p.skip("{") {
		r := p.hex(strings.IndexByte(p.rest, '}'))
		p.skip("}")
		return r
	}
	r := p.hex(4)
	if ahead := (parser{rest: p.rest}); ahead.skip(`\u`) {
		if pair := utf16.DecodeRune(r, ahead.hex(4)); pair != unicode.ReplacementChar {
			p.rest = ahead.rest
			return pair
		}
	}
	return r
}

// hex reads a character as n hexadecimal digits.
func (p *parser) hex(n int) rune {
	if 0 < n && n <= len(p.rest) {
		if r, err := strconv.ParseUint(p.rest[:n], 16, 32); err == nil && r <= unicode.MaxRune {
			p.rest = p.rest[n:]
			return rune(r)
		}
	}
	p.fail("invalid hexadecimal escape")
	return 0
}

// write spells s as a class. It leaves out surrogates, which no string holds.
func (p *parser) write(s set) string {
	var out []byte
	spell := func(r rune) {
		if r < utf8.RuneSelf {
			out = fmt.Appendf(out, `\x%02x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	for _, a := range append(s.inverse(), span{0xD800, 0xDFFF}).inverse() {
		if spell(a.first); a.last > a.first {
			out = append(out, '-')
			spell(a.last)
		}
	}
	if p.grow(len(out)); out == nil {
		return "[^\\x00-\U0010FFFF]"
	}
	return "[" + string(out) + "]"
}
