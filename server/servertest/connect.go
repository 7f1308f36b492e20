package servertest

import (
	"context"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

// patience bounds each wait for something that a sound server does at once.
const patience = 10 * time.Second

// A Client is a connection that lasts as long as a test. Its methods that return
// no error stop that test when they fail, so call them on the test's goroutine.
type Client struct {
	*client.Client

	t      testing.TB
	server *server.Server
	script script
	record record
	lent   chan *server.Context // from the handler that Context calls
}

// Connect starts s and connects to it on the newest revision, or on the one that
// [client.WithRevision] names. A [client.WithCallbacks] answers the kinds of question that it has funcs for, in place of the script.
//
// When the last test that is connected to s ends, s shuts down, and a lifespan
// whose cleanup fails then fails that test. To share s among subtests, connect in
// their parent too.
func Connect(t testing.TB, s *server.Server, opts ...client.Option) *Client {
	t.Helper()
	return ConnectAs(t, s, nil, opts...)
}

// ConnectAs is [Connect] for a verified caller, whom handlers see in Context.Principal.
func ConnectAs(t testing.TB, s *server.Server, caller *server.Principal, opts ...client.Option) *Client {
	t.Helper()
	keepRunning(t, s)
	c := &Client{t: t, server: s, script: script{t: t, typesOf: s.TypesOf}, record: record{arrived: make(chan struct{})}, lent: make(chan *server.Context, 1)}
	callbacks := c.script.callbacks()
	callbacks.Notification = c.record.add
	callbacks.Log = func(protocol.LogParams) {} // asks for the messages, which Notification gets too
	ctx := context.WithValue(server.Authenticated(t.Context(), caller), clientKey{}, c)
	var err error
	own := []client.Option{client.WithCallbacks(callbacks), client.WithTypes(s.TypesOf), client.WithInterceptor(noteTool)}
	c.Client, err = client.Connect(ctx, client.InMemory(s), append(own, opts...)...)
	c.must(err)
	t.Cleanup(func() {
		t.Helper()
		if err := c.Close(); err != nil {
			t.Errorf("servertest: %v", err)
		}
		c.script.checkUsedUp()
	})
	return c
}

// EachRevision runs test as a subtest for each revision of the protocol, each
// time with a new server. c.Server().Revision says which.
func EachRevision(t *testing.T, newServer func() *server.Server, test func(t *testing.T, c *Client)) {
	t.Helper()
	EachRevisionAs(t, newServer, nil, test)
}

// EachRevisionAs is [EachRevision] for a verified caller.
func EachRevisionAs(t *testing.T, newServer func() *server.Server, caller *server.Principal, test func(t *testing.T, c *Client)) {
	t.Helper()
	for _, revision := range protocol.Revisions() {
		t.Run(string(revision), func(t *testing.T) {
			t.Helper()
			test(t, ConnectAs(t, newServer(), caller, client.WithRevision(revision)))
		})
	}
}

func (c *Client) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("servertest: %v", err)
	}
}

// A usage is what the tests have done with one server.
type usage struct {
	mu      sync.Mutex
	clients int
	ended   bool
	lending sync.Once // registers lendMethod
}

var usages sync.Map // of weak.Pointer[server.Server] to *usage

func usageOf(s *server.Server) *usage {
	u, _ := usages.LoadOrStore(weak.Make(s), new(usage))
	return u.(*usage)
}

// count adds delta to the clients, and reports whether the server's life is over.
func (u *usage) count(delta int) (ended bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.clients += delta
	u.ended = u.ended || u.clients == 0
	return u.ended
}

// keepRunning starts s, and shuts it down after t unless another test is using it.
func keepRunning(t testing.TB, s *server.Server) {
	t.Helper()
	u := usageOf(s)
	if u.count(+1) {
		t.Fatalf("servertest: the server shut down with an earlier test; build one for each test, or connect in the parent test too")
	}
	t.Cleanup(func() {
		t.Helper()
		if !u.count(-1) {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		if err := s.Shutdown(ctx); err != nil {
			t.Errorf("servertest: shutting the server down: %v", err)
		}
	})
	if err := s.Start(t.Context()); err != nil {
		t.Fatalf("servertest: starting the server: %v", err)
	}
}
