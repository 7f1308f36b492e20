package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/semaphore"

	"github.com/mcpfunc/mcpfunc/internal/discovery"
)

// maxExchanges bounds the callbacks that a process has at the provider. Anyone can make one.
const maxExchanges = 16

// An upstream is the server as the provider's client.
type upstream struct {
	Provider
	callback string
	guard    discovery.Guard
	client   *http.Client
	turns    *semaphore.Weighted
	found    atomic.Pointer[endpoints]
	style    atomic.Int32 // the oauth2.AuthStyle of the latest sign-in
}

type endpoints struct {
	oauth       oauth2.Config
	idTokens    *oidc.IDTokenVerifier // nil without OpenID
	sendsIssuer bool
	userURL     string // from the metadata
}

// A providerToken is never sent to a host.
type providerToken struct {
	Access  string         `json:"access"`
	Refresh string         `json:"refresh,omitempty"`
	Renew   time.Time      `json:"renew,omitzero"`   // a little before it expires
	Claims  map[string]any `json:"claims,omitempty"` // of the latest ID token, but for those that the user endpoint repeats

	// These are what the sign-in showed of the provider.
	InForm    bool     `json:"in_form,omitempty"`   // it took the secret there, and not by HTTP Basic
	Described bool     `json:"described,omitempty"` // the user endpoint took the token
	Repeated  []string `json:"repeated,omitempty"`  // and said these claims of the ID token too
}

func newUpstream(p Provider, callback string) *upstream {
	if p.AuthURL == "" && !slices.Contains(p.Scopes, oidc.ScopeOpenID) {
		p.Scopes = append([]string{oidc.ScopeOpenID}, p.Scopes...)
	}
	home, _ := url.Parse(cmp.Or(p.TokenURL, p.Issuer))
	guard := discovery.Guard{Home: home}
	return &upstream{Provider: p, callback: callback, guard: guard, client: guardedClient(guard, p.HTTPClient, 1<<20), turns: semaphore.NewWeighted(maxExchanges)}
}

// endpoints reads the provider's metadata until that has worked once.
func (u *upstream) endpoints(ctx context.Context) (*endpoints, error) {
	if e := u.found.Load(); e != nil {
		return e, nil
	}
	e := &endpoints{oauth: oauth2.Config{
		ClientID: u.ClientID, ClientSecret: u.ClientSecret, Scopes: u.Scopes, RedirectURL: u.callback,
		Endpoint: oauth2.Endpoint{AuthURL: u.AuthURL, TokenURL: u.TokenURL},
	}}
	if u.AuthURL == "" {
		var m discovery.Issuer // from OpenID's place, since RFC 8414's need not name the keys of ID tokens
		if err := discovery.Get(ctx, u.client, strings.TrimSuffix(u.Issuer, "/")+discovery.OpenIDPath, &m); err != nil {
			return nil, err
		}
		page, err := url.Parse(m.AuthorizationURL)
		if err != nil || m.Issuer != u.Issuer || m.TokenURL == "" || m.KeysURL == "" {
			return nil, fmt.Errorf("the metadata of %s lacks an endpoint, or is for another issuer; it names %.200q", u.Issuer, m.Issuer)
		}
		if err := u.guard.Check(ctx, page); err != nil {
			return nil, err
		}
		e.oauth.Endpoint, e.sendsIssuer = oauth2.Endpoint{AuthURL: m.AuthorizationURL, TokenURL: m.TokenURL}, m.SendsIssuer
		e.userURL = m.UserInfoURL
		e.idTokens = oidc.NewVerifier(u.Issuer, oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), u.client), m.KeysURL), &oidc.Config{
			ClientID:             u.ClientID,
			SupportedSigningAlgs: []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA},
		})
	}
	u.found.Store(e)
	return e, nil
}

func (u *upstream) authorizationURL(ctx context.Context, state string, try *attempt) (string, error) {
	e, err := u.endpoints(ctx)
	if err != nil {
		return "", err
	}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(try.Verifier)}
	if e.idTokens != nil {
		options = append(options, oidc.Nonce(try.Nonce))
	}
	for name, value := range u.Params {
		options = append(options, oauth2.SetAuthURLParam(name, value))
	}
	return e.oauth.AuthCodeURL(state, options...), nil
}

