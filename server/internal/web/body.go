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

// An upload takes a share of RequestBytes as its body arrives, so that slow senders cannot fill the memory.
type upload struct {
	*endpoint
	body io.Reader
	read int
}

func (u *upload) Read(into []byte) (int, error) {
	n, err := u.body.Read(into)
	u.read += n
	switch all := int(u.uploading.Add(int64(n))); {
	case u.read > u.Limits.MessageBytes:
		return n, &frame.TooLongError{Limit: u.Limits.MessageBytes}
	case u.read > smallBody && all > max(u.Limits.RequestBytes, u.Limits.MessageBytes):
		return n, errUploadsFull
	}
	return n, err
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
		busy(w, protocol.ID{}, fmt.Sprintf("The server is busy: %v, for the limit of %d bytes. Try again shortly.", err, e.Limits.RequestBytes))
	default:
		fail(w, http.StatusBadRequest, protocol.ID{}, jsonrpc.Invalid("the body could not be read to its end"))
	}
	return nil, false
}

func (e *endpoint) readAll(body io.Reader, length int64) ([]byte, error) {
	if length > int64(e.Limits.MessageBytes) {
		return nil, &frame.TooLongError{Limit: e.Limits.MessageBytes}
	}
	if 0 < length && length <= trustedBody {
		// Bytes that are only announced get half of the room at most, so that they cannot crowd out those that arrive.
		if all := e.uploading.Add(length); length <= smallBody || int(all) <= e.Limits.RequestBytes/2 {
			defer e.uploading.Add(-length)
			data := make([]byte, length)
			_, err := io.ReadFull(body, data)
			return data, err
		}
		e.uploading.Add(-length)
	}
	u := &upload{endpoint: e, body: body}
	defer func() { e.uploading.Add(int64(-u.read)) }()
	return io.ReadAll(u)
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
