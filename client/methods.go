package client

import (
	"context"
	"fmt"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// CallTool runs a tool. arguments is nil or anything that encodes as a JSON
// object: a struct, a map or a json.RawMessage. Go values are written as package
// schema reads them. A tool's own failure is a result with IsError set, not an
// error. See also [Call].
func (c *Client) CallTool(ctx context.Context, name string, arguments any, opts ...CallOption) (*protocol.CallToolResult, error) {
	result := new(protocol.CallToolResult)
	r := c.newRequest(protocol.MethodCallTool, name, result, opts)
	r.params = append(rawjson.Quote(append(make([]byte, 0, len(name)+16), `{"name":`...), name), '}')
	var err error
	if r.arguments, err = encodeObject(c.typesOf(name), "arguments", arguments); err != nil {
		return nil, c.fail(r.method, name, err)
	}
	if err := c.do(ctx, r); err != nil {
		return nil, err
	}
	return result, nil
}

// ReadResource returns what a resource holds.
func (c *Client) ReadResource(ctx context.Context, uri string, opts ...CallOption) (*protocol.ReadResourceResult, error) {
	return fetch[protocol.ReadResourceResult](ctx, c, protocol.MethodReadResource, &protocol.URIParams{URI: uri}, opts)
}

// GetPrompt fills in a prompt.
func (c *Client) GetPrompt(ctx context.Context, name string, arguments map[string]string, opts ...CallOption) (*protocol.GetPromptResult, error) {
	return fetch[protocol.GetPromptResult](ctx, c, protocol.MethodGetPrompt, &protocol.GetPromptParams{Name: name, Arguments: arguments}, opts)
}

// Complete suggests values for an argument of a prompt or a resource template.
func (c *Client) Complete(ctx context.Context, params protocol.CompleteParams, opts ...CallOption) (*protocol.CompleteResult, error) {
	return fetch[protocol.CompleteResult](ctx, c, protocol.MethodComplete, &params, opts)
}

func fetch[T any](ctx context.Context, c *Client, method string, params any, opts []CallOption) (*T, error) {
	result := new(T)
	if err := c.Do(ctx, method, params, result, opts...); err != nil {
		return nil, err
	}
	return result, nil
}

// Ping checks that the server answers.
func (c *Client) Ping(ctx context.Context, opts ...CallOption) error {
	return c.Do(ctx, c.session.Load().era.pingMethod(), nil, nil, opts...)
}

// SetLogLevel sets the least severe message that the server is to send to [Callbacks].Log.
func (c *Client) SetLogLevel(ctx context.Context, level protocol.LogLevel, opts ...CallOption) error {
	if level.Severity() == 0 {
		return c.fail(protocol.MethodSetLogLevel, "", notRun(fmt.Errorf("unknown log level %q", level)))
	}
	if err := c.session.Load().era.setLogLevel(ctx, c, level, opts...); err != nil {
		return err
	}
	c.logLevel.Store(&level)
	return nil
}

// Do sends a request with any method, such as an extension's, and treats it
// like the rest: questions are answered and a task is followed. params is nil
// or encodes as a JSON object. result is a pointer to decode into, or nil.
func (c *Client) Do(ctx context.Context, method string, params, result any, opts ...CallOption) error {
	r := c.newRequest(method, "", result, opts)
	if err := r.setParams(params); err != nil {
		return c.fail(method, r.name, err)
	}
	return c.do(ctx, r)
}

// Notify sends a notification with any method. params is nil or encodes as a JSON object.
func (c *Client) Notify(ctx context.Context, method string, params any) error {
	ctx, cancel := c.whileOpen(ctx)
	defer cancel()
	_, err := encodeObject(nil, "params", params)
	if c.life.Err() != nil {
		err = notRun(context.Cause(c.life))
	}
	if err == nil {
		err = c.notify(ctx, c.session.Load(), method, params)
	}
	if err != nil {
		return c.fail(method, "", err)
	}
	return nil
}