// identify redeems the provider's answer. The claims that it returns have a "sub".
func (u *upstream) identify(ctx context.Context, answer url.Values, try *attempt) (map[string]any, *providerToken, error) {
	e, err := u.endpoints(ctx)
	switch {
	case err != nil:
		return nil, nil, err
	case e.idTokens != nil && (e.sendsIssuer || answer.Has("iss")) && answer.Get("iss") != u.Issuer:
		return nil, nil, errors.New("the answer at the callback does not name the provider as its issuer")
	case answer.Get("error") == "access_denied":
		return nil, nil, &refusal{"access_denied", "Access was denied at the provider."}
	case answer.Has("error") || answer.Get("code") == "":
		return nil, nil, fmt.Errorf("the provider gave no code, and the error %q; check that the app may have the scopes %q, and PKCE", errorCode.FindString(answer.Get("error")), u.Scopes)
	}
	if u.turns.Acquire(ctx, 1) != nil {
		return nil, nil, errBusy
	}
	defer u.turns.Release(1)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout) // hanging up does not free the turn
	defer cancel()
	token, err := u.exchange(oidc.ClientContext(ctx, u.client), e, answer.Get("code"), try.Verifier)
	if err != nil {
		return nil, nil, withoutBody(err)
	}
	kept := tokenOf(token)
	kept.InForm = u.style.Load() == int32(oauth2.AuthStyleInParams)
	if e.idTokens != nil {
		if kept.Claims, err = u.idClaims(ctx, e, token, try.Nonce); err != nil {
			return nil, nil, err
		}
	}
	claims, err := u.describe(ctx, kept)
	return claims, kept, err
}

// exchange finds out how the provider takes the secret. x/oauth2 would do that at a refresh too, and report the wrong way's error.
func (u *upstream) exchange(ctx context.Context, e *endpoints, code, verifier string) (token *oauth2.Token, err error) {
	styles := []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams}
	if known := oauth2.AuthStyle(u.style.Load()); known != oauth2.AuthStyleAutoDetect {
		styles = []oauth2.AuthStyle{known}
	}
	for _, style := range styles {
		if token, err = e.with(style).Exchange(ctx, code, oauth2.VerifierOption(verifier)); err == nil {
			u.style.Store(int32(style))
			break
		}
	}
	return token, err
}

func (e *endpoints) with(style oauth2.AuthStyle) *oauth2.Config {
	config := e.oauth
	config.Endpoint.AuthStyle = style
	return &config
}

// idClaims checks the ID token that came with a token. A refresh has no nonce.
func (u *upstream) idClaims(ctx context.Context, e *endpoints, token *oauth2.Token, nonce string) (claims map[string]any, _ error) {
	raw, _ := token.Extra("id_token").(string)
	id, err := e.idTokens.Verify(ctx, raw)
	if err != nil {
		return nil, fmt.Errorf("checking the provider's ID token: %w", err)
	}
	if id.Claims(&claims) != nil || nonce != "" && !equal(id.Nonce, nonce) || id.Subject == "" || claims["azp"] != nil && claims["azp"] != u.ClientID {
		return nil, errors.New("the provider's ID token has no subject, or is for another sign-in or client")
	}
	claims["sub"] = id.Subject
	for _, name := range []string{"aud", "azp", "exp", "iat", "nbf", "nonce", "at_hash", "c_hash", "_claim_sources"} {
		delete(claims, name)
	}
	return claims, nil
}

