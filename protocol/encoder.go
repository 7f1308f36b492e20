package protocol

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// An Encoder writes messages for one revision, each as compact JSON on one
// line. It is the only place where messages are shaped for a revision.
type Encoder struct {
	revision   Revision
	serverInfo string
}

// Encoder returns an Encoder for r.
func (r Revision) Encoder() Encoder { return Encoder{revision: r} }

// As returns an Encoder whose modern results name the server in their _meta.
func (e Encoder) As(server Implementation) Encoder {
	encoded, _ := rawjson.Marshal(server) // strings cannot fail
	e.serverInfo = string(encoded)
	return e
}

// AppendResult appends the reply to request id.
func (e Encoder) AppendResult(dst []byte, id ID, result Result) ([]byte, error) {
	s := e.begin(dst, id)
	s.result("result", result)
	return s.end()
}

// AppendError appends the failure of request id, which is zero if it could not be read.
func (e Encoder) AppendError(dst []byte, id ID, failure *Error) []byte {
	s := e.begin(dst, id)
	if id.IsZero() && e.revision < Revision20251125 {
		s.Literal("id", "null")
	}
	s.Open("error", '{')
	s.Int("code", int64(failure.Code.in(e.revision)))
	s.String("message", failure.Message)
	if json.Valid(failure.Data) {
		s.Raw("data", failure.Data)
	}
	s.Close('}')
	if line, err := s.end(); err == nil {
		return line
	}
	return e.AppendError(dst, id, &Error{Code: failure.Code, Message: failure.Message})
}

// AppendRequest appends a request or, if id is zero, a notification. params is
// nil, a pointer to one of this package's Params types, or any value that
// encodes as an object.
func (e Encoder) AppendRequest(dst []byte, id ID, method string, params any) ([]byte, error) {
	s := e.begin(dst, id)
	s.String("method", method)
	if params != nil {
		s.params(params)
	}
	return s.end()
}

// AppendChange appends a change notification. uri is for
// [NotificationResourceUpdated], and listen is the id of the
// subscriptions/listen request, or zero in a handshake session.
func (e Encoder) AppendChange(dst []byte, listen ID, method, uri string) []byte {
	s := e.begin(dst, ID{})
	s.String("method", method)
	s.Open("params", '{')
	if !listen.IsZero() {
		s.Open("_meta", '{')
		s.Literal(MetaSubscriptionID, listen.json)
		s.Close('}')
	}
	if uri != "" || method == NotificationResourceUpdated {
		s.String("uri", uri)
	}
	s.Close('}')
	s.Close('}')
	return s.Bytes
}

// Encode shapes and encodes a result now, so that it can be sent many times at the cost of a copy.
func (e Encoder) Encode(result Result) (*RawResult, error) {
	s := &shaper{Encoder: e}
	s.Open("", '{')
	kind, meta := result.writeResult(s)
	members, err := s.end()
	return &RawResult{Type: kind, Meta: meta, members: members}, err
}

func (e Encoder) begin(dst []byte, id ID) *shaper {
	s := &shaper{Encoder: e, Writer: rawjson.Writer{Bytes: dst}}
	s.Open("", '{')
	s.Literal("jsonrpc", `"2.0"`)
	if !id.IsZero() {
		s.Literal("id", id.json)
	}
	return s
}

// A Result is the result of a request: a pointer to one of this package's Result types.
type Result interface {
	// writeResult writes the members of the result but for the two that it returns.
	writeResult(s *shaper) (resultType string, meta Meta)
}

// The values of resultType that the core protocol defines.
const (
	ResultComplete      = "complete"
	ResultInputRequired = "input_required"
)

// A RawResult is a result whose members are encoded already: a page of a list,
// or the result of an extension's method.
type RawResult struct {
	Type    string // the resultType for a modern client; empty means ResultComplete
	Cache   *Cache // nil if the result has no cache hints, or has them among its members
	Meta    Meta
	members []byte // a compact object
}

// NewRawResult encodes v, which must encode as an object. Its resultType and
// _meta members, if any, become Type and Meta.
func NewRawResult(v any) (*RawResult, error) {
	encoded, err := rawjson.Marshal(v)
	if err != nil {
		return nil, err
	}
	if !rawjson.IsObject(encoded) {
		return nil, fmt.Errorf("a result must be a JSON object, and a %T is not", v)
	}
	result := new(RawResult)
	result.members = rewrite(encoded, func(key string, value []byte) []byte {
		switch key {
		case "resultType":
			result.Type, _ = rawjson.Text(value)
		case "_meta":
			err = rawjson.Unmarshal(value, &result.Meta)
		default:
			return member(key, value)
		}
		return nil
	})
	return result, err
}

// Decode decodes a copy of the members into v, such as a *ListToolsResult.
func (r *RawResult) Decode(v any) error {
	if r.members == nil {
		return rawjson.Unmarshal([]byte("{}"), v)
	}
	return rawjson.Unmarshal(r.members, v)
}

// MarshalJSON writes the result as a modern client gets it.
func (r *RawResult) MarshalJSON() ([]byte, error) {
	return marshal(func(s *shaper) { s.result("", r) })
}

func (r *RawResult) writeResult(s *shaper) (string, Meta) {
	s.Members(r.members)
	if r.Cache != nil {
		s.cache(*r.Cache)
	}
	return r.Type, r.Meta
}

// A shaper writes one message.
type shaper struct {
	Encoder
	rawjson.Writer
}

// marshal runs write for the latest revision.
func marshal(write func(*shaper)) ([]byte, error) {
	s := &shaper{Encoder: Latest.Encoder()}
	write(s)
	return s.Bytes, s.Err
}

func (s *shaper) end() ([]byte, error) {
	s.Close('}')
	return s.Bytes, s.Err
}

func (s *shaper) before(r Revision) bool { return s.revision < r }

func (s *shaper) result(key string, result Result) {
	s.Open(key, '{')
	kind, meta := result.writeResult(s)
	if s.revision.Modern() {
		s.String("resultType", cmp.Or(kind, ResultComplete))
	}
	_, named := meta[MetaServerInfo]
	sign := s.revision.Modern() && s.serverInfo != "" && !named
	if sign || len(meta) > 0 {
		s.Open("_meta", '{')
		if sign {
			s.Literal(MetaServerInfo, s.serverInfo)
		}
		if len(meta) > 0 {
			s.Fields(meta)
		}
		s.Close('}')
	}
	s.Close('}')
}
