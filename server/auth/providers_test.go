package auth_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/testkit/issuertest"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/auth"
)

type claims = issuertest.Claims

const (
	books            = "https://books.example.com/mcp"
	app              = "00001111-aaaa-2222-bbbb-3333cccc4444"
	contoso, acme    = "aaaabbbb-0000-cccc-1111-dddd2222eeee", "bbbbcccc-1111-dddd-2222-eeee3333ffff"
	microsoft        = "https://login.microsoftonline.com/"
	notAnAccessToken = "is an ID token"
)

// A standIn publishes its keys where a provider does, and signs as one does.
type standIn struct {
	*issuertest.Issuer
	client    *http.Client
	keyIssuer string
}

func newStandIn(t *testing.T, issuer, keysURL string) *standIn {
	p := &standIn{Issuer: issuertest.New(issuerURL, issuertest.ES256)}
	p.client = issuertest.ClientOf(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.String() {
		case strings.TrimSuffix(issuer, "/") + "/.well-known/openid-configuration":
			fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":%q}`, issuer, keysURL)
		case keysURL:
			_, _ = io.WriteString(w, strings.Replace(get(t, p.Issuer, "/keys"), `"kty"`, fmt.Sprintf(`"issuer":%q,"kty"`, p.keyIssuer), 1))
		default:
			http.NotFound(w, r)
		}
	}))
	return p
}

// sign lays sets of claims over each other. A nil claim is left out.
func (p *standIn) sign(sets ...claims) string {
	all := claims{"iat": time.Now().Unix(), "exp": time.Now().Unix() + 3600}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return p.SignAs("JWT", all)
}

func siteOf(t *testing.T, recipe auth.Config) *site {
	s := newSite(t, func(c *auth.Config) { recipe.Logger = c.Logger; *c = recipe })
	s.Tool(func() string { return "written" }, server.Name("write"), auth.Scope("write"))
	return s
}

// wantTold checks what a call of whoami is told, in the challenge or in the body.
func (s *site) wantTold(token, want string) {
	s.t.Helper()
	got := s.call(token, "whoami", "")
	wantContains(s.t, got.challenge()+got.body, want)
}

func entraUser(tenant string) claims {
	return claims{"ver": "2.0", "iss": microsoft + tenant + "/v2.0", "tid": tenant, "aud": app, "sub": "ada", "oid": "o-ada", "azp": "host", "azpacr": "0", "scp": "read", "roles": []string{"Editor"}}
}

func TestEntra(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, recipe := newStandIn(t, "", microsoft+contoso+"/discovery/v2.0/keys"), entraRecipe()
		recipe.Verifier.(*auth.Entra).Client = p.client
		s, user := siteOf(t, recipe), entraUser(contoso)
		daemon := claims{"scp": nil, "sub": "o-job", "oid": "o-job", "roles": []string{"Reader"}}
		s.wantTold(p.sign(user), "ada via host [read]")
		s.wantTold(p.sign(user, claims{"ver": "1.0", "iss": "https://sts.windows.net/" + contoso + "/", "aud": books, "azp": nil, "appid": "old"}), "ada via old [read]")
		s.wantTold(p.sign(user, daemon), "o-job via host [read]")
		s.wantTold(p.sign(user, daemon, claims{"roles": nil}), "client that may not enter")
		s.wantTold(p.sign(user, claims{"scp": nil, "azp": nil, "azpacr": nil, "roles": []string{"read"}}), notAnAccessToken)
		s.wantTold(p.sign(user, claims{"scp": nil, "roles": []string{"read"}}), notAnAccessToken)
		s.wantTold(p.sign(user, claims{"aud": "00000003-0000-0000-c000-000000000000"}), "another audience")
		s.wantTold(p.sign(entraUser(acme)), "tenant that may not enter")
		s.wantTold(p.sign(entraUser(acme), claims{"tid": contoso}), "another issuer")

		wantContains(t, s.send("GET", metadataURL, "").body, `["`+microsoft+contoso+`/v2.0"],"scopes_supported":["`+books+`/read"]`)
		wantContains(t, s.send("POST", resource, "").challenge(), `scope="`+books+`/read"`)
		wantContains(t, s.call(p.sign(user), "write", "").challenge(), `scope="`+books+`/read `+books+`/write"`)
	})
}

