// Package bind makes a handler of a user's func: it fills the parameters, runs the providers, makes the result and commits.
package bind

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/internal/source"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
)

// A Binder has what the funcs of one server share. Set its exported fields before use.
type Binder struct {
	Source *source.Index
	Types  *schema.Types
	Logger *slog.Logger
	Server reflect.Value           // fills a parameter of its type
	IsDep  func(reflect.Type) bool // reports a struct whose one field a provider fills
	Parent *Binder                 // has the providers that this one lacks

	codecs          sync.Map // of codecKey to *schema.Input or *schema.Output
	providers       map[reflect.Type]*provider
	lifespans       []*provider
	life            scope       // holds the lifespans' values
	borrows, shared atomic.Bool // a func here or below takes a Dep from Parent or above; it has another parent too
}

// A Descriptor has the parts of an entry's listing that a func can supply. Compiling fills in those that are empty.
type Descriptor struct {
	Name, Description, MIMEType string
	InputSchema, OutputSchema   json.RawMessage
	Arguments                   []protocol.PromptArgument
}

// Options say how to bind one func. Package server documents them.
type Options struct {
	Params                    []string // nil unless given
	InputSchema, OutputSchema schema.Document
	AllowUnknown, AllowUnsafe bool
	ReadOnly, BareIntegers    bool // as in schema.Options
	Completers                map[string]any
}

// A Handler is a func, compiled by one of its As methods. It does not change once requests can reach it.
type Handler struct {
	options    *Options
	descriptor *Descriptor
	binder     *Binder
	fn         *function
	input      *schema.Input
	output     *schema.Output          // nil unless the result is encoded as JSON
	fields     map[string]schema.Field // by the name that a caller uses

	read   func(*call.Request) ([]byte, error)                         // returns the arguments as JSON
	render func(*call.Request, reflect.Value) (protocol.Result, error) // makes the result

	completers map[string]*function
	feeds      map[*provider][]feed // set by Link
}

// NewHandler reads the signature of fn. The options and the descriptor may change until it is compiled.
func (b *Binder) NewHandler(fn any, o *Options, d *Descriptor) (*Handler, error) {
	f, err := b.newFunction(fn, b.Source)
	return &Handler{binder: b, fn: f, options: o, descriptor: d}, err
}

// Label names the func in an error.
func (h *Handler) Label() string { return h.fn.label }

// compile does what every kind shares, and has finish do the rest.
func (h *Handler) compile(finish func() error) (err error) {
	f, d := h.fn, h.descriptor
	if err := f.readResults(false); err != nil {
		return err
	}
	if f.doubt != nil && d.Description == "" {
		return f.doubt
	}
	if h.input, err = h.newInput(); err != nil {
		return err
	}
	if err := finish(); err != nil {
		return err
	}
	if h.binder.Source != nil && f.doc == nil && d.Description == "" && f.snakeName != "" {
		h.binder.Logger.Warn("A func is not in the embedded source, so it has no description; embed its file, give its package to mcpfunc docs, or use server.Description", "func", f.label)
	}
	d.Name, d.Description = cmp.Or(d.Name, f.snakeName), cmp.Or(d.Description, f.docOrZero().Text)
	return h.compileCompleters()
}

func (h *Handler) schemaOptions(document schema.Document) schema.Options {
	o := h.options
	return schema.Options{Source: h.binder.Source, Types: h.binder.Types, AllowUnknown: o.AllowUnknown, ReadOnly: o.ReadOnly, BareIntegers: o.BareIntegers, Document: document}
}

func (h *Handler) newOutput() (err error) {
	settings := h.schemaOptions(h.options.OutputSchema)
	settings.Doc = h.fn.docOrZero().Result
	h.output, err = compiled(h.binder, h.fn.result, settings, schema.NewOutput)
	if err != nil {
		return fmt.Errorf("its result: %w", err)
	}
	return nil
}

// Types returns the settings of the server that compiled the func.
func (h *Handler) Types() *schema.Types { return h.binder.Types }

// BadArguments makes what the caller got wrong readable to it.
func BadArguments(err error) error {
	if _, ok := errors.AsType[*schema.Error](err); ok {
		return call.Publicf("Invalid arguments: %w", err)
	}
	return err
}

// with adds to a map that may be nil, as most of a Handler's stay.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}
