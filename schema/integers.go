package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/invopop/jsonschema"

	"github.com/mcpfunc/mcpfunc/internal/column"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
)

const mostSafeInteger = 1<<53 - 1 // of a float64

// integerRange returns the least and greatest values of an integer type.
func integerRange(n *node) (least, most json.Number) {
	spare := 64 - n.typ.Bits()
	if n.kind == kindUint {
		return "0", json.Number(strconv.FormatUint(math.MaxUint64>>spare, 10))
	}
	return json.Number(strconv.FormatInt(math.MinInt64>>spare, 10)), json.Number(strconv.FormatInt(math.MaxInt64>>spare, 10))
}

// addRange states the limits of a sized integer. Those of 64 bits go unsaid:
// hosts that read numbers as doubles would round them.
func addRange(s *jsonschema.Schema, n *node) {
	wide := n.typ.Bits() == 64
	if s.Enum != nil || wide && n.kind == kindInt {
		return
	}
	least, most := integerRange(n)
	if wide {
		most = ""
	}
	tighten(s, least, most)
}

// tighten narrows the bounds of s to least and, unless it is empty, most.
func tighten(s *jsonschema.Schema, least, most json.Number) {
	beyond := func(a, b json.Number, side int) bool {
		return a == "" || loose.ParseNumber([]byte(a)).Compare(loose.ParseNumber([]byte(b))) == side
	}
	if beyond(s.Minimum, least, -1) && beyond(s.ExclusiveMinimum, least, -1) {
		s.Minimum = least
	}
	if most != "" && beyond(s.Maximum, most, 1) && beyond(s.ExclusiveMaximum, most, 1) {
		s.Maximum = most
	}
}

// isSafe reports whether a schema keeps a number among the integers that a float64 holds exactly.
func isSafe(s *jsonschema.Schema) bool {
	large := func(bound json.Number) bool {
		value, err := bound.Float64()
		return err != nil || math.Abs(value) > mostSafeInteger
	}
	if s.Enum != nil {
		return !slices.ContainsFunc(s.Enum, func(value any) bool { return isLarge(literal(value)) })
	}
	return !large(cmp.Or(s.Minimum, s.ExclusiveMinimum)) && !large(cmp.Or(s.Maximum, s.ExclusiveMaximum))
}

// mayBeLarge reports whether n is for integers that a float64 cannot hold, which a result writes as strings.
func (n *node) mayBeLarge() bool {
	if n.kind == kindInt || n.kind == kindUint {
		return n.typ.Bits() == 64
	}
	return n.kind == kindNumber || n.kind == kindCustom && (n.keywords.Type == "integer" || n.isDecimalColumn())
}

// isDecimalColumn reports whether n is a column that writes numbers of any size, as pgtype.Numeric does.
func (n *node) isDecimalColumn() bool {
	s := &n.keywords
	if len(s.AnyOf) > 0 {
		s = s.AnyOf[0]
	}
	return s.Type == "number" && n.nullable && n.opaque && column.Of(n.typ) != nil && column.Of(n.typ).Value.Index == nil
}

// isLarge reports whether a JSON value is an integer, in digits, beyond those that a float64 holds exactly.
func isLarge(value []byte) bool {
	const most = "9007199254740991"
	digits := bytes.TrimPrefix(value, []byte("-"))
	return len(digits) >= len(most) && digits[0] >= '0' && loose.IsDigits(digits) && (len(digits) > len(most) || string(digits) > most)
}

// isForLarge tells int64 from int. An int64 argument also takes a string, since Gemini CLI cannot otherwise send back a large id.
func (n *node) isForLarge() bool {
	return n.kind != kindNumber && n.typ.Kind() != reflect.Int && n.typ.Kind() != reflect.Uint
}

// orDigits allows a string of digits beside the integers of s. A schema that shares types shares this too, if s has no more to say.
func (d *describer) orDigits(s *jsonschema.Schema) *jsonschema.Schema {
	s = either(s, &jsonschema.Schema{Type: "string", Pattern: `^-?[0-9]+$`})
	if len(d.shared) > 0 && len(s.AnyOf) == 2 && string(publish(s.AnyOf[0])) == `{"type":"integer"}` {
		const name = "big-int" // which no Go type can have
		d.include(jsonschema.Definitions{name: {AnyOf: s.AnyOf}})
		s.AnyOf, s.Ref = nil, "#/$defs/"+name
	}
	return s
}
