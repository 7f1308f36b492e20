package loose

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Respell returns text as a format spells it, or as the one choice that it is but for
// case and spaces. Text that has no such single meaning is returned as it is.
func Respell(text, format string, choices []string) string {
	const longest = 256
	if len(text) > longest {
		return text
	}
	trimmed, fitting := strings.TrimSpace(text), []string(nil)
	for _, choice := range choices {
		if choice == text {
			return text
		}
		if strings.EqualFold(choice, trimmed) {
			fitting = append(fitting, choice)
		}
	}
	switch {
	case len(fitting) == 1:
		return fitting[0]
	case format == "date-time":
		return cmp.Or(respellDateTime(trimmed), text)
	case format == "date":
		return cmp.Or(respellDate(trimmed), text)
	case format == "time":
		return cmp.Or(respellTime(trimmed), text)
	case format == "uuid":
		return cmp.Or(respellUUID(trimmed), text)
	}
	return text
}

func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// The year comes first, since 04/05/2026 is two dates.
	datePattern = lazy(`^(\d{4})(?:[-/](\d\d?)[-/](\d\d?)|(\d\d)(\d\d))$`)
	// The zone must be there, since nobody knows the caller's.
	timePattern = lazy(`(?i)^(\d\d?):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)? ?(?:Z|UTC|GMT|([-+]\d\d)(?::?(\d\d))?)$`)
	uuidPattern = lazy(`(?i)^(?:urn:uuid:|\{)?([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})\}?$`)
)

// The respell funcs return "" for text that they cannot read.
func respellDateTime(text string) string {
	at := max(0, strings.IndexAny(text, "Tt "))
	date, clock := respellDate(text[:at]), respellTime(text[min(at+1, len(text)):])
	if date == "" || clock == "" {
		return ""
	}
	return date + "T" + clock
}

func respellDate(text string) string {
	m := datePattern().FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	return m[1] + "-" + twoDigits(m[2]+m[4]) + "-" + twoDigits(m[3]+m[5])
}

func respellTime(text string) string {
	m := timePattern().FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	clock := strings.TrimSuffix(twoDigits(m[1])+":"+m[2]+":"+twoDigits(m[3])+"."+m[4], ".")
	if m[5] == "" {
		return clock + "Z"
	}
	return clock + m[5] + ":" + twoDigits(m[6])
}

func twoDigits(digits string) string { return "00"[len(digits):] + digits }

func respellUUID(text string) string {
	m := uuidPattern().FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	return strings.Join(m[1:], "-")
}

var (
	// Months and years have no one length.
	isoDuration  = lazy(`^p(?:([\d.]+)w)?(?:([\d.]+)d)?(?:t(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s)?)?$`)
	wordDuration = lazy(`^(?:([\d.]+)w(?:eeks?)?)?(?:([\d.]+)d(?:ays?)?)?(?:([\d.]+)h(?:ours?|rs?)?)?(?:([\d.]+)m(?:in(?:ute)?s?)?)?(?:([\d.]+)s(?:ec(?:ond)?s?)?)?$`)
)

// ParseDuration reads "1m30s", "PT1M30S" and "1 minute 30 seconds". A day has 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	const longest = 256
	d, err := time.ParseDuration(text)
	if err == nil || len(text) > longest {
		return d, err
	}
	spelt, negative := strings.CutPrefix(strings.Join(strings.Fields(text), ""), "-")
	m := isoDuration().FindStringSubmatch(strings.ToLower(spelt))
	if m == nil && !strings.HasSuffix(spelt, "M") { // which may be months
		m = wordDuration().FindStringSubmatch(strings.ToLower(spelt))
	}
	if m == nil {
		return 0, err
	}
	var parts strings.Builder
	if negative {
		parts.WriteString("-")
	}
	for i, unit := range [...]struct {
		times float64
		name  string
	}{{7 * 24, "h"}, {24, "h"}, {1, "h"}, {1, "m"}, {1, "s"}} {
		if count, bad := strconv.ParseFloat(m[i+1], 64); bad == nil {
			parts.WriteString(strconv.FormatFloat(count*unit.times, 'f', -1, 64) + unit.name)
		} else if m[i+1] != "" {
			return 0, err
		}
	}
	return time.ParseDuration(parts.String())
}
