package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/mcpfunc/mcpfunc/internal/cluster"
	"github.com/mcpfunc/mcpfunc/internal/session"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A Server serves funcs as tools, resources and prompts, to clients of every
// revision at once. It is safe for concurrent use.
type Server struct {
	settings
	hub     subscriptions.Hub
	node    *cluster.Node
	layer   *session.Layer
	handler func() http.Handler

	tools, prompts, resources, templates, methods catalog
	routes                                        routes
	listsRunCode                                  atomic.Bool // an entry has had a rule or a Lister
	extensions                                    sync.Map    // of id to json.RawMessage
	codecs                                        sync.Map    // of codecKey to *schema.Input or *schema.Output
	states                                        sync.Map    // for Once
	topics                                        atomic.Pointer[[]session.Topic]

	mu         sync.Mutex // serializes registration
	frozen     bool       // Start has begun, so the next three stay as they are
	middleware []Middleware
	providers  map[reflect.Type]*provider
	lifespans  []*provider

	chain    step
	life     scope // holds the lifespan values
	starting sync.Once
	startErr error
	endLife  context.CancelFunc
	running  sync.WaitGroup // what Start left in the background
	stopping sync.Once
	stopErr  error
	started  atomic.Bool
}

// New returns a Server that has nothing registered. It panics on a setting that cannot work.
func New(name string, settings ...Setting) *Server {
	s := &Server{providers: map[reflect.Type]*provider{}, endLife: func() {}}
	s.info = protocol.Implementation{Name: name, Version: "0.0.0"}
	for _, set := range settings {
		must(set(&s.settings))
	}
	s.logger = cmp.Or(s.logger, slog.Default())
	s.limits = s.limits.withDefaults()
	backplane, _ := s.bus.(cluster.Backplane)
	s.node = cluster.New(cluster.Config{Backplane: backplane, Service: s.info.Name, Keys: s.keys, StateLife: s.limits.Question, Logger: s.logger})
	s.layer = session.New(session.Config{
		Core: core{s}, Hub: &s.hub, Info: s.info, Node: s.node, Logger: s.logger, Limits: s.limits.forSessions(),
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
	if !s.started.Load() {
		s.starting.Do(func() {
			s.startErr = s.start(ctx)
			s.started.Store(true)
		})
	}
	return s.startErr
}

func (s *Server) start(ctx context.Context) error {
	if err := s.freeze(); err != nil {
		return err
	}
	var life context.Context
	life, s.endLife = context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, s.endLife)()
	if !s.node.Alone() {
		s.node.Join(life)
		s.running.Go(func() { s.node.Run(life) })
	}
	if s.bus != nil {
		s.running.Go(func() { s.bus.Run(life, s.hub.Publish) })
	}
	if err := s.beginLifespans(life); err != nil {
		s.endLife()
		s.running.Wait()
		return s.life.close(err, s.logger)
	}
	return nil
}

// freeze ends the time for providers and middleware, and links what is registered to them.
func (s *Server) freeze() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frozen = true
	s.chain = chain(s.middleware, s.dispatch)
	problems := []error{s.checkProviders()}
	if problems[0] != nil {
		return problems[0]
	}
	for _, c := range []*catalog{&s.tools, &s.prompts, &s.resources, &s.templates, &s.methods} {
		for _, e := range c.snapshot().entries {
			problems = append(problems, s.link(e))
		}
	}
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
// ends the lifespans. A Server cannot be started again.
func (s *Server) Shutdown(ctx context.Context) error {
	s.starting.Do(func() { s.startErr = errors.New("the server has shut down") })
	s.stopping.Do(func() {
		cutShort := s.layer.Shutdown(ctx)
		s.endLife()
		s.running.Wait()
		s.stopErr = errors.Join(cutShort, s.life.close(nil, s.logger))
	})
	return s.stopErr
}

// NotifyToolsChanged tells every subscriber to list the tools again.
func (s *Server) NotifyToolsChanged() {
	s.Publish(subscriptions.Event{Kind: subscriptions.ToolsChanged})
}

// NotifyPromptsChanged tells every subscriber to list the prompts again.
func (s *Server) NotifyPromptsChanged() {
	s.Publish(subscriptions.Event{Kind: subscriptions.PromptsChanged})
}

// NotifyResourcesChanged tells every subscriber to list the resources again.
func (s *Server) NotifyResourcesChanged() {
	s.Publish(subscriptions.Event{Kind: subscriptions.ResourcesChanged})
}

// NotifyResourceUpdated tells every subscriber to uri to read it again.
func (s *Server) NotifyResourceUpdated(uri string) {
	s.Publish(subscriptions.Event{Kind: subscriptions.ResourceUpdated, Key: uri})
}

// Publish tells every subscriber to an event, on every replica. It is for the events of extensions.
func (s *Server) Publish(event subscriptions.Event) {
	s.hub.Publish(event)
	if s.bus != nil {
		s.bus.Publish(event)
	}
}
