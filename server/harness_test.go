package server_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/testkit/spectest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		serveAsChild()
		return
	}
	goleak.VerifyTestMain(m)
}

// A logbook is a server's log, for a test to read.
type logbook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logbook) setting() server.Setting { return server.WithLogger(textLogger(l)) }

func textLogger(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }

func newServer(t *testing.T, settings ...server.Setting) *server.Server {
	s := server.New("Test", append([]server.Setting{server.WithLogger(slog.New(slog.DiscardHandler))}, settings...)...)
	t.Cleanup(func() { _ = s.Shutdown(t.Context()) })
	return s
}

// A route is one way to reach a server.
type route struct {
	revision  protocol.Revision
	transport string
}

// everywhere runs a scenario on every transport, in every revision from the given one on.
func everywhere(t *testing.T, from protocol.Revision, scenario func(*testing.T, route)) {
	for _, revision := range protocol.Revisions() {
		for _, transport := range []string{"pipe", "http", "sse"} {
			if revision >= from && (transport != "sse" || !revision.Modern()) {
				t.Run(string(revision)+"/"+transport, func(t *testing.T) { scenario(t, route{revision, transport}) })
			}
		}
	}
}

const always = protocol.Revision20241105

var direct = route{protocol.Latest, "pipe"}

func (r route) connect(t *testing.T, s *server.Server, options ...client.Option) *client.Client {
	t.Helper()
	var transport client.Transport
	switch r.transport {
	case "http":
		transport = client.HTTP{URL: serveHTTP(t, s) + "/mcp"}
	case "sse":
		transport = client.SSE{URL: serveHTTP(t, s) + "/sse"}
	default:
		transport = client.InMemory(s)
	}
	c, err := client.Connect(t.Context(), transport, append(options, client.WithRevision(r.revision))...)
	check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func serveHTTP(t *testing.T, s *server.Server) string {
	web := httptest.NewServer(s.Handler())
	t.Cleanup(func() {
		web.CloseClientConnections()
		_ = s.Shutdown(t.Context())
		web.Close()
	})
	return web.URL
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// mentions fails unless the printed value has every part, or lacks those that begin with "!".
func mentions(t *testing.T, value any, parts ...string) {
	t.Helper()
	text := fmt.Sprintf("%s", value)
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %q in: %.2000s", part, text)
		}
	}
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

// say calls a tool and returns its text, after "isError: " or the code of a JSON-RPC error.
func say(t *testing.T, c *client.Client, tool, arguments string, options ...client.CallOption) string {
	t.Helper()
	result, err := c.CallTool(t.Context(), tool, json.RawMessage(arguments), options...)
	switch {
	case err != nil:
		return failure(err)
	case result.IsError:
		return "isError: " + client.Text(result)
	}
	return client.Text(result)
}

func read(t *testing.T, c *client.Client, uri string) string {
	t.Helper()
	result, err := c.ReadResource(t.Context(), uri)
	if err != nil {
		return failure(err)
	}
	return result.Contents[0].Text
}

func failure(err error) string {
	if e, ok := errors.AsType[*client.Error](err); ok && e.Code != 0 {
		return fmt.Sprintf("%d: %s", e.Code, e.Message)
	}
	return fmt.Sprint(err)
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := rawjson.Marshal(value)
	check(t, err)
	return string(text)
}

// A wire is a client that writes and reads lines itself, and checks what it reads against the official schema.
type wire struct {
	t        *testing.T
	revision protocol.Revision
	in       *io.PipeWriter
	out      *bufio.Reader
	served   chan error
	cancel   context.CancelFunc
	methods  sync.Map // by request id
}

func dial(t *testing.T, s *server.Server, revision protocol.Revision) *wire {
	return dialAs(t.Context(), t, s, revision)
}

func dialAs(ctx context.Context, t *testing.T, s *server.Server, revision protocol.Revision) *wire {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	w := &wire{t: t, revision: revision, in: in, out: bufio.NewReader(out), served: make(chan error, 1)}
	ctx, w.cancel = context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.served <- s.Serve(ctx, serverIn, serverOut)
	}()
	t.Cleanup(func() {
		in.Close()
		out.Close()
		<-done
	})
	return w
}

const (
	capabilities = `{"elicitation":{"form":{},"url":{}},"sampling":{},"roots":{}}`
	modernMeta   = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":` + capabilities
)

func initialize(revision protocol.Revision) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":"init","method":"initialize","params":{"protocolVersion":%q,"capabilities":%s,"clientInfo":{"name":"wire","version":"1"}}}`,
		revision, capabilities)
}

// open is dial, and the handshake if the revision has one.
func open(t *testing.T, s *server.Server, revision protocol.Revision) *wire {
	w := dial(t, s, revision)
	if !revision.Modern() {
		w.write(initialize(revision))
		w.next()
	}
	return w
}

// request spells a request whose params have the given members.
func request(revision protocol.Revision, id any, method string, members ...string) string {
	if revision.Modern() {
		members = append(members, `"_meta":{`+modernMeta+`}`)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%#v,"method":%q,"params":{%s}}`, id, method, strings.Join(members, ","))
}

func cancellation(id any) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%#v}}`, id)
}

func (w *wire) send(id any, method string, members ...string) {
	w.write(request(w.revision, id, method, members...))
}

// call sends a call of a tool, and returns the next message.
func (w *wire) call(id any, tool string, members ...string) string {
	w.t.Helper()
	w.send(id, protocol.MethodCallTool, append(members, fmt.Sprintf(`"name":%q`, tool))...)
	return w.next()
}

func (w *wire) write(line string) {
	if m, failure := jsonrpc.Parse([]byte(line)); failure == nil && m.IsRequest() {
		w.methods.Store(m.ID, m.Method)
	}
	if _, err := io.WriteString(w.in, line+"\n"); err != nil {
		w.t.Error(err)
	}
}

// next returns "EOF" once the server has closed its end.
func (w *wire) next() string {
	w.t.Helper()
	line, err := w.out.ReadBytes('\n')
	if err != nil {
		return "EOF"
	}
	m, _ := jsonrpc.Parse(line)
	found, _ := w.methods.Load(m.ID)
	method, _ := found.(string)
	spectest.Validate(w.t, w.revision, method, line)
	return strings.TrimSuffix(string(line), "\n")
}

// hangUp ends the connection at once, and waits until the server has noticed.
func (w *wire) hangUp() {
	w.cancel()
	synctest.Wait()
}

// quiet fails if the server has sent anything, or does so before it answers one more request.
func (w *wire) quiet() {
	w.t.Helper()
	w.send("quiet", protocol.MethodListPrompts)
	mentions(w.t, w.next(), `"id":"quiet"`)
}

func member(message string, path ...string) string {
	return string(rawjson.Lookup([]byte(message), path...))
}
