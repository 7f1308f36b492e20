package schema

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/schema/internal/loose"
	"github.com/mcpfunc/mcpfunc/schema/internal/report"
)

// A mode says how much of the plan a decoder enforces.
type mode uint8

const (
	strict   mode = iota
	tolerant      // unknown keys pass
	bindOnly      // another schema has checked the value; it only has to fit its Go type
)

// A decoder converts, checks and stores JSON in one pass.
type decoder struct {
	report.List
	cursor   *rawjson.Reader
	mode     mode
	readOnly bool
	echo     *echo
	enclosed bool // it is inside an object or array that conversion made, and none in there may be made again
	scratch  []byte
	room     int // bytes that the value may yet take; decoding stops once it is negative
}

// A decoded value is bounded by the size of its JSON, since {} may stand for a struct of any width.
const (
	roomAtLeast = 16 << 20
	roomPerByte = 16
	mapBytes    = 256 // about what a small map takes
)

func (d *decoder) spend(bytes uintptr) { d.room -= int(bytes) }

// allocate points v at a new value, and returns that.
func (d *decoder) allocate(v reflect.Value) reflect.Value {
	t := v.Type().Elem()
	d.spend(t.Size())
	v.Set(reflect.New(t))
	return v.Elem()
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// run returns a new value of n's type, or an *Error.
func (d *decoder) run(n *node, data []byte) (reflect.Value, error) {
	room := roomAtLeast + roomPerByte*len(data)
	d.room = room
	v := reflect.New(n.typ).Elem()
	if d.read(n, data, v); d.room < 0 {
		d.Reset() // the other problems may come of stopping early
		d.Addf("too many items: once decoded they are over the limit of %d bytes; send fewer at a time", room)
	}
	if err := errorOf(&d.List); err != nil {
		return reflect.Value{}, err
	}
	return v, nil
}

// release keeps a decoder's buffers for another.
func (d *decoder) release() {
	const mostScratch = 4 << 20
	if d.Reset(); cap(d.scratch) <= mostScratch {
		decoders.Put(d)
	}
}

// read decodes data, and then goes back to the JSON that it was reading.
func (d *decoder) read(n *node, data []byte, v reflect.Value) {
	outer := d.cursor
	d.cursor = rawjson.Reread(data)
	d.value(n, v)
	if d.cursor.Close() != nil && !d.Full() {
		d.Addf("not valid JSON")
	}
	d.cursor = outer
}

// more reports whether to go on with the open object or array.
func (d *decoder) more() bool {
	if d.Full() || d.room < 0 {
		d.cursor.Stop()
	}
	return d.cursor.More()
}

// rulesOf returns the rules to enforce at n, or nil.
func (d *decoder) rulesOf(n *node) *rules {
	if d.mode == bindOnly {
		return nil
	}
	return n.rules
}

// value decodes the next value into v, which is zero and settable.
func (d *decoder) value(n *node, v reflect.Value) {
	if (n.nullable || d.mode == bindOnly) && d.cursor.Peek() == 'n' {
		d.echo.write(d.cursor.Value())
		d.null(n, v)
		return
	}
	switch n.kind {
	case kindPointer:
		d.value(n.elem, d.allocate(v))
	case kindRef:
		d.value(n.elem, v)
	case kindCustom:
		d.custom(n, v)
	case kindMapped:
		d.mapped(n, v)
	case kindAny:
		start := d.cursor.Offset()
		if value := d.dynamic(); value != nil {
			v.Set(reflect.ValueOf(value))
		}
		if d.echo != nil && d.room >= 0 {
			d.echo.write(d.cursor.Since(start))
		}
	case kindStruct, kindMap, kindUnion:
		d.container(n, v, '{', loose.Object)
	case kindSlice, kindArray:
		d.container(n, v, '[', loose.Array)
	default:
		value := d.cursor.Value()
		if d.leaf(n, value, v); d.echo != nil {
			d.echo.leaf(n, v, value)
		}
	}
}

func (d *decoder) custom(n *node, v reflect.Value) {
	value, outer, before := d.cursor.Value(), d.mode, d.Len()
	if outer != bindOnly {
		if value = n.shape.Conform(value, d.readOnly, &d.List); d.Len() == before {
			n.rules.check(&d.List, value)
		}
		if d.Len() > before {
			return
		}
	}
	d.mode = bindOnly
	d.read(n.elem, value, v)
	d.mode = outer
}

func (d *decoder) mapped(n *node, v reflect.Value) {
	start, before, mark := d.cursor.Offset(), d.Len(), d.echo.mark()
	w := reflect.New(n.elem.typ).Elem()
	if d.value(n.elem, w); d.Len() > before || d.room < 0 {
		return
	}
	if d.adapt(n, w, v, d.cursor.Since(start)); d.echo != nil && n.adapter.null == nil && d.Len() == before && !n.recursive { // or each level would be written again
		converted := bytes.TrimPrefix(bytes.Clone(d.echo.out[mark:]), []byte(","))
		d.echo.undo(mark)
		d.echo.leaf(n, v, converted)
	}
}

// adapt stores in v what w stands for.
func (d *decoder) adapt(n *node, w, v reflect.Value, sent []byte) {
	if err := n.adapter.from(w, v); err != nil {
		d.refused(sent, err)
	}
}

func (d *decoder) container(n *node, v reflect.Value, bracket byte, want loose.Types) {
	if d.cursor.Peek() != bracket {
		value := d.cursor.Value()
		if inner, ok := loose.Convert(value, want); ok && !d.enclosed {
			d.enclosed = true
			d.read(n, inner, v)
			d.enclosed = false
		} else {
			d.Expected(n.expectation(), value)
		}
		return
	}
	if n.kind == kindUnion {
		d.member(n.union, v)
		return
	}
	start, before := d.cursor.Offset(), d.Len()
	d.cursor.Enter()
	switch n.kind {
	case kindStruct:
		d.fields(n.object, v)
	case kindMap:
		d.entries(n, v)
	default:
		d.elements(n, v)
	}
	if r := d.rulesOf(n); r != nil && r.enum != nil && d.Len() == before {
		r.checkEnum(&d.List, fingerprint(n, v, d.cursor.Since(start)))
	}
}

func (d *decoder) fields(o *object, v reflect.Value) {
	var few [64]bool
	given := few[:]
	if len(o.fields) > len(few) {
		given = make([]bool, len(o.fields))
	}
	d.echo.write([]byte("{"))
	defer d.echo.write([]byte("}"))
	for next := 0; d.more(); {
		key := d.cursor.Value()
		if i, ok := o.find(key, next); ok {
			given[i], next = d.field(&o.fields[i], v), i+1
		} else if value := d.cursor.Value(); d.mode == strict {
			d.EnterKey(key)
			d.Unknown(o.names)
			d.Leave()
		} else if d.echo != nil && (d.mode == bindOnly || !o.resembles(key)) {
			d.echo.write(slices.Concat(key, []byte(":"), value))
		}
	}
	if d.mode == bindOnly {
		return
	}
	for i := range o.fields {
		switch f := &o.fields[i]; {
		case given[i]:
		case f.required:
			d.Missing(f.name, f.node.expectation())
		default:
			d.absent(f, v, true)
		}
	}
}

// field decodes the next value into a field of v, and reports whether that counts as given.
func (d *decoder) field(f *field, v reflect.Value) (given bool) {
	if !f.required && !f.node.nullable && d.cursor.Peek() == 'n' {
		d.cursor.Value()
		return false
	}
	start, before, mark, target := d.cursor.Offset(), d.Len(), d.echo.mark(), d.reach(f, v)
	d.Enter(f.name)
	defer d.Leave()
	d.echo.write(f.key)
	if d.value(f.node, target); d.Len() == before || f.required || d.room < 0 {
		return true
	}
	text, blank := loose.Blank(d.cursor.Since(start))
	if !blank {
		return true
	}
	target.SetZero()
	d.echo.undo(mark)
	if d.Truncate(before); !d.readOnly {
		loose.RefuseBlank(&d.List, text, f.node.nullable)
	}
	return false
}

// absent gives a field of v its default or, if it is a struct, those of its own fields.
// Only the outermost call looks behind embedded pointers, which may form a cycle.
func (d *decoder) absent(f *field, v reflect.Value, outermost bool) {
	n := f.node
	for n.kind == kindRef || n.kind == kindCustom {
		n = n.elem
	}
	switch {
	case f.preset.IsValid() && d.echo == nil:
		d.reach(f, v).Set(f.preset)
	case f.fallback != nil:
		d.echo.write(f.key)
		d.read(f.node, f.fallback, d.reach(f, v))
	case n.kind == kindStruct && (outermost || !f.behindPointer):
		if inner, err := v.FieldByIndexErr(f.index); err == nil {
			mark := d.echo.mark()
			d.echo.write(f.key)
			d.echo.write([]byte("{"))
			opened := d.echo.mark()
			for i := range n.object.fields {
				d.absent(&n.object.fields[i], inner, false)
			}
			if d.echo.write([]byte("}")); d.echo.mark() == opened+1 {
				d.echo.undo(mark)
			}
		}
	}
}

// resembles reports whether a reader that folds case, as encoding/json does, would take a key for a field.
func (o *object) resembles(key []byte) bool {
	text := string(rawjson.Unquote(key))
	return slices.ContainsFunc(o.names, func(name string) bool { return strings.EqualFold(name, text) })
}

// find returns the field for a JSON key. Keys mostly come in order, so it tries likely first.
func (o *object) find(key []byte, likely int) (int, bool) {
	if likely < len(o.fields) {
		if want := o.fields[likely].key; string(want[:len(want)-1]) == string(key) {
			return likely, true
		}
	}
	i, ok := o.byName[string(rawjson.Unquote(key))]
	return i, ok
}

// reach returns the field in v, making the embedded structs on the way.
func (d *decoder) reach(f *field, v reflect.Value) reflect.Value {
	for _, i := range f.index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				d.allocate(v)
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v
}

func (d *decoder) entries(n *node, v reflect.Value) {
	d.spend(mapBytes)
	v.Set(reflect.MakeMap(n.typ))
	key, value := reflect.New(n.key.typ).Elem(), reflect.New(n.elem.typ).Elem()
	d.echo.write([]byte("{"))
	defer d.echo.write([]byte("}"))
	for d.more() {
		quoted := d.cursor.Value()
		key.SetZero()
		value.SetZero()
		d.EnterKey(quoted)
		if n.key.kind == kindString && n.key.rules == nil && d.echo == nil {
			key.SetString(d.text(quoted))
		} else if d.read(n.key, quoted, key); v.MapIndex(key).IsValid() && d.Len() == 0 {
			d.Addf("another key means the same")
		}
		d.echo.write([]byte(":"))
		d.value(n.elem, value)
		d.Leave()
		d.spend(n.key.typ.Size() + n.elem.typ.Size())
		v.SetMapIndex(key, value)
	}
}

func (d *decoder) elements(n *node, v reflect.Value) {
	r, count := d.rulesOf(n), 0
	if n.kind == kindArray {
		r = n.rules // its length is not a matter of opinion
	}
	var seen distinct
	if r != nil && r.unique && d.mode != bindOnly {
		seen = distinct{}
	}
	d.echo.write([]byte("["))
	defer d.echo.write([]byte("]"))
	for ; d.more(); count++ {
		if r != nil && count >= r.items.most {
			d.cursor.Value()
			continue
		}
		if n.kind == kindSlice {
			if count == v.Cap() {
				v.Grow(max(count, 4))
			}
			d.spend(n.elem.typ.Size())
			v.SetLen(count + 1)
		}
		start, before := d.cursor.Offset(), d.Len()
		d.EnterIndex(count)
		d.value(n.elem, v.Index(count))
		if seen != nil && d.Len() == before {
			seen.check(&d.List, count, fingerprint(n.elem, v.Index(count), d.cursor.Since(start)))
		}
		d.Leave()
	}
	if count == 0 && n.kind == kindSlice {
		v.Set(reflect.MakeSlice(n.typ, 0, 0))
	}
	if r != nil {
		r.items.check(&d.List, count, "item")
	}
}

// fingerprint returns JSON by which to compare a decoded value: as converted
// if that can be written again, and otherwise as it was sent.
func fingerprint(n *node, v reflect.Value, sent []byte) []byte {
	if n.opaque {
		return sent
	}
	e := encoder{style: foreignSchema}
	e.value(n, v)
	return e.out
}
