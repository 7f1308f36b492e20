package auth_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/internal/testkit/issuertest"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/auth"
)

func needsRead(c *auth.Config) { c.Scopes = []string{"read"} }

func TestGoodTokenReachesTheHandler(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		s := newSite(t, needsRead)
		c, _ := s.connect(w, s.token("ada", "read", "write"))
		if got, err := client.Call[string](t.Context(), c, "whoami", nil); got != "ada via test-client [read write]" {
			t.Errorf("whoami = %q, %v", got, err)
		}
		_, _, err := s.dial(w, "junk")
		if got := failureOf(t, err); got.Status != http.StatusUnauthorized {
			t.Errorf("connecting with a bad token: %v", err)
		}
	})
}

func TestChallenges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, needsRead)
		good := s.token("ada", "read")
		const where = `resource_metadata="` + metadataURL + `"`
		const bare = `Bearer scope="read", ` + where
		const malformed = `Bearer error="invalid_request", ` + where + `, error_description="send one bearer token, of at most 32 KiB"`
		for name, test := range map[string]struct {
			method, url string
			sent        []string
			status      int
			want        string
		}{
			"nothing":        {"POST", resource, nil, 401, bare},
			"stream":         {"GET", origin + "/sse", nil, 401, bare},
			"delete":         {"DELETE", resource, nil, 401, bare},
			"options":        {"OPTIONS", resource, nil, 401, bare},
			"query":          {"POST", resource + "?access_token=" + good, nil, 401, bare},
			"another scheme": {"POST", resource, []string{"Basic " + good}, 401, bare},
			"empty":          {"POST", resource, []string{"Bearer"}, 400, malformed},
			"two":            {"POST", resource, []string{"Bearer " + good, "Bearer " + good}, 400, malformed},
			"huge":           {"POST", resource, []string{"Bearer " + strings.Repeat("a", 33<<10)}, 400, malformed},
			"any case":       {"GET", resource, []string{"bEARER   " + good}, 405, ""},
			"other metadata": {"GET", origin + "/.well-known/oauth-authorization-server", nil, 404, ""},
			"well-known sse": {"GET", origin + "/.well-known/oauth-protected-resource/sse", nil, 404, ""},
			"no scope": {"POST", resource, []string{"Bearer " + s.token("ada")}, 403,
				`Bearer error="insufficient_scope", scope="read", ` + where + `, error_description="this needs the scope read"`},
		} {
			var headers []string
			for _, value := range test.sent {
				headers = append(headers, "Authorization", value)
			}
			if got := s.send(test.method, test.url, "", headers...); got.status != test.status || got.challenge() != test.want {
				t.Errorf("%s: got %d %s\nwant %d %s", name, got.status, got.challenge(), test.status, test.want)
			}
		}
	})
}

func TestMetadata(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, needsRead)
		const want = `{"resource":"` + resource + `","authorization_servers":["` + issuerURL + `"],"scopes_supported":["read"],"bearer_methods_supported":["header"]}`
		for _, url := range []string{metadataURL, strings.TrimSuffix(metadataURL, "/mcp")} {
			got := s.send("GET", url, "")
			if got.body != want || got.header.Get("Content-Type") != "application/json" || got.header.Get("Access-Control-Allow-Origin") != "*" {
				t.Errorf("GET %s = %v", url, got)
			}
		}
		for method, want := range map[string]int{"HEAD": 200, "OPTIONS": 204, "POST": 405} {
			if got := s.send(method, metadataURL, ""); got.status != want {
				t.Errorf("%s: status %d, want %d", method, got.status, want)
			}
		}
		if n := s.issuer.KeyFetches.Load(); n != 0 {
			t.Errorf("the keys were fetched %d times before any token came", n)
		}
	})
}

