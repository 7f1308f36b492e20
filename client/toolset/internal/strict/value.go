package strict

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// A value is JSON that keeps the order of its keys, in which a model writes its
// arguments, and the digits of its numbers. Its methods take nil for a missing value.
type value struct {
	text    []byte // of a scalar
	bracket byte   // '{' or '[', or 0 for a scalar
	members []member
}

// A member is a part of an object or, with no key, of an array.
type member struct {
	key   string
	value *value
}

func parse(data []byte) (*value, error) {
	return read(jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true)))
}

func read(d *jsontext.Decoder) (*value, error) {
	bracket := d.PeekKind()
	if bracket != '{' && bracket != '[' {
		text, err := d.ReadValue()
		return &value{text: text.Clone()}, err
	}
	v := &value{bracket: byte(bracket)}
	_, err := d.ReadToken()
	for err == nil && byte(d.PeekKind()) != v.closer() {
		var m member
		if bracket == '{' {
			key, err := d.ReadToken()
			if err != nil {
				return nil, err
			}
			m.key = key.String()
		}
		m.value, err = read(d)
		v.members = append(v.members, m)
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return v, err
}

func (v *value) closer() byte {
	if v.bracket == '{' {
		return '}'
	}
	return ']'
}

func literal(text string) *value { return &value{text: []byte(text)} }

func quoted(text string) *value { return &value{text: rawjson.Quote(nil, text)} }

func object(members ...member) *value { return &value{bracket: '{', members: members} }

func array(elements ...*value) *value {
	v := &value{bracket: '['}
	for _, element := range elements {
		v.members = append(v.members, member{value: element})
	}
	return v
}

// kind returns the JSON Schema type, with "number" for integers too.
func (v *value) kind() string {
	switch {
	case v == nil:
		return ""
	case v.bracket == '{':
		return "object"
	case v.bracket == '[':
		return "array"
	}
	switch v.text[0] {
	case '"':
		return "string"
	case 'n':
		return "null"
	case 't', 'f':
		return "boolean"
	}
	return "number"
}

func (v *value) all() []member {
	if v == nil {
		return nil
	}
	return v.members
}

func (v *value) get(key string) *value {
	for _, m := range v.all() {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

// set replaces or adds a member.
func (v *value) set(key string, to *value) {
	if at := slices.IndexFunc(v.members, func(m member) bool { return m.key == key }); at >= 0 {
		v.members[at].value = to
	} else {
		v.members = append(v.members, member{key, to})
	}
}

// remove takes a member out and returns it.
func (v *value) remove(key string) *value {
	removed := v.get(key)
	v.members = slices.DeleteFunc(v.members, func(m member) bool { return m.key == key })
	return removed
}

// strings returns the text of a string, or of each string in an array.
func (v *value) strings() (texts []string) {
	if v.kind() == "string" {
		return []string{string(rawjson.Unquote(v.text))}
	}
	for _, m := range v.all() {
		texts = append(texts, m.value.strings()...)
	}
	return texts
}

func (v *value) is(text string) bool { return v != nil && string(v.text) == text }

func (v *value) appendTo(dst []byte) []byte {
	if v.bracket == 0 {
		return append(dst, v.text...)
	}
	dst = append(dst, v.bracket)
	for i, m := range v.members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v.bracket == '{' {
			dst = append(rawjson.Quote(dst, m.key), ':')
		}
		dst = m.value.appendTo(dst)
	}
	return append(dst, v.closer())
}

func (v *value) canonical() string { return string(rawjson.Canonical(v.appendTo(nil))) }
