package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// rules are the keywords of a schema, compiled.
type rules struct {
	types    loose.Types
	enum     map[string]bool // by identity
	texts    map[string]bool // the strings of enum
	words    []string        // the same, in order
	choices  []string        // as JSON
	fallback []byte

	bounds   []bound
	multiple *big.Rat
	step     json.Number // multiple, as written

	length, items, members span
	pattern                *regexp.Regexp
	format                 *format
	unique                 bool

	*nestedRules
}

type bound struct {
	limit  loose.Number
	side   int // 1 for a lower bound, -1 for an upper
	closed bool
	phrase string
}

// A span bounds a length.
type span struct{ least, most int }

func spanOf(least, most *uint64) span {
	s := span{most: math.MaxInt}
	if least != nil {
		s.least = int(min(*least, math.MaxInt))
	}
	if most != nil {
		s.most = int(min(*most, math.MaxInt))
	}
	return s
}

func (s span) isOpen() bool { return s == span{most: math.MaxInt} }

func (s span) check(l *report.List, count int, unit string) {
	switch {
	case s.least <= count && count <= s.most:
	case s.least == s.most:
		l.Size("exactly", s.least, unit, count)
	case count < s.least:
		l.Size("at least", s.least, unit, count)
	default:
		l.Size("at most", s.most, unit, count)
	}
}

// constrains reports whether the keywords of a derived node ask more than its kind does.
func constrains(s *jsonschema.Schema) bool {
	return s.Enum != nil || s.Pattern != "" || s.Format != "" || s.UniqueItems ||
		s.Minimum != "" || s.Maximum != "" || s.ExclusiveMinimum != "" || s.ExclusiveMaximum != "" || s.MultipleOf != "" ||
		s.MinLength != nil || s.MaxLength != nil || s.MinItems != nil || s.MaxItems != nil
}

// compileRules compiles a schema, whose references must be to its own definitions.
func compileRules(s *jsonschema.Schema) (*rules, error) {
	if s == nil {
		return nil, nil
	}
	c := ruleCompiler{}
	for name := range s.Definitions {
		c["#/$defs/"+name] = new(rules)
	}
	for name, definition := range s.Definitions {
		r, err := c.compile(definition)
		if err != nil {
			return nil, err
		}
		*c["#/$defs/"+name] = *r
	}
	return c.compile(s)
}

// A ruleCompiler has the rules of the definitions, by reference.
type ruleCompiler map[string]*rules

func (c ruleCompiler) compile(s *jsonschema.Schema) (r *rules, err error) {
	switch {
	case s == nil:
		return nil, nil
	case s == jsonschema.FalseSchema:
		return &rules{}, nil
	case c[s.Ref] != nil:
		return c[s.Ref], nil
	}
	r = &rules{
		types:    loose.Named(s.Type),
		fallback: literal(s.Default),
		length:   spanOf(s.MinLength, s.MaxLength),
		items:    spanOf(s.MinItems, s.MaxItems),
		members:  spanOf(s.MinProperties, s.MaxProperties),
		format:   formatNamed(s.Format),
		unique:   s.UniqueItems,
	}
	if r.types == 0 {
		return nil, fmt.Errorf("JSON Schema has no type %q", s.Type)
	}
	r.compileEnum(s)
	if err := r.compileNumbers(s); err != nil {
		return nil, err
	}
	if s.Pattern != "" {
		if r.pattern, err = compilePattern(s.Pattern); err != nil {
			return nil, fmt.Errorf("pattern: %w; use the syntax of package regexp", err)
		}
	}
	for _, s := range [...]span{r.length, r.items, r.members} {
		if s.least > s.most {
			return nil, fmt.Errorf("the least size, %d, is above the greatest, %d", s.least, s.most)
		}
	}
	r.nestedRules, err = c.compileNested(s)
	return r, err
}

func (r *rules) compileEnum(s *jsonschema.Schema) {
	values := s.Enum
	if s.Const != nil {
		values = []any{s.Const}
	}
	if values == nil {
		return
	}
	r.enum, r.texts = map[string]bool{}, map[string]bool{}
	for _, value := range values {
		raw := literal(value)
		if r.enum[identity(raw)] = true; len(values) == 1 || !isEmptyText(value) {
			r.choices = append(r.choices, string(raw))
		}
		if text, ok := rawjson.Text(raw); ok {
			r.texts[text], r.words = true, append(r.words, text)
		}
	}
}