// describe returns the claims of a token's ID token, and what the provider's user endpoint adds to them.
func (u *upstream) describe(ctx context.Context, token *providerToken) (map[string]any, error) {
	claims := map[string]any{}
	maps.Copy(claims, token.Claims)
	e, err := u.endpoints(ctx)
	if err != nil {
		return nil, err
	}
	userURL := cmp.Or(u.UserURL, e.userURL)
	if userURL == "" {
		return claims, nil
	}
	body, _, err := get(ctx, u.client, userURL, token.Access)
	if u.UserURL == "" && !token.Described && (errors.Is(err, errUnauthorized) || errors.Is(err, errForbidden)) {
		return claims, nil // the token may be for another API alone, as at Entra
	} else if err != nil {
		return nil, err
	}
	var more map[string]any
	var exact struct{ ID json.Number }
	_, _ = json.Unmarshal(body, &more), json.Unmarshal(body, &exact) // a failure leaves no subject
	sub, _ := more["sub"].(string)
	id, _ := more["id"].(string)
	subject := cmp.Or(sub, id, exact.ID.String())
	if subject == "" || claims["sub"] != nil && claims["sub"] != subject {
		return nil, fmt.Errorf("%s names no user, or not the one of the ID token", userURL)
	}
	if !token.Described {
		token.Described, token.Repeated = true, repeated(claims, more)
		token.setClaims(token.Claims)
	}
	claims["sub"] = subject
	if email, _ := claims["email"].(string); claims["email"] == nil { // each source vouches for its own address alone
		delete(claims, "email_verified")
	} else if more["email"] != email {
		delete(more, "email_verified")
	}
	for name, value := range more {
		if claims[name] == nil {
			claims[name] = value
		}
	}
	return claims, nil
}

// repeated names the claims that both sources agree on. An address counts only together with its verification.
func repeated(claims, more map[string]any) (names []string) {
	same := func(name string) bool { return reflect.DeepEqual(claims[name], more[name]) }
	for name := range claims {
		if name != "sub" && same(name) && (!strings.HasPrefix(name, "email") || same("email") && same("email_verified")) {
			names = append(names, name)
		}
	}
	return names
}

// setClaims leaves to the user endpoint what that repeats, since an ID token's claims go stale.
func (t *providerToken) setClaims(claims map[string]any) {
	t.Claims = claims
	maps.DeleteFunc(claims, func(name string, _ any) bool { return slices.Contains(t.Repeated, name) })
}

// refresh returns errEnded if the provider has withdrawn its grant.
func (u *upstream) refresh(ctx context.Context, old *providerToken) (*providerToken, error) {
	e, err := u.endpoints(ctx)
	if err != nil {
		return nil, err
	}
	style := oauth2.AuthStyleInHeader
	if old.InForm {
		style = oauth2.AuthStyleInParams
	}
	token, err := e.with(cmp.Or(oauth2.AuthStyle(u.style.Load()), style)).TokenSource(oidc.ClientContext(ctx, u.client), &oauth2.Token{RefreshToken: old.Refresh}).Token()
	if isWithdrawal(err) {
		return nil, errEnded
	} else if err != nil {
		return nil, withoutBody(err)
	}
	kept := tokenOf(token)
	kept.InForm, kept.Described, kept.Repeated = old.InForm, old.Described, old.Repeated
	kept.Claims = old.Claims // unless there is a good new ID token, which is optional
	if e.idTokens != nil {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout/4) // which leaves time to store the token
		defer cancel()
		if claims, err := u.idClaims(ctx, e, token, ""); err == nil {
			kept.setClaims(claims)
		}
	}
	return kept, nil
}

// isWithdrawal reports whether a refresh failed for its token. Dex calls that invalid_request, and Glewlwyd gives no code.
func isWithdrawal(err error) bool {
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return false
	}
	switch refused.ErrorCode {
	case "invalid_grant", "interaction_required", "bad_refresh_token":
		return true
	case "", "invalid_request":
		return refused.Response.StatusCode == http.StatusBadRequest
	}
	return false
}

func tokenOf(token *oauth2.Token) *providerToken {
	kept := &providerToken{Access: token.AccessToken, Refresh: token.RefreshToken}
	if !token.Expiry.IsZero() {
		kept.Renew = token.Expiry.Add(-min(time.Minute, time.Until(token.Expiry)/2))
	}
	return kept
}

var errorCode = regexp.MustCompile(`^[a-z_]{1,40}$`)

// withoutBody drops what the token endpoint said, which may quote a token.
func withoutBody(err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the provider's token endpoint answered %d, and the error %q", refused.Response.StatusCode, errorCode.FindString(refused.ErrorCode))
	}
	return err
}
