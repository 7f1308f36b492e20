package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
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
	Kind     Kind
	ReadOnly bool   // it is a tool with that hint, or no tool
	Builtin  bool   // it has that option
	Fallback int    // the turn that this option gave it, or 0
	Name     string // of the tool or prompt, with any prefix; or the URI, or the template
	Mount    string // the prefix of the mount that it comes from; empty for the server's own
	Tags     []string
	Meta     protocol.Meta

	spec *entrySpec
}

// An entrySpec is what the copies of an Entry share. It does not change once requests can reach it.
type entrySpec struct {
	options
	listed  Kind   // the Entry's Kind
	key     string // the Entry's Name
	serve   Handler
	fn      *bind.Handler // nil unless it is a reflected func, here or in a mounted server
	checked *schema.Input // nil unless it is not one, and has an InputSchema
	mirrors []header.Mirror

	mount *mount                   // nil unless it comes from one
	inner *entrySpec               // as that mount's catalog has it
	outer *copyOnWrite[*entrySpec] // what mounts have made of this one
}

func (e *entrySpec) entry() Entry {
	entry := Entry{Kind: e.listed, ReadOnly: e.isReadOnly(), Builtin: e.builtin, Fallback: e.fallback, Name: e.key, Tags: e.tags, Meta: e.meta, spec: e}
	if e.mount != nil {
		entry.Mount = e.mount.prefix
	}
	return entry
}

// Is reports whether e and other are one entry, though mounts may have given them other names and options.
func (e Entry) Is(other Entry) bool { return e.spec.innermost() == other.spec.innermost() }

// Tool returns a tool's descriptor. Do not change what it points to.
func (e Entry) Tool() protocol.Tool { return asTool(e.Name, e.spec) }

// A Handler serves a request, which it finds in ctx.Request. It returns the result of that
// method: a *protocol.CallToolResult, *protocol.GetPromptResult or *protocol.ReadResourceResult,
// or a *protocol.RawResult that holds one.
type Handler func(ctx *Context) (protocol.Result, error)

// NewEntry returns an entry for a [Catalog]. The options are those of a func, but for the ones about its
// parameters and those of extensions. A tool gets its arguments unchecked, unless it has an [InputSchema].
func NewEntry[D protocol.Tool | protocol.Prompt | protocol.Resource | protocol.ResourceTemplate](descriptor D, handler Handler, given ...Option) (Entry, error) {
	e := new(entrySpec)
	return e.handleWith(handler, errors.Join(e.describe(descriptor), e.apply(given)))
}

// ParseEntry is [NewEntry] for a descriptor as another server lists it. Its name is taken
// as it is, and the members that this module does not know are listed as they came.
func ParseEntry(kind Kind, descriptor json.RawMessage, handler Handler, given ...Option) (Entry, error) {
	e := new(entrySpec)
	err := e.parse(kind, descriptor)
	return e.handleWith(handler, errors.Join(err, e.apply(given)))
}

func (e *entrySpec) handleWith(handler Handler, err error) (Entry, error) {
	if b := &e.bind; handler == nil || b.Params != nil || b.AllowUnknown || b.Completers != nil || b.OutputSchema != nil {
		err = errors.New("it needs a handler, and takes no Params, AllowUnknownArguments, Complete or OutputSchema")
	} else if b.InputSchema != nil && err == nil {
		e.InputSchema = b.InputSchema.JSON()
		e.checked, err = schema.NewInput(reflect.TypeFor[json.RawMessage](), schema.Options{Document: b.InputSchema, ReadOnly: e.isReadOnly()})
	}
	if err == nil {
		e.join(e.checkingInput(handler))
		err = e.check()
	}
	if err != nil {
		return Entry{}, fmt.Errorf("%v %.200q: %w", e.kind, e.Name, err)
	}
	return e.entry(), nil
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

// setURI reads the URI of a parsed descriptor with lenient, and checks any other.
func (o *options) setURI(uri string, lenient func(string) *uritemplate.Template) (err error) {
	if o.unknown != nil {
		o.template = lenient(uri)
		return nil
	}
	if o.template, err = uritemplate.Parse(uri); err != nil {
		return err
	}
	if before, _, _ := strings.Cut(uri, "/"); !strings.ContainsAny(before, ":{") {
		return fmt.Errorf(`%q has no scheme, which every URI needs; begin it with one, as in "books://{isbn}"`, uri)
	}
	return nil
}

// join names the entry, and wraps the handler as the options ask.
func (e *entrySpec) join(handler Handler) {
	e.key, e.outer = e.Name, new(copyOnWrite[*entrySpec])
	if e.kind == KindResource {
		e.key, handler = e.template.String(), withCacheHints(e.cache, handler)
		if e.Name = cmp.Or(e.Name, e.key); len(e.template.Vars()) > 0 {
			e.listed = KindTemplate
		}
	}
	e.listed = cmp.Or(e.listed, e.kind)
	if e.noOutputSchema {
		e.OutputSchema = nil
	}
	for _, fn := range slices.Backward(e.confirms) {
		handler = e.confirming(fn, handler)
	}
	if e.replayable {
		handler = replaying(handler)
	}
	if e.timeout > 0 {
		handler = timed(e.timeout, handler)
	}
	e.serve = Wrap(handler, e.middleware...)
}

// check makes sure that an entry can be called, and cannot break the list that it is in.
func (e *entrySpec) check() (err error) {
	switch {
	case e.key == "":
		return errors.New(`it has no name; give it one with server.Name("...")`)
	case e.listed == KindTool && e.unknown == nil && !isToolName(e.key):
		return errToolName(e.key)
	case e.listed == KindResource && e.lister != nil:
		return errors.New("server.Listing is for a template, and a fixed URI is listed already; remove it")
	case e.fn == nil && len(e.InputSchema) > 0 && string(rawjson.Lookup(e.InputSchema, "type")) != `"object"`:
		return errors.New(`a tool's input schema must be JSON with "type":"object" at its root`)
	case e.fn == nil && len(e.OutputSchema) > 0 && !rawjson.IsObject(bytes.TrimSpace(e.OutputSchema)):
		return errors.New("a tool's output schema must be a JSON object")
	case e.fn == nil || e.meta != nil || e.annotations != nil:
		_, err = encodePage(jsonrpc.For(protocol.Latest), e.listed, []Entry{e.entry()}, "", protocol.Cache{})
	}
	if err == nil {
		e.mirrors, err = header.Mirrors(e.InputSchema)
	}
	return err
}

func isToolName(name string) bool { return len(name) <= 128 && consistsOf(name, "_-./") }

func errToolName(name string) error {
	return fmt.Errorf("a tool's name has up to 128 ASCII letters, digits, _, -, . and /, and %q does not; give another with server.Name", name)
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
		hints := func(own protocol.Cache) protocol.Cache {
			if own = cmp.Or(own, cache); own.Scope != "" && call.From(ctx).Call.Personal() {
				own.Scope = protocol.CachePrivate
			}
			return own
		}
		switch read := result.(type) {
		case *protocol.ReadResourceResult:
			if read != nil && cmp.Or(read.Cache, cache) != (protocol.Cache{}) {
				hinted := *read
				hinted.Cache = hints(read.Cache)
				return &hinted, err
			}
		case *protocol.RawResult:
			if read != nil && read.Cache != nil {
				hinted := *read
				hinted.Cache = new(hints(*read.Cache))
				return &hinted, err
			}
		}
		return result, err
	}
}
