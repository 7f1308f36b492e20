package schema

import (
	"fmt"
	"reflect"
)

// Has reports whether t is an enum, a union, a mapped type or a Codec's. ts may be nil.
func (ts *Types) Has(t reflect.Type) bool {
	return ts != nil && (ts.builders[t] != nil || ts.codecOf(t) != nil)
}

// Marshal writes arguments as a server with these types reads them, and leaves their constraints to it.
// It omits a field that is unset, where null would mean "clear". ts may be nil.
func (ts *Types) Marshal(arguments any) ([]byte, error) {
	if arguments == nil {
		return []byte("null"), nil
	}
	plan, err := planOf(reflect.TypeOf(arguments), writing, Options{Types: ts})
	if err != nil {
		return nil, err
	}
	return encode(make([]byte, 0, 128), plan, reflect.ValueOf(arguments), style{unchecked: true, bareIntegers: true, omitUnset: true})
}

// Unmarshal reads what a server with these types wrote, which must be valid JSON, and sets the value that
// pointer points to. It checks no constraint, adds no default, and ignores unknown keys. ts may be nil.
func (ts *Types) Unmarshal(data []byte, pointer any) error {
	target := reflect.ValueOf(pointer)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("cannot set a %T; give a pointer that is not nil", pointer)
	}
	plan, err := planOf(target.Type().Elem(), reading, Options{Types: ts})
	if err != nil {
		return err
	}
	v, err := (&decoder{mode: bindOnly}).run(plan, data)
	if err == nil {
		target.Elem().Set(v)
	}
	return err
}
