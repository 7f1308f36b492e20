// Package frame cuts byte streams into messages, for both ends of the wire:
// lines on a pipe, and server-sent events over HTTP.
package frame

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	readBufferSize = 64 << 10
	excerptSize    = 256
)

// A TooLongError reports a message that was skipped. Head and Tail are its two ends.
type TooLongError struct {
	Limit      int
	Head, Tail []byte
}

// ErrTooLong matches every TooLongError.
var ErrTooLong = errors.New("the message is too long")

func (*TooLongError) Unwrap() error { return ErrTooLong }

func (e *TooLongError) Error() string {
	return fmt.Sprintf("the message is over the limit of %d bytes", e.Limit)
}

// Trim removes the white space and byte-order mark around a message.
func Trim(message []byte) []byte {
	return bytes.Trim(bytes.TrimPrefix(message, []byte("\uFEFF")), " \t\r\n")
}

// A LineReader reads one message a line.
type LineReader struct {
	in       *bufio.Reader
	limit    int
	lastLong int // the size of the latest line that outgrew the buffer: a guess at the next
}

// NewLineReader returns a LineReader that skips messages of more than limit bytes.
func NewLineReader(r io.Reader, limit int) *LineReader {
	return &LineReader{in: bufio.NewReaderSize(r, readBufferSize), limit: limit}
}

// Buffered reports whether more input has arrived already.
func (r *LineReader) Buffered() bool { return r.in.Buffered() > 0 }

// HasLine reports whether a whole line of it has.
func (r *LineReader) HasLine() bool {
	arrived, _ := r.in.Peek(r.in.Buffered())
	return bytes.IndexByte(arrived, '\n') >= 0
}

// Next returns the next line that is not blank, trimmed, for the caller to
// keep. After a *TooLongError the line that follows can be read.
func (r *LineReader) Next() ([]byte, error) {
	for {
		line, err := r.line()
		if line = Trim(line); len(line) > r.limit {
			return nil, &TooLongError{r.limit, head(line), tail(line)}
		}
		if len(line) > 0 && (err == nil || errors.Is(err, io.EOF)) {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// Peek waits for input and, if that begins with a whole line within the limit, returns
// a trimmed copy and the size to Discard. It takes nothing, so a read may time out under it.
func (r *LineReader) Peek() (line []byte, size int) {
	_, _ = r.in.Peek(1) // Next meets a lasting error again
	arrived, _ := r.in.Peek(r.in.Buffered())
	if size = bytes.IndexByte(arrived, '\n') + 1; size > r.limit {
		return nil, 0
	}
	return bytes.Clone(Trim(arrived[:size])), size
}

// Discard passes over a line that Peek returned.
func (r *LineReader) Discard(size int) { _, _ = r.in.Discard(size) }

func (r *LineReader) line() ([]byte, error) {
	const slack = len("\uFEFF\r\n")
	chunk, err := r.in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return bytes.Clone(chunk), err
	}
	line := append(make([]byte, 0, max(r.lastLong, 2*len(chunk))), chunk...)
	for errors.Is(err, bufio.ErrBufferFull) {
		chunk, err = r.in.ReadSlice('\n')
		if len(line)+len(chunk)-slack > r.limit {
			return nil, r.skip(head(line), append(tail(line), chunk...), err)
		}
		if len(line)+len(chunk) > cap(line) {
			line = append(make([]byte, 0, 2*cap(line)), line...)
		}
		line = append(line, chunk...)
	}
	r.lastLong = len(line) + len(line)/64
	if cap(line) > 2*len(line) { // a wrong guess must not be held for as long as the request
		line = bytes.Clone(line)
	}
	return line, err
}

func (r *LineReader) skip(start, end []byte, err error) error {
	for errors.Is(err, bufio.ErrBufferFull) {
		var chunk []byte
		chunk, err = r.in.ReadSlice('\n')
		end = append(tail(end), chunk[max(0, len(chunk)-excerptSize):]...)
	}
	return &TooLongError{r.limit, Trim(start), Trim(tail(end))}
}

func head(b []byte) []byte { return bytes.Clone(b[:min(len(b), excerptSize)]) }
func tail(b []byte) []byte { return bytes.Clone(b[max(0, len(b)-excerptSize):]) }
