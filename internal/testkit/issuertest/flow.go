package issuertest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
)

// User is the subject of the tokens that clients get by the authorization code flow.
const User = "ada"

// A grant is what a client asked for, until it redeems its code.
type grant struct{ client, challenge, resource, scope string }

func register(w http.ResponseWriter, r *http.Request) {
	var client map[string]any
	if json.NewDecoder(r.Body).Decode(&client) != nil || client == nil {
		refuse(w, "invalid_client_metadata")
		return
	}
	client["client_id"] = rand.Text()
	reply(w, http.StatusCreated, client)
}

// authorize consents at once, provided that the client uses PKCE and names a resource.
func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request) {
	asked := r.URL.Query()
	back, err := url.Parse(asked.Get("redirect_uri"))
	if err != nil || asked.Get("code_challenge_method") != "S256" || asked.Get("resource") == "" {
		refuse(w, "invalid_request")
		return
	}
	code := rand.Text()
	i.mu.Lock()
	i.grants[code] = grant{asked.Get("client_id"), asked.Get("code_challenge"), asked.Get("resource"), asked.Get("scope")}
	i.mu.Unlock()
	back.RawQuery = url.Values{"code": {code}, "state": {asked.Get("state")}, "iss": {i.URL}}.Encode()
	http.Redirect(w, r, back.String(), http.StatusFound)
}

func (i *Issuer) redeem(w http.ResponseWriter, r *http.Request) {
	code := r.PostFormValue("code")
	i.mu.Lock()
	g, ok := i.grants[code]
	delete(i.grants, code)
	i.mu.Unlock()
	if !ok || g.challenge != encode(digest([]byte(r.PostFormValue("code_verifier")))) || g.resource != r.PostFormValue("resource") {
		refuse(w, "invalid_grant")
		return
	}
	claims := i.Claims(g.resource, User, g.scope)
	claims["client_id"] = g.client
	reply(w, http.StatusOK, map[string]any{"access_token": i.Sign(claims), "token_type": "Bearer", "expires_in": Lifetime.Seconds(), "scope": g.scope})
}

func refuse(w http.ResponseWriter, code string) {
	reply(w, http.StatusBadRequest, map[string]string{"error": code})
}
