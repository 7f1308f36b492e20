package bind

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

var resultType = reflect.TypeFor[protocol.Result]()

// isText reports whether t is a string that has no encoding of its own.
func isText(t reflect.Type) bool { return t.Kind() == reflect.String && !encodesItself(t) }

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !encodesItself(t)
}

func encodesItself(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// holds reports whether t is a T, a pointer to one, or a slice of either.
func holds[T any](t reflect.Type) bool {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return indirect(t).AssignableTo(reflect.TypeFor[T]())
}

// collect copies the Ts out of a value whose type holds them.
func collect[T any](v reflect.Value) ([]T, error) {
	if v.Kind() != reflect.Slice {
		one, err := single[T](v)
		return []T{one}, err
	}
	all := make([]T, v.Len())
	for i := range all {
		var err error
		if all[i], err = single[T](v.Index(i)); err != nil {
			return nil, fmt.Errorf("element %d of the result is nil", i)
		}
	}
	return all, nil
}

// single copies the T that v is, or points to.
func single[T any](v reflect.Value) (one T, err error) {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		if v.IsNil() {
			return one, schema.ErrNilResult
		}
		v = v.Elem()
	}
	one, ok := reflect.TypeAssert[T](v)
	if !ok {
		return one, fmt.Errorf("the result is a %v, not a %T", v.Type(), one)
	}
	return one, nil
}

// isWhole reports whether t is the whole result T, a pointer to it, or protocol.Result.
func isWhole[T any](t reflect.Type) bool {
	return indirect(t) == reflect.TypeFor[T]() || t == resultType
}

// checkNotForAnother keeps a result that is meant for another kind of func from being encoded as plain JSON.
func (h *Handler) checkNotForAnother(kind string) error {
	t := h.fn.result
	if reflect.PointerTo(indirect(t)).Implements(resultType) || holds[protocol.PromptMessage](t) {
		return fmt.Errorf("a %v cannot return %v", kind, t)
	}
	return nil
}

var errNoResult = errors.New("it returns no value; return what the caller is to get")

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// encodeWith returns v as JSON, in a string of just its size.
func encodeWith(appendJSON func([]byte, reflect.Value) ([]byte, error), v reflect.Value) (_ string, err error) {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer, err = appendJSON((*buffer)[:0], v)
	return string(*buffer), err
}
