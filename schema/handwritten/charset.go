package handwritten

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// A set holds characters, as spans in any order.
type set []span

type span struct{ first, last rune }

func setOf(tables ...*unicode.RangeTable) (s set) {
	add := func(lo, hi, stride rune) {
		if stride == 1 {
			s = append(s, span{lo, hi})
			return
		}
		for r := lo; r <= hi; r += stride {
			s = append(s, span{r, r})
		}
	}
	for _, table := range tables {
		if table == nil {
			return nil
		}
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return s
}

// inverse returns the characters that s lacks, in order. It sorts s.
func (s set) inverse() (rest set) {
	slices.SortFunc(s, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var next rune
	for _, a := range s {
		if next < a.first {
			rest = append(rest, span{next, a.first - 1})
		}
		next = max(next, a.last+1)
	}
	if next <= unicode.MaxRune {
		rest = append(rest, span{next, unicode.MaxRune})
	}
	return rest
}

// property returns the characters of \p{name}, or nil if ECMA-262 or package unicode lacks it.
func property(name string) set {
	category := func(name string) set {
		return setOf(unicode.Categories[cmp.Or(unicode.CategoryAliases[name], name)])
	}
	switch key, value, _ := strings.Cut(name, "="); key {
	case "Script", "sc":
		return setOf(unicode.Scripts[value])
	case "General_Category", "gc":
		return category(value)
	}
	switch name {
	case "Any":
		return set{{0, unicode.MaxRune}}
	case "ASCII":
		return set{{0, unicode.MaxASCII}}
	case "Assigned":
		return setOf(unicode.Cn).inverse()
	case "Alphabetic", "Alpha":
		return setOf(unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase)
	case "Lowercase", "Lower":
		return setOf(unicode.Ll, unicode.Other_Lowercase)
	case "Uppercase", "Upper":
		return setOf(unicode.Lu, unicode.Other_Uppercase)
	case "Hyphen", "Prepended_Concatenation_Mark": // Go has these, and ECMA-262 does not
		return nil
	}
	if table := unicode.Properties[name]; table != nil && !strings.HasPrefix(name, "Other_") {
		return setOf(table)
	}
	return category(name)
}
