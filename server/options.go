package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema"
	"github.com/mcpfunc/mcpfunc/server/internal/bind"
)

// An Option configures one tool, resource or prompt. One that does not apply is a registration error.
type Option func(*options) error

// The sets of kinds that options apply to. A template takes the options of a resource.
const (
	listed  = KindTool | KindResource | KindPrompt
	handled = listed | kindMethod
)

// options are all that is said about one entry.
type options struct {
	server *Server // nil in NewEntry
	kind   Kind

	bind.Descriptor
	title       string
	icons       []protocol.Icon
	meta        protocol.Meta
	hints       *protocol.ToolAnnotations
	template    *uritemplate.Template
	size        int64
	annotations *protocol.Annotations
	tags        []string
	unknown     json.RawMessage // what a parsed descriptor has besides; nil unless it was parsed

	bind                    bind.Options
	fallback                int // its turn, or 0
	noOutputSchema, builtin bool
	lister                  Lister
	handling

	// These are nil unless the options are a mount's.
	perEntry map[string][]Option // from For
	setUp    map[setUpKey]Option // what each Setup has made, so that it runs once for each kind
}

// handling has the options that a mount adds to, around those that an entry has.
type handling struct {
	cache                     protocol.Cache
	replayable, modelConfirms bool
	confirms                  []any
	links                     []func() error // check the funcs of Confirm
	timeout                   time.Duration
	middleware                []Middleware
	rules                     []func(*Context) bool
	guards                    []func(*Context) error
	completer                 func(*Context, protocol.CompleteParams) (*protocol.CompleteResult, error)
	subscribe                 func(*Context, *Subscription)
}

func (o *options) apply(given []Option) (err error) {
	for _, set := range given {
		err = errors.Join(err, set(o))
	}
	return err
}

func option(name string, applies Kind, set func(*options)) Option {
	return func(o *options) error {
		if o.kind&applies == 0 {
			return fmt.Errorf("server.%s does not apply to a %v; remove it", name, o.kind)
		}
		set(o)
		return nil
	}
}

// Options joins several options into one.
func Options(given ...Option) Option {
	return func(o *options) error { return o.apply(given) }
}

// Name replaces the name that comes from the func's. A func literal needs one, unless it is a resource.
func Name(name string) Option { return option("Name", listed, func(o *options) { o.Name = name }) }

// Title sets the name that people see.
func Title(title string) Option { return option("Title", listed, func(o *options) { o.title = title }) }

// Description replaces the description that comes from the doc comment.
func Description(text string) Option {
	return option("Description", listed, func(o *options) { o.Description = text })
}

// Params names a func's arguments in order, as written here, and leaves out the parameters that the framework fills.
func Params(names ...string) Option {
	return option("Params", handled|kindProvider, func(o *options) { o.bind.Params = append([]string{}, names...) })
}

// Icons adds to the images that a host may show.
func Icons(icons ...protocol.Icon) Option {
	return option("Icons", listed, func(o *options) { o.icons = slices.Concat(o.icons, icons) })
}

// Tags labels an entry for [Server.Filter] and for middleware. Clients are not sent them.
func Tags(tags ...string) Option {
	return option("Tags", listed, func(o *options) { o.tags = slices.Concat(o.tags, tags) })
}

// Meta adds keys to the _meta of the entry in its list. Objects given under one key merge.
func Meta(meta protocol.Meta) Option {
	return option("Meta", listed, func(o *options) { o.meta = merged(o.meta, meta) })
}

// merged returns a copy of base with more in it. Objects under one key merge too.
func merged(base, more protocol.Meta) protocol.Meta {
	all := make(protocol.Meta, len(base)+len(more))
	maps.Copy(all, base)
	for key, value := range more {
		if inner, outer := asObject(value), asObject(all[key]); inner != nil && outer != nil {
			value = merged(outer, inner)
		}
		all[key] = value
	}
	return all
}

func asObject(value any) (object protocol.Meta) {
	if encoded, err := rawjson.Marshal(value); err == nil && rawjson.IsObject(encoded) {
		_ = rawjson.Unmarshal(encoded, &object)
	}
	return object
}

