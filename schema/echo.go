package schema

import (
	"reflect"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// An echo is the JSON of what a decoder has stored. Its methods do nothing if it is nil.
type echo struct{ out []byte }

// write appends a bracket, a key with its colon, or a value, after a comma if one is due.
func (e *echo) write(text []byte) {
	if e == nil {
		return
	}
	if last := len(e.out) - 1; last >= 0 && text[0] != '}' && text[0] != ']' && text[0] != ':' && e.out[last] != '{' && e.out[last] != '[' && e.out[last] != ':' {
		e.out = append(e.out, ',')
	}
	e.out = append(e.out, text...)
}

// leaf writes a value as its type spells it, or as it was sent if that spelling would be read as another value.
func (e *echo) leaf(n *node, v reflect.Value, sent []byte) {
	written, err := encode(nil, n, v, foreignSchema)
	if err == nil && n.kind != kindCodec && n.kind != kindTag && !n.kind.isPlainScalar() {
		if again, err := (&decoder{mode: bindOnly}).run(n, written); err != nil || !reflect.DeepEqual(again.Interface(), v.Interface()) {
			written = nil
		}
	}
	if err != nil || written == nil {
		written = rawjson.Canonical(sent)
	}
	e.write(written)
}

func (e *echo) mark() int {
	if e == nil {
		return 0
	}
	return len(e.out)
}

// undo removes what was written after a mark.
func (e *echo) undo(mark int) {
	if e != nil {
		e.out = e.out[:mark]
	}
}
