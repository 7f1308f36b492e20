package auth_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/testkit/issuertest"
	"github.com/mcpfunc/mcpfunc/internal/testkit/webtest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/auth"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	origin      = "http://127.0.0.1" // of a network in memory
	resource    = origin + "/mcp"
	metadataURL = origin + "/.well-known/oauth-protected-resource/mcp"
	issuerURL   = "https://login.test"
)

// A site is a protected server and its issuer, in a synctest bubble.
type site struct {
	*server.Server
	t      *testing.T
	issuer *issuertest.Issuer
	web    *http.Client
	log    logBuffer
}

// newSite serves the tool whoami. adjust may change the Config.
func newSite(t *testing.T, adjust func(*auth.Config)) *site {
	s := &site{t: t, issuer: issuertest.New(issuerURL, issuertest.ES256)}
	logger := slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	config := auth.Config{
		Resource: resource, Issuer: issuerURL, Logger: logger,
		Verifier: &auth.JWT{Issuer: issuerURL, Audience: resource, Client: s.issuer.Client()},
	}
	if adjust != nil {
		adjust(&config)
	}
	s.Server = server.New("test", auth.Require(config), server.WithLogger(logger))
	s.Tool(whoami)

	s.web = webtest.Serve(t, &http.Server{Handler: s.Handler()})
	t.Cleanup(func() { _ = s.Shutdown(t.Context()) })
	return s
}

func whoami(ctx *server.Context) string {
	caller := ctx.Principal()
	return fmt.Sprintf("%s via %s %v", caller.Subject, caller.ClientID, caller.Scopes)
}

func (s *site) token(subject string, scopes ...string) string {
	return s.issuer.Token(resource, subject, scopes...)
}

// A reply is a response that has been read.
type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) challenge() string { return r.header.Get("WWW-Authenticate") }

// open sends a request with headers given as name, value, name, value.
func (s *site) open(method, url, body string, headers ...string) *http.Response {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	response, err := s.web.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}

func (s *site) send(method, url, body string, headers ...string) reply {
	s.t.Helper()
	response := s.open(method, url, body, headers...)
	defer response.Body.Close()
	read, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(read)}
}

// modern returns the body and headers of a modern request. members are of its params, each followed by a comma.
func modern(method, name, members string) (string, []string) {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s"_meta":{%q:%q,%q:{"elicitation":{}}}}}`,
		method, members, protocol.MetaRevision, protocol.Latest, protocol.MetaClientCapabilities)
	return body, []string{"Mcp-Protocol-Version", string(protocol.Latest), "Mcp-Method", method, "Mcp-Name", name}
}

// call makes a modern call of a tool.
func (s *site) call(token, tool, members string) reply {
	s.t.Helper()
	body, headers := modern(protocol.MethodCallTool, tool, fmt.Sprintf(`"name":%q,%s`, tool, members))
	return s.send(http.MethodPost, resource, body, append(headers, "Authorization", "Bearer "+token)...)
}

func (s *site) wantStatus(token string, want int) reply {
	s.t.Helper()
	got := s.call(token, "whoami", "")
	if got.status != want {
		s.t.Errorf("status %d, want %d: %s", got.status, want, got.body)
	}
	return got
}

// A way is an era and a transport.
type way struct {
	name     string
	revision protocol.Revision
	sse      bool
}

var ways = []way{{"modern", protocol.Latest, false}, {"handshake", protocol.LatestHandshake, false}, {"sse", protocol.LatestHandshake, true}}

func eachWay(t *testing.T, test func(*testing.T, way)) {
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, w) }) })
	}
}

// A wallet adds its present token to each request.
type wallet struct {
	token atomic.Value
	next  http.RoundTripper
}

func (w *wallet) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+w.token.Load().(string))
	return w.next.RoundTrip(r)
}

func (s *site) dial(w way, token string, options ...client.Option) (*client.Client, *wallet, error) {
	held := &wallet{next: s.web.Transport}
	held.token.Store(token)
	var transport client.Transport = client.HTTP{URL: resource, Client: &http.Client{Transport: held}}
	if w.sse {
		transport = client.SSE{URL: origin + "/sse", Client: &http.Client{Transport: held}}
	}
	options = append(options, client.WithRevision(w.revision), client.WithLogger(slog.New(slog.DiscardHandler)))
	c, err := client.Connect(s.t.Context(), transport, options...)
	return c, held, err
}

func (s *site) connect(w way, token string, options ...client.Option) (*client.Client, *wallet) {
	s.t.Helper()
	c, held, err := s.dial(w, token, options...)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { c.Close() })
	return c, held
}

func failureOf(t *testing.T, err error) *client.Error {
	t.Helper()
	failure, ok := errors.AsType[*client.Error](err)
	if !ok {
		t.Fatalf("got %v, want a client.Error", err)
	}
	return failure
}

func wantContains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %s\nwant it to contain %s", got, want)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
