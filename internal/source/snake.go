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
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && startsWord(runes[i-1], runes[i+1:]) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

// startsWord reports whether the capital between before and after begins a word.
func startsWord(before rune, after []rune) bool {
	if !unicode.IsUpper(before) {
		return before != '_'
	}
	if len(after) == 0 || !unicode.IsLower(after[0]) {
		return false
	}
	plural := after[0] == 's' && (len(after) == 1 || !unicode.IsLower(after[1]))
	version := after[0] == 'v' && len(after) > 1 && unicode.IsDigit(after[1]) // IPv6
	return !plural && !version
}
