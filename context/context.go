// Package context defines the [Context] that a handler gets by asking for it.
//
// The model fills in a tool's arguments. Everything else comes from the
// Context: which request this is, the server's own resources, and the ways to
// speak to the client.
//
//	func Import(path string, ctx *server.Context) error {
//		ctx.ReportProgress(0, 2, "Reading")
//		...
//		ctx.NotifyResourceUpdated("catalog://all")
//	}
//
// The parameter may have any name and position, is not in the schema, and no
// client can fill it. Package server has aliases for what is here, so programs
// seldom import this package.
package context

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A Context belongs to one call of a tool, resource or prompt. It is a standard
// context.Context that ends when the caller cancels, times out or goes away, and
// when the handler returns. It is safe for concurrent use, and harmless afterwards.
type Context struct {
	parent  context.Context
	request *call.Request
}

// From returns the Context that ctx derives from, with the deadline and values of ctx. It is nil outside a call.
func From(ctx context.Context) *Context {
	if c, ok := ctx.(*Context); ok {
		return c
	}
	if r := call.From(ctx); r != nil {
		return &Context{ctx, r}
	}
	return nil
}

// Deadline implements context.Context.
func (c *Context) Deadline() (time.Time, bool) { return c.parent.Deadline() }

// Done implements context.Context.
func (c *Context) Done() <-chan struct{} { return c.parent.Done() }

