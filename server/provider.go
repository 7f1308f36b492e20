package server

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/source"
	"github.com/mcpfunc/mcpfunc/schema"
)

// Dep is a parameter that [Server.Provide] or [Server.Lifespan] fills. It is not
// in the schema, and a handler that lacks its provider fails before serving.
type Dep[T any] struct{ Value T }

func (Dep[T]) isDep() {}

func isDep(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 1 && !t.Field(0).Anonymous && t.Implements(reflect.TypeFor[interface{ isDep() }]())
}

// A provider supplies the value of one type.
type provider struct {
	fn       *function
	lifespan bool
	value    reflect.Value // of a lifespan, once it has run
	needs    []*provider   // set by checkProviders
	perCall  bool          // it reads a handler's arguments, or a provider that does
}

// Provide supplies Dep[T], once for each request that needs it. fn returns T,
// (T, error) or (T, func(error) error, error). It may take the Context, other
// Deps, and the handler's arguments: by name, or as the handler's own struct.
//
// The func in the middle cleans up. It gets the handler's outcome, nil only if
// a good result is ready to send, and an error from it replaces that result.
// Cleanups run in reverse order, after a panic or a cancellation too.
//
// Provide panics on a bad signature, a second provider of T, or a server that has started.
func (s *Server) Provide(fn any, options ...Option) {
	s.configure("Provide", func() error { return s.addProvider(fn, options, false) })
}

// Lifespan is [Server.Provide] for a value that the whole server shares. fn runs
// in [Server.Start], and its cleanup in [Server.Shutdown]. It may take a standard
// context, which lasts until then, the *Server, and Deps of other lifespans.
func (s *Server) Lifespan(fn any) {
	s.configure("Lifespan", func() error { return s.addProvider(fn, nil, true) })
}

func (s *Server) addProvider(fn any, given []Option, lifespan bool) error {
	f, err := newFunction(fn, s.source)
	if err != nil {
		return fmt.Errorf("provider: %w", err)
	}
	p := &provider{fn: f, lifespan: lifespan}
	o := options{server: s, kind: kindProvider}
	err = o.apply(given)
	if err = errors.Join(err, f.readResults(true), f.nameArguments(o.params)); err != nil {
		return p.blame(err)
	}
	for _, parameter := range f.parameters {
		if lifespan && (parameter.role == roleArgument || parameter.role == roleContext) {
			return p.blame(fmt.Errorf("it runs before any request, so it cannot take a %s; take a context.Context or a server.Dep, or use Provide for what a request needs",
				spelt(parameter.typ)))
		}
	}
	if other := s.providers[f.result]; other != nil {
		return p.blame(fmt.Errorf("%s provides %v already; give one of the two a type of its own", other.fn.label, f.result))
	}
	if s.providers[f.result] = p; lifespan {
		s.lifespans = append(s.lifespans, p)
	}
	return nil
}

func (p *provider) blame(err error) error { return fmt.Errorf("provider %s: %w", p.fn.label, err) }

// providersOf returns the providers of a func's Deps.
func (s *Server) providersOf(f *function) (providers []*provider, err error) {
	for _, parameter := range f.parameters {
		if parameter.role != roleDep {
			continue
		}
		t := parameter.provided
		p := s.providerLike(t)
		if p == nil {
			return nil, fmt.Errorf("nothing provides Dep[%v]; pass a func that returns %v to Provide or Lifespan", t, t)
		}
		if p.fn.result != t {
			return nil, fmt.Errorf("nothing provides Dep[%v]; take server.Dep[%v], which %s provides", t, p.fn.result, p.fn.label)
		}
		providers = append(providers, p)
	}
	return providers, nil
}

// providerLike returns the provider of t, or else of its pointer or what it points to.
func (s *Server) providerLike(t reflect.Type) *provider {
	return cmp.Or(s.providers[t], s.providers[reflect.PointerTo(t)], s.providers[indirect(t)])
}

