package client

import (
	"fmt"
	"maps"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// ownMeta has the keys of _meta that only the client writes.
var ownMeta = [...]string{
	protocol.MetaProgressToken, protocol.MetaRevision, protocol.MetaClientInfo, protocol.MetaClientCapabilities, protocol.MetaLogLevel,
}

// encode returns the line for one round of a request.
func (c *Client) encode(x *exchange) ([]byte, error) {
	r := x.request
	w := rawjson.Writer{Bytes: make([]byte, 0, len(r.params)+len(r.arguments)+512)}
	w.Open("", '{')
	w.Literal("jsonrpc", `"2.0"`)
	w.Literal("id", x.id.String())
	w.String("method", r.method)
	w.Open("params", '{')
	w.Members(r.params)
	if r.cursor != nil {
		w.String("cursor", *r.cursor)
	}
	if r.task != nil && r.method == protocol.MethodCallTool {
		w.Literal("task", "{}")
	}
	if r.arguments != nil {
		w.Open("arguments", '{')
		w.Members(r.arguments)
		w.Close('}')
	}
	if r.retry != nil && !x.session.era.takesRequests() {
		w.Fields(r.retry)
		if state := r.retry.RequestState; !rawjson.IsAbsent(state) {
			w.Literal("requestState", string(state))
		}
	}
	withoutMeta := w
	w.Open("_meta", '{')
	empty := len(w.Bytes)
	x.session.era.stamp(&w, c, r)
	if r.forwarded != nil {
		r.forwarded.writeMeta(&w, r.meta)
	}
	if r.progress != nil {
		w.Literal(protocol.MetaProgressToken, r.token.String())
	}
	if r.whole && r.meta[protocol.MetaWhole] == nil {
		w.Literal(protocol.MetaWhole, "true")
	}
	if len(r.meta) > 0 {
		meta := maps.Clone(r.meta)
		for _, key := range ownMeta {
			delete(meta, key)
		}
		w.Fields(meta)
	}
	if len(w.Bytes) == empty && w.Err == nil {
		w = withoutMeta
	} else {
		w.Close('}')
	}
	w.Close('}')
	w.Close('}')
	return w.Bytes, w.Err
}

// encodeObject encodes params or arguments. nil is the empty object.
func encodeObject(types *schema.Types, what string, v any) ([]byte, error) {
	encoded, err := marshalValue(types, v)
	switch {
	case err != nil:
		return nil, notRun(fmt.Errorf("encoding the %s: %w", what, err))
	case rawjson.IsAbsent(encoded):
		return []byte("{}"), nil
	case !rawjson.IsObject(encoded):
		return nil, notRun(fmt.Errorf("the %s must encode as a JSON object, and a %T does not", what, v))
	}
	return encoded, nil
}

// setParams encodes any params, and takes out the members that the client handles itself.
func (r *request) setParams(params any) error {
	encoded, err := encodeObject(nil, "params", params)
	if err != nil {
		return err
	}
	kept := []byte{'{'}
	reader := rawjson.NewReader(encoded)
	defer reader.Close()
	reader.Object(func(key []byte) {
		switch value := reader.Value(); {
		case string(key) == "_meta":
			fromOptions := r.meta
			r.meta = nil
			err = rawjson.Unmarshal(value, &r.meta)
			Meta(fromOptions)(r)
		case string(key) == "arguments" && r.method == protocol.MethodCallTool && rawjson.IsObject(value):
			r.arguments = value
		case string(key) == "cursor" && r.cursor != nil:
		default:
			if len(key) > 0 && string(key) == nameMembers[r.method] {
				r.name, _ = rawjson.Text(value)
			}
			if len(kept) > 1 {
				kept = append(kept, ',')
			}
			kept = append(append(rawjson.Quote(kept, string(key)), ':'), value...)
		}
	})
	r.params = append(kept, '}')
	if err != nil {
		return notRun(fmt.Errorf("encoding _meta: %w", err))
	}
	return nil
}
