package server

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// An entry is a registered func, compiled. It does not change once requests can reach it.
type entry struct {
	options
	key      string // its name, or its URI or template
	fn       *function
	input    *schema.Input
	output   *schema.Output // nil unless the result is encoded as JSON
	template *uritemplate.Template
	fields   map[string]schema.Field // by the name that a caller uses

	bind   func(*call.Call) (reflect.Value, error)                  // reads the arguments
	render func(*call.Call, reflect.Value) (protocol.Result, error) // makes the result

	suggest  map[string]*function
	feeds    map[*provider][]feed // set by link
	serve    step
	mayPause bool
}

// newEntry compiles what every kind shares, then has finish do the rest. Its errors name the func.
func (s *Server) newEntry(k kind, fn any, given []Option, finish func(*entry) error) (*entry, error) {
	e := &entry{options: options{server: s, kind: k}}
	var err error
	if e.fn, err = newFunction(fn, s.source); err != nil {
		return nil, fmt.Errorf("%v: %w", k, err)
	}
	if err = e.apply(given); err == nil {
		err = e.compile(finish)
	}
	if err != nil {
		return nil, e.blame(err)
	}
	if s.source != nil && e.fn.doc == nil && e.description == "" && e.fn.snakeName != "" && k&listed != 0 {
		s.logger.Warn("A func is not in the embedded source, so it has no description; embed its file, or use server.Description", "func", e.fn.label)
	}
	return e, nil
}

func (e *entry) blame(err error) error { return fmt.Errorf("%v %s: %w", e.kind, e.fn.label, err) }

func (e *entry) compile(finish func(*entry) error) (err error) {
	if err := e.fn.readResults(false); err != nil {
		return err
	}
	if e.description == "" {
		e.description = e.fn.description()
	}
	if e.input, err = e.fn.newInput(&e.options); err != nil {
		return err
	}
	if err := finish(e); err != nil {
		return err
	}
	if err := e.compileCompleters(); err != nil {
		return err
	}
	e.serve = e.invoke
	if e.replayable {
		e.serve = replaying(e.serve)
	}
	if e.timeout > 0 {
		e.serve = timed(e.timeout, e.serve)
	}
	e.serve = chain(e.middleware, e.serve)
	e.mayPause = e.fn.reachesOut() || e.timeout > 0 || len(e.middleware) > 0 || e.restricted()
	return e.checkListing()
}

// checkListing makes sure that the entry cannot break the list that it is in.
func (e *entry) checkListing() error {
	if e.meta == nil && e.annotations == nil {
		return nil
	}
	_, err := jsonrpc.For(protocol.Latest).Encode(&protocol.ListResourcesResult{Resources: []protocol.Resource{{Meta: e.meta, Annotations: e.annotations}}})
	return err
}

// deriveName names the entry after its func, unless it was given a name.
func (e *entry) deriveName() error {
	if e.name == "" {
		e.name = e.fn.snakeName
		if e.name == "" {
			return errors.New(`it has no name; give it one with server.Name("...")`)
		}
		if len(e.name) > 64 || !consistsOf(e.name, "_-") {
			return fmt.Errorf(`hosts take names of up to 64 ASCII letters, digits, _ and -, and %q is not one; give another with server.Name("...")`, e.name)
		}
	}
	e.key = e.name
	return nil
}

// consistsOf reports whether text has only ASCII letters, digits and the given marks.
func consistsOf(text, marks string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(marks, r)
	})
}

func (e *entry) newOutput() (err error) {
	e.output, err = compiled(e.server, e.fn.result, schema.Options{Source: e.server.source, Doc: e.fn.resultDoc(), Document: e.outputSchema}, schema.NewOutput)
	if err != nil {
		return fmt.Errorf("its result: %w", err)
	}
	return nil
}

func (e *entry) restricted() bool { return len(e.rules)+len(e.guards) > 0 }

// visibleTo is false for a nil entry.
func (e *entry) visibleTo(ctx *Context, c *call.Call) bool {
	if e == nil {
		return false
	}
	for _, rule := range e.rules {
		if c.MarkPersonal(); !rule(ctx) {
			return false
		}
	}
	return true
}

func (e *entry) checkGuards(ctx *Context, c *call.Call) error {
	for _, check := range e.guards {
		c.MarkPersonal()
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// readableBy reports whether a read would be let in. A rule that panics is logged, and denies.
func (e *entry) readableBy(c *call.Call) bool {
	var panicked error
	defer func() {
		if panicked != nil {
			_ = e.server.conceal(c, panicked)
		}
	}()
	defer call.Recover(&panicked)
	c.Variables, _ = e.template.Match(c.Name)
	ctx := From(c)
	return e.visibleTo(ctx, c) && e.checkGuards(ctx, c) == nil
}

// invoke reads the arguments, calls the func and makes its result.
func (e *entry) invoke(ctx *Context, c *call.Call) (protocol.Result, error) {
	arguments, err := e.bind(c)
	if err != nil {
		return nil, err
	}
	run := invocation{entry: e, call: c, arguments: arguments, argument: func(i int) reflect.Value { return e.fn.argument(arguments, i) }}
	return run.perform(ctx, e.fn, e.render)
}

// badArguments makes what the caller got wrong readable to it.
func badArguments(err error) error {
	if _, ok := errors.AsType[*schema.Error](err); ok {
		return call.Publicf("Invalid arguments: %w", err)
	}
	return err
}
