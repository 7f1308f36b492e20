package protocol

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// A Result is the result of a request: a pointer to one of this package's Result types, or to a [Task].
type Result interface{ isResult() }

func (*CallToolResult) isResult()              {}
func (*CompleteResult) isResult()              {}
func (*CreateMessageResult) isResult()         {}
func (*CreateTaskResult) isResult()            {}
func (*DiscoverResult) isResult()              {}
func (*ElicitResult) isResult()                {}
func (*EmptyResult) isResult()                 {}
func (*GetPromptResult) isResult()             {}
func (*InitializeResult) isResult()            {}
func (*InputRequiredResult) isResult()         {}
func (*ListPromptsResult) isResult()           {}
func (*ListResourceTemplatesResult) isResult() {}
func (*ListResourcesResult) isResult()         {}
func (*ListRootsResult) isResult()             {}
func (*ListToolsResult) isResult()             {}
func (*RawResult) isResult()                   {}
func (*ReadResourceResult) isResult()          {}
func (*Task) isResult()                        {}

// The values of resultType that the core protocol defines.
const (
	ResultComplete      = "complete"
	ResultInputRequired = "input_required"
)

// A RawResult is a result whose members are encoded already: a page of a list,
// or the result of an extension's method.
type RawResult struct {
	Type  string // the resultType for a modern client; empty means ResultComplete
	Cache *Cache // nil if the result has no cache hints, or has them among its members
	Meta  Meta
	// Revision is the one in which a tool's, prompt's or resource's result was written. An older client gets it reshaped.
	Revision Revision
	members  rawjson.Compact
}

// NewRawResult encodes v, which must encode as an object. Its resultType and
// _meta members, if any, become Type and Meta.
func NewRawResult(v any) (*RawResult, error) {
	if members, ok := v.(rawjson.Compact); ok {
		return &RawResult{members: members}, nil
	}
	encoded, err := rawjson.Marshal(v)
	if err != nil {
		return nil, err
	}
	if !rawjson.IsObject(encoded) {
		return nil, fmt.Errorf("a result must be a JSON object, and a %T is not", v)
	}
	result := new(RawResult)
	result.members = rawjson.Rewrite(encoded, func(key string, value []byte) []byte {
		switch key {
		case "resultType":
			result.Type, _ = rawjson.Text(value)
		case "_meta":
			err = rawjson.Unmarshal(value, &result.Meta)
		default:
			return rawjson.Member(key, value)
		}
		return nil
	})
	return result, err
}

// Decode decodes a copy of the members into v, such as a *ListToolsResult.
// It takes integers that are spelt as floats, and base64 that is wrapped, unpadded or URL-safe.
func (r *RawResult) Decode(v any) error {
	return unmarshal(r.Members(), v)
}

// Members returns the members as a compact JSON object. Do not change it.
func (r *RawResult) Members() json.RawMessage {
	if r.members == nil {
		return json.RawMessage("{}")
	}
	return json.RawMessage(r.members)
}

// MarshalJSON writes the members together with the fields.
func (r *RawResult) MarshalJSON() ([]byte, error) {
	var w rawjson.Writer
	w.Open("", '{')
	if w.Members(r.members); r.Cache != nil {
		w.Fields(r.Cache)
	}
	w.String("resultType", cmp.Or(r.Type, ResultComplete))
	w.Fields(EmptyResult{r.Meta})
	w.Close('}')
	return w.Bytes, w.Err
}
