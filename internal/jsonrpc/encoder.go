package jsonrpc

import (
	"cmp"
	"encoding/json"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// An Encoder writes messages for one revision, each as compact JSON on one
// line. It is the only place where messages are shaped for a revision.
type Encoder struct {
	Revision   protocol.Revision
	ServerInfo string // the JSON with which modern results name the server, if any
}

// For returns the Encoder for a revision.
func For(r protocol.Revision) Encoder { return Encoder{Revision: r} }

// AppendResult appends the reply to request id.
func (e Encoder) AppendResult(dst []byte, id protocol.ID, result protocol.Result) ([]byte, error) {
	s := e.begin(dst, id)
	s.result("result", result)
	return s.end()
}

// AppendError appends the failure of request id, which is zero if it could not be read.
func (e Encoder) AppendError(dst []byte, id protocol.ID, failure *protocol.Error) []byte {
	s := e.begin(dst, id)
	if id.IsZero() && e.Revision < protocol.Revision20251125 {
		s.Literal("id", "null")
	}
	s.Open("error", '{')
	s.Int("code", int64(failure.Code.In(e.Revision)))
	s.String("message", failure.Message)
	if json.Valid(failure.Data) {
		s.Raw("data", failure.Data)
	}
	s.Close('}')
	if line, err := s.end(); err == nil {
		return line
	}
	return e.AppendError(dst, id, &protocol.Error{Code: failure.Code, Message: failure.Message})
}

// AppendRequest appends a request or, if id is zero, a notification. params is
// nil, a pointer to one of the protocol's Params types, or any value that
// encodes as an object.
func (e Encoder) AppendRequest(dst []byte, id protocol.ID, method string, params any) ([]byte, error) {
	s := e.begin(dst, id)
	s.String("method", method)
	if params != nil {
		s.params(params)
	}
	return s.end()
}

// AppendChange appends a change notification. listen is the id of the subscriptions/listen
// request, or zero in a session. uri is for an updated resource, and params for an extension's event.
func (e Encoder) AppendChange(dst []byte, listen protocol.ID, method, uri string, params any) ([]byte, error) {
	s := e.begin(dst, protocol.ID{})
	s.String("method", method)
	s.Open("params", '{')
	if !listen.IsZero() {
		s.Open("_meta", '{')
		s.id(protocol.MetaSubscriptionID, listen)
		s.Close('}')
	}
	if method == protocol.NotificationResourceUpdated {
		s.String("uri", uri)
	} else if params != nil {
		s.paramMembers(params)
	}
	s.Close('}')
	return s.end()
}

// Encode shapes and encodes a result now, so that it can be sent many times at the cost of a copy.
func (e Encoder) Encode(result protocol.Result) (*protocol.RawResult, error) {
	s := &shaper{Encoder: e}
	s.Open("", '{')
	kind, meta := s.resultMembers(result)
	members, err := s.end()
	raw, _ := protocol.NewRawResult(rawjson.Compact(members))
	raw.Type, raw.Meta = kind, meta
	return raw, err
}

// Result returns a result as its reply would carry it.
func (e Encoder) Result(result protocol.Result) ([]byte, error) {
	s := &shaper{Encoder: e}
	s.result("", result)
	return s.Bytes, s.Err
}

func (e Encoder) begin(dst []byte, id protocol.ID) *shaper {
	s := &shaper{Encoder: e, Writer: rawjson.Writer{Bytes: dst}}
	s.Open("", '{')
	s.Literal("jsonrpc", `"2.0"`)
	if !id.IsZero() {
		s.id("id", id)
	}
	return s
}

// A shaper writes one message.
type shaper struct {
	Encoder
	rawjson.Writer
}

func (s *shaper) id(key string, id protocol.ID) {
	text, _ := id.MarshalJSON()
	s.Literal(key, string(text))
}

func (s *shaper) end() ([]byte, error) {
	s.Close('}')
	return s.Bytes, s.Err
}

func (s *shaper) before(r protocol.Revision) bool { return s.Revision < r }

func (s *shaper) result(key string, result protocol.Result) {
	s.Open(key, '{')
	kind, meta := s.resultMembers(result)
	if s.Revision.Modern() {
		s.String("resultType", cmp.Or(kind, protocol.ResultComplete))
	}
	_, named := meta[protocol.MetaServerInfo]
	sign := s.Revision.Modern() && s.ServerInfo != "" && !named
	if sign || len(meta) > 0 {
		s.Open("_meta", '{')
		if sign {
			s.Literal(protocol.MetaServerInfo, s.ServerInfo)
		}
		if len(meta) > 0 {
			s.Fields(meta)
		}
		s.Close('}')
	}
	s.Close('}')
}
