package uritemplate

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Match returns the values that uri gives the variables of t, in the order of
// Vars and without the optional ones that are absent. It takes time linear in
// the length of uri.
//
// Values are percent-decoded once, after matching; "+" is a space only in the
// query. Unknown query keys are ignored. A bad escape, a value that is not
// UTF-8 and a query variable given twice do not match.
func (t *Template) Match(uri string) ([]Value, bool) { return t.match(Normal(uri)) }

func (t *Template) match(uri string) ([]Value, bool) {
	if len(t.keys) == 0 {
		return t.matchCaptures(uri)
	}
	path, query, _ := strings.Cut(uri, "?")
	values, ok := t.matchCaptures(path)
	if !ok {
		return nil, false
	}
	return t.appendQuery(values, query)
}

// prefix returns the literal text before the first variable.
func (t *Template) prefix() string {
	if len(t.captures) == 0 {
		return ""
	}
	return t.captures[0].literal
}

func (t *Template) matchCaptures(uri string) ([]Value, bool) {
	if len(t.captures) == 0 {
		return nil, uri == t.suffix
	}
	uri, hasPrefix := strings.CutPrefix(uri, t.prefix())
	uri, hasSuffix := strings.CutSuffix(uri, t.suffix)
	if !hasPrefix || !hasSuffix {
		return nil, false
	}
	groups := []string{uri, uri}
	if c := &t.captures[0]; len(t.captures) > 1 || c.list {
		groups = t.pattern().FindStringSubmatch(uri)
	} else if uri == "" || strings.ContainsAny(uri, c.stops) { // a lone variable needs no pattern
		groups = nil
	}
	if groups == nil {
		return nil, false
	}
	values := make([]Value, len(t.captures), len(t.captures)+len(t.keys))
	for i, c := range t.captures {
		var ok bool
		if values[i], ok = c.value(groups[i+1]); !ok {
			return nil, false
		}
	}
	return values, true
}

// compile builds the pattern. Only whole escapes match, so no literal can split one.
func (t *Template) compile() *regexp.Regexp {
	var expr strings.Builder
	for i, c := range t.captures {
		if i > 0 {
			expr.WriteString(regexp.QuoteMeta(c.literal))
		}
		char := `(?:[^%` + c.stops + `]|%[[:xdigit:]]{2})`
		if c.list {
			expr.WriteString(`((?:/` + char + `*)*)`)
		} else {
			expr.WriteString(`(` + char + `+)`)
		}
	}
	return regexp.MustCompile(`^` + expr.String() + `$`)
}

func (c capture) value(raw string) (Value, bool) {
	if !c.list {
		text, ok := decode(raw, c.inQuery)
		return Value{Name: c.name, Text: text, Items: itemsOf(raw, c.inQuery)}, ok
	}
	list := strings.Split(raw, "/")[1:]
	for i, element := range list {
		var ok bool
		if list[i], ok = decode(element, c.inQuery); !ok {
			return Value{}, false
		}
	}
	return Value{Name: c.name, List: list, IsList: true}, true
}

func (t *Template) appendQuery(values []Value, query string) ([]Value, bool) {
	if strings.Contains(query, "#") {
		return nil, false
	}
	found := make([]Value, len(t.keys))
	for pair := range strings.SplitSeq(query, "&") {
		rawKey, rawText, _ := strings.Cut(pair, "=")
		key, keyOK := decode(rawKey, true)
		text, textOK := decode(rawText, true)
		i := slices.Index(t.keys, key)
		if !keyOK || !textOK || i >= 0 && found[i].Name != "" {
			return nil, false
		}
		if i >= 0 {
			found[i] = Value{Name: key, Text: text, Items: itemsOf(rawText, true)}
		}
	}
	return append(values, slices.DeleteFunc(found, func(v Value) bool { return v.Name == "" })...), true
}

// CheckQuery refuses a query key that Match has ignored.
func (t *Template) CheckQuery(uri string) error {
	_, query, _ := strings.Cut(uri, "?")
	for pair := range strings.SplitSeq(query, "&") {
		rawKey, _, _ := strings.Cut(pair, "=")
		if key, _ := decode(rawKey, true); len(t.keys) > 0 && key != "" && !slices.Contains(t.keys, key) {
			return fmt.Errorf("unknown query key %.80q; the valid keys are %s", key, strings.Join(t.keys, ", "))
		}
	}
	return nil
}

// itemsOf splits a value that decodes at its bare commas, if it has any.
func itemsOf(raw string, inQuery bool) []string {
	if !strings.Contains(raw, ",") {
		return nil
	}
	items := strings.Split(raw, ",")
	for i := range items {
		items[i], _ = decode(items[i], inQuery)
	}
	return items
}

func decode(raw string, inQuery bool) (string, bool) {
	unescape := url.PathUnescape
	if inQuery {
		unescape = url.QueryUnescape
	}
	text, err := unescape(raw)
	return text, err == nil && utf8.ValidString(text)
}
