package schema

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// An encoder writes and checks JSON in one pass. It stops at the first problem.
type encoder struct {
	report.List
	out   []byte
	depth int // of refs and interfaces, through which every cycle passes
	style
}

// A style says what an encoder leaves undone.
type style struct {
	unchecked    bool // another schema checks the value
	bareIntegers bool // it writes even large ones as numbers
	omitUnset    bool // it leaves out a field that was not set, if null would say more
}

// foreignSchema is the style under a schema that was not derived from the plan.
var foreignSchema = style{unchecked: true, bareIntegers: true}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// encode appends v as JSON. Its error is never an *Error: the fault is not the caller's.
func encode(dst []byte, n *node, v reflect.Value, s style) ([]byte, error) {
	e := encoders.Get().(*encoder)
	e.out, e.style = dst, s
	e.value(n, v)
	out, err := e.out, errorOf(&e.List)
	e.out = nil
	e.Reset()
	encoders.Put(e)
	if err != nil {
		return dst, errors.New(err.Error())
	}
	return out, nil
}

func (e *encoder) value(n *node, v reflect.Value) {
	start := len(e.out)
	switch n.kind {
	case kindPointer:
		if v.IsNil() {
			e.out = append(e.out, "null"...)
		} else {
			e.value(n.elem, v.Elem())
		}
	case kindRef:
		e.descend(n.elem, v)
	case kindAny:
		e.dynamic(n, v)
	case kindCustom:
		outer := e.style
		e.unchecked, e.bareIntegers = true, true
		e.value(n.elem, v)
		e.style = outer
	case kindMapped:
		if w, err := n.adapter.to(v); err != nil {
			e.Addf("%v", err)
		} else if w.IsValid() {
			e.value(n.elem, w)
		} else {
			e.out = append(e.out, "null"...)
		}
	case kindUnion:
		e.member(n, v)
	case kindStruct:
		e.fields(n.object, v)
	case kindMap:
		e.entries(n, v)
	case kindSlice, kindArray:
		e.elements(n, v)
	default:
		e.leaf(n, v)
	}
	if n.rules != nil && !e.unchecked && e.Len() == 0 && (!n.nullable || e.out[start] != 'n') {
		e.check(n, v, e.out[start:])
	}
	const safeDigits = 15
	if len(e.out)-start > safeDigits && !e.bareIntegers && n.mayBeLarge() && isLarge(e.out[start:]) {
		e.out = append(slices.Insert(e.out, start, '"'), '"')
	}
}

// check applies the rules of n to v, which has been written.
func (e *encoder) check(n *node, v reflect.Value, written []byte) {
	switch n.kind {
	case kindString:
		n.rules.checkText(&e.List, v.String())
	case kindTime:
		// Its format holds already.
		if r := n.rules; r.enum != nil || r.pattern != nil || !r.length.isOpen() {
			n.rules.check(&e.List, written)
		}
	case kindSlice, kindArray:
		n.rules.items.check(&e.List, v.Len(), "item")
		n.rules.checkEnum(&e.List, written)
	default:
		n.rules.check(&e.List, written)
	}
}

func (e *encoder) descend(n *node, v reflect.Value) {
	const mostDepth = 1000
	if e.depth == mostDepth {
		e.Addf("nested more than %d deep; does the value contain itself?", mostDepth)
		return
	}
	e.depth++
	e.value(n, v)
	e.depth--
}

func (e *encoder) dynamic(holder *node, v reflect.Value) {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if !v.IsValid() {
		e.out = append(e.out, "null"...)
		return
	}
	n, err := planOf(v.Type(), writing, Options{Types: holder.types})
	if err != nil {
		e.Addf("%v", err)
		return
	}
	outer := e.unchecked
	e.unchecked = true // the published schema allows anything here
	e.descend(n, v)
	e.unchecked = outer
}

func (e *encoder) fields(o *object, v reflect.Value) {
	opening := byte('{')
	for i := 0; i < len(o.fields) && e.Len() == 0; i++ {
		f := &o.fields[i]
		value, err := v.FieldByIndexErr(f.index) // fails at a nil embedded pointer
		if err != nil || f.omitEmpty && isEmpty(value) || f.omitZero && isZero(value) || e.omitUnset && f.isUnset(value) {
			if f.required && !e.unchecked {
				e.Missing(f.name, "")
			}
			continue
		}
		e.out, opening = append(append(e.out, opening), f.key...), ','
		e.Enter(f.name)
		e.value(f.node, value)
		e.Leave()
	}
	if opening == '{' {
		e.out = append(e.out, '{')
	}
	e.out = append(e.out, '}')
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Array, reflect.Map, reflect.Slice, reflect.String:
		return v.Len() == 0
	case reflect.Struct:
		return false
	}
	return v.IsZero()
}

func isZero(v reflect.Value) bool {
	type zeroer interface{ IsZero() bool }
	switch t := v.Type(); {
	case t == reflect.TypeFor[time.Time]():
		moment, _ := reflect.TypeAssert[time.Time](v)
		return moment.IsZero()
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface:
		if v.IsNil() || !t.Implements(reflect.TypeFor[zeroer]()) {
			return v.IsNil()
		}
		held := reflect.ValueOf(v.Interface())
		return held.Kind() == reflect.Pointer && held.IsNil() || v.Interface().(zeroer).IsZero()
	case implements[zeroer](t):
		return pointerTo(v).(zeroer).IsZero()
	}
	return v.IsZero()
}

