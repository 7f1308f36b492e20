package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/internal/frame"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"

	smallBody   = 64 << 10 // is read without a share of RequestBytes
	trustedBody = 2 << 20  // is the most that a Content-Length alone reserves
)

var errUploadsFull = errors.New("too many large messages are arriving at once")

// uploads counts the bytes that are set aside for large bodies.
type uploads struct {
	limit int
	used  atomic.Int64
}

// take reserves bytes, if no more than ceiling are in use with them.
func (u *uploads) take(bytes, ceiling int) bool {
	if u.used.Add(int64(bytes)) <= int64(ceiling) {
		return true
	}
	u.used.Add(int64(-bytes))
	return false
}

// readBody returns a POST's message, or replies and returns false.
func (e *endpoint) readBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	if mediaType, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";"); !strings.EqualFold(strings.TrimSpace(mediaType), typeJSON) {
		fail(w, http.StatusUnsupportedMediaType, protocol.ID{}, jsonrpc.Invalid("Content-Type must be %s, not %.80q", typeJSON, mediaType))
		return nil, false
	}
	body, err := e.readAll(r.Body, r.ContentLength)
	_, tooLong := errors.AsType[*frame.TooLongError](err)
	switch {
	case err == nil:
		return frame.Trim(body), true
	case tooLong:
		fail(w, http.StatusRequestEntityTooLarge, protocol.ID{}, jsonrpc.Invalid("%v", err))
	case errors.Is(err, errUploadsFull):
		busy(w, protocol.ID{}, fmt.Sprintf("The server is busy: %v, for the limit of %d bytes. Try again shortly.", err, e.uploads.limit))
	default:
		fail(w, http.StatusBadRequest, protocol.ID{}, jsonrpc.Invalid("the body could not be read to its end"))
	}
	return nil, false
}

// readAll takes a share of RequestBytes as the body grows, so that slow senders cannot fill the memory.
// Bytes that are only announced get half of that at most, so that they cannot crowd out those that arrive.
func (e *endpoint) readAll(body io.Reader, length int64) ([]byte, error) {
	if length > int64(e.Limits.MessageBytes) {
		return nil, &frame.TooLongError{Limit: e.Limits.MessageBytes}
	}
	most, size := int(length)+1, min(int(length)+1, trustedBody) // one more, to meet the end
	if length <= 0 {
		most, size = e.Limits.MessageBytes+1, min(e.Limits.MessageBytes+1, 4<<10)
	}
	var data []byte
	var share int
	defer func() {
		if share > 0 {
			e.uploads.used.Add(int64(-share))
		}
	}()
	for ; len(data) < most; size = min(4*size, most) {
		switch {
		case size <= smallBody:
		case data == nil && !e.uploads.take(size, e.uploads.limit/2):
			size = smallBody
		case data != nil && !e.uploads.take(size-share, e.uploads.limit):
			return nil, errUploadsFull
		default:
			share = size
		}
		for data = append(make([]byte, 0, size), data...); len(data) < size; {
			n, err := body.Read(data[len(data):size])
			if data = data[:len(data)+n]; err != nil && len(data) < most {
				if errors.Is(err, io.EOF) {
					err = nil
				}
				return data, err
			}
		}
	}
	return nil, &frame.TooLongError{Limit: e.Limits.MessageBytes}
}

// accepts says which forms of reply a client takes.
type accepts struct{ json, events bool }

func acceptsOf(h http.Header) accepts {
	values := h["Accept"]
	if len(values) == 0 || len(values) == 1 && (values[0] == "" || values[0] == typeJSON+", "+typeEvents) {
		return accepts{true, true}
	}
	return accepts{allows(values, typeJSON, "application/*"), allows(values, typeEvents, "text/*")}
}

// allows goes by the most specific range that matches.
func allows(accept []string, mediaType, family string) bool {
	for _, wanted := range []string{mediaType, family, "*/*"} {
		for _, value := range accept {
			for item := range strings.SplitSeq(strings.ToLower(value), ",") {
				if name, parameters, _ := strings.Cut(item, ";"); strings.TrimSpace(name) == wanted {
					_, weight, _ := strings.Cut(parameters, "q=")
					q, err := strconv.ParseFloat(strings.TrimSpace(weight), 64)
					return err != nil || q > 0
				}
			}
		}
	}
	return false
}
