package schema

import (
	"net/netip"
	"net/url"
	"strings"
	"time"
	"unicode"
)

// A format is a value of the format keyword that is enforced. Others are only published.
type format struct {
	name, phrase string
	accepts      func(text string) bool
}

var formats = [...]format{
	{"date-time", `a date and time such as "2026-01-31T09:30:00Z" or "2026-01-31 09:30+02:00", with its zone`, isDateTime},
	{"date", `a date such as "2026-01-31"`, isDate},
	{"time", `a time such as "09:30:00Z"`, func(text string) bool { return isDateTime("2026-01-31T" + text) }},
	{"email", "an email address", isEmail},
	{"hostname", "a host name", isHostname},
	{"ipv4", "an IPv4 address", func(text string) bool { return addressOf(text).Is4() }},
	{"ipv6", "an IPv6 address", func(text string) bool { return addressOf(text).Is6() && !strings.Contains(text, "%") }},
	{"uri", `an absolute URI such as "https://example.com/a"`, isURI},
	{"uuid", "a UUID", isUUID},
}

func formatNamed(name string) *format {
	for i := range formats {
		if formats[i].name == name {
			return &formats[i]
		}
	}
	return nil
}

// isPortableFormat reports whether every text that passes our check of a format passes a client's.
// Any other is left out of a result's schema, or the client would throw after the tool has run.
func isPortableFormat(name string) bool {
	return formatNamed(name) != nil && name != "email" && name != "uri"
}

// parseTime reads RFC 3339, which allows a lower-case T and Z.
func parseTime(layout, text string) (time.Time, error) {
	return time.Parse(layout, strings.ToUpper(text))
}

func isDateTime(text string) bool {
	t, err := parseTime(time.RFC3339, text)
	_, offset := t.Zone()
	return err == nil && text[13] == ':' && text[19] != ',' && max(offset, -offset) < 24*60*60 // package time is more lenient
}

func isDate(text string) bool {
	_, err := parseTime(time.DateOnly, text)
	return err == nil
}

func isEmail(text string) bool {
	const mostLocal = 64
	local, host, _ := strings.Cut(text, "@")
	for atom := range strings.SplitSeq(local, ".") {
		if !consistsOf(atom, "!#$%&'*+-/=?^_`{|}~") {
			return false
		}
	}
	return len(local) <= mostLocal && isHostname(host)
}

func isHostname(text string) bool {
	const mostName, mostLabel = 253, 63
	text = strings.TrimSuffix(text, ".")
	for label := range strings.SplitSeq(text, ".") {
		if !consistsOf(label, "-") || len(label) > mostLabel || label[0] == '-' || label[len(label)-1] == '-' {
			return false
		}
	}
	return len(text) <= mostName
}

// consistsOf reports whether text is one or more ASCII letters, digits and marks.
func consistsOf(text, marks string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(marks, r)
	})
}

func addressOf(text string) netip.Addr {
	address, _ := netip.ParseAddr(text)
	return address
}

func isURI(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.IsAbs()
}

func isUUID(text string) bool {
	const layout = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	if len(text) != len(layout) {
		return false
	}
	for i, r := range text {
		if layout[i] == '-' && r != '-' || layout[i] == 'x' && !unicode.Is(unicode.ASCII_Hex_Digit, r) {
			return false
		}
	}
	return true
}
