// Package redistest runs a real Redis, and a balancer in front of replicas, for tests.
package redistest

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/testkit/webtest"
)

// A Server is a redis-server on loopback.
type Server struct {
	Addr string

	t    testing.TB
	args []string
	cmd  *exec.Cmd
}

// Start runs redis-server until the test ends. It keeps nothing on disk unless flags say so.
// Without the program it skips the test, or fails it if CI is set.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	if _, err := exec.LookPath("redis-server"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skip("redis-server is not installed")
	}
	port := webtest.FreePort(t)
	s := &Server{Addr: "127.0.0.1:" + port, t: t, args: append([]string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir()}, flags...)}
	t.Cleanup(s.Kill)
	s.Revive()
	return s
}

// Kill ends the process at once.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

// Revive starts the process again, and returns when it listens.
func (s *Server) Revive() {
	s.t.Helper()
	cmd := exec.Command("redis-server", s.args...)
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.cmd = cmd
	Eventually(s.t, "Redis listens", func() bool {
		conn, err := net.Dial("tcp", s.Addr)
		return err == nil && conn.Close() == nil
	})
}

// Eventually waits for something that another process does, and fails the test after a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Balance returns the URL of a proxy that sends each request to the next backend, and answers 502 if that fails.
func Balance(t testing.TB, backends ...string) string {
	var turn atomic.Int64
	return BalanceBy(t, func(string) string { return backends[turn.Add(1)%int64(len(backends))] })
}

// BalanceBy is Balance with a func that picks the backend, given the request's Mcp-Method.
func BalanceBy(t testing.TB, pick func(method string) string) string {
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			backend, _ := url.Parse(pick(r.In.Header.Get("Mcp-Method")))
			r.SetURL(backend)
			r.Out.Host = r.In.Host
			// net/http closes a request's body once the response begins, which would cut short a stream that began at once.
			body, _ := io.ReadAll(r.In.Body)
			if len(body) > 0 {
				r.Out.Body = io.NopCloser(bytes.NewReader(body))
			}
		},
		Transport:    transport,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
		transport.CloseIdleConnections()
	})
	return proxy.URL
}
