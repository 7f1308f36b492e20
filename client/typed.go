package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/mcpfunc/mcpfunc/internal/column"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// Call runs a tool as [Client.CallTool] does, and decodes its structured
// result or, if it has none, the JSON in its text, as encoding/json does.
// A string type, or a pointer to one, gets plain text too. A tool's own failure
// is an error that matches [ErrTool]. It asks for the [Whole] result, and never decodes a part.
//
// An object whose only member is "result" is a server's wrapping, and T gets
// what is inside. The exceptions are a struct with a field of that name, and a
// map or a type with its own UnmarshalJSON that the inside does not fit.
func Call[T any](ctx context.Context, c *Client, name string, arguments any, opts ...CallOption) (T, error) {
	var value, zero T
	reader := readerFor(c.typesOf(name))
	result, err := c.CallTool(ctx, name, arguments, append(slices.Clip(opts), Whole())...)
	if err != nil {
		return zero, err
	}
	if result.IsError {
		return zero, c.fail(protocol.MethodCallTool, name, &Error{cause: ErrTool, Message: Text(result)})
	}
	if result.Meta[protocol.MetaMore] != nil {
		return zero, c.fail(protocol.MethodCallTool, name, errors.New("the server sent only the first page of the result; something between has dropped the request's _meta"))
	}
	data := []byte(result.StructuredContent)
	if text, ok := any(&value).(*string); ok {
		if data == nil || decodeValue(reader, data, text) != nil {
			*text = Text(result)
		}
		return value, nil
	}
	if t := pointee(reflect.TypeFor[T]()); data == nil && t.Kind() == reflect.String && (!readsItself(t) || !json.Valid([]byte(Text(result)))) {
		data = rawjson.Quote(nil, Text(result))
	}
	if data == nil {
		data = bytes.TrimSpace([]byte(Text(result)))
	}
	if err := decodeValue(reader, data, &value); err != nil {
		return zero, c.fail(protocol.MethodCallTool, name, fmt.Errorf("the result is not a %v: %w", reflect.TypeFor[T](), err))
	}
	return value, nil
}

// decodeValue decodes a result that may be wrapped. A struct ignores members
// that it does not know, so success alone does not show which reading is right.
func decodeValue[T any](r valueReader, data []byte, value *T) error {
	first, second := unwrap(data), data
	switch t := pointee(reflect.TypeFor[T]()); {
	case first == nil:
		first, second = data, nil
	case t.Kind() == reflect.Map || readsItself(t) || column.Of(t) != nil && column.Of(t).Value.Index != nil:
	case t.Kind() == reflect.Struct && hasResultField(t) && rawjson.Lookup(first, "Result") == nil: // or else that is the field, inside a wrapping
		first, second = second, first
	default:
		second = nil
	}
	err := unmarshalValue(r, first, value)
	if err != nil && second != nil && unmarshalValue(r, second, value) == nil {
		return nil
	}
	return err
}

// unwrap returns the value of "result" in an object that has no other member, or nil.
func unwrap(data []byte) (inside []byte) {
	if !rawjson.IsObject(data) || !bytes.Contains(data[:min(len(data), 256)], []byte(`"result"`)) {
		return nil
	}
	members := 0
	r := rawjson.NewReader(data)
	r.Object(func(key []byte) {
		members++
		if value := r.Value(); string(key) == "result" {
			inside = value
		}
	})
	if r.Close() != nil || members != 1 {
		return nil
	}
	return inside
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func readsItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// hasResultField asks the decoder, which knows the rules for tags and embedded fields.
func hasResultField(t reflect.Type) bool {
	reads := func(strictly bool) bool {
		return jsonv2.Unmarshal([]byte(`{"result":null}`), reflect.New(t).Interface(), valueOptions, jsonv2.RejectUnknownMembers(strictly)) == nil
	}
	return reads(true) || !reads(false)
}

// Text returns the text blocks of a tool's result, joined by newlines.
func Text(result *protocol.CallToolResult) string {
	texts := make([]string, 0, 1)
	for _, block := range result.Content {
		if text, ok := block.(protocol.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}
