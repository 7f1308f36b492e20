package loose

import (
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// A Shape is the part of a schema that guides conversion. Shapes may form
// cycles. A nil Shape leaves a value as it is.
type Shape struct {
	Types      Types
	Properties map[string]*Shape
	Others     *Shape // of members that Properties lacks
	Defaults   []Default
	Prefix     []*Shape
	Items      *Shape // of elements after Prefix
}

// A Default is the JSON that stands in for an absent member.
type Default struct {
	Name  string
	Value []byte
}

// Conform returns a copy of valid JSON with values converted to their declared
// types, unwanted null members dropped, and defaults added. It checks nothing.
func (s *Shape) Conform(value []byte) []byte {
	return s.rewrite(make([]byte, 0, len(value)), value, false)
}

// rewrite appends value, conformed. If it came out of a string, no object or
// array inside it may do so again.
func (s *Shape) rewrite(dst, value []byte, unwrapped bool) []byte {
	c := rawjson.Reread(value)
	defer c.Close()
	return s.next(dst, c, unwrapped)
}

func (s *Shape) next(dst []byte, c *rawjson.Reader, unwrapped bool) []byte {
	switch {
	case s == nil:
		return append(dst, c.Value()...)
	case c.Peek() == '{':
		return s.object(dst, c, unwrapped)
	case c.Peek() == '[':
		return s.array(dst, c, unwrapped)
	}
	want := s.Types
	if unwrapped {
		want &^= Array | Object
	}
	value, _ := Convert(c.Value(), want)
	if value[0] == '{' || value[0] == '[' {
		return s.rewrite(dst, value, true)
	}
	return append(dst, value...)
}

func (s *Shape) object(dst []byte, c *rawjson.Reader, unwrapped bool) []byte {
	dst = append(dst, '{')
	absent := slices.Clone(s.Defaults)
	for c.Enter(); c.More(); {
		key := c.Value()
		name := rawjson.Unquote(key)
		member, declared := s.Properties[string(name)]
		if !declared {
			member = s.Others
		}
		if declared && member.Types&Null == 0 && c.Peek() == 'n' {
			c.Value()
			continue
		}
		absent = slices.DeleteFunc(absent, func(d Default) bool { return d.Name == string(name) })
		dst = member.next(append(append(separate(dst), key...), ':'), c, unwrapped)
	}
	for _, d := range absent {
		dst = append(append(rawjson.Quote(separate(dst), d.Name), ':'), d.Value...)
	}
	return append(dst, '}')
}

func (s *Shape) array(dst []byte, c *rawjson.Reader, unwrapped bool) []byte {
	dst = append(dst, '[')
	c.Enter()
	for i := 0; c.More(); i++ {
		item := s.Items
		if i < len(s.Prefix) {
			item = s.Prefix[i]
		}
		dst = item.next(separate(dst), c, unwrapped)
	}
	return append(dst, ']')
}

// separate appends a comma, unless an object or array has just been opened.
func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}
