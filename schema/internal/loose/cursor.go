package loose

import (
	"bytes"
	"errors"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A Cursor steps through JSON whose keys are known to be unique. After an
// error, or Stop, it yields nothing.
type Cursor struct {
	data    []byte
	buffer  bytes.Buffer
	decoder jsontext.Decoder
	err     error
}

var (
	cursors    = sync.Pool{New: func() any { return new(Cursor) }}
	anyText    = jsontext.AllowInvalidUTF8(true)
	anyKeys    = jsontext.AllowDuplicateNames(true)
	errStopped = errors.New("stopped")
)

// Open starts at the beginning of data. Call Close when done.
func Open(data []byte) *Cursor {
	c := cursors.Get().(*Cursor)
	c.data, c.buffer, c.err = data, *bytes.NewBuffer(data), nil
	c.decoder.Reset(&c.buffer, anyText, anyKeys)
	return c
}

// Close reports whether the walk met neither bad syntax nor Stop. The Cursor
// must not be used again.
func (c *Cursor) Close() bool {
	ok := c.err == nil
	c.data, c.buffer = nil, bytes.Buffer{}
	c.decoder.Reset(&c.buffer)
	cursors.Put(c)
	return ok
}

// Stop ends the walk.
func (c *Cursor) Stop() { c.err = errStopped }

// Peek returns the first byte of the next value, or '0' for any number.
func (c *Cursor) Peek() byte {
	if c.err != nil {
		return 0
	}
	return byte(c.decoder.PeekKind())
}

// Value reads the next value or key, which aliases the input. After an error it returns null.
func (c *Cursor) Value() []byte {
	if c.err == nil {
		var value jsontext.Value
		if value, c.err = c.decoder.ReadValue(); c.err == nil {
			end := c.Offset()
			return c.data[end-len(value) : end : end]
		}
	}
	return []byte("null")
}

// Enter reads the bracket that opens an object or array.
func (c *Cursor) Enter() {
	if c.err == nil {
		_, c.err = c.decoder.ReadToken()
	}
}

// More reports whether the open object or array goes on, and leaves it if not.
func (c *Cursor) More() bool {
	if next := c.Peek(); next != '}' && next != ']' && next != 0 {
		return true
	}
	c.Enter()
	return false
}

// Offset counts the bytes read.
func (c *Cursor) Offset() int { return int(c.decoder.InputOffset()) }

// Since returns the one value that was read after offset.
func (c *Cursor) Since(offset int) []byte {
	return bytes.TrimLeft(c.data[offset:c.Offset()], ",: \t\r\n")
}
