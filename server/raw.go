package server

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// decodingRaw gives middleware the type of result that a method always has, so that one which redacts misses nothing.
func decodingRaw(next Handler) Handler {
	return func(ctx *Context) (protocol.Result, error) {
		result, err := next(ctx)
		raw, ok := result.(*protocol.RawResult)
		if !ok || raw == nil || err != nil {
			return result, err
		}
		r := call.From(ctx)
		if result, err = decodeRaw(r.Method, raw); result != raw && r.Parent == nil {
			r.Call.Raw.Store(raw)
		}
		return result, err
	}
}

// forCaller returns a raw result as it came, unless middleware has changed it or the caller's revision needs it in another shape.
func forCaller(r *call.Request, result protocol.Result) (protocol.Result, error) {
	raw, isRaw := result.(*protocol.RawResult)
	if !isRaw {
		raw = r.Call.Raw.Load()
	}
	if raw == nil || !call.CanAsk(r.Method) {
		return result, nil
	}
	fits := true
	if revision := r.Call.Sender().Revision; revision < raw.Revision {
		structured := rawjson.Lookup(raw.Members(), "structuredContent")
		fits = revision >= protocol.Revision20250618 && (structured == nil || rawjson.IsObject(structured))
	}
	switch {
	case isRaw && !fits:
		return decodeRaw(r.Method, raw)
	case !isRaw && fits:
		if original, _ := decodeRaw(r.Method, raw); reflect.DeepEqual(original, result) {
			return raw, nil
		}
	}
	return result, nil
}

// decodeRaw returns any other method's result as it is.
func decodeRaw(method string, raw *protocol.RawResult) (result protocol.Result, err error) {
	if raw.Type != "" && raw.Type != protocol.ResultComplete {
		return raw, nil
	}
	meta := merged(nil, raw.Meta)
	if len(meta) == 0 {
		meta = nil
	}
	switch method {
	case protocol.MethodCallTool:
		result = &protocol.CallToolResult{Meta: meta}
	case protocol.MethodGetPrompt:
		result = &protocol.GetPromptResult{Meta: meta}
	case protocol.MethodReadResource:
		result = &protocol.ReadResourceResult{Meta: meta, Cache: *cmp.Or(raw.Cache, new(protocol.Cache))}
	case protocol.MethodGetTask:
		result = &protocol.Task{Meta: meta}
	default:
		return raw, nil
	}
	if err := raw.Decode(result); err != nil {
		return nil, call.Uncertain(fmt.Errorf("decoding a raw result: %w", err))
	}
	return result, nil
}