// checkProviders finds missing providers and cycles.
func (s *Server) checkProviders() error {
	checked := map[*provider]bool{}
	for _, p := range slices.SortedFunc(maps.Values(s.providers), func(a, b *provider) int { return strings.Compare(a.fn.label, b.fn.label) }) {
		if err := s.checkProvider(p, nil, checked); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) checkProvider(p *provider, path []reflect.Type, checked map[*provider]bool) (err error) {
	if checked[p] {
		return nil
	}
	if at := slices.Index(path, p.fn.result); at >= 0 {
		return p.blame(fmt.Errorf("its dependencies form a cycle, %v; remove one of those Deps", append(path[at:], p.fn.result)))
	}
	if p.needs, err = s.providersOf(p.fn); err != nil {
		return p.blame(err)
	}
	for i, argument := range p.fn.arguments {
		if err := s.checkArgument(cmp.Or(argument.name, strconv.Itoa(i+1)), argument.typ); err != nil {
			return p.blame(err)
		}
	}
	p.perCall = len(p.fn.arguments) > 0
	for _, needed := range p.needs {
		if p.lifespan && !needed.lifespan {
			return p.blame(fmt.Errorf("a lifespan cannot take Dep[%v], which is provided for each request; make that a Lifespan too", needed.fn.result))
		}
		if err := s.checkProvider(needed, append(path, p.fn.result), checked); err != nil {
			return err
		}
		p.perCall = p.perCall || needed.perCall
	}
	checked[p] = true
	return nil
}

// A feed picks one of a provider's arguments out of the handler's.
type feed func(arguments reflect.Value) reflect.Value

// link connects an entry to the providers, which no longer change.
func (s *Server) link(e *entry) error {
	if len(s.providers) > 0 {
		if err := s.checkNotProvided(e); err != nil {
			return e.blame(err)
		}
	}
	providers, err := s.providersOf(e.fn)
	if err == nil {
		err = e.connect(providers)
	}
	for argument, completer := range e.suggest {
		needed, missing := s.providersOf(completer)
		if slices.ContainsFunc(needed, func(p *provider) bool { return p.perCall }) {
			missing = errors.New("it takes a Dep that is made from the handler's arguments, which are not there yet")
		}
		if missing != nil {
			err = errors.Join(err, fmt.Errorf("completing %s: %w", argument, missing))
		}
	}
	if err != nil {
		return e.blame(err)
	}
	return nil
}

// checkNotProvided keeps a forgotten Dep from becoming something that a model chooses.
func (s *Server) checkNotProvided(e *entry) error {
	var err error
	if e.fn.whole {
		err = s.checkArgument("1", e.fn.arguments[0].typ)
	}
	for _, field := range e.input.Fields() {
		if field.Type != nil { // else only a hand-written schema knows of it
			err = errors.Join(err, s.checkArgument(field.Name, field.Type))
		}
	}
	return err
}

func (s *Server) checkArgument(name string, t reflect.Type) error {
	if p := s.providerLike(t); p != nil {
		return fmt.Errorf("argument %s is a %v, which %s provides; take server.Dep[%v], or give the provider a type of its own", name, t, p.fn.label, p.fn.result)
	}
	return nil
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// connect finds the handler's arguments that these providers, and theirs, take.
func (e *entry) connect(providers []*provider) error {
	for _, p := range providers {
		if _, connected := e.feeds[p]; connected || !p.perCall {
			continue
		}
		feeds := make([]feed, len(p.fn.arguments))
		for i, wanted := range p.fn.arguments {
			var err error
			if feeds[i], err = e.feedOf(p, wanted); err != nil {
				return p.blame(err)
			}
		}
		if e.feeds == nil {
			e.feeds = map[*provider][]feed{}
		}
		e.feeds[p] = feeds
		if err := e.connect(p.needs); err != nil {
			return err
		}
	}
	return nil
}

func (e *entry) feedOf(p *provider, wanted *parameter) (feed, error) {
	if e.fn.whole && wanted.typ == e.fn.arguments[0].typ {
		return func(arguments reflect.Value) reflect.Value { return arguments }, nil
	}
	if wanted.name == "" {
		return nil, p.fn.errUnnamed(wanted)
	}
	field, ok := e.fieldCalled(wanted.name)
	if !ok {
		return nil, fmt.Errorf("it takes the argument %q, and the handler's arguments are %v; add that one, or rename it", wanted.name, e.fieldNames())
	}
	if field.Type == nil || !field.Type.AssignableTo(wanted.typ) {
		return nil, fmt.Errorf("it takes %q as %v, and the handler as %v; give both the same type", wanted.name, wanted.typ, field.Type)
	}
	return func(arguments reflect.Value) reflect.Value {
		value, err := reflect.Indirect(arguments).FieldByIndexErr(field.Index)
		if err != nil { // it is in an embedded pointer that stayed nil
			return reflect.Zero(field.Type)
		}
		return value
	}, nil
}

// fieldCalled finds an argument by its name, in the spelling of JSON or of Go.
func (e *entry) fieldCalled(name string) (schema.Field, bool) {
	fields, snake := e.input.Fields(), source.SnakeCase(name)
	at := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == name })
	if at < 0 {
		at = slices.IndexFunc(fields, func(f schema.Field) bool {
			return source.SnakeCase(f.Name) == snake || e.fn.whole && source.SnakeCase(f.GoName) == snake
		})
	}
	if at < 0 {
		return schema.Field{}, false
	}
	return fields[at], true
}

func (e *entry) fieldNames() []string {
	names := []string{}
	for _, field := range e.input.Fields() {
		names = append(names, field.Name)
	}
	return names
}
