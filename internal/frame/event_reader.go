package frame

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"time"
)

const (
	eventBufferSize = 4 << 10
	maxFieldSize    = 4 << 10 // of an event's name or id
)

// An EventReader reads server-sent events, with lines that end in LF, CRLF or CR.
type EventReader struct {
	// LastID is the id of the latest whole event that had one.
	LastID string
	// Retry is how long the server last asked a client to wait before it reconnects.
	Retry time.Duration

	in      io.Reader
	limit   int
	buffer  []byte // read and not yet parsed
	err     error  // what in returned after buffer
	started bool
	afterCR bool
}

// NewEventReader returns an EventReader for events with at most limit bytes of data.
func NewEventReader(r io.Reader, limit int) *EventReader {
	return &EventReader{in: r, limit: limit}
}

// Resume goes on with another stream. LastID and Retry are kept.
func (r *EventReader) Resume(in io.Reader) {
	*r = EventReader{LastID: r.LastID, Retry: r.Retry, in: in, limit: r.limit}
}

// Ended reports whether the stream is known to have no more to give.
func (r *EventReader) Ended() bool { return r.err != nil }

// Next returns the name and data, for the caller to keep, of the next event
// that has data. An event that the stream cuts short is dropped. No error,
// not even a *TooLongError, leaves the stream fit to read.
func (r *EventReader) Next() (name string, data []byte, err error) {
	id, hasData := r.LastID, false
	for {
		line, err := r.line()
		if err != nil {
			return "", nil, err
		}
		if len(line) == 0 {
			if r.LastID = id; len(data) > 0 {
				return eventName(name), data, nil
			}
			name, hasData = "", false
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if hasData {
				value = append(append(data, '\n'), value...)
			} else {
				value = slices.Clip(value)
			}
			if data, hasData = value, true; len(data) > r.limit {
				return "", nil, &TooLongError{r.limit, head(data), tail(data)}
			}
		case "event":
			name = string(value[:min(len(value), maxFieldSize)])
		case "id":
			if len(value) <= maxFieldSize && bytes.IndexByte(value, 0) < 0 {
				id = string(value)
			}
		case "retry":
			if millis, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				r.Retry = time.Duration(millis) * time.Millisecond
			}
		}
	}
}

func eventName(name string) string {
	if name == "" {
		return "message"
	}
	return name
}

// line returns the next line, which aliases a part of the buffer that is never written again.
func (r *EventReader) line() ([]byte, error) {
	for searched := 0; ; {
		if r.afterCR && len(r.buffer) > 0 {
			r.buffer, r.afterCR = bytes.TrimPrefix(r.buffer, []byte("\n")), false
		}
		end := lineEnd(r.buffer[searched:])
		if end < 0 {
			searched = len(r.buffer)
		} else {
			searched += end
		}
		line := r.buffer[:searched]
		if len(line) > r.limit+maxFieldSize {
			return nil, &TooLongError{r.limit, head(bytes.TrimPrefix(line, []byte("data:"))), tail(line)}
		}
		if end >= 0 {
			r.buffer, r.afterCR = r.buffer[searched+1:], r.buffer[searched] == '\r'
			if !r.started {
				line, r.started = bytes.TrimPrefix(line, []byte("\uFEFF")), true
			}
			return line, nil
		}
		if r.err != nil {
			return nil, r.err
		}
		r.fill()
	}
}

// lineEnd returns the index of the first CR or LF, or -1. It looks at one
// stretch at a time, so that a stream that lacks one of them is read in linear time.
func lineEnd(text []byte) int {
	offset := 0
	for stretch := range slices.Chunk(text, 1<<10) {
		end := bytes.IndexByte(stretch, '\n')
		if end >= 0 {
			stretch = stretch[:end]
		}
		if cr := bytes.IndexByte(stretch, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return offset + end
		}
		offset += len(stretch)
	}
	return -1
}

func (r *EventReader) fill() {
	if len(r.buffer) == cap(r.buffer) {
		r.buffer = append(make([]byte, 0, max(eventBufferSize, 2*len(r.buffer))), r.buffer...)
	}
	var n int
	n, r.err = r.in.Read(r.buffer[len(r.buffer):cap(r.buffer)])
	r.buffer = r.buffer[:len(r.buffer)+n]
}
