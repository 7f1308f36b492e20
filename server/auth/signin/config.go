// Package signin lets any MCP host sign in through an identity provider at which you have one ordinary app.
//
// Towards hosts the server is then an OAuth 2.1 authorization server, with client ID
// metadata documents and dynamic registration. Towards the provider it is one client.
// The user approves each host on the server's own page. Hosts get tokens that are good
// for this server alone. The provider's token stays here, for [ProviderToken].
package signin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/discovery"
	"github.com/mcpfunc/mcpfunc/server"
)

// Config says where users sign in, and who may enter. Resource, Provider and Admit are required.
type Config struct {
	// Resource is the URL at which hosts reach the server: https, or http on loopback.
	Resource string
	// Provider is your app at the identity provider. Its redirect URI is /oauth/callback at the origin of Resource.
	Provider Provider
	// Admit says whether a user may enter. It is asked at sign-in, and each time a host refreshes its token.
	// A refusal ends the sign-in. An error is logged, and neither admits nor refuses. See [Claim].
	Admit func(ctx context.Context, user *User) (bool, error)
	// Scopes are needed for every request, and every host gets them.
	Scopes []string
	// OptionalScopes are the others that a host may ask for: those that auth.Scope names.
	OptionalScopes []string
	// RedirectSchemes are those that a host's redirect URI may have besides https and loopback http, such as "cursor".
	RedirectSchemes []string
	// Dir is the directory that keeps the sign-ins of a server without replicas. It is created if need be.
	Dir string
	// Lifetime is how long a sign-in lasts, however often it is refreshed. The default is 30 days.
	// It ends sooner if its host does not refresh for 14 days, or 12 hours after the provider's token has expired for good.
	Lifetime time.Duration
}

// A Provider is an app at an OpenID provider or, given AuthURL, TokenURL and UserURL, at a plain OAuth one.
type Provider struct {
	// Issuer names the provider, exactly as its metadata does. It is the Issuer of each Principal.
	Issuer                 string
	ClientID, ClientSecret string
	// Scopes are asked of the provider. An OpenID provider is asked for openid as well.
	Scopes []string
	// Params are added to the authorization request, such as Google's access_type=offline.
	Params map[string]string
	// AuthURL and TokenURL are the endpoints of a provider without OpenID.
	AuthURL, TokenURL string
	// UserURL describes a token's user as a JSON object with "sub" or "id". With OpenID it adds to the ID token's claims, and the default is the userinfo endpoint.
	UserURL string
	// HTTPClient reaches the provider. It is for a private certificate authority, say.
	HTTPClient *http.Client
}

// A User is someone whom the provider has identified.
type User struct {
	// Subject is unique at the provider, and is also the claim "sub".
	Subject string
	// Claims are those of the latest ID token, and what UserURL says now. Do not change them.
	Claims map[string]any
	// Scopes are those that the host is about to get. Admit may remove some.
	Scopes []string
	// Token is the provider's access token. It is empty if it has expired and cannot be refreshed.
	Token string `json:"-"`
}

// Claim returns a rule for Config.Admit that admits a user whose claim is one of values, or is a list
// that holds one. The claim "email" counts only if "email_verified" is true.
func Claim(name string, values ...string) func(context.Context, *User) (bool, error) {
	values = slices.Clone(values)
	matches := func(claim any) bool {
		text, _ := claim.(string)
		return text != "" && slices.Contains(values, text)
	}
	return func(_ context.Context, user *User) (bool, error) {
		if name == "email" && user.Claims["email_verified"] != true {
			return false, nil
		}
		list, _ := user.Claims[name].([]any)
		return matches(user.Claims[name]) || slices.ContainsFunc(list, matches), nil
	}
}

// Require returns the setting that makes every request over HTTP need a sign-in. It takes the place of auth.Require.
// It panics on a Config that cannot work, and does not call the provider. server.New panics unless the server
// has server.WithStateKeys, and either replicas or Config.Dir.
//
// If you mount the server's Handler yourself, mount it at /oauth/ and /.well-known/ as well.
func Require(config Config) server.Setting {
	a, err := newAuthority(config)
	if err != nil {
		panic(fmt.Errorf("mcpfunc: signin.Require: %w", err))
	}
	return a.setting()
}

func (c *Config) check() error {
	p := c.Provider
	switch {
	case c.Admit == nil:
		return errors.New("Admit is nil; it must say who may enter, since anyone may have an account at the provider")
	case p.ClientID == "":
		return errors.New("Provider.ClientID is empty")
	case (p.AuthURL == "") != (p.TokenURL == "") || p.AuthURL != "" && p.UserURL == "":
		return errors.New("a Provider without OpenID needs all of AuthURL, TokenURL and UserURL")
	case c.Lifetime < 0:
		return errors.New("Lifetime is negative")
	}
	required := map[string]string{"Resource": c.Resource, "Provider.Issuer": p.Issuer}
	for field, text := range map[string]string{"Provider.AuthURL": p.AuthURL, "Provider.TokenURL": p.TokenURL, "Provider.UserURL": p.UserURL} {
		if text != "" {
			required[field] = text
		}
	}
	for field, text := range required {
		if u, err := url.Parse(text); err != nil || !discovery.IsSecure(u) || u.User != nil {
			return fmt.Errorf("%s must be an https URL, or an http one on loopback, with no user", field)
		}
	}
	for _, name := range []string{"client_id", "redirect_uri", "response_type", "response_mode", "scope", "state", "nonce", "code_challenge", "code_challenge_method"} {
		if _, set := p.Params[name]; set {
			return fmt.Errorf("Provider.Params may not set %s", name)
		}
	}
	for _, scheme := range c.RedirectSchemes {
		u, err := url.Parse(scheme + ":x")
		if err != nil || u.Scheme != scheme || slices.Contains(strings.Fields("http javascript vbscript data blob file"), scheme) {
			return fmt.Errorf(`RedirectSchemes may not hold %q; it takes the schemes of apps in lower case, such as "cursor"`, scheme)
		}
	}
	return nil
}
