package server

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
)

var coreMethods = []string{
	protocol.MethodDiscover, protocol.MethodInitialize, protocol.MethodPing, protocol.MethodListen, protocol.MethodSetLogLevel,
	protocol.MethodListTools, protocol.MethodCallTool, protocol.MethodListPrompts, protocol.MethodGetPrompt, protocol.MethodComplete,
	protocol.MethodListResources, protocol.MethodListResourceTemplates, protocol.MethodReadResource,
	protocol.MethodSubscribe, protocol.MethodUnsubscribe,
}

// Method serves a JSON-RPC method of your own, in every revision. The members of
// its params are the func's arguments, as a tool's would be, and others are
// ignored. A struct or map result is the reply, and any other is wrapped as
// {"result": ...}. Method panics on a bad signature and on a name that is taken.
func (s *Server) Method(name string, fn any, options ...Option) {
	e, err := s.newEntry(kindMethod, fn, options, func(e *entry) error {
		e.key = name
		return e.compileMethod()
	})
	must(err)
	must(s.add(&s.methods, e, false))
}

func (e *entry) compileMethod() error {
	if e.key == "" || slices.Contains(coreMethods, e.key) || strings.HasPrefix(e.key, "notifications/") || strings.HasPrefix(e.key, "rpc.") {
		return fmt.Errorf("%q is not free to use as a method; choose a name such as \"acme/search\", or change a method with Use", e.key)
	}
	e.bind = func(c *call.Call) (reflect.Value, error) {
		arguments, err := e.input.Decode(c.Params)
		return arguments, badArguments(err)
	}
	e.render = e.methodResult
	if t := e.fn.result; t == nil || t.Implements(resultType) {
		return nil
	}
	return e.newOutput()
}

func (e *entry) methodResult(_ *call.Call, v reflect.Value) (protocol.Result, error) {
	if !v.IsValid() {
		return &protocol.EmptyResult{}, nil
	}
	if e.output == nil {
		result, _ := reflect.TypeAssert[protocol.Result](v)
		return result, nil
	}
	encoded, err := e.output.Append(nil, v)
	if err != nil {
		return nil, err
	}
	return protocol.NewRawResult(json.RawMessage(encoded))
}
