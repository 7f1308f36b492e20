package signin_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	kit "github.com/mcpfunc/mcpfunc/internal/testkit/signintest"
	"github.com/mcpfunc/mcpfunc/server/auth/signin"
)

// An openID is a world whose provider says what the test tells it to.
type openID struct {
	*world
	signer  jose.Signer
	user    atomic.Value // what UserURL says, or its status
	next    atomic.Value // the ID token of a refresh
	renewal atomic.Value // the refresh token of a sign-in
	expired atomic.Bool  // UserURL refuses the first token
	inForm  atomic.Bool  // it takes the secret nowhere else
	refusal atomic.Value // of a refresh by HTTP Basic, as a status and a body; one in the form is then invalid
}

func newOpenID(t *testing.T, admit func(context.Context, *signin.User) (bool, error)) *openID {
	o := &openID{world: newWorld(t)}
	o.user.Store(`{"sub":"ada"}`)
	o.renewal.Store("upstream-refresh")
	o.next.Store("")
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	o.signer, _ = jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, nil)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch challenge, id, _ := strings.Cut(r.FormValue("code"), "~"); { // the test makes the code
		case r.URL.Path == "/keys":
			_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: public}}})
		case r.URL.Path == "/token" && o.inForm.Load() && r.FormValue("client_id") == "":
			w.WriteHeader(http.StatusBadRequest)
		case r.URL.Path == "/user" && o.expired.Load() && r.Header.Get("Authorization") == "Bearer upstream-1":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/user":
			if status, err := strconv.Atoi(o.user.Load().(string)); err == nil {
				w.WriteHeader(status)
			}
			fmt.Fprint(w, o.user.Load())
		case r.FormValue("refresh_token") != "" && o.refusal.Load() != nil:
			refusal := o.refusal.Load().(string)
			if r.Header.Get("Authorization") == "" {
				refusal = `400{"error":"invalid_request"}`
			}
			status, _ := strconv.Atoi(refusal[:3])
			w.WriteHeader(status)
			fmt.Fprint(w, refusal[3:])
		case r.FormValue("refresh_token") != "":
			fmt.Fprintf(w, `{"access_token":"upstream-2","expires_in":600,"id_token":%q}`, o.next.Load())
		case r.URL.Path != "/token":
			fmt.Fprintf(w, `{"issuer":"%[1]s","authorization_endpoint":"%[1]s/a","token_endpoint":"%[1]s/token","jwks_uri":"%[1]s/keys","userinfo_endpoint":"%[1]s/user"}`, "http://"+r.Host)
		case challenge == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")):
			fmt.Fprintf(w, `{"access_token":"upstream-1","refresh_token":%q,"expires_in":600,"id_token":%q}`, o.renewal.Load(), id)
		}
	}))
	t.Cleanup(provider.Close)
	o.config.Provider, o.config.Admit = signin.Provider{Issuer: provider.URL, ClientID: "app", UserURL: provider.URL + "/user"}, admit
	o.a = o.start()
	o.client = o.a.Register("https://host.test/cb")
	return o
}

func (o *openID) idToken(claims ...map[string]any) string {
	token := jwt.Signed(o.signer).Claims(map[string]any{"iss": o.config.Provider.Issuer, "aud": "app", "sub": "ada", "exp": time.Now().Unix() + 60})
	for _, more := range claims {
		token = token.Claims(more)
	}
	text, _ := token.Serialize()
	return text
}

// callback returns the server's reply to an answer from this issuer, whose ID token has these claims.
func (o *openID) callback(issuer string, claims ...map[string]any) kit.Reply {
	asked := o.a.Answer(o.a.Do(kit.Request(o.client), ""), "allow")
	id := o.idToken(append([]map[string]any{{"nonce": asked.Get("nonce")}}, claims...)...)
	return o.a.Do(fmt.Sprintf("/oauth/callback?state=%s&iss=%s&code=%s~%s", asked.Get("state"), issuer, asked.Get("code_challenge"), id), "")
}

func (o *openID) signInAs(user string, claims ...map[string]any) kit.Reply {
	o.user.Store(user)
	code := o.callback(o.config.Provider.Issuer, claims...).Get("code")
	return o.status("a code", 200, o.a.Do("/oauth/token", "grant_type=authorization_code&code_verifier=dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk&client_id="+o.client+"&code="+code))
}

func TestASignInThatCannotBeCheckedEnds(t *testing.T) {
	const hour = 60 * 60
	o := newOpenID(t, signin.Claim("groups", "staff"))
	o.renewal.Store("")
	tokens := o.signInAs(`{"sub":"ada","groups":["staff"]}`)
	o.ahead.Add(12 * hour)
	tokens = o.status("a working day", 200, o.refresh(o.a, tokens))
	o.ahead.Add(hour)
	o.status("any longer", 400, o.refresh(o.a, tokens))
}

func TestOpenIDAnswersAreChecked(t *testing.T) {
	o := newOpenID(t, signin.Claim("email", "ada@books.test"))
	issuer, good := o.config.Provider.Issuer, map[string]any{"email": "ada@books.test", "email_verified": true}
	o.status("a good answer", 303, o.callback(issuer, good))
	o.status("another issuer's answer", 503, o.callback("1", good))
	for _, spoiled := range []string{"iss", "aud", "azp", "nonce", "exp", "email", "email_verified"} {
		back := o.callback(issuer, good, map[string]any{spoiled: "1"})
		o.expect("no code with a wrong "+spoiled, back.Status >= 400, back)
	}
	o.user.Store(`{"sub":"ada","email":"eve@books.test","email_verified":true}`)
	o.status("UserURL verifying another address", 400, o.callback(issuer, map[string]any{"email": "ada@books.test"}))
	o.user.Store(`{"sub":"ada","email":"ada@books.test","email_verified":false}`)
	o.status("an ID token verifying no address", 400, o.callback(issuer, map[string]any{"email_verified": true}))
}

