package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/internal/call"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server/internal/bind"
	"github.com/mcpfunc/mcpfunc/server/internal/replica"
	"github.com/mcpfunc/mcpfunc/server/internal/session"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A Server serves funcs as tools, resources and prompts, to clients of every
// revision at once. It is safe for concurrent use.
type Server struct {
	settings
	hub      subscriptions.Hub
	binder   bind.Binder
	replicas replica.Set
	layer    *session.Layer
	handler  func() http.Handler

	registry   registry
	snapshots  sync.Map // of Kind to the latest *snapshot
	extensions sync.Map // of id to json.RawMessage
	states     sync.Map // for Once
	topics     atomic.Pointer[[]session.Topic]

	mu         sync.Mutex // serializes registration
	frozen     bool       // Start has begun, so the providers and the next three stay as they are
	middleware []Middleware
	catalogs   []Catalog // the registry, and then the mounts
	chain      Handler

	starting  atomic.Bool
	started   chan struct{} // closed when Start has ended, with startErr
	startErr  error
	stopStart context.CancelFunc // interrupts a Start that is under way
	stopAsked context.Context
	endLife   context.CancelFunc
	running   sync.WaitGroup // what Start left in the background
	stopping  sync.Once
	stopErr   error
}

// New returns a Server that has nothing registered. It panics on a setting that cannot work.
func New(name string, settings ...Setting) *Server {
	s := &Server{started: make(chan struct{}), endLife: func() {}}
	s.info, s.limits = protocol.Implementation{Name: name, Version: "0.0.0"}, defaultLimits
	for _, set := range settings {
		must(set(&s.settings))
	}
	s.logger = cmp.Or(s.logger, slog.Default())
	s.stopAsked, s.stopStart = context.WithCancel(context.Background())
	s.registry.shapes, s.catalogs = map[string]string{}, []Catalog{&s.registry}
	s.binder = bind.Binder{Source: s.source, Types: s.types, Logger: s.logger, Server: reflect.ValueOf(s), IsDep: isDep}
	s.replicas = replica.New(replica.Config{Bus: s.bus, Service: s.info.Name, Keys: s.keys, StateLife: s.limits.Question, Logger: s.logger})
	s.layer = session.New(session.Config{
		Server: host{s}, Hub: &s.hub, Info: s.info, Replicas: s.replicas, Logger: s.logger, Limits: session.Limits(s.limits),
	})
	s.handler = sync.OnceValue(s.newHandler)
	return s
}

func must(err error) {
	if err != nil {
		panic(fmt.Errorf("mcpfunc: %w", err))
	}
}

// Start checks the dependencies of everything registered, and runs the
// lifespans. ctx bounds only that. The serving methods call Start, and later
// calls return what the first did.
func (s *Server) Start(ctx context.Context) error {
	if !s.starting.Load() && !s.starting.Swap(true) {
		s.start(ctx)
	}
	if !s.awaitStart(ctx) {
		return context.Cause(ctx)
	}
	return s.startErr
}

// awaitStart reports whether Start has ended, or does so before ctx does.
func (s *Server) awaitStart(ctx context.Context) bool {
	select {
	case <-s.started:
		return true
	default:
	}
	select {
	case <-s.started:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *Server) start(ctx context.Context) {
	defer close(s.started)
	if s.startErr = s.freeze(); s.startErr != nil {
		return
	}
	var life context.Context
	life, s.endLife = context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, s.endLife)()
	defer context.AfterFunc(s.stopAsked, s.endLife)()
	s.replicas.Start(life, &s.running, s.hub.Publish)
	s.startErr = call.ErrExited // unless the lifespans return
	if s.startErr = s.binder.BeginLifespans(life); s.startErr != nil {
		s.endLife()
		s.running.Wait()
		s.startErr = s.binder.EndLifespans(s.startErr)
		return
	}
	for _, c := range s.catalogs {
		c.Watch(life, &s.hub)
	}
}

// freeze ends the time for providers, middleware and mounts, and links what is registered to them.
func (s *Server) freeze() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frozen = true
	s.chain = chain(s.middleware, mappingErrors(s.errorMappings, s.dispatch))
	if err := s.binder.CheckProviders(); err != nil {
		return err
	}
	var problems []error
	for kind := KindTool; kind <= kindMethod; kind <<= 1 {
		for _, one := range s.registry.of(kind).byName.Range {
			e := one.(*[1]Entry)[0].spec
			if err := e.fn.Link(); err != nil {
				problems = append(problems, fmt.Errorf("%v %s: %w", e.kind, e.fn.Label(), err))
			}
		}
	}
	slices.SortFunc(problems, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(problems...)
}

// configure changes what Start fixes.
func (s *Server) configure(method string, change func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.frozen {
		must(fmt.Errorf("%s must be called before the server starts", method))
	}
	must(change())
}

// Shutdown refuses new requests, and lets running ones finish until ctx ends.
// Then it cancels the rest, closes each listen with its final result, and
// ends the lifespans. It cancels a Start that is under way. A Server cannot be started again.
func (s *Server) Shutdown(ctx context.Context) error {
	if s.stopStart(); !s.starting.Swap(true) {
		s.startErr = errors.New("the server has shut down")
		close(s.started)
	}
	if !s.awaitStart(ctx) { // a lifespan ignores its context
		go func() {
			<-s.started
			_ = s.Shutdown(ctx)
		}()
		return ctx.Err()
	}
	s.stopping.Do(func() {
		cutShort := s.layer.Shutdown(ctx)
		s.endLife()
		s.running.Wait()
		s.stopErr = errors.Join(cutShort, s.binder.EndLifespans(nil))
	})
	return s.stopErr
}

// NotifyToolsChanged tells every subscriber to list the tools again.
func (s *Server) NotifyToolsChanged() { s.notify(subscriptions.ToolsChanged, "") }

// NotifyPromptsChanged tells every subscriber to list the prompts again.
func (s *Server) NotifyPromptsChanged() { s.notify(subscriptions.PromptsChanged, "") }

// NotifyResourcesChanged tells every subscriber to list the resources again.
func (s *Server) NotifyResourcesChanged() { s.notify(subscriptions.ResourcesChanged, "") }

// NotifyResourceUpdated tells every subscriber to uri to read it again.
func (s *Server) NotifyResourceUpdated(uri string) { s.notify(subscriptions.ResourceUpdated, uri) }

func (s *Server) notify(kind subscriptions.Kind, key string) {
	s.Publish(subscriptions.Event{Kind: kind, Key: key})
}

// Publish tells every subscriber to an event, on every replica. It is for the events of extensions.
func (s *Server) Publish(event subscriptions.Event) {
	s.hub.Publish(event)
	s.replicas.Publish(event)
}
