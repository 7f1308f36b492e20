package server

import (
	"fmt"
	"reflect"
)

// Dep is a parameter that [Server.Provide] or [Server.Lifespan] fills. It is not
// in the schema, and a handler that lacks its provider fails before serving.
type Dep[T any] struct{ Value T }

func (Dep[T]) isDep() {}

func isDep(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 1 && !t.Field(0).Anonymous && t.Implements(reflect.TypeFor[interface{ isDep() }]())
}

// Provide supplies Dep[T], once for each request that needs it. fn returns T,
// (T, error) or (T, func(error) error, error). It may take the Context, other
// Deps, and the handler's arguments: by name, or as the handler's own struct.
//
// The func in the middle cleans up. It gets the handler's outcome, nil only if
// a good result is ready to send, and an error from it replaces that result.
// Cleanups run in reverse order, after a panic or a cancellation too. Once they
// have begun with a good result, no timeout or cancellation interrupts them.
//
// Provide panics on a bad signature, a second provider of T, or a server that has started.
func (s *Server) Provide(fn any, given ...Option) {
	s.configure("Provide", func() error {
		o := options{server: s, kind: kindProvider}
		if err := o.apply(given); err != nil {
			return fmt.Errorf("provider: %w", err)
		}
		return s.binder.AddProvider(fn, o.bind.Params, false)
	})
}

// Lifespan is [Server.Provide] for a value that the whole server shares. fn runs
// in [Server.Start], and its cleanup in [Server.Shutdown]. It may take a standard
// context, which lasts until then, the *Server, and Deps of other lifespans.
func (s *Server) Lifespan(fn any) {
	s.configure("Lifespan", func() error { return s.binder.AddProvider(fn, nil, true) })
}