func TestEntraRoles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newStandIn(t, "", microsoft+contoso+"/discovery/v2.0/keys")
		roles := entraRecipe().Verifier.(*auth.Entra).Roles
		for _, test := range []struct {
			scp           any
			roles         []string
			with, without string // Entra.Roles
		}{
			{"read", []string{"Editor"}, "[read]", "[read]"},
			{"read write", []string{"Reader"}, "[read]", "[read write]"},
			{"read write", []string{"Reader", "Editor"}, "[read write]", "[read write]"},
			{"read", nil, "[]", "[read]"},
			{"read", []string{"read"}, "[]", "[read]"},
			{"", []string{"Editor"}, "[]", "[]"},
			{nil, []string{"Editor", "Other"}, "[read write]", "[Editor Other]"},
		} {
			token := p.sign(entraUser(contoso), claims{"scp": test.scp, "roles": test.roles, "oid": "ada"})
			for want, roles := range map[*string]map[string][]string{&test.with: roles, &test.without: nil} {
				caller, err := (&auth.Entra{App: app, Tenants: []string{contoso}, Roles: roles, Client: p.client}).Verify(t.Context(), token)
				if err != nil || fmt.Sprint(caller.Scopes) != *want {
					t.Errorf("%v, %v and %v: got %v, %v, want %s", test.scp, test.roles, roles, caller, err, *want)
				}
			}
		}
	})
}

func TestEntraWithManyTenants(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for keyIssuer, want := range map[string]string{"{tenantid}": "ada via host [read Editor]", contoso: "not signed by a key of the issuer"} {
			p := newStandIn(t, "", microsoft+"organizations/discovery/v2.0/keys")
			p.keyIssuer = microsoft + keyIssuer + "/v2.0"
			s := siteOf(t, auth.Config{Resource: books, Verifier: &auth.Entra{App: app, Tenants: []string{contoso, acme}, ScopeClaims: []string{"roles"}, Client: p.client}})
			s.wantTold(p.sign(entraUser(acme)), want)
			s.wantTold(p.sign(entraUser(app)), "tenant that may not enter")
			wantContains(t, s.call(p.sign(entraUser(contoso)), "write", "").challenge(), `scope="api://`+app+`/read api://`+app+`/write"`)
		}
	})
}

func TestCognito(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recipe := cognitoRecipe()
		verifier := recipe.Verifier.(*auth.Cognito)
		p := newStandIn(t, "", verifier.Issuer+"/.well-known/jwks.json")
		verifier.Client = p.client
		s := siteOf(t, recipe)
		user := claims{"iss": verifier.Issuer, "sub": "ada", "client_id": "1example23456789", "token_use": "access", "scope": "openid other/write " + books + "/v2/write " + books + "/read"}
		s.wantTold(p.sign(user), "ada via 1example23456789 [read]")
		s.wantTold(p.sign(user, claims{"aud": books}), "[read]")
		s.wantTold(p.sign(user, claims{"aud": "https://other.example.com"}), "another audience")
		s.wantTold(p.sign(user, claims{"client_id": "other"}), "client that may not enter")
		s.wantTold(p.sign(user, claims{"iss": verifier.Issuer + "2"}), "another issuer")
		s.wantTold(p.sign(user, claims{"token_use": "id", "aud": "1example23456789", "client_id": nil, "scope": nil}), notAnAccessToken)
		wantContains(t, s.call(p.sign(user), "write", "").challenge(), `scope="`+books+`/read `+books+`/write"`)
	})
}

// jwtSite serves a recipe that has a JWT. It returns the claims that all its tokens have.
func jwtSite(t *testing.T, recipe auth.Config, keysPath string) (*site, *standIn, claims) {
	verifier := recipe.Verifier.(*auth.JWT)
	p := newStandIn(t, verifier.Issuer, verifier.Issuer+keysPath)
	verifier.Client = p.client
	return siteOf(t, recipe), p, claims{"iss": verifier.Issuer, "aud": verifier.Audience}
}

func TestOkta(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, p, base := jwtSite(t, oktaRecipe(), "/v1/keys")
		s.wantTold(p.sign(base, claims{"ver": 1, "sub": "ada@example.com", "uid": "00u1", "cid": "0oa1", "scp": []string{"read"}}), "ada@example.com via 0oa1 [read]")
		s.wantTold(p.sign(base, claims{"ver": 1, "sub": "0oa2", "cid": "0oa2", "scp": []string{"read"}}), "0oa2 via 0oa2 [read]")
	})
}

func TestAuth0(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, p, base := jwtSite(t, auth0Recipe(), ".well-known/jwks.json")
		user := claims{"sub": "auth0|1", "aud": []string{books, "https://example.us.auth0.com/userinfo"}, "azp": "host", "scope": "openid read", "permissions": []string{"read", "write"}}
		s.wantTold(p.sign(base, user), "auth0|1 via host [openid read]")
		s.wantTold(p.sign(base, user, claims{"azp": nil, "client_id": "rfc9068"}), "auth0|1 via rfc9068 [openid read]")
		s.wantTold(p.sign(base, user, claims{"scope": "openid"}), "insufficient_scope")
		s.wantTold(p.sign(base, claims{"sub": "job@clients", "azp": "job", "gty": "client-credentials", "scope": "read", "permissions": []string{"read"}}), "job@clients via job [read]")
	})
}

