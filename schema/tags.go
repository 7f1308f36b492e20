package schema

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// A setting is one key=value of a jsonschema tag.
type setting struct{ key, value string }

// A tagKey says what a key applies to, and checks its value, which invopop does not.
type tagKey struct {
	name  string
	types loose.Types
	check func(value string) error
}

const scalars = loose.String | loose.Real | loose.Boolean

var tagKeys = [...]tagKey{
	{"title", loose.Any, nil},
	{"description", loose.Any, nil},
	{"required", loose.Any, checkFlag},
	{"default", loose.Any, nil},
	{"example", loose.Any, nil},
	{"readOnly", loose.Any, checkFlag},
	{"writeOnly", loose.Any, checkFlag},
	{"nullable", loose.Any, checkFlag},
	{"deprecated", loose.Any, checkFlag},
	{"type", loose.Any, checkTypes},
	{"oneof_type", loose.Any, checkTypes},
	{"anyof_type", loose.Any, checkTypes},
	{"oneof_required", loose.Any, nil},
	{"anyof_required", loose.Any, nil},
	// These three name places in invopop's own $defs, which are not published here.
	{"anchor", loose.Any, nil},
	{"oneof_ref", loose.Any, nil},
	{"anyof_ref", loose.Any, nil},
	{"enum", scalars, nil},
	{"minimum", loose.Real, checkNumber},
	{"maximum", loose.Real, checkNumber},
	{"exclusiveMinimum", loose.Real, checkNumber},
	{"exclusiveMaximum", loose.Real, checkNumber},
	{"multipleOf", loose.Real, checkNumber},
	{"minLength", loose.String, checkCount},
	{"maxLength", loose.String, checkCount},
	{"pattern", loose.String, nil},
	{"format", loose.String, nil},
	{"minItems", loose.Array, checkCount},
	{"maxItems", loose.Array, checkCount},
	{"uniqueItems", loose.Array, checkFlag},
}

func checkFlag(value string) error {
	if value != "true" && value != "false" {
		return errors.New("write true or false")
	}
	return nil
}

func checkCount(value string) error {
	if _, err := strconv.ParseUint(value, 10, 63); err != nil {
		return errors.New("write a whole number that is not negative")
	}
	return nil
}

func checkNumber(value string) error {
	if _, err := strconv.ParseFloat(value, 64); err != nil || !isNumber(value) {
		return errors.New("write a JSON number; a bound applies only to a number, so check a duration or a time in your func")
	}
	return nil
}

func checkTypes(value string) error {
	for name := range strings.SplitSeq(value, ";") {
		if name == "" || loose.Named(name) == 0 {
			return errors.New("write string, integer, number, boolean, array, object or null")
		}
	}
	return nil
}

func tagKeyNamed(name string) *tagKey {
	for i := range tagKeys {
		if tagKeys[i].name == name {
			return &tagKeys[i]
		}
	}
	return nil
}

// checkSyntax refuses a struct tag in which reflection would miss one of our keys.
func checkSyntax(tag reflect.StructTag) error {
	for word := range strings.FieldsFuncSeq(malformedPart(string(tag)), func(r rune) bool { return strings.ContainsRune(" \t\n,;\"", r) }) {
		switch key, _, _ := strings.Cut(word, ":"); key {
		case "json", "jsonschema", "jsonschema_extras", "jsonschema_description", "doc", "header":
			if _, ok := tag.Lookup(key); !ok {
				return fmt.Errorf("its %s tag cannot be read from `%s`; "+
					`write key:"value" pairs with only a space between them, and double each backslash, as in json:"id" jsonschema:"pattern=^\\d+$"`, key, tag)
			}
		}
	}
	return nil
}

// malformedPart returns what follows the well-formed pairs at the start of a struct tag.
func malformedPart(tag string) string {
	for tag != "" {
		key, rest, _ := strings.Cut(strings.TrimLeft(tag, " "), ":")
		if !strings.HasPrefix(rest, `"`) || strings.ContainsAny(key, " \t\n,;\"") {
			break
		}
		value, err := strconv.QuotedPrefix(rest)
		if err != nil {
			break
		}
		tag = rest[len(value):]
	}
	return tag
}

// splitTag cuts a tag at the commas that have no backslash before them.
func splitTag(tag string) (parts []string) {
	for part := range strings.SplitSeq(tag, ",") {
		if last := len(parts) - 1; last >= 0 && strings.HasSuffix(parts[last], `\`) {
			parts[last] = strings.TrimSuffix(parts[last], `\`) + "," + part
		} else if part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// parseSettings reads a jsonschema tag. One that is plainly prose, as go-sdk's are, is a description.
func parseSettings(tag string) (settings []setting, err error) {
	for i, part := range splitTag(tag) {
		name, value, hasValue := strings.Cut(part, "=")
		key, prose := tagKeyNamed(name), isProse(name, hasValue)
		switch last := len(settings) - 1; {
		case key != nil && (hasValue || isFlag(key)):
			if !hasValue {
				value = "true"
			}
			if key.check != nil {
				if err := key.check(value); err != nil {
					return nil, fmt.Errorf("jsonschema tag %s: %w", part, err)
				}
			}
			settings = append(settings, setting{name, value})
		case key != nil && (i > 0 || key.types != loose.Any):
			return nil, fmt.Errorf("jsonschema tag %s needs a value, as in %[1]s=...", name)
		case prose && i == 0:
			return []setting{{"description", tag}}, nil
		case prose && slices.Contains([]string{"description", "title", "pattern"}, settings[last].key): // invopop would cut it at the comma
			settings[last].value += "," + part
		case prose && strings.Contains(strings.TrimSpace(part), " "):
			settings = append(settings, setting{"description", strings.TrimSpace(part)})
		default:
			return nil, unknownKey(name)
		}
	}
	return settings, nil
}

func isFlag(key *tagKey) bool { return key.check != nil && key.check("true") == nil }

// isProse reports whether what stands before any "=" is neither a key nor a slip for one.
func isProse(name string, hasValue bool) bool {
	if hasValue {
		return !consistsOf(strings.TrimSpace(name), "_-") || name[0] == ' ' && tagKeyNamed(strings.TrimSpace(name)) == nil
	}
	const stem = 6
	word := strings.TrimSpace(name)
	return len(word) < stem || strings.Contains(word, " ") || !slices.ContainsFunc(tagKeys[:], func(key tagKey) bool {
		return isFlag(&key) && strings.EqualFold(word[:stem-1], key.name[:stem-1])
	})
}

func unknownKey(name string) error {
	var names []string
	for _, key := range tagKeys {
		names = append(names, key.name)
	}
	return fmt.Errorf(`unknown jsonschema tag key %q; put prose in a doc:"..." tag, write a comma inside a value as \\, `+
		"and use a hand-written schema for anything but %s", name, report.Choices(names))
}

// valuesOf returns the values given for a key.
func valuesOf(settings []setting, key string) (values []string) {
	for _, s := range settings {
		if s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}