func (e *encoder) elements(n *node, v reflect.Value) {
	var seen distinct
	if n.keywords.UniqueItems && !e.unchecked {
		seen = distinct{}
	}
	e.out = append(e.out, '[')
	for i := 0; i < v.Len() && e.Len() == 0; i++ {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		start := len(e.out)
		e.EnterIndex(i)
		if e.value(n.elem, v.Index(i)); seen != nil && e.Len() == 0 {
			seen.check(&e.List, i, e.out[start:])
		}
		e.Leave()
	}
	e.out = append(e.out, ']')
}

// entries writes a map in the order of its keys.
func (e *encoder) entries(n *node, v reflect.Value) {
	if v.Len() == 0 {
		e.out = append(e.out, "{}"...)
		return
	}
	type entry struct {
		key   []byte
		value int
	}
	entries := make([]entry, 0, v.Len())
	key, values := reflect.New(n.key.typ).Elem(), reflect.MakeSlice(reflect.SliceOf(n.elem.typ), v.Len(), v.Len())
	out := e.out
	e.out = make([]byte, 0, 16*v.Len()) // the keys wait here
	for it := v.MapRange(); it.Next() && e.Len() == 0; {
		start := len(e.out)
		key.SetIterKey(it)
		e.value(n.key, key)
		values.Index(len(entries)).SetIterValue(it)
		entries = append(entries, entry{e.out[start:], len(entries)})
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	e.out = append(out, '{')
	for i := 0; i < len(entries) && e.Len() == 0; i++ {
		e.EnterKey(entries[i].key)
		if i > 0 {
			if e.out = append(e.out, ','); bytes.Equal(entries[i-1].key, entries[i].key) {
				e.Addf("two keys of the map are written the same")
			}
		}
		e.out = append(append(e.out, entries[i].key...), ':')
		e.value(n.elem, values.Index(entries[i].value))
		e.Leave()
	}
	e.out = append(e.out, '}')
}

func (e *encoder) leaf(n *node, v reflect.Value) {
	switch n.kind {
	case kindBool:
		e.out = strconv.AppendBool(e.out, v.Bool())
	case kindInt, kindUint, kindFloat, kindNumber:
		start := len(e.out)
		e.out = appendNumber(e.out, n, v)
		if n.kind == kindFloat && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)) {
			e.Addf("JSON cannot hold %v", v.Float())
		} else if n.kind == kindNumber && !isNumber(string(e.out[start:])) {
			e.Addf("%s is not a number", report.Quote(v.String()))
		}
	case kindString:
		e.out = rawjson.Quote(e.out, v.String())
	case kindBytes:
		e.out = append(base64.StdEncoding.AppendEncode(append(e.out, '"'), v.Bytes()), '"')
	case kindDuration:
		e.out = rawjson.Quote(e.out, time.Duration(v.Int()).String())
	case kindQuoted:
		start, bare := len(e.out), e.bareIntegers
		e.bareIntegers = true
		e.value(n.elem, v)
		e.out, e.bareIntegers = rawjson.Quote(e.out[:start], string(e.out[start:])), bare
	case kindTag:
		e.out = append(e.out, literal(n.keywords.Enum[0])...)
	default:
		if err := e.marshal(n, v); err != nil {
			e.Addf("%v", err)
		}
	}
}

func appendNumber(dst []byte, n *node, v reflect.Value) []byte {
	switch {
	case n.kind == kindInt:
		return strconv.AppendInt(dst, v.Int(), 10)
	case n.kind == kindUint:
		return strconv.AppendUint(dst, v.Uint(), 10)
	case n.kind == kindFloat:
		return rawjson.AppendFloat(dst, v.Float(), n.typ.Bits())
	case v.Len() == 0:
		return append(dst, '0')
	}
	return append(dst, v.String()...)
}

// marshal writes a value that its own type spells out.
func (e *encoder) marshal(n *node, v reflect.Value) (err error) {
	var text []byte
	switch n.kind {
	case kindTime:
		moment, _ := reflect.TypeAssert[time.Time](v)
		start := len(e.out) + 1
		if text, err = moment.AppendText(append(e.out, '"')); err != nil {
			return err
		}
		if n.keywords.Format == "date" {
			text = text[:start+len(time.DateOnly)]
		}
		e.out = append(text, '"')
	case kindURL:
		e.out = rawjson.Quote(e.out, pointerTo(v).(*url.URL).String())
	case kindText:
		marshaler, ok := pointerTo(v).(encoding.TextMarshaler)
		if !ok {
			return errors.New("the type needs a MarshalText method to match its UnmarshalText")
		}
		text, err = marshaler.MarshalText()
		e.out = rawjson.Quote(e.out, string(text))
	case kindCodec:
		if text, err = n.codec.Marshal(pointerTo(v)); err == nil {
			e.out, err = jsontext.AppendFormat(e.out, text, jsontext.AllowInvalidUTF8(true))
		}
	case kindRaw:
		if text = v.Bytes(); len(text) == 0 {
			text = json.RawMessage("null")
		}
		e.out, err = jsontext.AppendFormat(e.out, text, jsontext.AllowInvalidUTF8(true))
	default:
		text, err = rawjson.Marshal(pointerTo(v))
		e.out = append(e.out, text...)
	}
	return err
}
