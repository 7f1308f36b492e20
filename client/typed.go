package client

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// Call runs a tool as [Client.CallTool] does, and decodes its structured
// result or, if it has none, the JSON in its text. A value that the server
// wrapped as {"result": ...} is unwrapped, and Call[string] gets plain text too.
// A tool's own failure is an error that matches [ErrTool].
func Call[T any](ctx context.Context, c *Client, name string, arguments any, opts ...CallOption) (T, error) {
	var value, zero T
	result, err := c.CallTool(ctx, name, arguments, opts...)
	if err != nil {
		return zero, err
	}
	if result.IsError {
		return zero, c.fail(protocol.MethodCallTool, name, &Error{cause: ErrTool, Message: Text(result)})
	}
	data := []byte(result.StructuredContent)
	if text, ok := any(&value).(*string); ok {
		if data == nil || decodeValue(data, text) != nil {
			*text = Text(result)
		}
		return value, nil
	}
	if data == nil {
		data = []byte(Text(result))
	}
	if err := decodeValue(data, &value); err != nil {
		return zero, c.fail(protocol.MethodCallTool, name, fmt.Errorf("the result is not a %T: %w", value, err))
	}
	return value, nil
}

// valueOptions reads a caller's own types as package schema writes them.
var valueOptions = jsonv2.JoinOptions(jsontext.AllowInvalidUTF8(true), jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
	jsonv2.UnmarshalFunc(func(data []byte, n *json.Number) error { return json.Unmarshal(data, n) }),
	jsonv2.UnmarshalFunc(func(data []byte, d *time.Duration) (err error) {
		text, ok := rawjson.Text(data)
		if !ok {
			return json.Unmarshal(data, d)
		}
		*d, err = time.ParseDuration(text)
		return err
	}),
)))

func decodeValue[T any](data []byte, value *T) error {
	err := jsonv2.Unmarshal(data, value, valueOptions)
	if err == nil {
		return nil
	}
	var wrapper map[string]json.RawMessage
	if rawjson.Unmarshal(data, &wrapper) != nil || len(wrapper) != 1 || wrapper["result"] == nil {
		return err
	}
	*value = *new(T)
	return jsonv2.Unmarshal(wrapper["result"], value, valueOptions)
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
