package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/header"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/server/internal/bind"
)

// An Entry is a tool, prompt, resource or template: its descriptor, its handler and its
// access rules. Registering a func makes one, and so does [NewEntry]. Do not change its fields.
type Entry struct {
	Kind Kind
	Name string // of the tool or prompt; or the URI, or the template
	Meta protocol.Meta

	spec *entrySpec
}

// An entrySpec is what the copies of an Entry share. It does not change once requests can reach it.
type entrySpec struct {
	options
	serve   Handler
	fn      *bind.Handler // nil unless it is a reflected func
	checked *schema.Input // nil unless it is not one, and has an InputSchema
	mirrors []header.Mirror
}

// A Handler serves a request, which it finds in ctx.Request. It returns the result of that
// method: a *protocol.CallToolResult, *protocol.GetPromptResult or *protocol.ReadResourceResult.
type Handler func(ctx *Context) (protocol.Result, error)

// NewEntry returns an entry for a [Catalog]. The options are those of a func, but for the ones about its
// parameters and those of extensions. A tool gets its arguments unchecked, unless it has an [InputSchema].
func NewEntry[D protocol.Tool | protocol.Prompt | protocol.Resource | protocol.ResourceTemplate](descriptor D, handler Handler, given ...Option) (Entry, error) {
	var o entrySpec
	var e Entry
	err := errors.Join(o.describe(descriptor), o.apply(given))
	if b := &o.bind; handler == nil || b.Params != nil || b.AllowUnknown || b.Completers != nil || b.OutputSchema != nil {
		err = errors.New("it needs a handler, and takes no Params, AllowUnknownArguments, Complete or OutputSchema")
	} else if b.InputSchema != nil && err == nil {
		o.InputSchema = b.InputSchema.JSON()
		o.checked, err = schema.NewInput(reflect.TypeFor[json.RawMessage](), schema.Options{Document: b.InputSchema, ReadOnly: o.isReadOnly()})
	}
	if err == nil {
		e, err = o.newEntry(o.checkingInput(handler))
	}
	if err != nil {
		return Entry{}, fmt.Errorf("%v %q: %w", o.kind, o.Name, err)
	}
	return e, nil
}

// checkingInput does for a plain handler what binding a func's parameters does.
func (e *entrySpec) checkingInput(next Handler) Handler {
	return func(ctx *Context) (protocol.Result, error) {
		r := call.From(ctx)
		for _, value := range r.Variables {
			if err := value.Unsafe(); err != nil && !e.bind.AllowUnsafe {
				return nil, Errorf("Invalid URI: %w", err)
			}
		}
		if e.checked != nil {
			if _, err := e.checked.Decode(r.Arguments); err != nil {
				return nil, bind.BadArguments(err)
			}
		}
		return next(ctx)
	}
}

func (o *options) isReadOnly() bool {
	return o.kind&(KindPrompt|KindResource) != 0 || o.hints != nil && o.hints.ReadOnly != nil && *o.hints.ReadOnly
}

func (o *options) setURI(uri string) (err error) {
	if o.template, err = uritemplate.Parse(uri); err != nil {
		return err
	}
	if before, _, _ := strings.Cut(uri, "/"); !strings.ContainsAny(before, ":{") {
		return fmt.Errorf(`%q has no scheme, which every URI needs; begin it with one, as in "books://{isbn}"`, uri)
	}
	return nil
}

// newEntry checks what the options say, and wraps the handler as they ask.
func (e *entrySpec) newEntry(handler Handler) (entry Entry, err error) {
	entry = Entry{Kind: e.kind, Name: e.Name, Meta: e.meta, spec: e}
	if e.kind == KindResource {
		entry.Name, handler = e.template.String(), withCacheHints(e.cache, handler)
		if e.Name = cmp.Or(e.Name, entry.Name); len(e.template.Vars()) > 0 {
			entry.Kind = KindTemplate
		}
	}
	switch {
	case entry.Name == "":
		return entry, errors.New(`it has no name; give it one with server.Name("...")`)
	case entry.Kind == KindTool && (len(entry.Name) > 128 || !consistsOf(entry.Name, "_-./")):
		return entry, fmt.Errorf("a tool's name has up to 128 ASCII letters, digits, _, -, . and /, and %q does not; give another with server.Name", entry.Name)
	case entry.Kind == KindResource && e.lister != nil:
		return entry, errors.New("server.Listing is for a template, and a fixed URI is listed already; remove it")
	case e.fn == nil || e.meta != nil || e.annotations != nil:
		err = checkListable(entry)
	}
	if err == nil {
		e.mirrors, err = header.Mirrors(e.InputSchema)
	}
	if e.noOutputSchema {
		e.OutputSchema = nil
	}
	if e.replayable {
		handler = replaying(handler)
	}
	if e.timeout > 0 {
		handler = timed(e.timeout, handler)
	}
	e.serve = chain(e.middleware, handler)
	return entry, err
}

// checkListable makes sure that an entry cannot break the list that it is in.
func checkListable(e Entry) error {
	for _, schema := range [][]byte{e.spec.InputSchema, e.spec.OutputSchema} {
		if kind, _ := rawjson.Text(rawjson.Lookup(schema, "type")); len(schema) > 0 && kind != "object" {
			return errors.New(`a tool's schema must be JSON with "type":"object" at its root`)
		}
	}
	_, err := jsonrpc.For(protocol.Latest).Result(newPage(e.Kind, []Entry{e}, "", protocol.Cache{}))
	return err
}

// consistsOf reports whether text has only ASCII letters, digits and the given marks.
func consistsOf(text, marks string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(marks, r)
	})
}

// withCacheHints gives a read its entry's hints, and keeps one that looked at its caller private.
func withCacheHints(cache protocol.Cache, next Handler) Handler {
	return func(ctx *Context) (protocol.Result, error) {
		result, err := next(ctx)
		read, ok := result.(*protocol.ReadResourceResult)
		if !ok || read == nil || cmp.Or(read.Cache, cache) == (protocol.Cache{}) {
			return result, err
		}
		hinted := *read
		if hinted.Cache = cmp.Or(read.Cache, cache); call.From(ctx).Call.Personal() {
			hinted.Scope = protocol.CachePrivate
		}
		return &hinted, err
	}
}