func TestKeycloak(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, p, base := jwtSite(t, keycloakRecipe(), "/protocol/openid-connect/certs")
		user := claims{"typ": "Bearer", "sub": "ada", "azp": "host", "sid": "1", "nonce": "n", "scope": "read", "realm_access": claims{"roles": []string{"staff"}}}
		s.wantTold(p.sign(base, user), "ada via host [read]")
		s.wantTold(p.sign(base, user, claims{"sub": nil, "preferred_username": "service-account-host"}), "has no sub")
		s.wantTold(p.sign(base, claims{"typ": "Bearer", "azp": "job", "client_id": "job", "clientHost": "10.0.0.7", "scope": "read"}), `" via job [read]`)
	})
}

func TestScopeClaims(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, func(c *auth.Config) {
			c.Verifier.(*auth.JWT).ScopeClaims = []string{"permissions", "realm_access.roles"}
		})
		s.Tool(func() string { return "written" }, server.Name("write"), auth.Scope("write"))
		token := s.tokenWith(claims{"scope": "read", "permissions": []string{"lend"}, "realm_access": claims{"roles": []string{"staff"}}})
		s.wantTold(token, "[read lend staff]")
		wantContains(t, s.call(token, "write", "").challenge(), `scope="read write"`)
	})
}

func TestIDTokensAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, p, base := jwtSite(t, auth.Config{Resource: books, Verifier: &auth.JWT{Issuer: issuerURL, Audience: app}}, "/keys")
		base["sub"] = "ada"
		for _, id := range []claims{
			{"ver": "2.0", "tid": contoso, "roles": []string{"read"}},        // Entra
			{"ver": 1, "amr": []string{"pwd"}, "idp": "00o", "at_hash": "h"}, // Okta
			{"sid": "1", "nickname": "ada"},                                  // Auth0
			{"typ": "ID", "azp": "host"},                                     // Keycloak
			{"token_use": "id"},                                              // Cognito
			{"azp": app, "email": "ada@example.com"},                         // Google
			{"aud": []string{app, "host"}, "azp": "host", "nonce": "n"},
		} {
			s.wantTold(p.sign(base, id), notAnAccessToken)
		}
		s.wantTold(p.sign(base, claims{"azp": app, "scp": "read"}), "[read]")
		s.wantTold(p.sign(base, claims{"azp": "host"}), "ada via host")
	})
}

func TestMachinesThatTheOperatorNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, func(c *auth.Config) { c.Verifier.(*auth.JWT).Machines = []string{"job"} })
		s.wantTold(s.tokenWith(claims{"sub": nil, "client_id": "job"}), `" via job`)
		s.wantTold(s.tokenWith(claims{"sub": nil}), "has no sub")
	})
}

func TestOneUserInTwoTenants(t *testing.T) {
	for claim, named := range map[string]string{"tid": "", "org_id": "", "https://example.com/org": "https://example.com/org"} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, func(c *auth.Config) { c.Verifier.(*auth.JWT).TenantClaim = named })
			session := s.newSession(s.tokenWith(claims{claim: []string{"a"}}))
			for tenant, want := range map[string]int{"a": http.StatusOK, "b": http.StatusNotFound} {
				if got := s.send("POST", resource, ping, bearer(s.tokenWith(claims{claim: []string{tenant}}), session...)...); got.status != want {
					t.Errorf("%s %s: got %v, want %d", claim, tenant, got, want)
				}
			}
			if named != "" {
				s.wantTold(s.token("ada"), "names no tenant")
			}
		})
	}
}

func TestSeveralIssuers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		staff, customers := newStandIn(t, "", microsoft+contoso+"/discovery/v2.0/keys"), newStandIn(t, issuerURL, issuerURL+"/keys")
		s := siteOf(t, severalRecipe(
			&auth.Entra{App: app, Tenants: []string{contoso}, Client: staff.client},
			&auth.JWT{Issuer: issuerURL, Audience: books, Client: customers.client}))
		customer := claims{"iss": issuerURL, "aud": books, "sub": "ada", "azp": "shop", "scope": "read"}
		s.wantTold(staff.sign(entraUser(contoso)), "ada via host")
		s.wantTold(customers.sign(customer), "ada via shop")
		s.wantTold(customers.sign(entraUser(contoso)), "not signed by a key")
		s.wantTold(staff.sign(customer), "not signed by a key")
		s.wantTold(staff.sign(customer, claims{"iss": "https://other.test"}), "another issuer")
		s.wantStatus("opaque", http.StatusUnauthorized)
		wantContains(t, s.send("GET", metadataURL, "").body, `["`+microsoft+contoso+`/v2.0","`+issuerURL+`"]`)
		wantContains(t, s.call(customers.sign(customer), "write", "").challenge(), `scope="read write"`)
		wantContains(t, s.call(staff.sign(entraUser(contoso)), "write", "").challenge(), `scope="api://`)
	})
}

