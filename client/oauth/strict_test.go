package oauth_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/oauth"
)

// newStrictWorld has an issuer that holds each client to its scopes, as Ory Hydra does. A client's id lists them.
func newStrictWorld(t *testing.T) (*world, func(context.Context, string) error) {
	w := newWorld(t)
	w.metadata = map[string]any{"scopes_supported": []string{"offline_access"}}
	w.mux.HandleFunc("POST /register", func(rw http.ResponseWriter, r *http.Request) {
		asked := struct{ Scope string }{"offline_access openid"}
		_ = json.NewDecoder(r.Body).Decode(&asked)
		fmt.Fprintf(rw, `{"client_id":%q,"scope":%[1]q}`, asked.Scope)
	})
	w.mux.HandleFunc("/authorize", func(rw http.ResponseWriter, r *http.Request) {
		answer, allowed := url.Values{"state": {r.FormValue("state")}, "code": {"c"}}, strings.Fields(r.FormValue("client_id"))
		if slices.ContainsFunc(strings.Fields(r.FormValue("scope")), func(scope string) bool { return !slices.Contains(allowed, scope) }) {
			answer.Set("error", "invalid_scope")
		}
		w.set(func() { w.asked = r.FormValue("scope") + r.FormValue("audience") })
		http.Redirect(rw, r, r.FormValue("redirect_uri")+"?"+answer.Encode(), http.StatusSeeOther)
	})
	return w, func(_ context.Context, page string) error {
		w.opened.Add(1)
		resp, err := http.Get(page)
		if err == nil {
			resp.Body.Close()
		}
		return err
	}
}

func TestARegistrationGrowsToTheScopesThatAreNeeded(t *testing.T) {
	w, open := newStrictWorld(t)
	c := w.connect(t, &oauth.Client{Open: open})
	w.set(func() { w.demanded = "write" })
	run(t, c)
	if w.expect(t, 2, 0); w.asked != "offline_access read write" {
		t.Errorf("asked for %q", w.asked)
	}
}

func TestAClientThatMayNotWorkOfflineSignsIn(t *testing.T) {
	w, open := newStrictWorld(t)
	w.connect(t, &oauth.Client{Open: open, Issuer: w.URL, ClientID: "read", Params: map[string]string{"audience": " for books", "scope": "all"}})
	if w.expect(t, 1, 0); w.asked != "read for books" {
		t.Errorf("asked for %q", w.asked)
	}
	_, err := client.Connect(t.Context(), w.transport(&oauth.Client{Open: open, Issuer: w.URL, ClientID: "write"}))
	expectFailure(t, err, `the scopes ["read"]: the issuer answered invalid_scope`)
}

func TestASecretGoesInTheFormIfBasicIsRefused(t *testing.T) {
	w := newWorld(t)
	w.metadata = map[string]any{"token_endpoint_auth_methods_supported": []string{"client_secret_basic", "client_secret_post"}}
	w.mux.HandleFunc("POST /token", func(rw http.ResponseWriter, r *http.Request) {
		if r.FormValue("client_secret") == "SECRET" && r.FormValue("audience") == "books" {
			w.token(rw, r)
			return
		}
		rw.Header().Set("Content-Type", "application/json")
		rw.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(rw, `{"error":"invalid_client"}`)
	})
	auth := func(secret string) *oauth.Client {
		return &oauth.Client{Issuer: w.URL, ClientID: "c", ClientSecret: secret, Grant: oauth.ClientCredentials{}, Params: map[string]string{"audience": "books"}}
	}
	run(t, w.connect(t, auth("SECRET")))
	_, err := client.Connect(t.Context(), w.transport(auth("wrong")))
	expectFailure(t, err, "invalid_client")
}

func TestABare400EndsARefreshToken(t *testing.T) {
	w, store := newWorld(t), oauth.FileStore(t.TempDir())
	c := w.connect(t, &oauth.Client{Open: w.open, Store: store})
	w.mux.HandleFunc("POST /token", func(rw http.ResponseWriter, r *http.Request) {
		if r.FormValue("grant_type") == "refresh_token" {
			rw.WriteHeader(http.StatusBadRequest)
			return
		}
		w.token(rw, r)
	})
	w.set(func() { w.access = "" })
	_, err := c.CallTool(t.Context(), "run", nil)
	expectFailure(t, err, "under a minute ago, and is over: refreshing it: the issuer answered HTTP 400")
	run(t, w.connect(t, &oauth.Client{Open: w.open, Store: store}))
	w.expect(t, 2, 0)
}
