// Package report collects what is wrong with a JSON value, by path, within
// fixed bounds on the number and size of the messages.
package report

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

const (
	mostProblems = 20
	mostSteps    = 16  // of a path
	mostExcerpt  = 60  // bytes of the caller's text
	mostMessage  = 800 // bytes
	mostChoices  = 600 // bytes
)

// A List tracks a position in a value, and the problems found so far.
type List struct {
	path     []step
	problems []problem
}

type problem struct{ Path, Message string }

// A step is a key, as text or as JSON, or else an index.
type step struct {
	name   string
	quoted []byte
	index  int
}

// Enter steps into the member called name.
func (l *List) Enter(name string) { l.path = append(l.path, step{name: name, index: -1}) }

// EnterKey steps into the member whose key is the JSON string quoted.
func (l *List) EnterKey(quoted []byte) { l.path = append(l.path, step{quoted: quoted, index: -1}) }

// EnterIndex steps into an element of an array.
func (l *List) EnterIndex(i int) { l.path = append(l.path, step{index: i}) }

// Leave undoes the last step.
func (l *List) Leave() {
	last := len(l.path) - 1
	l.path[last].quoted = nil
	l.path = l.path[:last]
}

// Len counts the problems.
func (l *List) Len() int { return len(l.problems) }

// Full reports whether further problems are dropped, so that a walk may stop.
func (l *List) Full() bool { return len(l.problems) > mostProblems }

// Truncate forgets all but the first count problems.
func (l *List) Truncate(count int) { l.problems = l.problems[:count] }

// Reset forgets the position and the problems.
func (l *List) Reset() { l.path, l.problems = l.path[:0], nil }

// Addf records a problem at the current position.
func (l *List) Addf(format string, args ...any) {
	switch {
	case len(l.problems) < mostProblems:
		l.problems = append(l.problems, problem{l.position(), Cut(fmt.Sprintf(format, args...), mostMessage)})
	case len(l.problems) == mostProblems:
		l.problems = append(l.problems, problem{Message: "further problems are not shown"})
	}
}

// Expected records that the JSON value got is not what was wanted.
func (l *List) Expected(want string, got []byte) { l.Addf("expected %s, got %s", want, Excerpt(got)) }

// Missing records that the object at the current position lacks a member.
// want describes the member, and may be empty.
func (l *List) Missing(name, want string) {
	l.Enter(name)
	defer l.Leave()
	if want == "" {
		l.Addf("required, but missing")
		return
	}
	l.Addf("required, but missing; expected %s", want)
}

// Unknown records that the current member is not one of names.
func (l *List) Unknown(names []string) {
	if len(names) == 0 {
		l.Addf("unknown key; no keys are allowed here")
		return
	}
	sent := l.path[len(l.path)-1].text()
	for _, name := range names {
		if len(sent) <= 2*len(name) && strings.EqualFold(separators.Replace(name), separators.Replace(sent)) {
			l.Addf("unknown key; did you mean %s?", name)
			return
		}
	}
	l.Addf("unknown key; the valid keys are %s", Choices(names))
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Repeats records that the current element equals an earlier one.
func (l *List) Repeats(first int) { l.Addf("repeats item %d; the items must all differ", first) }

// Size records a wrong length, as in "expected at least 1 item, got 0".
func (l *List) Size(relation string, want int, unit string, got int) {
	if want != 1 {
		unit += "s"
	}
	l.Addf("expected %s %d %s, got %d", relation, want, unit, got)
}

// Problems returns the problems as the caller's own type.
func Problems[P ~struct{ Path, Message string }](l *List) []P {
	problems := make([]P, len(l.problems))
	for i, p := range l.problems {
		problems[i] = P(p)
	}
	return problems
}

// position spells the path as in order.lines[2].sku, without the middle of a long one.
func (l *List) position() string {
	var path []byte
	for i, s := range l.path {
		switch fromEnd := len(l.path) - i; {
		case i < mostSteps/2 || fromEnd <= mostSteps/2:
			path = s.appendTo(path)
		case i == mostSteps/2:
			path = append(path, "…"...)
		}
	}
	return string(path)
}

func (s step) text() string {
	if s.quoted != nil {
		return string(rawjson.Unquote(s.quoted))
	}
	return s.name
}

func (s step) appendTo(path []byte) []byte {
	if s.index >= 0 {
		return fmt.Appendf(path, "[%d]", s.index)
	}
	name := s.text()
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	if name == "" || len(name) > mostExcerpt || strings.ContainsFunc(name, odd) {
		return fmt.Appendf(path, "[%s]", Quote(name))
	}
	if len(path) > 0 {
		path = append(path, '.')
	}
	return append(path, name...)
}

// Cut shortens text to about limit bytes, between characters.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// Quote quotes the start of the caller's text.
func Quote(text string) string { return strconv.Quote(Cut(text, mostExcerpt)) }

// Excerpt shows a JSON value in a few words.
func Excerpt(value []byte) string {
	switch {
	case bytes.HasPrefix(value, []byte("{")):
		return "an object"
	case bytes.HasPrefix(value, []byte("[")):
		return "an array"
	case bytes.HasPrefix(value, []byte(`"`)):
		return Quote(string(rawjson.Unquote(value)))
	}
	return Cut(string(value), mostExcerpt)
}

// Choices lists as many of the choices as fit in a message.
func Choices(choices []string) string {
	size := 0
	for i, choice := range choices {
		if size += len(choice) + len(", "); size > mostChoices && i > 0 {
			return fmt.Sprintf("%s and %d more", strings.Join(choices[:i], ", "), len(choices)-i)
		}
	}
	return strings.Join(choices, ", ")
}