func TestTheUserInfoEndpointIsFound(t *testing.T) {
	o := newOpenID(t, signin.Claim("groups", "staff"))
	o.config.Provider.UserURL = ""
	o.a = o.start()
	o.user.Store(`{"sub":"ada","groups":["staff"]}`)
	o.status("a group that only it names", 303, o.callback(o.config.Provider.Issuer))
	for user, want := range map[string]int{"401": 303, "403": 303, "500": 503, `{"sub":"eve"}`: 503} {
		o.user.Store(user)
		o.status("the endpoint saying "+user, want, o.callback(o.config.Provider.Issuer, map[string]any{"groups": "staff"}))
	}
}

func TestAdmitSeesFreshClaims(t *testing.T) {
	o := newOpenID(t, signin.Claim("groups", "staff"))
	staff, member := map[string]any{"groups": "staff"}, `{"sub":"ada","groups":["staff"]}`
	for user, want := range map[string][2]int{member: {200, 200}, "500": {503, 200}, "401": {400, 400}, `{"sub":"ada"}`: {400, 400}} {
		tokens := o.signInAs(member)
		o.user.Store(user)
		o.status("UserURL saying "+user, want[0], o.refresh(o.a, tokens))
		o.user.Store(member)
		o.status("the refresh after "+user, want[1], o.refresh(o.a, tokens))
	}
	o.config.Provider.UserURL = ""
	o.a = o.start()
	o.ahead.Add(600)
	for id, want := range map[string]int{"": 200, o.idToken(staff): 200, o.idToken(): 400, o.idToken(staff, map[string]any{"sub": "eve"}): 400} {
		o.next.Store(id)
		o.status("the ID token "+id, want, o.refresh(o.a, o.signInAs("401", staff)))
	}
}

func TestEachSpellingOfADeadRefreshTokenEndsTheSignIn(t *testing.T) {
	for refusal, want := range map[string]int{
		`400{"error":"invalid_grant"}`: 400, `400{"error":"invalid_request"}`: 400, "400": 400,
		`401{"error":"invalid_client"}`: 503, `400{"error":"temporarily_unavailable"}`: 503, "404": 503, "502": 503,
	} {
		o := newOpenID(t, signin.Claim("sub", "ada"))
		tokens := o.signInAs(`{"sub":"ada"}`)
		o.refusal.Store(refusal)
		o.ahead.Add(600)
		o.status(refusal, want, o.refresh(o.a, tokens))
		tokens = o.signInAs(`{"sub":"ada"}`)
		o.status(refusal+" after a restart", want, o.refresh(o.start(), tokens))
	}
}

func TestTheUserInfoEndpointOutdatesAnIDToken(t *testing.T) {
	first := map[string]any{"groups": []string{"staff"}, "email": "ada@books.test", "email_verified": true}
	const same = `{"sub":"ada","groups":["staff"],"email":"ada@books.test","email_verified":true}`
	for _, c := range []struct {
		claim, value, before, after string
		want                        int
	}{
		{"groups", "staff", same, same, 200},
		{"groups", "staff", same, `{"sub":"ada","groups":["alumni"]}`, 400},
		{"groups", "staff", same, `{"sub":"ada"}`, 400},
		{"groups", "staff", same, "401", 400},
		{"groups", "staff", same, "403", 503},
		{"groups", "staff", `{"sub":"ada"}`, `{"sub":"ada"}`, 200},
		{"groups", "staff", "401", "401", 200},
		{"email", "ada@books.test", same, same, 200},
		{"email", "ada@books.test", same, strings.Replace(same, "books", "home", 1), 400},
		{"email", "ada@books.test", `{"sub":"ada","email":"ada@books.test"}`, `{"sub":"ada","email":"ada@books.test"}`, 200},
	} {
		o := newOpenID(t, signin.Claim(c.claim, c.value))
		o.config.Provider.UserURL = ""
		o.a = o.start()
		for _, wait := range []int64{0, 600} { // before and after the provider's token is refreshed
			tokens := o.signInAs(c.before, first)
			o.user.Store(c.after)
			o.ahead.Add(wait)
			o.status(fmt.Sprint(c, wait), c.want, o.refresh(o.a, tokens))
		}
	}
}

func TestASignInOutlivesItsFirstToken(t *testing.T) {
	for _, inForm := range []bool{false, true} {
		o := newOpenID(t, signin.Claim("sub", "ada"))
		o.inForm.Store(inForm)
		tokens := o.signInAs(`{"sub":"ada"}`)
		o.expired.Store(true) // sooner than the provider said
		o.status("a refresh after a restart", 200, o.refresh(o.start(), tokens))
	}
}

func TestTheUserInfoEndpointOutdatesALaterIDToken(t *testing.T) {
	o, staff := newOpenID(t, signin.Claim("groups", "staff")), map[string]any{"groups": "staff"}
	tokens := o.signInAs(`{"sub":"ada","groups":"staff"}`, staff)
	o.next.Store(o.idToken(staff))
	o.ahead.Add(600)
	tokens = o.status("a member", 200, o.refresh(o.a, tokens))
	o.user.Store(`{"sub":"ada","groups":"alumni"}`)
	o.status("a former member", 400, o.refresh(o.a, tokens))
}
