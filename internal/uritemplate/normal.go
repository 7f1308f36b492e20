package uritemplate

import (
	"fmt"
	"strconv"
	"strings"
)

// Normal returns one spelling for the URIs that differ only in their escapes, and in the case of their scheme.
func Normal(uri string) string {
	if end := strings.IndexAny(uri, ":/?#"); end > 0 && uri[end] == ':' {
		if scheme := strings.ToLower(uri[:end]); scheme != uri[:end] {
			uri = scheme + uri[end:]
		}
	}
	return NormalEscapes(uri)
}

// Key is [Normal] with bare punctuation before the query. Encoders differ on which of that they escape.
func Key(uri string) string {
	uri = Normal(uri)
	path, _, _ := strings.Cut(uri, "?")
	if !strings.Contains(path, "%") {
		return uri
	}
	return punctuation.Replace(path) + uri[len(path):]
}

var punctuation = strings.NewReplacer("%21", "!", "%24", "$", "%26", "&", "%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2B", "+",
	"%2C", ",", "%3A", ":", "%3B", ";", "%3D", "=", "%40", "@", "%5B", "[", "%5D", "]")

// NormalEscapes spells a part of a URI as RFC 3986 has it: unreserved characters are bare, what
// no URI may hold is escaped, and hex digits are capitals. One with a malformed escape stays as it is.
func NormalEscapes(uri string) string {
	if !strings.ContainsFunc(uri, func(r rune) bool { return r == '%' || isForeign(r) }) {
		return uri
	}
	normal := make([]byte, 0, len(uri))
	for i := 0; i < len(uri); i++ {
		c, escape := uri[i], isForeign(rune(uri[i]))
		if c == '%' {
			code, err := strconv.ParseUint(uri[i+1:min(i+3, len(uri))], 16, 8)
			if i += 2; err != nil || i >= len(uri) {
				return uri
			}
			c, escape = byte(code), !isUnreserved(byte(code))
		}
		if escape {
			normal = fmt.Appendf(normal, "%%%02X", c)
		} else {
			normal = append(normal, c)
		}
	}
	return string(normal)
}

func isForeign(r rune) bool {
	return r <= ' ' || r > '~' || r == '"' || r == '<' || r == '>' || r == '\\' || r == '^' || r == '`' || r == '{' || r == '|' || r == '}'
}

func isUnreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}

// Shape returns a string that is equal for templates that match the same URIs, whatever their variables are called.
func (t *Template) Shape() string {
	var shape strings.Builder
	for _, c := range t.captures {
		shape.WriteString(c.literal + "{" + c.stops + strconv.FormatBool(c.list) + "}")
	}
	if shape.WriteString(t.suffix); len(t.keys) > 0 {
		shape.WriteString("{?}")
	}
	return shape.String()
}
