package schema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// nestedRules are the keywords that hold schemas. They check JSON text where
// no plan walks it: under a type that supplies its own schema.
type nestedRules struct {
	properties             map[string]*rules
	names, required        []string
	others, keys, elements *rules

	allOf, anyOf, oneOf []*rules
	not                 *rules
}

func (c ruleCompiler) compileNested(s *jsonschema.Schema) (n *nestedRules, err error) {
	compile := func(s *jsonschema.Schema) *rules {
		r, failure := c.compile(s)
		err = cmp.Or(err, failure)
		return r
	}
	each := func(list []*jsonschema.Schema) (all []*rules) {
		for _, s := range list {
			all = append(all, compile(cmp.Or(s, &jsonschema.Schema{})))
		}
		return all
	}
	n = &nestedRules{
		required: s.Required,
		others:   compile(s.AdditionalProperties),
		keys:     compile(s.PropertyNames),
		elements: compile(s.Items),
		allOf:    each(s.AllOf),
		anyOf:    each(s.AnyOf),
		oneOf:    each(s.OneOf),
		not:      compile(s.Not),
	}
	for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
		if n.properties == nil {
			n.properties = map[string]*rules{}
		}
		n.properties[pair.Key], n.names = compile(cmp.Or(pair.Value, &jsonschema.Schema{})), append(n.names, pair.Key)
	}
	return n, err
}

// shape returns what conversion needs to know of r.
func (r *rules) shape() *loose.Shape { return shapes{}.of(r) }

// shapes has the Shapes that are made or begun, since references may form cycles.
type shapes map[*rules]*loose.Shape

func (known shapes) of(r *rules) *loose.Shape {
	if r == nil || r.types == 0 || known[r] != nil {
		return known[r]
	}
	s := &loose.Shape{
		Types: r.types, Format: r.formatName(), Choices: r.words, NotEmpty: r.length.least > 0 || r.pattern != nil && !r.pattern.MatchString(""),
		Properties: map[string]*loose.Shape{}, Required: r.required,
	}
	known[r] = s
	s.Others, s.Items = known.of(r.others), known.of(r.elements)
	for _, name := range r.names {
		property := r.properties[name]
		s.Properties[name] = cmp.Or(known.of(property), &loose.Shape{})
		if property.fallback != nil {
			s.Defaults = append(s.Defaults, loose.Default{Name: name, Value: property.fallback})
		}
	}
	for _, branches := range [...][]*rules{r.anyOf, r.oneOf} {
		var choice []*loose.Shape
		for _, branch := range branches {
			choice = append(choice, cmp.Or(known.of(branch), &loose.Shape{}))
		}
		s.Choose(choice)
	}
	return s
}

// check validates a JSON value as it is. Nil rules allow anything.
func (r *rules) check(l *report.List, value []byte) {
	if r == nil {
		return
	}
	switch have := loose.TypeOf(value); {
	case r.types == 0:
		l.Addf("no value is allowed here")
		return
	case have&r.types == 0:
		l.Expected(r.expectation(), value)
		return
	case have == loose.String:
		r.checkText(l, string(rawjson.Unquote(value)))
	case have&loose.Real != 0:
		r.checkNumber(l, value)
	default:
		r.checkEnum(l, value)
	}
	switch value[0] {
	case '[':
		r.checkElements(l, value)
	case '{':
		r.checkMembers(l, value)
	}
	r.checkBranches(l, value)
}

func (r *rules) checkElements(l *report.List, array []byte) {
	c := rawjson.Reread(array)
	defer c.Close()
	count, seen := 0, distinct{}
	for c.Enter(); !l.Full() && c.More(); count++ {
		element := c.Value()
		l.EnterIndex(count)
		r.elements.check(l, element)
		if r.unique {
			seen.check(l, count, element)
		}
		l.Leave()
	}
	r.items.check(l, count, "item")
}

func (r *rules) checkMembers(l *report.List, object []byte) {
	c := rawjson.Reread(object)
	defer c.Close()
	count, missing := 0, slices.Clone(r.required)
	for c.Enter(); !l.Full() && c.More(); count++ {
		key, value := c.Value(), c.Value()
		name := string(rawjson.Unquote(key))
		missing = slices.DeleteFunc(missing, func(required string) bool { return required == name })
		l.Enter(name)
		r.keys.check(l, key)
		if property := r.properties[name]; property == nil && r.others != nil && r.others.types == 0 {
			l.Unknown(r.names)
		} else {
			cmp.Or(property, r.others).check(l, value)
		}
		l.Leave()
	}
	for _, name := range missing {
		l.Missing(name, cmp.Or(r.properties[name], &rules{}).expectation())
	}
	r.members.check(l, count, "key")
}

func (r *rules) checkBranches(l *report.List, value []byte) {
	for _, branch := range r.allOf {
		branch.check(l, value)
	}
	if r.not != nil && r.not.accepts(value) {
		l.Addf("%s is not allowed here", report.Excerpt(value))
	}
	if r.anyOf != nil && countAccepting(r.anyOf, value) == 0 {
		r.explainChoice(l, r.anyOf, "a match for one of the schemas under anyOf", value)
	}
	if count := countAccepting(r.oneOf, value); r.oneOf != nil && count != 1 {
		r.explainChoice(l, r.oneOf, "a match for exactly one of the schemas under oneOf", value)
	}
}

// explainChoice says what the branches want, where that can be said briefly.
func (r *rules) explainChoice(l *report.List, branches []*rules, otherwise string, value []byte) {
	var groups []string
	near := slices.DeleteFunc(slices.Clone(branches), func(b *rules) bool { return b.types&loose.TypeOf(value) == 0 })
	for _, b := range branches {
		if b.types == loose.Any && b.required != nil && b.names == nil {
			groups = append(groups, strings.Join(b.required, " with "))
		}
	}
	switch {
	case len(groups) == len(branches) && len(r.oneOf) == len(branches):
		l.Addf("expected exactly one of these: %s", report.Choices(groups))
	case len(groups) == len(branches):
		l.Addf("expected at least one of these: %s", report.Choices(groups))
	case len(near) == 1 && (value[0] == '{' || value[0] == '['):
		near[0].check(l, value)
	case r.oneOf == nil && r.types == loose.Any && value[0] != '{' && value[0] != '[':
		l.Expected(r.expectation(), value)
	default:
		l.Expected(otherwise, value)
	}
}

func (r *rules) accepts(value []byte) bool {
	var problems report.List
	r.check(&problems, value)
	return problems.Len() == 0
}

func countAccepting(branches []*rules, value []byte) (count int) {
	for _, branch := range branches {
		if branch.accepts(value) {
			count++
		}
	}
	return count
}
