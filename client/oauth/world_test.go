package oauth_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/oauth"
	"github.com/mcpfunc/mcpfunc/server"
)

// A world is an MCP server and its issuer, which rotates refresh tokens.
type world struct {
	*httptest.Server
	mux                            *http.ServeMux
	opened, refreshed, runs, posts atomic.Int32
	delay                          time.Duration // of the user

	mu              sync.Mutex
	access, refresh string
	asked, demanded string // scopes
	onlyScope       string // if set, the issuer refuses a request for any other
	lifetime        int
	deny, refuseAll bool
	tokenStatus     int
	metadata        map[string]any // sets members of either document
}

func newWorld(t *testing.T) *world {
	w := &world{mux: http.NewServeMux(), lifetime: 3600}
	s := server.New("Guarded")
	s.Tool(func() int32 { return w.runs.Add(1) }, server.Name("run"))
	mcp := s.Handler()
	w.mux.HandleFunc("/mcp", func(rw http.ResponseWriter, r *http.Request) {
		if w.admit(rw, r) {
			mcp.ServeHTTP(rw, r)
		}
	})
	w.mux.HandleFunc("/.well-known/", func(rw http.ResponseWriter, _ *http.Request) {
		document := map[string]any{
			"resource": w.URL + "/mcp", "authorization_servers": []string{w.URL}, "issuer": w.URL, "code_challenge_methods_supported": []string{"S256"},
			"authorization_endpoint": w.URL + "/authorize", "token_endpoint": w.URL + "/token", "registration_endpoint": w.URL + "/register",
		}
		maps.Copy(document, w.metadata)
		_ = json.NewEncoder(rw).Encode(document)
	})
	w.mux.HandleFunc("/register", func(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, `{"client_id":"c"}`) })
	w.mux.HandleFunc("/token", w.token)
	w.Server = httptest.NewServer(w.mux)
	t.Cleanup(w.Close)
	return w
}

func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) admit(rw http.ResponseWriter, r *http.Request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch sent := r.Header.Get("Authorization"); {
	case w.refuseAll || w.access == "" || sent != "Bearer "+w.access:
		rw.Header().Set("WWW-Authenticate", `Basic realm="a, scope=b", scope="basic", Bearer scope="read"`)
		http.Error(rw, "refused "+sent, http.StatusUnauthorized)
	case !strings.Contains(w.asked, w.demanded):
		rw.Header().Set("WWW-Authenticate", `Bearer error=insufficient_scope, scope="`+w.demanded+`"`)
		rw.WriteHeader(http.StatusForbidden)
	default:
		return true
	}
	return false
}

func (w *world) token(rw http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.posts.Add(1)
	rw.Header().Set("Content-Type", "application/json")
	if w.tokenStatus != 0 {
		rw.Header().Set("Location", "/token")
		rw.WriteHeader(w.tokenStatus)
		fmt.Fprintf(rw, `{"error":%q,"error_description":%[1]q}`, w.refresh)
		return
	}
	if r.FormValue("grant_type") == "refresh_token" {
		if w.refreshed.Add(1); r.FormValue("refresh_token") != w.refresh {
			rw.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(rw, `{"error":"invalid_grant"}`)
			return
		}
	}
	if scope := r.FormValue("scope"); w.onlyScope != "" && scope != w.onlyScope {
		rw.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(rw, `{"error":"invalid_scope"}`)
		return
	}
	w.access, w.refresh = "SECRET"+rand.Text(), "SECRET"+rand.Text()
	fmt.Fprintf(rw, `{"access_token":%q,"refresh_token":%q,"token_type":"Bearer","expires_in":%d}`, w.access, w.refresh, w.lifetime)
}

// open is the user, whose browser first gets a redirect that belongs to no sign-in.
func (w *world) open(_ context.Context, page string) error {
	w.opened.Add(1)
	time.Sleep(w.delay)
	u, _ := url.Parse(page)
	query, answer := u.Query(), "&code=c"
	w.set(func() {
		if w.asked = query.Get("scope"); w.deny {
			answer = "&error=access_denied"
		}
	})
	for _, reply := range []string{"?state=stale&error=stale_page", "?state=" + query.Get("state") + answer} {
		resp, err := http.Get(query.Get("redirect_uri") + reply)
		if err != nil {
			return err
		}
		resp.Body.Close()
	}
	return nil
}

func (w *world) transport(auth *oauth.Client) client.HTTP {
	return client.HTTP{URL: w.URL + "/mcp", Auth: auth}
}

func (w *world) connect(t *testing.T, auth *oauth.Client, opts ...client.Option) *client.Client {
	t.Helper()
	c, err := client.Connect(t.Context(), w.transport(auth), opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func (w *world) expect(t *testing.T, opened, refreshed int32) {
	t.Helper()
	if w.opened.Load() != opened || w.refreshed.Load() != refreshed {
		t.Errorf("%d browsers and %d refreshes, want %d and %d", w.opened.Load(), w.refreshed.Load(), opened, refreshed)
	}
}

func run(t *testing.T, c *client.Client) {
	t.Helper()
	if _, err := c.CallTool(t.Context(), "run", nil); err != nil {
		t.Error(err)
	}
}
