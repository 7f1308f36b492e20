package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/frame"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"

	smallBody   = 64 << 10 // is never refused for want of room
	trustedBody = 2 << 20  // is the most that a Content-Length alone reserves
)

var errUploadsFull = errors.New("too many large messages are arriving at once")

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
		busy(w, protocol.ID{}, fmt.Sprintf("The server is busy: %v, for the limit of %d bytes. Try again shortly.", err, e.Limits.RequestBytes))
	default:
		fail(w, http.StatusBadRequest, protocol.ID{}, jsonrpc.Invalid("the body could not be read to its end"))
	}
	return nil, false
}

// readAll takes a share of RequestBytes as the body grows, so that slow senders cannot fill the memory.
// Bytes that are only announced get half of that at most, so that they cannot crowd out those that arrive.
func (e *endpoint) readAll(body io.Reader, length int64) (data []byte, err error) {
	most, size, share := e.Limits.MessageBytes, 4<<10, 0
	if 0 < length && length <= int64(most) {
		most, size = int(length), trustedBody
	}
	defer func() { e.uploading.Add(int64(-share)) }()
	for ; len(data) <= most && length <= int64(most); size *= 4 {
		if size = min(size, most+1); data == nil && int(e.uploading.Load())+size > e.Limits.RequestBytes/2 { // one more, to meet the end
			size = min(size, smallBody)
		}
		all := int(e.uploading.Add(int64(size - share)))
		if share = size; size > smallBody && all > max(e.Limits.RequestBytes, e.Limits.MessageBytes+1) {
			return nil, errUploadsFull
		}
		for data = append(make([]byte, 0, size), data...); len(data) < size && err == nil; {
			var n int
			n, err = body.Read(data[len(data):size])
			data = data[:len(data)+n]
		}
		if errors.Is(err, io.EOF) && len(data) <= most {
			return data, nil
		} else if err != nil && len(data) <= most {
			return nil, err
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
