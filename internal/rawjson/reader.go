package rawjson

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A Reader walks one JSON value in a single pass, checking its syntax and
// handing out parts of it that alias the input. The first error ends the walk.
type Reader struct {
	data    []byte
	buffer  bytes.Buffer
	decoder jsontext.Decoder
	err     error
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

// NewReader starts at the beginning of data. Call Close when done.
func NewReader(data []byte) *Reader {
	r := readers.Get().(*Reader)
	r.data, r.buffer, r.err = data, *bytes.NewBuffer(data), nil
	r.decoder.Reset(&r.buffer, lenientText)
	return r
}

// Close returns the first error, or one for text after the value. The Reader
// must not be used again.
func (r *Reader) Close() error {
	err := r.err
	if err == nil && len(bytes.TrimLeft(r.data[r.decoder.InputOffset():], " \t\r\n")) > 0 {
		err = errors.New("unexpected text after the JSON value")
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	r.data, r.buffer = nil, bytes.Buffer{}
	r.decoder.Reset(&r.buffer)
	readers.Put(r)
	return err
}

// IsDuplicate reports whether err is about a key that an object has twice.
func IsDuplicate(err error) bool { return errors.Is(err, jsontext.ErrDuplicateName) }

// AtObject reports whether the next value is an object.
func (r *Reader) AtObject() bool { return r.err == nil && r.decoder.PeekKind() == '{' }

// Value reads the next value. It returns nil after an error.
func (r *Reader) Value() []byte {
	if r.err != nil {
		return nil
	}
	value, err := r.decoder.ReadValue()
	if r.err = err; err != nil {
		return nil
	}
	end := int(r.decoder.InputOffset())
	return r.data[end-len(value) : end : end]
}

// Object reads the next value and returns its text. If it is an object, member
// is called with each key, and must read that key's value.
func (r *Reader) Object(member func(key []byte)) []byte {
	if !r.AtObject() {
		return r.Value()
	}
	_, r.err = r.decoder.ReadToken()
	start := r.decoder.InputOffset() - 1
	for r.err == nil && r.decoder.PeekKind() != '}' {
		if key := r.Value(); key != nil {
			member(Unquote(key))
		}
	}
	if r.err != nil {
		return nil
	}
	_, r.err = r.decoder.ReadToken()
	end := r.decoder.InputOffset()
	return r.data[start:end:end]
}

// Elements reads the next value, which must begin an array, and yields its elements.
func (r *Reader) Elements() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		_, r.err = r.decoder.ReadToken()
		for r.err == nil && r.decoder.PeekKind() != ']' {
			if element := r.Value(); element != nil && !yield(element) {
				return
			}
		}
		if r.err == nil {
			_, r.err = r.decoder.ReadToken()
		}
	}
}

// Lookup returns the value at a path of keys in valid JSON, or nil.
func Lookup(data []byte, path ...string) []byte {
	for _, name := range path {
		r := NewReader(data)
		data = nil
		r.Object(func(key []byte) {
			if value := r.Value(); string(key) == name {
				data = value
			}
		})
		r.Close()
	}
	return data
}
