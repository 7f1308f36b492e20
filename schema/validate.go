package schema

import (
	"cmp"
	"slices"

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

func compileNested(s *jsonschema.Schema) (n *nestedRules, err error) {
	compile := func(s *jsonschema.Schema) *rules {
		r, failure := compileRules(s)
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
func (r *rules) shape() *loose.Shape {
	if r == nil || r.types == 0 {
		return nil
	}
	s := &loose.Shape{Types: r.types, Others: r.others.shape(), Items: r.elements.shape(), Properties: map[string]*loose.Shape{}}
	for _, name := range r.names {
		property := r.properties[name]
		s.Properties[name] = cmp.Or(property.shape(), &loose.Shape{})
		if property.fallback != nil {
			s.Defaults = append(s.Defaults, loose.Default{Name: name, Value: property.fallback})
		}
	}
	for _, branches := range [...][]*rules{r.anyOf, r.oneOf} {
		var union loose.Types
		for _, branch := range branches {
			union |= branch.types
		}
		s.Types &= cmp.Or(union, loose.Any)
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
		l.Expected("a match for one of the schemas under anyOf", value)
	}
	if r.oneOf != nil && countAccepting(r.oneOf, value) != 1 {
		l.Expected("a match for exactly one of the schemas under oneOf", value)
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