func hint(name string, set func(*protocol.ToolAnnotations)) Option {
	return option(name, KindTool, func(o *options) {
		o.hints = new(*cmp.Or(o.hints, new(protocol.ToolAnnotations))) // a descriptor's are its author's
		set(o.hints)
	})
}

// ReadOnly tells hosts that a tool changes nothing.
func ReadOnly() Option {
	return hint("ReadOnly", func(h *protocol.ToolAnnotations) { h.ReadOnly = new(true) })
}

// Idempotent tells hosts that repeating a call of a tool has no further effect.
func Idempotent() Option {
	return hint("Idempotent", func(h *protocol.ToolAnnotations) { h.Idempotent = new(true) })
}

// Destructive tells hosts whether a tool may overwrite or delete. They assume that it may.
func Destructive(may bool) Option {
	return hint("Destructive", func(h *protocol.ToolAnnotations) { h.Destructive = &may })
}

// OpenWorld tells hosts whether a tool reaches beyond the server's own data. They assume that it does.
func OpenWorld(does bool) Option {
	return hint("OpenWorld", func(h *protocol.ToolAnnotations) { h.OpenWorld = &does })
}

// InputSchema publishes and enforces a hand-written schema, from package
// schema/handwritten, in place of the one derived from a tool's parameters.
func InputSchema(document schema.Document) Option {
	return option("InputSchema", KindTool, func(o *options) { o.bind.InputSchema = document })
}

// OutputSchema does for a tool's result what [InputSchema] does for its arguments.
func OutputSchema(document schema.Document) Option {
	return option("OutputSchema", KindTool, func(o *options) { o.bind.OutputSchema = document })
}

// NoOutputSchema leaves a tool's output schema out of the list, which saves a model's tokens. Its results stay as they are.
func NoOutputSchema() Option {
	return option("NoOutputSchema", KindTool, func(o *options) { o.noOutputSchema = true })
}

// AllowUnknownArguments ignores keys that are not arguments, or not in a template's query, where the default is to refuse them.
func AllowUnknownArguments() Option {
	return option("AllowUnknownArguments", listed, func(o *options) { o.bind.AllowUnknown = true })
}

// MIMEType replaces the type that comes from a resource's result.
func MIMEType(mimeType string) Option {
	return option("MIMEType", KindResource, func(o *options) { o.MIMEType = mimeType })
}

// Annotations tells hosts who a resource is for and how much it matters.
func Annotations(annotations protocol.Annotations) Option {
	return option("Annotations", KindResource, func(o *options) { o.annotations = &annotations })
}

// Cache lets clients keep a resource's contents for ttl. A read that looked at
// who is calling stays private whatever the scope.
func Cache(ttl time.Duration, scope protocol.CacheScope) Option {
	cache, err := cacheHint(ttl, scope)
	return Options(option("Cache", KindResource, func(o *options) { o.cache = cache }), func(*options) error { return err })
}

// AllowUnsafePaths lets a template's variables be absolute paths, climb with ".." and hold a NUL.
func AllowUnsafePaths() Option {
	return option("AllowUnsafePaths", KindResource, func(o *options) { o.bind.AllowUnsafe = true })
}

// Complete suggests values for an argument of a prompt or a variable of a
// template. fn returns []string, with or without an error. It may take a string,
// the text typed so far; a map[string]string, the arguments filled in already;
// and what any handler may: the Context and Deps. An enum completes by itself.
func Complete(argument string, fn any) Option {
	return option("Complete", KindPrompt|KindResource, func(o *options) {
		if o.bind.Completers == nil {
			o.bind.Completers = map[string]any{}
		}
		o.bind.Completers[argument] = fn
	})
}

// CompleteWith answers every completion of a prompt or a template, in place of [Complete]. It is for a [Catalog]'s entries.
func CompleteWith(complete func(*Context, protocol.CompleteParams) (*protocol.CompleteResult, error)) Option {
	return option("CompleteWith", KindPrompt|KindResource, func(o *options) { o.completer = complete })
}

// OnSubscribe calls start when a caller who may read a resource subscribes to it, so that its source is watched only while
// somebody listens. Request().Name is the URI. start should return once changes are being reported, or when ctx ends.
func OnSubscribe(start func(ctx *Context, sub *Subscription)) Option {
	return option("OnSubscribe", KindResource, func(o *options) { o.subscribe = start })
}