// The default Verifier and the standalone listener, over real sockets.
func TestOneSettingIsEnough(t *testing.T) {
	issuer, stop := issuertest.Start()
	defer stop()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	base := "http://" + listener.Addr().String()
	s := server.New("test", auth.Require(auth.Config{Resource: base, Issuer: issuer.URL}),
		server.WithAllowedOrigins("https://app.test"), server.WithLogger(slog.New(slog.DiscardHandler)))
	s.Tool(whoami)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- s.ServeListener(ctx, listener) }()
	defer func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
	}()

	web := &site{t: t, web: http.DefaultClient}
	wantContains(t, web.send("POST", base+"/mcp", "").challenge(), `"`+base+`/.well-known/oauth-protected-resource"`)
	wantContains(t, web.send("GET", base+"/.well-known/oauth-protected-resource", "").body, issuer.URL)
	wantContains(t, web.send("GET", base+"/healthz", "").body, "ok")
	if got := web.send("OPTIONS", base+"/mcp", "", "Origin", "https://app.test"); got.status != http.StatusNoContent {
		t.Errorf("a preflight got %v", got)
	}
	c, err := client.Connect(ctx, client.HTTP{URL: base + "/mcp", Header: http.Header{"Authorization": {"Bearer " + issuer.Token(base, "ada")}}})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if got, err := client.Call[string](ctx, c, "whoami", nil); got != "ada via test-client []" {
		t.Errorf("whoami = %q, %v", got, err)
	}
}

func TestOwnVerifier(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, func(c *auth.Config) {
			c.Verifier = auth.VerifierFunc(func(_ context.Context, token string) (*server.Principal, error) {
				switch strings.TrimPrefix(token, "s3cr+t/") {
				case "good":
					return &server.Principal{ClientID: "cron"}, nil
				case "expired":
					return &server.Principal{Subject: "ada", Expiry: time.Now()}, nil
				case "nameless":
					return &server.Principal{}, nil
				case "nil":
					return nil, nil
				case "outage":
					return nil, fmt.Errorf("GET /introspect?token=%s: %w", url.QueryEscape(token), io.ErrUnexpectedEOF)
				}
				return nil, fmt.Errorf("%w: %s is not in db.internal", auth.ErrInvalidToken, token)
			})
		})
		for token, want := range map[string]int{"good": 200, "expired": 401, "nameless": 401, "nil": 401, "unknown": 401, "outage": 503} {
			for range 3 {
				got := s.wantStatus("s3cr+t/"+token, want)
				if told := fmt.Sprint(got); strings.Contains(told, "s3cr") || strings.Contains(told, "db.internal") || strings.Contains(told, "introspect") {
					t.Errorf("%s: the caller was told %s", token, told)
				}
				if want == 503 && (got.header.Get("Retry-After") == "" || got.challenge() != "") {
					t.Errorf("an outage has the headers %v", got.header)
				}
			}
		}
		log := s.log.String()
		wantContains(t, log, "[token] is not in db.internal")
		if strings.Contains(log, "s3cr") || strings.Count(log, "token=[token]: unexpected EOF") != 1 {
			t.Errorf("want no token in the log, and the outage once:\n%s", log)
		}
	})
}

func TestBadConfigPanics(t *testing.T) {
	for want, config := range map[string]auth.Config{
		`Resource is ""`:                 {Issuer: issuerURL},
		`Issuer is ""`:                   {Resource: resource},
		`Resource is "books.test/mcp"`:   {Resource: "books.test/mcp", Issuer: issuerURL},
		`Resource is "https://b.test#x"`: {Resource: "https://b.test#x", Issuer: issuerURL},
		`Issuer is "http://login.test"`:  {Resource: resource, Issuer: "http://login.test"},
		`"a b" is not a scope`:           {Resource: resource, Issuer: issuerURL, Scopes: []string{"a b"}},
		"offline_access":                 {Resource: resource, Issuer: issuerURL, Scopes: []string{"offline_access"}},
		"JWT.Audience is empty":          {Resource: resource, Issuer: issuerURL, Verifier: &auth.JWT{Issuer: issuerURL}},
		`JWT.KeysURL is "/keys"`:         {Resource: resource, Issuer: issuerURL, Verifier: &auth.JWT{Issuer: issuerURL, Audience: resource, KeysURL: "/keys"}},
		`JWT.Issuer is ""`:               {Resource: resource, Issuer: issuerURL, Verifier: &auth.JWT{Audience: resource}},
	} {
		func() {
			defer func() { wantContains(t, fmt.Sprint(recover()), want) }()
			auth.Require(config)
		}()
	}
	if _, err := new(auth.JWT).Verify(t.Context(), "token"); err == nil || errors.Is(err, auth.ErrInvalidToken) {
		t.Errorf("a zero JWT returned %v", err)
	}
}
