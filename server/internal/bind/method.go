package bind

import (
	"encoding/json"
	"reflect"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// AsMethod compiles the func as a JSON-RPC method, whose params are its arguments.
func (h *Handler) AsMethod(name string, o Options) error {
	o.Description, o.AllowUnknown = name, true
	h.bind = func(r *call.Request) (reflect.Value, error) { return h.input.Decode(r.Params) }
	h.render = h.methodResult
	return h.compile(o, func() error {
		if t := h.fn.result; t == nil || t.Implements(resultType) {
			return nil
		}
		return h.newOutput()
	})
}

func (h *Handler) methodResult(_ *call.Request, v reflect.Value) (protocol.Result, error) {
	if !v.IsValid() {
		return &protocol.EmptyResult{}, nil
	}
	if h.output == nil {
		result, _ := reflect.TypeAssert[protocol.Result](v)
		return result, nil
	}
	encoded, err := h.output.Append(nil, v)
	if err != nil {
		return nil, err
	}
	return protocol.NewRawResult(json.RawMessage(encoded))
}
