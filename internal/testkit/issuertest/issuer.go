// Package issuertest is an OAuth authorization server for tests and benchmarks.
// It signs real tokens, publishes and rotates its keys, and consents to whatever
// a client asks for. It shares no code with the verifier that it tests.
package issuertest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
)

// An Issuer is safe for concurrent use.
type Issuer struct {
	// URL is the issuer's identifier.
	URL string
	// Down makes every request fail with 503 while it is true.
	Down atomic.Bool
	// KeyFetches counts the requests for the keys.
	KeyFetches atomic.Int64

	mux http.ServeMux

	mu     sync.Mutex
	keys   []key // the last one signs
	grants map[string]grant
}

// New returns an Issuer that listens nowhere: reach it with [Issuer.Client]. url has no path.
func New(url string, algorithm Algorithm) *Issuer {
	i := &Issuer{URL: url, grants: map[string]grant{}}
	i.Rotate(algorithm)
	i.mux.HandleFunc("GET /.well-known/oauth-authorization-server", i.describe)
	i.mux.HandleFunc("GET /keys", i.publishKeys)
	i.mux.HandleFunc("POST /register", register)
	i.mux.HandleFunc("GET /authorize", i.authorize)
	i.mux.HandleFunc("POST /token", i.redeem)
	return i
}

// Start returns an Issuer that signs with RS256, and listens on loopback until stop is called.
func Start() (i *Issuer, stop func()) {
	web := httptest.NewUnstartedServer(nil)
	i = New("http://"+web.Listener.Addr().String(), RS256)
	web.Config.Handler = i
	web.Start()
	return i, web.Close
}

// ServeHTTP serves the issuer's metadata, keys and endpoints.
func (i *Issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if i.Down.Load() {
		http.Error(w, "down", http.StatusServiceUnavailable)
		return
	}
	i.mux.ServeHTTP(w, r)
}

// Client returns a client whose every request goes to i without a network, so it works under synctest.
func (i *Issuer) Client() *http.Client { return ClientOf(i) }

// ClientOf is [Issuer.Client] for a handler that stands in front of an Issuer.
func ClientOf(h http.Handler) *http.Client { return &http.Client{Transport: direct{h}} }

type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	d.ServeHTTP(w, r.Clone(r.Context()))
	return w.Result(), nil
}

func (i *Issuer) describe(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, map[string]any{
		"issuer":                                i.URL,
		"jwks_uri":                              i.URL + "/keys",
		"registration_endpoint":                 i.URL + "/register",
		"authorization_endpoint":                i.URL + "/authorize",
		"token_endpoint":                        i.URL + "/token",
		"response_types_supported":              []string{"code"},
		"grant_types_supported":                 []string{"authorization_code"},
		"code_challenge_methods_supported":      []string{"S256"},
		"token_endpoint_auth_methods_supported": []string{"none"},
	})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