// Fallback makes a [Catalog]'s entry one of the last that a name or URI may mean. Those of one turn are tried until one does not
// fail, or a tool may have run. The next turn follows only [ErrNotFound]. The first turn is 1.
func Fallback(turn int) Option {
	return option("Fallback", listed, func(o *options) { o.fallback = max(turn, 1) })
}

// Builtin marks a method or tool as an extension's own, which acts for other entries and checks their rules. No [Server.Filter]
// hides it, and it stays out of the servers that its own is mounted in; the extension can install itself there by [Server.OnMount].
func Builtin() Option {
	return option("Builtin", kindMethod|KindTool, func(o *options) { o.builtin = true })
}

// Timeout cancels a handler that runs for longer, and tells the caller so. Time spent
// waiting for an answer does not count, and a commit that has begun is left to finish.
func Timeout(limit time.Duration) Option {
	if limit <= 0 {
		return func(*options) error { return fmt.Errorf("server.Timeout needs more than 0, not %v", limit) }
	}
	return option("Timeout", handled, func(o *options) { o.timeout = limit })
}

// Replayable makes a handler hold nothing while a question is out. It runs
// again from the top for each round, on any replica, and the questions that it
// has asked before return their answers at once. A question that has no answer
// yet fails with [ErrInputRequired] and cancels the Context: return the error.
//
// The last round can be sent twice, so the handler must be idempotent, and a
// tool is marked so. Request().CallID is the same in every round.
func Replayable() Option {
	return func(o *options) error {
		if o.kind == KindTool {
			_ = Idempotent()(o)
		}
		return option("Replayable", listed, func(o *options) { o.replayable = true })(o)
	}
}

// Use wraps one handler in middleware, inside that of [Server.Use] and after access has been checked.
func Use(middleware ...Middleware) Option {
	return option("Use", handled, func(o *options) { o.middleware = append(o.middleware, middleware...) })
}

// VisibleIf hides an entry from the callers for whom rule is false. To them it
// does not exist: not in lists, calls, reads, completions or notifications.
// When a URI of a template is read or has changed, decide by Request().Variable,
// which is the same however the URI is spelt.
//
// Entries may share a name if each has a rule. A caller gets the first that it may see.
func VisibleIf(rule func(*Context) bool) Option {
	return option("VisibleIf", handled, func(o *options) { o.rules = append(o.rules, rule) })
}

// Guard keeps an entry in its list, but refuses its use with the error that
// check returns. Those who are refused a resource do not learn that it changed.
func Guard(check func(*Context) error) Option {
	return option("Guard", handled, func(o *options) { o.guards = append(o.guards, check) })
}

// A Lister yields resources in the order of their URIs, from the first that is greater than after.
type Lister func(ctx *Context, after string) iter.Seq2[protocol.Resource, error]

// Listing adds what a template stands for to resources/list, afresh for each request.
func Listing(lister Lister) Option {
	return option("Listing", KindResource, func(o *options) { o.lister = lister })
}

// Setup makes an Option when the func is registered. With it, an extension can
// add the methods and resources that it needs to the server. method is the one
// that will run the func, such as "tools/call". install may return a nil Option.
func Setup(install func(s *Server, method string) (Option, error)) Option {
	return func(o *options) error {
		if o.kind == kindProvider || o.server == nil {
			return errors.New("an extension's option applies only to a func that a server registers, or to a mount; remove it")
		}
		key := setUpKey{&install, o.kind}
		made := o.setUp[key]
		if made == nil {
			method := map[Kind]string{KindTool: protocol.MethodCallTool, KindPrompt: protocol.MethodGetPrompt, KindResource: protocol.MethodReadResource}
			var err error
			if made, err = install(o.server, method[o.kind]); err != nil || made == nil {
				made = func(*options) error { return err }
			}
			if o.setUp != nil {
				o.setUp[key] = made
			}
		}
		return made(o)
	}
}

type setUpKey struct {
	install *func(*Server, string) (Option, error)
	kind    Kind
}