func (r *rules) compileNumbers(s *jsonschema.Schema) error {
	for _, b := range [...]struct {
		text json.Number
		bound
	}{
		{s.Minimum, bound{side: 1, closed: true, phrase: "at least "}},
		{s.ExclusiveMinimum, bound{side: 1, phrase: "more than "}},
		{s.Maximum, bound{side: -1, closed: true, phrase: "at most "}},
		{s.ExclusiveMaximum, bound{side: -1, phrase: "less than "}},
	} {
		if b.text == "" {
			continue
		}
		if !isNumber(string(b.text)) {
			return fmt.Errorf("the bound %q is not a JSON number", b.text)
		}
		b.limit, b.phrase = loose.ParseNumber([]byte(b.text)), b.phrase+string(b.text)
		for _, lower := range r.bounds {
			if order := lower.limit.Compare(b.limit); lower.side > b.side && (order > 0 || order == 0 && (!lower.closed || !b.closed)) {
				return fmt.Errorf("no number is both %s and %s", lower.phrase, b.phrase)
			}
		}
		r.bounds = append(r.bounds, b.bound)
	}
	if r.step = s.MultipleOf; r.step != "" {
		if r.multiple, _ = new(big.Rat).SetString(string(r.step)); !isNumber(string(r.step)) || r.multiple == nil || r.multiple.Sign() <= 0 {
			return fmt.Errorf("multipleOf must be a number above zero, not %s", r.step)
		}
	}
	return nil
}

var patterns sync.Map // string to *regexp.Regexp

func compilePattern(pattern string) (*regexp.Regexp, error) {
	if cached, ok := patterns.Load(pattern); ok {
		return cached.(*regexp.Regexp), nil
	}
	compiled, err := regexp.Compile(pattern)
	if err == nil {
		patterns.Store(pattern, compiled)
	}
	return compiled, err
}

// expectation describes a valid value in a few words.
func (r *rules) expectation() string {
	switch {
	case len(r.choices) == 1:
		return r.choices[0]
	case r.choices != nil:
		return "one of " + report.Choices(r.choices)
	case r.format != nil:
		return r.format.phrase
	case r.nestedRules != nil && r.types == loose.Any && r.anyOf != nil:
		phrases := make([]string, len(r.anyOf))
		for i, branch := range r.anyOf {
			phrases[i] = branch.expectation()
		}
		return strings.Join(slices.Compact(phrases), ", or ")
	}
	return r.types.String()
}

// knows reports whether text is one of the choices, and has the format.
func (r *rules) knows(text string) bool {
	return (r.enum == nil || r.texts[text]) && (r.format == nil || r.format.accepts(text))
}

func (r *rules) formatName() string {
	if r.format == nil {
		return ""
	}
	return r.format.name
}

// checkText checks the text of a string.
func (r *rules) checkText(l *report.List, text string) {
	if !r.knows(text) {
		l.Addf("expected %s, got %s", r.expectation(), report.Quote(text))
	}
	r.checkSpelling(l, text)
}

// checkSpelling is the part of checkText that is left for text that r knows.
func (r *rules) checkSpelling(l *report.List, text string) {
	if !r.length.isOpen() {
		r.length.check(l, utf8.RuneCountInString(text), "character")
	}
	if r.pattern != nil && !r.pattern.MatchString(text) {
		l.Addf("expected a match for the pattern %s, got %s", r.pattern, report.Quote(text))
	}
}

// checkEnum checks that a JSON value is one of the choices, if there are any.
func (r *rules) checkEnum(l *report.List, value []byte) {
	if r.enum != nil && (value[0] == '"' || !r.enum[string(value)]) && !r.enum[identity(value)] {
		l.Expected(r.expectation(), value)
	}
}

// checkNumber checks a JSON number, exactly.
func (r *rules) checkNumber(l *report.List, value []byte) {
	r.checkEnum(l, value)
	number := loose.ParseNumber(value)
	for _, b := range r.bounds {
		if order := number.Compare(b.limit); order != b.side && (order != 0 || !b.closed) {
			l.Expected(b.phrase, value)
		}
	}
	if r.multiple == nil {
		return
	}
	if number.IsModest() {
		if exact, ok := new(big.Rat).SetString(string(number.Plain())); ok && exact.Quo(exact, r.multiple).IsInt() {
			return
		}
	}
	l.Expected("a multiple of "+string(r.step), value)
}

// A distinct finds the repeats among the elements of an array.
type distinct map[string]int

// check reports element i, which is the current position, if an earlier one was equal.
func (seen distinct) check(l *report.List, i int, element []byte) {
	key := identity(element)
	if first, ok := seen[key]; ok {
		l.Repeats(first)
		return
	}
	seen[key] = i
}
