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
func NewReader(data []byte) *Reader { return newReader(data, false) }

// Reread is [NewReader] for JSON whose keys are known to be unique, and does not check them again.
func Reread(data []byte) *Reader { return newReader(data, true) }

func newReader(data []byte, anyKeys bool) *Reader {
	r := readers.Get().(*Reader)
	r.data, r.buffer, r.err = data, *bytes.NewBuffer(data), nil
	r.decoder.Reset(&r.buffer, lenientText, jsontext.AllowDuplicateNames(anyKeys))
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

// Stop ends the walk with an error.
func (r *Reader) Stop() { r.err = errStopped }

var errStopped = errors.New("stopped")

// Peek returns the first byte of the next value, '0' for any number, or 0 after an error.
func (r *Reader) Peek() byte {
	if r.err != nil {
		return 0
	}
	return byte(r.decoder.PeekKind())
}

// Value reads the next value or key. After an error it returns null.
func (r *Reader) Value() []byte {
	if r.err == nil {
		var value jsontext.Value
		if value, r.err = r.decoder.ReadValue(); r.err == nil {
			end := r.Offset()
			return r.data[end-len(value) : end : end]
		}
	}
	return []byte("null")
}

// Enter reads the bracket that opens an object or array.
func (r *Reader) Enter() {
	if r.err == nil {
		_, r.err = r.decoder.ReadToken()
	}
}

// More reports whether the open object or array goes on, and leaves it if not.
func (r *Reader) More() bool {
	if next := r.Peek(); next != '}' && next != ']' && next != 0 {
		return true
	}
	r.Enter()
	return false
}

// Offset counts the bytes read.
func (r *Reader) Offset() int { return int(r.decoder.InputOffset()) }

// Since returns the one value that was read after offset.
func (r *Reader) Since(offset int) []byte {
	end := r.Offset()
	return bytes.TrimLeft(r.data[offset:end:end], ",: \t\r\n")
}

// Rest returns the text from the next value on, and reads none of it.
func (r *Reader) Rest() []byte { return bytes.TrimLeft(r.data[r.Offset():], ",: \t\r\n") }

// Object reads the next value and returns its text. If it is an object, member
// is called with each key, and must read that key's value.
func (r *Reader) Object(member func(key []byte)) []byte {
	if r.Peek() != '{' {
		return r.Value()
	}
	r.Enter()
	start := r.Offset() - 1
	for r.More() {
		if key := r.Value(); r.err == nil {
			member(Unquote(key))
		}
	}
	if r.err != nil {
		return nil
	}
	return r.data[start:r.Offset():r.Offset()]
}

// Array reads the next value. If it is an array, element is called before each of its elements, and must read it.
func (r *Reader) Array(element func()) {
	if r.Peek() != '[' {
		r.Value()
		return
	}
	for r.Enter(); r.More(); {
		element()
	}
}

// Elements reads the next value, which must begin an array, and yields its elements.
func (r *Reader) Elements() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for r.Enter(); r.More(); {
			if element := r.Value(); r.err == nil && !yield(element) {
				return
			}
		}
	}
}

// Lookup returns the value at a path of keys in valid JSON, or nil.
func Lookup(data []byte, path ...string) []byte {
	for _, name := range path {
		r := NewReader(data)
		data = nil
		r.Object(func(key []byte) {
			if value := r.Value(); string(key) == name && r.err == nil {
				data = value
			}
		})
		r.Close()
	}
	return data
}
