package schema

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"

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
		return errors.New("write a JSON number")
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

func parseSettings(tag string) (settings []setting, err error) {
	for _, part := range splitTag(tag) {
		name, value, hasValue := strings.Cut(part, "=")
		key := tagKeyNamed(name)
		switch {
		case key == nil:
			return nil, unknownKey(name)
		case !hasValue && key.check != nil && key.check("true") == nil:
			value = "true"
		case !hasValue:
			return nil, fmt.Errorf("jsonschema tag %s needs a value, as in %[1]s=...", name)
		case key.check != nil:
			if err := key.check(value); err != nil {
				return nil, fmt.Errorf("jsonschema tag %s: %w", part, err)
			}
		}
		settings = append(settings, setting{name, value})
	}
	return settings, nil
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

// A tagging is a slot and the tags that change it. Fields that have the same one share the result.
type tagging struct {
	node     *node
	dir      direction
	required bool

	settings, extras, header string
}

var taggings sync.Map // tagging to slot

// tagged returns what becomes of a slot under the tags of its field.
func (p *planner) tagged(s slot, tag reflect.StructTag) (slot, error) {
	key := tagging{node: s.node, dir: p.dir, required: s.required, settings: tag.Get("jsonschema"), extras: tag.Get("jsonschema_extras")}
	if header, ok := tag.Lookup("header"); ok && p.dir == reading {
		key.header = headerKeyword + "=" + header
	}
	if key.settings == "" && key.extras == "" && key.header == "" {
		return s, nil
	}
	if cached, ok := taggings.Load(key); ok {
		return cached.(slot), nil
	}
	if err := p.applyTags(&s, key); err != nil {
		return s, err
	}
	taggings.Store(key, s)
	return s, nil
}

// applyTags gives f a node of its own, with the keywords that its tags set.
func (p *planner) applyTags(f *slot, tags tagging) error {
	settings, err := parseSettings(tags.settings)
	if err != nil {
		return err
	}
	extras, err := parseExtras(tags)
	if err != nil {
		return err
	}
	if f.node, err = p.constrain(f.node, settings); err != nil {
		return err
	}
	n := f.node.pointee()
	annotate(&n.keywords, settings, extras)
	if _, ok := extras[headerKeyword]; ok {
		if err := n.limitToSafeIntegers(); err != nil {
			return err
		}
	}
	if err := p.readSamples(f, settings); err != nil {
		return err
	}
	if required := valuesOf(settings, "required"); required != nil {
		if f.required = required[0] == "true"; f.required && f.fallback != nil {
			return errors.New("a required field cannot have a default; drop one of the two")
		}
	}
	return nil
}

// parseExtras returns the extension keywords of a field: its header, and any x- keys.
func parseExtras(tags tagging) (extras map[string]any, err error) {
	parts := splitTag(tags.extras)
	if tags.header != "" {
		parts = append(parts, tags.header)
	}
	for _, part := range parts {
		key, value, _ := strings.Cut(part, "=")
		if !strings.HasPrefix(key, "x-") {
			return nil, fmt.Errorf("jsonschema_extras key %q would be published but not enforced; only x- keys are allowed", key)
		}
		if extras == nil {
			extras = map[string]any{}
		}
		if extras[key] = quotedLiteral(value); key != headerKeyword && checkFlag(value) == nil {
			extras[key] = rawLiteral([]byte(value))
		}
	}
	return extras, nil
}

func annotate(s *jsonschema.Schema, settings []setting, extras map[string]any) {
	for _, set := range settings {
		switch set.key {
		case "title":
			s.Title = set.value
		case "description":
			s.Description = set.value
		case "readOnly":
			s.ReadOnly = set.value == "true"
		case "writeOnly":
			s.WriteOnly = set.value == "true"
		}
	}
	if extras != nil {
		merged := map[string]any{}
		maps.Copy(merged, s.Extras)
		maps.Copy(merged, extras)
		s.Extras = merged
	}
}

// constrain returns a copy of n with the constraints among settings. Those
// that do not fit a list or a map pass to its elements.
func (p *planner) constrain(shared *node, settings []setting) (n *node, err error) {
	n = new(*shared)
	var own, inner []setting
	for _, s := range settings {
		switch types := tagKeyNamed(s.key).types; {
		case types == loose.Any:
		case n.keywords.Type != "" && types&loose.Named(n.keywords.Type) != 0:
			own = append(own, s)
		case n.kind == kindPointer || n.kind == kindSlice || n.kind == kindArray || n.kind == kindMap:
			inner = append(inner, s)
		default:
			return nil, fmt.Errorf("jsonschema tag %s applies to %v, which %v is not in JSON; remove it", s.key, types, n.typ)
		}
	}
	if inner != nil || n.kind == kindPointer {
		if n.elem, err = p.constrain(n.elem, inner); err != nil {
			return nil, err
		}
	}
	if own == nil {
		return n, nil
	}
	if err := p.narrowEnum(n, shared, valuesOf(own, "enum")); err != nil {
		return nil, err
	}
	readConstraints(&n.keywords, own)
	switch s := &n.keywords; {
	case s.UniqueItems && n.recursive:
		return nil, errors.New("uniqueItems on a recursive type would compare each level again; check it in the handler")
	case n.kind == kindArray && (*s.MinItems != uint64(n.typ.Len()) || *s.MaxItems != *s.MinItems):
		return nil, fmt.Errorf("%v has a fixed length; use a slice with minItems and maxItems", n.typ)
	case n.kind == kindTime && s.Format != "date-time" && s.Format != "date":
		return nil, errors.New("the format of a time.Time is date-time or date")
	}
	return n, n.compile()
}

// readConstraints has invopop read checked settings into s. It is shown one
// stand-in field, so that it never walks a type.
func readConstraints(s *jsonschema.Schema, settings []setting) {
	var parts []string
	for _, set := range settings {
		if set.key != "enum" && set != (setting{"uniqueItems", "false"}) {
			parts = append(parts, set.key+"="+strings.ReplaceAll(set.value, ",", `\,`))
		}
	}
	if parts == nil {
		return
	}
	standIn := reflect.StructField{
		Name: "F",
		Type: reflect.TypeFor[bool](),
		Tag:  reflect.StructTag("jsonschema:" + strconv.Quote(strings.Join(parts, ","))),
	}
	reflector := jsonschema.Reflector{
		Anonymous:        true,
		DoNotReference:   true,
		AdditionalFields: func(reflect.Type) []reflect.StructField { return []reflect.StructField{standIn} },
		Mapper: func(t reflect.Type) *jsonschema.Schema {
			if t == standIn.Type {
				return s
			}
			return nil
		},
	}
	description := s.Description // which invopop overwrites
	reflector.ReflectFromType(reflect.TypeFor[struct{}]())
	s.Description = description
}

// narrowEnum limits n to the values of its enum tags, each of which base must accept.
func (p *planner) narrowEnum(n, base *node, values []string) error {
	if values == nil {
		return nil
	}
	n.keywords.Enum, n.labels = nil, nil
	for _, text := range values {
		value, _, err := p.sample(base, "enum", []string{text})
		if err != nil {
			return err
		}
		n.keywords.Enum = append(n.keywords.Enum, rawLiteral(value))
		if base.labels != nil {
			i := slices.IndexFunc(base.keywords.Enum, func(e any) bool { return identity(literal(e)) == identity(value) })
			n.labels = append(n.labels, base.labels[i])
		}
	}
	return nil
}
