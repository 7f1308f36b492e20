package transport

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"sync"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const maxBatch = 1000

// parse reads one message, and returns the id that a refusal of it must carry, if it can find one.
func (o *Options) parse(data []byte) (*jsonrpc.Message, protocol.ID, *protocol.Error) {
	if rawjson.DeeperThan(data, o.Depth) {
		return nil, salvageID(data, data), invalid("the message is nested deeper than the limit of %d", o.Depth)
	}
	m, failure := jsonrpc.Parse(data)
	switch {
	case !m.IsRequest() && failure == nil, failure != nil && (m.Result != nil || m.Error != nil):
		return m, protocol.ID{}, failure // an answer's id is one of ours, not the client's
	case m.ID.IsZero():
		return m, salvageID(nil, data), failure
	}
	return m, m.ID, failure
}

var trailingID = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`,\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*(,\s*"jsonrpc"\s*:\s*"2.0"\s*)?}\s*$`)
})

// salvageID looks for a request's id at the two ends of a message that cannot
// be parsed, so that its sender is not left waiting.
func salvageID(head, tail []byte) protocol.ID {
	const reach = 256
	m, _ := jsonrpc.Parse(head[:min(len(head), reach)])
	if m.Method == "" && bytes.Contains(head[:min(len(head), reach)], []byte(`"result"`)) {
		return protocol.ID{}
	}
	if found := trailingID().FindSubmatch(tail[max(0, len(tail)-reach):]); m.ID.IsZero() && found != nil {
		_ = m.ID.UnmarshalJSON(found[1])
	}
	return m.ID
}

func invalid(format string, args ...any) *protocol.Error {
	return protocol.Errorf(protocol.CodeInvalidRequest, "Invalid request: "+format, args...)
}

// refuse answers a message that never reaches the Conn.
func refuse(conn Conn, out Stream, id protocol.ID, failure *protocol.Error) {
	out.Reply(jsonrpc.For(conn.Revision()).AppendError(nil, id, failure), &Status{Code: http.StatusBadRequest})
}

// start runs a job, if there is one, without holding up the messages behind it.
func start(job Job) {
	switch {
	case job == nil:
	case job.Pace() == Ordered:
		job.Run()
	case job.Pace() == Standing: // it will sit idle, so its stack stays small
		go job.Run()
	default:
		go func() {
			call.GrowStack()
			job.Run()
		}()
	}
}

func isBatch(data []byte) bool { return len(data) > 0 && data[0] == '[' }

// acceptBatch starts each message of a batch. It replies to out once, with nothing if no message was a request.
func (o *Options) acceptBatch(ctx context.Context, conn Conn, data []byte, r *http.Request, out Stream) {
	elements, failure := splitBatch(conn.Revision(), data)
	if failure != nil {
		refuse(conn, out, protocol.ID{}, failure)
		return
	}
	replies := &batch{Stream: out, missing: len(elements), limit: o.MessageBytes, status: accepted}
	for _, element := range elements {
		m, id, failure := o.parse(element)
		if failure == nil && (m.Method == protocol.MethodInitialize || m.Routing.Revision != nil) {
			failure = invalid("%.80s cannot be part of a batch", m.Method)
		}
		if failure != nil {
			refuse(conn, replies, id, failure)
			continue
		}
		start(conn.Accept(ctx, m, r, replies))
		if !m.IsRequest() {
			replies.Reply(nil, accepted)
		}
	}
}

// splitBatch copies the elements, so that a request that lasts holds no more than itself.
func splitBatch(revision protocol.Revision, data []byte) (elements [][]byte, failure *protocol.Error) {
	if !revision.HasBatches() {
		return nil, invalid("only a session of revision %s may send a batch", protocol.Revision20250326)
	}
	r := rawjson.NewReader(data)
	for element := range r.Elements() {
		if elements = append(elements, bytes.Clone(element)); len(elements) > maxBatch {
			break
		}
	}
	switch err := r.Close(); {
	case len(elements) > maxBatch:
		return nil, invalid("the batch is over the limit of %d messages", maxBatch)
	case err != nil:
		return nil, protocol.Errorf(protocol.CodeParseError, "Parse error: %.200v", err)
	case len(elements) == 0:
		return nil, invalid("the batch is empty")
	}
	return elements, nil
}

// A batch joins several replies into one.
type batch struct {
	Stream
	limit int // of the replies that are held; beyond it, each is replaced by an error

	mu      sync.Mutex
	missing int
	replies []byte
	status  *Status // accepted, until a request turns up
}

// accepted is the status of a message that is not a request.
var accepted = &Status{Code: http.StatusAccepted}

func (b *batch) Reply(message []byte, status *Status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if status != accepted {
		b.status = nil
	}
	if len(b.replies) > b.limit && message != nil {
		m, _ := jsonrpc.Parse(message) // the server encoded it
		message = jsonrpc.For(protocol.Revision20250326).AppendError(nil, m.ID, protocol.Errorf(protocol.CodeInternalError,
			"The request was served, but its reply was dropped: the batch's replies are over the limit of %d bytes. Send smaller batches.", b.limit))
	}
	if message != nil {
		b.replies = append(append(b.replies, ','), message...)
	}
	if b.missing--; b.missing > 0 {
		return
	}
	if b.replies != nil {
		b.replies[0] = '['
		b.replies = append(b.replies, ']')
	}
	b.Stream.Reply(b.replies, b.status)
}
