package schema

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// expectation describes a valid value for n in a few words.
func (n *node) expectation() string {
	switch n = n.carrier(); {
	case n.rules != nil && (n.rules.enum != nil || n.rules.format != nil || n.kind == kindCustom):
		return n.rules.expectation()
	case n.kind == kindDuration:
		return `a duration such as "1m30s" or "PT1M30S"`
	case n.kind == kindBytes:
		return "a base64 string"
	}
	return loose.Named(n.keywords.Type).String()
}

// leaf converts, checks and stores a value that the plan does not look inside.
func (d *decoder) leaf(n *node, value []byte, v reflect.Value) {
	switch n.kind {
	case kindRaw:
		v.SetBytes(bytes.Clone(value))
	case kindJSON:
		d.unmarshal(n, value, v)
	case kindCodec:
		d.withCodec(n.codec, value, v)
	case kindTag: // the union has read it
	case kindBool:
		converted, ok := loose.Convert(value, loose.Boolean)
		if !ok {
			d.Expected(n.expectation(), value)
			return
		}
		v.SetBool(converted[0] == 't')
		if r := d.rulesOf(n); r != nil {
			r.checkEnum(&d.List, converted)
		}
	case kindInt, kindUint, kindFloat, kindNumber:
		d.number(n, value, v)
	default:
		converted, ok := loose.Convert(value, loose.String)
		if !ok || n.kind == kindBytes && value[0] != '"' {
			loose.Refuse(&d.List, n.expectation(), value)
			return
		}
		d.string(n, converted, v)
	}
}

func (d *decoder) unmarshal(n *node, value []byte, v reflect.Value) {
	// The method gets a copy, since some keep what they are given.
	err := rawjson.Unmarshal(bytes.Clone(value), pointerTo(v))
	if err != nil && value[0] == '"' {
		if bare, ok := loose.Convert(value, loose.Real|loose.Boolean|loose.Object); ok { // as a prompt's argument arrives
			if v.SetZero(); rawjson.Unmarshal(bytes.Clone(bare), pointerTo(v)) == nil {
				value, err = bare, nil
			}
		}
	}
	if err != nil {
		if wrapper, ok := errors.AsType[*jsonv2.SemanticError](err); ok && wrapper.Err != nil {
			err = wrapper.Err
		}
		d.refused(value, err)
	} else if r := d.rulesOf(n); r != nil {
		r.checkEnum(&d.List, value)
	}
}

// refused reports why a type's own method did not take a value.
func (d *decoder) refused(value []byte, err error) {
	const mostReason = 200
	d.Addf("%s is not valid: %s", report.Excerpt(value), strings.Join(strings.Fields(report.Cut(err.Error(), mostReason)), " "))
}

func (d *decoder) number(n *node, value []byte, v reflect.Value) {
	want := loose.Real
	if n.kind == kindInt || n.kind == kindUint {
		want = loose.Integer
	}
	number, ok := loose.Convert(value, want)
	if !ok {
		loose.Refuse(&d.List, n.expectation(), value)
		return
	}
	if n.typ == reflect.TypeFor[fs.FileMode]() && len(value) > len(`"00"`) && bytes.HasPrefix(value, []byte(`"0`)) {
		d.Expected("a decimal integer, such as 420 for the octal 0644", value)
		return
	}
	if !setNumber(n, number, v) {
		d.Expected(n.numberRange(), value)
		return
	}
	if r := d.rulesOf(n); r != nil {
		// What counts is the number that the handler gets, after any rounding.
		d.scratch = appendNumber(d.scratch[:0], n, v)
		r.checkNumber(&d.List, d.scratch)
	}
}

// setNumber stores a JSON number, and reports whether it is in the range of v.
func setNumber(n *node, number []byte, v reflect.Value) bool {
	switch n.kind {
	case kindInt:
		i, err := strconv.ParseInt(string(number), 10, n.typ.Bits())
		v.SetInt(i)
		return err == nil
	case kindUint:
		u, err := strconv.ParseUint(string(number), 10, n.typ.Bits())
		if err != nil {
			return string(number) == "-0"
		}
		v.SetUint(u)
	case kindFloat:
		f, err := strconv.ParseFloat(string(number), n.typ.Bits())
		v.SetFloat(f)
		return err == nil
	default:
		v.SetString(string(number))
	}
	return true
}

