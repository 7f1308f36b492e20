package client_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/testkit/webtest"
	"github.com/mcpfunc/mcpfunc/protocol"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(childRole); role != "" {
		runChild(role)
		return
	}
	goleak.VerifyTestMain(m)
}

type args = map[string]any

const (
	offers      = `"capabilities":{"tools":{},"logging":{},"resources":{"subscribe":true}}`
	discovered  = `{"resultType":"complete","supportedVersions":["2026-07-28"],` + offers + `,"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"fake","version":"1"}}}`
	initialized = `{"protocolVersion":"2025-11-25",` + offers + `,"serverInfo":{"name":"fake","version":"1"}}`
	done        = `{"content":[{"type":"text","text":"done"}]}`
	form        = `{"message":"Who?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"},"age":{"type":"integer","default":30}}}}`
)

// A message is what a fake server received, read by other code than the client's.
type message struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  json.RawMessage
}

// param returns the JSON at a path in the params, or "".
func (m message) param(path ...string) string {
	value := m.Params
	for _, key := range path {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(value, &members)
		value = members[key]
	}
	return string(value)
}

func (m message) reply(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, result)
}

func (m message) refuse(code int, data string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"No","data":%s}}`, m.ID, code, data)
}

func (m message) progress(n int) string {
	return note("notifications/progress", fmt.Sprintf(`{"progressToken":%s,"progress":%d}`, m.param("_meta", "progressToken"), n))
}

func note(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params)
}

func question(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)
}

// A stage is a scripted server's end of a pipe.
type stage struct {
	t   *testing.T
	ctx context.Context
	in  *bufio.Reader
	out io.Writer
}

// next returns the next message, which is empty at the end of the input.
func (s *stage) next() (m message) {
	line, err := s.in.ReadBytes('\n')
	if err == nil && json.Unmarshal(line, &m) != nil {
		s.t.Errorf("the client sent %q", line)
	}
	return m
}

func (s *stage) expect(method string) message {
	s.t.Helper()
	m := s.next()
	if m.Method != method {
		s.t.Errorf("the client sent %q %.200s, want %q", m.Method, m.Params, method)
	}
	return m
}

func (s *stage) send(lines ...string) {
	for _, line := range lines {
		_, _ = io.WriteString(s.out, line+"\n")
	}
}

func (s *stage) answer(method, result string) message {
	s.t.Helper()
	m := s.expect(method)
	s.send(m.reply(result))
	return m
}

func (s *stage) drain() { _, _ = io.Copy(io.Discard, s.in) }

func (s *stage) handshake() message {
	m := s.answer("initialize", initialized)
	s.expect("notifications/initialized")
	return m
}

type serveFunc func(ctx context.Context, in io.Reader, out io.Writer) error

func (f serveFunc) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	return f(ctx, in, out)
}

// scripted returns a server that plays its part and then expects to hear no more.
func scripted(t *testing.T, play func(*stage)) client.Transport {
	return client.InMemory(serveFunc(func(ctx context.Context, in io.Reader, out io.Writer) error {
		s := &stage{t, ctx, bufio.NewReader(in), out}
		play(s)
		for m := s.next(); m.ID != nil || m.Method != ""; m = s.next() {
			t.Errorf("the client went on to send %+s", m)
		}
		return nil
	}))
}

func modern(t *testing.T, play func(*stage), opts ...client.Option) *client.Client {
	t.Helper()
	return connect(t, scripted(t, func(s *stage) {
		s.answer("server/discover", discovered)
		play(s)
	}), opts...)
}

func legacy(t *testing.T, play func(*stage), opts ...client.Option) *client.Client {
	t.Helper()
	return connect(t, scripted(t, func(s *stage) {
		s.handshake()
		play(s)
	}), append(opts, client.WithRevision(protocol.LatestHandshake))...)
}

var quiet = slog.New(slog.DiscardHandler)

func dial(t *testing.T, transport client.Transport, opts ...client.Option) (*client.Client, error) {
	c, err := client.Connect(t.Context(), transport, append([]client.Option{client.WithName("shop"), client.WithLogger(quiet)}, opts...)...)
	if err == nil {
		t.Cleanup(func() { _ = c.Close() })
	}
	return c, err
}

func connect(t *testing.T, transport client.Transport, opts ...client.Option) *client.Client {
	t.Helper()
	c, err := dial(t, transport, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// web serves a handler over in-memory connections, so that it works under synctest and reaches no network.
func web(t *testing.T, handler http.Handler) client.HTTP {
	return client.HTTP{URL: "http://localhost/mcp", Client: webtest.Serve(t, &http.Server{Handler: handler})}
}

// A record is a list that many goroutines add to.
type record struct {
	mu      sync.Mutex
	entries []string
}

func (r *record) add(entry string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = append(r.entries, entry)
	return len(r.entries)
}

func (r *record) all() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]string(nil), r.entries...)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// wantDone calls a tool that must succeed.
func wantDone(t *testing.T, c *client.Client, opts ...client.CallOption) {
	t.Helper()
	if got, err := client.Call[string](t.Context(), c, "work", nil, opts...); err != nil || got != "done" {
		t.Errorf("got %q, %v; want done", got, err)
	}
}

func work(t *testing.T, c *client.Client, opts ...client.CallOption) error {
	_, err := c.CallTool(t.Context(), "work", nil, opts...)
	return err
}

// wantError checks what holds for every error, that it mentions a cause, and that it matches exactly these of the sentinels.
func wantError(t *testing.T, err error, cause string, matches ...error) client.Error {
	t.Helper()
	e, ok := errors.AsType[*client.Error](err)
	if !ok {
		t.Fatalf("got %v, want a *client.Error about %q", err, cause)
	}
	if text := err.Error(); e.Server != "shop" || !strings.Contains(text, `"shop"`) || !strings.Contains(text, cause) {
		t.Errorf("got %q, want the server's name and %q", text, cause)
	}
	if _, ok := errors.AsType[*protocol.Error](err); ok {
		t.Errorf("%v unwraps to a *protocol.Error", err)
	}
	for _, sentinel := range []error{client.ErrNotRun, client.ErrClosed, client.ErrTool, context.Canceled, context.DeadlineExceeded} {
		if got, want := errors.Is(err, sentinel), errors.Is(errors.Join(matches...), sentinel); got != want {
			t.Errorf("errors.Is(%q, %q) = %v", err, sentinel, got)
		}
	}
	return *e
}

func accept(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
	return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: json.RawMessage(`{"name":"Ada"}`)}, nil
}
