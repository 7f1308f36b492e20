package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
)

// A tagging is a slot and the tags that change it. Fields that have the same one share the result.
type tagging struct {
	node     *node
	dir      direction
	required bool

	settings, extras, header string
}

// tagged returns what becomes of a slot under the tags of its field.
func (p *planner) tagged(s slot, tag reflect.StructTag) (slot, error) {
	key := tagging{node: s.node, dir: p.dir, required: s.required, settings: tag.Get("jsonschema"), extras: tag.Get("jsonschema_extras")}
	if header, ok := tag.Lookup("header"); ok && p.dir == reading {
		key.header = headerKeyword + "=" + header
	}
	if key.settings == "" && key.extras == "" && key.header == "" {
		return s, nil
	}
	if cached, ok := p.types.taggings.Load(key); ok {
		return cached.(slot), nil
	}
	if err := p.applyTags(&s, key); err != nil {
		return s, err
	}
	p.types.taggings.Store(key, s)
	return s, nil
}

// applyTags gives f a node of its own, with the keywords that its tags set.
func (p *planner) applyTags(f *slot, tags tagging) error {
	settings, extras, err := parseTags(tags)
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
	if n.hasEmptyChoice() && p.dir == reading {
		f.required = false
	}
	if err := p.readSamples(f, settings); err != nil {
		return err
	}
	for _, s := range settings {
		switch s.key {
		case "required":
			f.required = s.value == "true"
		case "nullable":
			f.node.nullable = f.node.nullable || s.value == "true"
		case "oneof_required", "anyof_required":
			f.groups = append(f.groups, s)
		}
	}
	return nil
}

// parseTags returns a field's settings, and its keywords that only annotate: its header, and the rest of jsonschema_extras.
func parseTags(tags tagging) (settings []setting, extras map[string]any, err error) {
	if settings, err = parseSettings(tags.settings); err != nil {
		return nil, nil, err
	}
	values := map[string][]json.RawMessage{}
	for _, part := range append(splitTag(tags.extras), splitTag(tags.header)...) {
		switch key, value, _ := strings.Cut(part, "="); {
		case tagKeyNamed(key) != nil:
			more, err := parseSettings(strings.ReplaceAll(part, ",", `\,`))
			if settings = append(settings, more...); err != nil {
				return nil, nil, err
			}
		case !isAnnotation(key):
			return nil, nil, fmt.Errorf("jsonschema_extras key %q would be published but not enforced; use a hand-written schema", key)
		case key != headerKeyword && checkFlag(value) == nil:
			values[key] = append(values[key], []byte(value))
		default:
			values[key] = append(values[key], quotedText(value))
		}
	}
	extras = map[string]any{}
	for key, given := range values {
		if extras[key] = given[0]; len(given) > 1 {
			list, _ := rawjson.Marshal(given)
			extras[key] = rawLiteral(list)
		}
	}
	return settings, extras, nil
}

// isAnnotation reports whether JSON Schema gives a keyword no meaning, so that it may be published as it is.
func isAnnotation(keyword string) bool {
	for f := range reflect.TypeFor[jsonschema.Schema]().Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name == keyword {
			return false
		}
	}
	return keyword != "" && keyword[0] != '$' && !strings.HasPrefix(keyword, "unevaluated")
}

func annotate(s *jsonschema.Schema, settings []setting, extras map[string]any) {
	for _, set := range settings {
		switch set.key {
		case "title":
			s.Title = set.value
		case "description":
			s.Description = set.value
		case "deprecated":
			s.Deprecated = set.value == "true"
		case "readOnly":
			s.ReadOnly = set.value == "true"
		case "writeOnly":
			s.WriteOnly = set.value == "true"
		}
	}
	if len(extras) > 0 {
		merged := map[string]any{}
		maps.Copy(merged, s.Extras)
		maps.Copy(merged, extras)
		s.Extras = merged
	}
}

// constrain returns a copy of n with the constraints among settings. Those
// that do not fit a list or a map pass to its elements.
func (p *planner) constrain(shared *node, settings []setting) (n *node, err error) {
	if n, err = p.retype(shared, settings); err != nil {
		return nil, err
	}
	base := new(*n)
	var own, inner []setting
	for _, s := range settings {
		switch types := tagKeyNamed(s.key).types; {
		case types == loose.Any:
			if n.kind == kindPointer && strings.HasSuffix(s.key, "type") {
				inner = append(inner, s)
			}
		case n.kind == kindPointer || n.kind == kindMapped:
			inner = append(inner, s)
		case n.kind != kindRef && n.kind != kindCodec && types&loose.Named(n.keywords.Type) != 0:
			own = append(own, s)
		case n.kind == kindSlice || n.kind == kindArray || n.kind == kindMap || n.kind == kindQuoted:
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
	if n.keywords.Type == "" && n.kind != kindCustom { // no plan walks such a value
		if err := p.customize(n, new(jsonschema.Schema)); err != nil {
			return nil, err
		}
	}
	if err := p.narrowEnum(n, base, valuesOf(own, "enum")); err != nil {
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
	return n, p.compile(n)
}

// retype returns a copy of n that has the JSON types that its tags name, if they name any.
func (p *planner) retype(shared *node, settings []setting) (*node, error) {
	n := new(*shared)
	for _, set := range settings {
		s, names := new(jsonschema.Schema), strings.Split(set.value, ";")
		switch {
		case n.kind == kindPointer || set.key == "type" && set.value == n.carrier().keywords.Type:
			continue
		case set.key == "type":
			s.Type = set.value
		case set.key == "oneof_type":
			s.OneOf = schemasOfTypes(names)
		case set.key == "anyof_type":
			s.AnyOf = schemasOfTypes(names)
		default:
			continue
		}
		if err := p.customize(n, s); err != nil {
			return nil, fmt.Errorf("jsonschema tag %s: %w", set.key, err)
		}
	}
	return n, nil
}

// readConstraints reads checked settings into s.
func readConstraints(s *jsonschema.Schema, settings []setting) {
	numbers := map[string]*json.Number{
		"minimum": &s.Minimum, "maximum": &s.Maximum, "exclusiveMinimum": &s.ExclusiveMinimum, "exclusiveMaximum": &s.ExclusiveMaximum, "multipleOf": &s.MultipleOf,
	}
	counts := map[string]**uint64{"minLength": &s.MinLength, "maxLength": &s.MaxLength, "minItems": &s.MinItems, "maxItems": &s.MaxItems}
	for _, set := range settings {
		switch {
		case numbers[set.key] != nil:
			*numbers[set.key] = json.Number(set.value)
		case counts[set.key] != nil:
			count, _ := strconv.ParseUint(set.value, 10, 64)
			*counts[set.key] = &count
		case set.key == "pattern":
			s.Pattern = set.value
		case set.key == "format":
			s.Format = set.value
		case set.key == "uniqueItems":
			s.UniqueItems = set.value == "true"
		}
	}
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
