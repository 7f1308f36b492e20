// Package column recognises the types that hold a database column which may be NULL, without importing any.
package column

import "reflect"

// A Column locates the fields of such a type.
type Column struct {
	Valid []int
	// Value is the only other field. Its Index is nil if there are several.
	Value reflect.StructField
}

// Of returns nil unless t is a struct with a field Valid and the methods Scan and Value, as sql.NullString is.
func Of(t reflect.Type) *Column {
	if t.Kind() != reflect.Struct || !reflect.PointerTo(t).Implements(reflect.TypeFor[interface{ Scan(any) error }]()) {
		return nil
	}
	valid, ok := t.FieldByName("Valid")
	if _, hasValue := reflect.PointerTo(t).MethodByName("Value"); !ok || !hasValue || valid.Type.Kind() != reflect.Bool {
		return nil
	}
	var values []reflect.StructField
	for _, f := range reflect.VisibleFields(t) {
		if f.Anonymous && f.Type.Kind() == reflect.Pointer {
			return nil // its fields may not be there
		}
		if f.IsExported() && f.Name != "Valid" && (!f.Anonymous || f.Type.Kind() != reflect.Struct || !holdsValid(f.Type)) {
			if len(valid.Index) > 1 && f.Index[0] != valid.Index[0] {
				return nil // a row that embeds a column
			}
			values = append(values, f)
		}
	}
	c := &Column{Valid: valid.Index}
	if len(values) == 1 {
		c.Value = values[0]
	}
	return c
}

func holdsValid(t reflect.Type) bool {
	_, ok := t.FieldByName("Valid")
	return ok
}