func (n *node) numberRange() string {
	if n.kind == kindFloat {
		return fmt.Sprintf("a number that fits a %d-bit float", n.typ.Bits())
	}
	least, most := integerRange(n)
	return fmt.Sprintf("an integer from %s to %s", least, most)
}

// unquote returns the text of a JSON string, which is good until the next call.
func (d *decoder) unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted) && quoted[0] == '"' {
		return quoted[1 : len(quoted)-1]
	}
	d.scratch, _ = jsontext.AppendUnquote(d.scratch[:0], quoted) // bad text becomes U+FFFD
	return d.scratch
}

func (d *decoder) text(quoted []byte) string { return string(d.unquote(quoted)) }

// string stores a JSON string in any of the kinds that travel as one.
func (d *decoder) string(n *node, quoted []byte, v reflect.Value) {
	r, before := d.rulesOf(n), d.Len()
	if n.kind == kindBytes && r == nil {
		d.base64(n, quoted, v)
		return
	}
	text := d.text(quoted)
	if r != nil {
		if r.knows(text) {
			r.checkSpelling(&d.List, text)
		} else if respelt := loose.Respell(text, r.formatName(), r.words); r.knows(respelt) {
			text = respelt
			r.checkSpelling(&d.List, text)
		} else {
			r.checkText(&d.List, text)
		}
		if d.Len() > before {
			return
		}
	}
	switch n.kind {
	case kindString:
		v.SetString(text)
	case kindBytes:
		d.base64(n, quoted, v)
	case kindText:
		if err := pointerTo(v).(encoding.TextUnmarshaler).UnmarshalText([]byte(text)); err != nil {
			d.refused(quoted, err)
		}
	case kindQuoted:
		if inner := jsontext.Value(text); inner.IsValid() {
			d.leaf(n.elem, bytes.TrimSpace(inner), v)
		} else {
			d.Expected(n.elem.expectation()+" as JSON inside a string", quoted)
		}
	default:
		if !setParsed(n, text, v) {
			d.Expected(n.expectation(), quoted)
		}
	}
}

// base64 takes either alphabet, padded or not.
func (d *decoder) base64(n *node, quoted []byte, v reflect.Value) {
	text, alphabet := bytes.TrimRight(d.unquote(quoted), "=\r\n"), base64.RawStdEncoding
	if bytes.IndexByte(text, '-') >= 0 || bytes.IndexByte(text, '_') >= 0 {
		alphabet = base64.RawURLEncoding
	}
	data, err := alphabet.AppendDecode([]byte{}, text)
	if err != nil {
		d.Expected(n.expectation(), quoted)
	}
	v.SetBytes(data)
}

// setParsed stores a time, a duration or a URL, and reports whether text is one.
func setParsed(n *node, text string, v reflect.Value) bool {
	var err error
	switch target := pointerTo(v).(type) {
	case *time.Time:
		if *target, err = parseTime(n.timeLayout(), text); err != nil { // under another schema, no rules have respelt it
			*target, err = parseTime(n.timeLayout(), loose.Respell(text, n.keywords.Format, nil))
		}
	case *time.Duration:
		*target, err = loose.ParseDuration(text)
	case *url.URL:
		err = target.UnmarshalBinary([]byte(text))
	}
	return err == nil
}

func (n *node) timeLayout() string {
	if n.keywords.Format == "date" {
		return time.DateOnly
	}
	return time.RFC3339Nano
}

// dynamic decodes the next value as encoding/json fills an any, except that an
// integer beyond the precision of a float64 is a json.Number.
func (d *decoder) dynamic() any {
	const anyBytes = 24
	d.spend(anyBytes)
	switch d.cursor.Peek() {
	case '{':
		object := map[string]any{}
		d.spend(mapBytes)
		for d.cursor.Enter(); d.more(); {
			key := d.text(d.cursor.Value())
			object[key] = d.dynamic()
		}
		return object
	case '[':
		array := []any{}
		for d.cursor.Enter(); d.more(); {
			array = append(array, d.dynamic())
		}
		return array
	}
	switch value := d.cursor.Value(); value[0] {
	case '"':
		return d.text(value)
	case 'n':
		return nil
	case 't', 'f':
		return value[0] == 't'
	default:
		number, err := strconv.ParseFloat(string(value), 64)
		if err != nil || loose.IsDigits(value) && max(number, -number) > mostSafeInteger {
			return json.Number(value)
		}
		return number
	}
}
