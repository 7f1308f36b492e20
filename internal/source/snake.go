package source

import (
	"strings"
	"unicode"
)

// SnakeCase converts a Go identifier to snake case, keeping initialisms, their
// plurals and trailing digits whole: ListURLs is list_urls, HTTPServer is
// http_server and Base64Encode is base64_encode.
func SnakeCase(name string) string {
	runes := []rune(name)
	var out strings.Builder
	start := 0
	for i, r := range runes {
		switch {
		case r == '_':
			start = i + 1
		case i > start && unicode.IsUpper(r) && startsWord(runes[start:i+1], runes[i+1:]):
			out.WriteByte('_')
			start = i
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

// vowelInitialisms tell the plural in APIsByHost from the word in URLIsValid.
var vowelInitialisms = wordSet(`API CA CLI DOI GUI KPI POI SLA UI URI`)

// startsWord reports whether the capital that ends word begins the next word instead.
func startsWord(word, after []rune) bool {
	capital, before := word[len(word)-1], word[len(word)-2]
	switch {
	case !unicode.IsUpper(before):
		return true
	case len(after) == 0 || !unicode.IsLower(after[0]):
		return false
	case after[0] == 's' && len(after) == 1:
		return false
	case after[0] == 's' && !unicode.IsLower(after[1]):
		return (capital == 'A' || capital == 'I') && !vowelInitialisms[string(word)]
	case after[0] == 'v' && len(after) > 1 && unicode.IsDigit(after[1]): // IPv6
		return false
	}
	return string(word) != "OA" || !strings.HasPrefix(string(after), "uth")
}