func TestIntrospection(t *testing.T) {
	t.Setenv("BOOKSHOP_SECRET", "a:b")
	synctest.Test(t, func(t *testing.T) {
		recipe, asked := introspectionRecipe(), 0
		verifier := recipe.Verifier.(*auth.Introspection)
		changes := map[string]claims{
			"good": {}, "lasting": {"exp": nil}, "inactive": {"active": false}, "other": {"aud": "other"}, "nowhere": {"aud": nil}, "foreign": {"iss": issuerURL},
			"late": {"exp": 1}, "refresh": {"token_type": "refresh_token"}, "bound": {"cnf": claims{"jkt": "x"}}, "nameless": {"sub": nil}, "odd": {"active": "true"},
		}
		verifier.Client = issuertest.ClientOf(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fmt.Fprintf(w, `{"issuer":%q,"introspection_endpoint":"%[1]s/introspect"}`, verifier.Issuer)
				return
			}
			asked++
			token := r.PostFormValue("token")
			change, known := changes[strings.TrimPrefix(token, "s3cret-")]
			switch id, secret, _ := r.BasicAuth(); {
			case token == "s3cret-moved" && r.URL.Path == "/introspect":
				http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
			case r.URL.Path != "/introspect":
				t.Error("a redirect was followed")
			case id != "bookshop" || secret != "a%3Ab" || !known:
				http.Error(w, token, http.StatusInternalServerError)
			default:
				answer := claims{"active": true, "aud": books, "sub": "ada", "client_id": "host", "scope": "read", "token_type": "Bearer", "exp": time.Now().Unix() + 3600}
				maps.Copy(answer, change)
				_ = json.NewEncoder(w).Encode(answer)
			}
		}))
		recipe.Verifier = auth.AnyOf(verifier)
		s := siteOf(t, recipe)
		for range 2 {
			s.wantTold("s3cret-good", "ada via host [read]")
			s.wantTold("s3cret-lasting", "ada via host [read]")
		}
		if s.wantTold(s.token("ada"), "another issuer"); asked != 2 {
			t.Errorf("the issuer was asked %d times, want once for each of its tokens", asked)
		}
		for _, name := range []string{"inactive", "other", "nowhere", "foreign", "late", "refresh", "bound", "nameless"} {
			s.wantStatus("s3cret-"+name, http.StatusUnauthorized)
		}
		for _, name := range []string{"outage", "odd", "moved"} {
			s.wantStatus("s3cret-"+name, http.StatusServiceUnavailable)
		}
		changes["good"]["active"] = false
		time.Sleep(time.Minute)
		s.wantTold("s3cret-good", "not active")
		if strings.Contains(s.log.String(), "s3cret") {
			t.Errorf("a token is in the log:\n%s", s.log.String())
		}
	})
}

func TestIntrospectionKeepsItsConnection(t *testing.T) {
	var asked atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) == 3 {
			panic(http.ErrAbortHandler) // as if it had just closed an idle connection
		}
		fmt.Fprintf(w, `{"active":%t,"aud":%q,"sub":%q}`, r.Header["Authorization"] == nil, books, r.RemoteAddr)
	}))
	defer issuer.Close()
	verifier := &auth.Introspection{Issuer: issuer.URL, URL: issuer.URL, Audience: books} // which needs no credentials
	connections := map[string]bool{}
	for token := range 4 {
		caller, err := verifier.Verify(t.Context(), fmt.Sprint(token))
		if err != nil {
			t.Fatal(err)
		}
		connections[caller.Subject] = true
	}
	if len(connections) != 2 {
		t.Errorf("%d connections, want 2", len(connections))
	}
}

func TestBadProviderPanics(t *testing.T) {
	for want, verifier := range map[string]auth.Verifier{
		"Entra.App is":     &auth.Entra{},
		"Entra.Tenants is": &auth.Entra{App: app, Tenants: []string{"common"}},
		"Cognito.Apps":     &auth.Cognito{Issuer: issuerURL, ResourceServer: books},
		"Audience and":     &auth.Introspection{Issuer: issuerURL},
		"needs a verifier": auth.AnyOf(),
		"earlier verifier": auth.AnyOf(oktaRecipe().Verifier, oktaRecipe().Verifier),
		"two verifiers":    auth.AnyOf(introspectionRecipe().Verifier, introspectionRecipe().Verifier),
	} {
		func() {
			defer func() { wantContains(t, fmt.Sprint(recover()), want) }()
			auth.Require(auth.Config{Resource: books, Verifier: verifier})
		}()
	}
}
