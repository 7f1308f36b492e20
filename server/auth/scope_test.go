package auth_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/auth"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

func secret() string { return "secret" }

func peek(ctx *server.Context) (string, error) {
	contents, err := ctx.ReadResource("vault://key")
	if err != nil {
		return "", err
	}
	return contents[0].Text, nil
}

func addScoped(s *server.Server) {
	scoped := auth.Scope("write", "vault")
	s.Tool(secret, scoped)
	s.Resource("vault://key", secret, scoped)
	s.Prompt(func(string) string { return "secret" }, server.Name("brief"), server.Params("topic"), scoped,
		server.Complete("topic", func() []string { return []string{"secret"} }))
	s.Tool(peek)
}

// useScoped tries every way to what addScoped registered.
func useScoped(t *testing.T, c *client.Client) map[string]error {
	errs := map[string]error{}
	_, errs["call"] = c.CallTool(t.Context(), "secret", nil)
	_, errs["read"] = c.ReadResource(t.Context(), "vault://key")
	_, errs["prompt"] = c.GetPrompt(t.Context(), "brief", map[string]string{"topic": "x"})
	asked := protocol.CompleteParams{Ref: protocol.CompleteRef{Type: protocol.RefPrompt, Name: "brief"}}
	asked.Argument.Name = "topic"
	_, errs["complete"] = c.Complete(t.Context(), asked)
	return errs
}

func TestStepUp(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		s := newSite(t, needsRead)
		addScoped(s.Server)
		c, held := s.connect(w, s.token("ada", "read", "write", "offline_access"))
		if tools, err := client.Collect(c.Tools(t.Context())); len(tools) != 3 {
			t.Errorf("listed %d tools, want the scoped one too; error: %v", len(tools), err)
		}
		const want = `Bearer error="insufficient_scope", scope="read vault write", resource_metadata="` + metadataURL +
			`", error_description="this needs the scope write vault"`
		for use, err := range useScoped(t, c) {
			got := failureOf(t, err)
			if got.Code != 403 || !w.sse && (got.Status != 403 || got.Header.Get("WWW-Authenticate") != want) {
				t.Errorf("%s: got %v with %v", use, err, got.Header)
			}
		}
		_, err := client.Call[string](t.Context(), c, "peek", nil)
		if !errors.Is(err, client.ErrTool) || errors.Is(err, client.ErrNotRun) || !strings.Contains(err.Error(), "needs the scope write vault") {
			t.Errorf("a tool that reads the resource: %v", err)
		}

		held.token.Store(s.token("ada", "read", "write", "vault"))
		for use, err := range useScoped(t, c) {
			if err != nil {
				t.Errorf("%s with the wider token: %v", use, err)
			}
		}
		if got, err := client.Call[string](t.Context(), c, "peek", nil); got != "secret" {
			t.Errorf("peek = %q, %v", got, err)
		}
	})
}

func TestScopeDeniesWhereNobodyIsVerified(t *testing.T) {
	servertest.EachRevision(t, func() *server.Server {
		s := server.New("test", auth.Require(auth.Config{Resource: resource, Issuer: issuerURL}))
		addScoped(s)
		s.Tool(secret, server.Name("hidden"), server.VisibleIf(auth.HasScope()))
		return s
	}, func(t *testing.T, c *servertest.Client) {
		for use, err := range useScoped(t, c.Client) {
			if got := failureOf(t, err); got.Code != 403 || !strings.Contains(got.Message, "needs a verified caller") {
				t.Errorf("%s: %v", use, err)
			}
		}
		wantContains(t, c.CallError("peek", nil), "needs a verified caller")
		_, err := c.CallTool(t.Context(), "hidden", nil)
		wantContains(t, fmt.Sprint(err), "Unknown tool")
	})
}

func TestScopeNeedsNoGate(t *testing.T) {
	s := server.New("test")
	addScoped(s)
	c := servertest.ConnectAs(t, s, &server.Principal{Subject: "ada", Scopes: []string{"vault", "write"}})
	wantContains(t, c.Call("secret", nil), "secret")
	_, err := servertest.ConnectAs(t, s, &server.Principal{Subject: "eve"}).CallTool(t.Context(), "secret", nil)
	wantContains(t, fmt.Sprint(err), "needs the scope write vault")
}

func TestBroadScopesImplyNarrowOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, func(c *auth.Config) {
			c.Scopes, c.Implies = []string{"read"}, map[string][]string{"admin": {"write"}, "write": {"read", "edit"}, "edit": {"write"}}
		})
		s.Tool(secret, server.VisibleIf(auth.HasScope("write")))
		admin := s.token("ada", "admin")
		for range 2 {
			wantContains(t, s.wantStatus(admin, http.StatusOK).body, "[admin write read edit]")
		}
		wantContains(t, s.call(admin, "secret", "").body, `"text":"secret"`)
		wantContains(t, s.call(s.token("eve", "read"), "secret", "").body, "Unknown tool: secret")
	})
}

func TestTextStaysTextInAChallenge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, nil)
		s.Tool(func(ctx *server.Context, shelf string) error { return auth.Check(ctx, "shelf:"+shelf) }, server.Name("dust"), server.Params("shelf"))
		token := s.token("ada", "shelf:a", `x",resource_metadata="https://evil.test`)
		if got := s.call(token, "dust", `"arguments":{"shelf":"a"},`); got.status != http.StatusOK {
			t.Errorf("a shelf of her own: %v", got)
		}
		got := s.call(token, "dust", `"arguments":{"shelf":"\",a=\"\\\r\nSet-Cookie: é"},`)
		const want = `Bearer error="insufficient_scope", scope="shelf:a", resource_metadata="` + metadataURL +
			`", error_description="this needs the scope shelf:?,a=????Set-Cookie: ?"`
		if got.status != http.StatusForbidden || got.challenge() != want {
			t.Errorf("got %d %s", got.status, got.challenge())
		}
	})
}

func TestBadScopeIsARegistrationError(t *testing.T) {
	for want, scopes := range map[string][]string{"needs a scope": nil, `"" is not a scope`: {""}, `"a b" is not`: {"a b"}, `"a\"" is not`: {`a"`}} {
		wantContains(t, fmt.Sprint(server.New("test").AddTool(secret, auth.Scope(scopes...))), want)
	}
}