// Err implements context.Context. context.Cause says more.
func (c *Context) Err() error {
	err := c.parent.Err()
	if err != nil && errors.Is(context.Cause(c.parent), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}

// Value implements context.Context. It finds what middleware put there, HTTP middleware too.
func (c *Context) Value(key any) any { return c.parent.Value(key) }

// RequestID returns the JSON-RPC id of the request being served. It prints as 3 or abc.
func (c *Context) RequestID() protocol.ID { return c.request.Call.Sender().ID }

// Request returns the rest of what is known about the request.
func (c *Context) Request() Request { return Request{c.request} }

// Header returns the request's HTTP header, or nil on stdio. It is the
// client's input, and never proof of who the client is.
func (c *Context) Header() http.Header {
	c.request.Call.MarkPersonal()
	return c.request.Call.Sender().Header
}

// ReadResource reads one of the server's own resources as the caller would,
// through the same middleware and access rules. A resource that reads itself,
// directly or not, gets an error.
func (c *Context) ReadResource(uri string) ([]protocol.ResourceContents, error) {
	read, err := serveNested[protocol.ReadResourceResult](c.request.Reading(c, uri))
	if refusal, ok := errors.AsType[*call.Refusal](err); ok { // its status could have this call sent again
		return nil, &call.Public{Message: refusal.Failure.Message, Cause: err}
	} else if err != nil {
		return nil, err
	}
	return read.Contents, nil
}

// CallTool calls one of the server's own tools as the caller would, through the same middleware and
// access rules. arguments is nil, or a struct, a map or a json.RawMessage. The tool's own failure is a
// result with IsError; a refusal is an error. It never becomes a task, and its questions go to the caller.
//
// The tool shares the Deps that this call has already, and if it then fails, this call cannot commit.
// It commits any others by itself. In a mounted server, name is first looked for there, without the prefix.
func (c *Context) CallTool(name string, arguments any) (_ *protocol.CallToolResult, err error) {
	r := c.request.Nest(c, protocol.MethodCallTool, name)
	if r.Arguments, err = encodeArguments(r.Host.Schemas().Types, arguments); err != nil {
		return nil, fmt.Errorf("the arguments for %.200q: %w", name, err)
	}
	result, err := serveNested[protocol.CallToolResult](r)
	if err == nil {
		return result, nil
	}
	if result = r.ToolResult(err); result != nil {
		return result, nil
	}
	if failure, ok := errors.AsType[*protocol.Error](err); ok { // it must not look as if this call had been turned away
		err = &call.Public{Message: failure.Message, Cause: err}
	}
	return nil, err
}

func encodeArguments(types *schema.Types, arguments any) ([]byte, error) {
	switch encoded, err := types.Marshal(arguments); {
	case err != nil || rawjson.IsObject(encoded):
		return encoded, err
	case rawjson.IsAbsent(encoded):
		return []byte("{}"), nil
	}
	return nil, fmt.Errorf("they must encode as a JSON object, and a %T does not", arguments)
}

func serveNested[T any](r *call.Request) (*T, error) {
	result, err := r.Host.ServeNested(r)
	if err != nil {
		return nil, err
	}
	typed, ok := any(result).(*T)
	if !ok || typed == nil {
		return nil, fmt.Errorf("the %s of %.200q was answered with a %T", r.Method, r.Name, result)
	}
	return typed, nil
}

// CheckResource returns the error with which the access rules would refuse the
// caller the resource that fits uri best, or nil. It does not run the resource, nor any middleware but that of a mounted server.
func (c *Context) CheckResource(uri string) error {
	return c.request.Host.Admit(c.request.Reading(c, uri))
}

// ReportProgress tells a caller who asked for it how far the work has come;
// total is 0 if unknown. A progress that is no more than the last is dropped.
func (c *Context) ReportProgress(progress, total float64, message string) {
	c.request.Call.Progress(progress, total, message)
}

// Notify sends the caller any notification ahead of the result, if its revision has the method.
// params encodes as an object. It is for extensions, and for passing on another server's.
func (c *Context) Notify(method string, params any) { c.request.Call.Notify(method, params) }

// NotifyToolsChanged tells every subscriber to list the tools again.
func (c *Context) NotifyToolsChanged() { c.publish(subscriptions.ToolsChanged, "") }

// NotifyPromptsChanged tells every subscriber to list the prompts again.
func (c *Context) NotifyPromptsChanged() { c.publish(subscriptions.PromptsChanged, "") }

// NotifyResourcesChanged tells every subscriber to list the resources again.
func (c *Context) NotifyResourcesChanged() { c.publish(subscriptions.ResourcesChanged, "") }

// NotifyResourceUpdated tells every subscriber to uri to read it again. Like
// every change, it is announced again after the cleanups of the call's Deps, which may commit it.
func (c *Context) NotifyResourceUpdated(uri string) { c.publish(subscriptions.ResourceUpdated, uri) }

func (c *Context) publish(kind subscriptions.Kind, key string) {
	c.request.Announce(call.Change{Event: subscriptions.Event{Kind: kind, Key: key}})
}

// Session returns the way to notify the calling client alone.
func (c *Context) Session() Session { return Session{c.request} }

// A Session notifies one client, of the changes that it subscribed to. A modern
// request has no session, so there its methods reach every subscriber.
type Session struct{ request *call.Request }

// SendToolListChanged tells the client to list the tools again.
func (s Session) SendToolListChanged() { s.send(subscriptions.ToolsChanged, "") }

// SendPromptListChanged tells the client to list the prompts again.
func (s Session) SendPromptListChanged() { s.send(subscriptions.PromptsChanged, "") }

// SendResourceListChanged tells the client to list the resources again.
func (s Session) SendResourceListChanged() { s.send(subscriptions.ResourcesChanged, "") }

// SendResourceUpdated tells the client to read uri again.
func (s Session) SendResourceUpdated(uri string) { s.send(subscriptions.ResourceUpdated, uri) }

// CloseStream frees this request's HTTP connection during long work. The call
// goes on, and the client reconnects for the rest. It does nothing where the
// client would not: outside a 2025-11-25 session on Streamable HTTP.
func (s Session) CloseStream() {
	if stream, ok := s.request.Call.Recipient().(interface{ CloseStream() }); ok {
		stream.CloseStream()
	}
}

func (s Session) send(kind subscriptions.Kind, key string) {
	s.request.Announce(call.Change{Event: subscriptions.Event{Kind: kind, Key: key}, ToCaller: true})
}
