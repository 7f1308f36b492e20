package handwritten

import (
	"maps"
	"math/big"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// An explainer puts the validator's tree of errors in the words that derived schemas use.
type explainer struct {
	*report.List
	root    any
	schemas map[string]*jsonschema.Schema // by location
}

func (e explainer) explain(failure *jsonschema.ValidationError) {
	if e.Full() {
		return
	}
	switch k := failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		slices.SortStableFunc(failure.Causes, func(a, b *jsonschema.ValidationError) int {
			return slices.Compare(a.InstanceLocation, b.InstanceLocation)
		})
		for _, cause := range failure.Causes {
			e.explain(cause)
		}
	case *kind.AnyOf:
		e.explainChoice(failure)
	case *kind.OneOf:
		if k.Subschemas == nil {
			e.explainChoice(failure)
			return
		}
		e.at(failure, func(any) { e.Addf("matches more than one of the schemas under oneOf") })
	default:
		e.at(failure, func(value any) { e.describe(failure, value) })
	}
}

// explainChoice explains the alternatives that at least have the value's type.
func (e explainer) explainChoice(failure *jsonschema.ValidationError) {
	var types loose.Types
	var near []*jsonschema.ValidationError
	for _, cause := range failure.Causes {
		inner := cause
		for len(inner.Causes) == 1 {
			inner = inner.Causes[0]
		}
		if k, ok := inner.ErrorKind.(*kind.Type); ok && len(inner.InstanceLocation) == len(failure.InstanceLocation) {
			types |= typesNamed(k.Want)
		} else {
			near = append(near, cause)
		}
	}
	if len(near) != 1 {
		e.at(failure, func(value any) {
			if len(near) == 0 {
				e.Expected(types.String(), excerptOf(value))
			} else {
				e.Addf("matches none of %d alternatives; fix the problems of any one, which follow", len(near))
			}
		})
	}
	for _, cause := range near {
		e.explain(cause)
	}
}

// at calls add with the report at the place of a failure, and the value there.
func (e explainer) at(failure *jsonschema.ValidationError, add func(value any)) {
	value := e.root
	for _, step := range failure.InstanceLocation {
		array, _ := value.([]any)
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(array) {
			e.EnterIndex(i)
			value = array[i]
		} else {
			e.Enter(step)
			object, _ := value.(map[string]any)
			value = object[step]
		}
	}
	add(value)
	for range failure.InstanceLocation {
		e.Leave()
	}
}

func (e explainer) describe(failure *jsonschema.ValidationError, value any) {
	if want := wanted(failure.ErrorKind); want != "" {
		e.Expected(want, excerptOf(value))
		return
	}
	switch k := failure.ErrorKind.(type) {
	case *kind.Required:
		e.missing(k.Missing, "")
	case *kind.DependentRequired:
		e.missing(k.Missing, "it together with "+report.Quote(k.Prop))
	case *kind.Dependency:
		e.missing(k.Missing, "it together with "+report.Quote(k.Prop))
	case *kind.AdditionalProperties:
		e.unknown(k.Properties, e.schemas[failure.SchemaURL])
	case *kind.PropertyNames:
		e.Addf("the key %s does not match the schema under propertyNames", report.Quote(k.Property))
	case *kind.UniqueItems:
		e.EnterIndex(k.Duplicates[1])
		e.Repeats(k.Duplicates[0])
		e.Leave()
	case *kind.FalseSchema, *kind.Not:
		e.Addf("%s is not allowed here", report.Excerpt(excerptOf(value)))
	default:
		if !e.describeSize(k) {
			e.Addf("does not satisfy the keyword %s", report.Choices(k.KeywordPath()))
		}
	}
}

func (e explainer) missing(names []string, want string) {
	for _, name := range names {
		e.Missing(name, want)
	}
}

func (e explainer) unknown(names []string, s *jsonschema.Schema) {
	var valid []string
	if s != nil {
		valid = slices.Sorted(maps.Keys(s.Properties))
	}
	slices.Sort(names)
	for i := 0; i < len(names) && !e.Full(); i++ {
		e.Enter(names[i])
		if s == nil || len(s.PatternProperties) > 0 {
			e.Addf("unknown key")
		} else {
			e.Unknown(valid)
		}
		e.Leave()
	}
}

func (e explainer) describeSize(failure jsonschema.ErrorKind) bool {
	switch k := failure.(type) {
	case *kind.MinLength:
		e.Size("at least", k.Want, "character", k.Got)
	case *kind.MaxLength:
		e.Size("at most", k.Want, "character", k.Got)
	case *kind.MinItems:
		e.Size("at least", k.Want, "item", k.Got)
	case *kind.MaxItems:
		e.Size("at most", k.Want, "item", k.Got)
	case *kind.MinProperties:
		e.Size("at least", k.Want, "key", k.Got)
	case *kind.MaxProperties:
		e.Size("at most", k.Want, "key", k.Got)
	default:
		return false
	}
	return true
}

// wanted describes the value that a keyword asks for, or returns "".
func wanted(failure jsonschema.ErrorKind) string {
	switch k := failure.(type) {
	case *kind.Type:
		return typesNamed(k.Want).String()
	case *kind.Const:
		return string(jsonOf(k.Want))
	case *kind.Enum:
		choices := make([]string, len(k.Want))
		for i, choice := range k.Want {
			choices[i] = string(jsonOf(choice))
		}
		return "one of " + report.Choices(choices)
	case *kind.Pattern:
		return "a match for the pattern " + k.Want
	case *kind.Format:
		return "the format " + k.Want
	case *kind.Minimum:
		return "at least " + decimal(k.Want)
	case *kind.Maximum:
		return "at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "a multiple of " + decimal(k.Want)
	case *kind.Contains:
		return "an item that matches the schema under contains"
	}
	return ""
}

func decimal(n *big.Rat) string {
	places, _ := n.FloatPrec()
	return n.FloatString(places)
}

// excerptOf returns as much of the JSON of a value as a message shows.
func excerptOf(value any) []byte {
	switch value.(type) {
	case map[string]any:
		return []byte("{}")
	case []any:
		return []byte("[]")
	}
	return jsonOf(value)
}

// index adds s, and the schemas under it, by location.
func index(all map[string]*jsonschema.Schema, schemas ...*jsonschema.Schema) {
	for _, s := range schemas {
		if s == nil || all[s.Location] != nil {
			continue
		}
		all[s.Location] = s
		others, _ := s.AdditionalProperties.(*jsonschema.Schema)
		items, _ := s.Items.(*jsonschema.Schema)
		index(all, s.Ref, s.Then, s.Else, s.Items2020, others, items)
		index(all, slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, slices.Collect(maps.Values(s.Properties)))...)
	}
}
