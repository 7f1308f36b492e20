package oauth

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcpfunc/mcpfunc/internal/discovery"
)

// renewEarly is how long before its end a token is renewed, at most.
const renewEarly = 30 * time.Second

// A refusal is an issuer's error. Its description is left out, since that may quote a token.
type refusal struct {
	status int // 0 in a redirect
	code   string
}

var plainCode = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,4}$`)

func (e *refusal) Error() string {
	switch {
	case plainCode.MatchString(e.code):
		return "the issuer answered " + e.code
	case e.status != 0:
		return fmt.Sprintf("the issuer answered HTTP %d", e.status)
	}
	return "the issuer answered with an error"
}

// isFinal reports whether asking again is of no use. Some issuers refuse a dead token with a bare 400.
func (e *refusal) isFinal() bool {
	return (e.code != "" || e.status == http.StatusBadRequest) && e.code != "temporarily_unavailable" && e.code != "server_error" && e.code != useNonce &&
		e.status < http.StatusInternalServerError && e.status != http.StatusTooManyRequests
}

// poster returns a client that follows no redirect, which would carry credentials along.
func (f *flow) poster(guard discovery.Guard) *http.Client {
	client := guard.Client(f.config.HTTPClient)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}

// requestToken posts a grant of any type. Package clientcredentials is the part of x/oauth2 that lets each have a resource.
func requestToken(ctx context.Context, client *http.Client, endpoint string, who registration, form url.Values) (*oauth2.Token, error) {
	config := clientcredentials.Config{TokenURL: endpoint, ClientID: who.ID, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	if who.Secret != "" && who.Method != methodNone {
		if config.ClientSecret = who.Secret; who.Method != methodPost {
			config.AuthStyle = oauth2.AuthStyleInHeader
		}
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if e, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		err = &refusal{e.Response.StatusCode, e.ErrorCode}
	}
	if err != nil {
		return nil, fmt.Errorf("getting a token: %w", err)
	}
	return token, nil
}

// redeem trades a grant for tokens, and puts them in the record.
func (f *flow) redeem(ctx context.Context, form url.Values, scopes []string) error {
	r := &f.next
	token, err := f.post(ctx, form)
	if e, ok := errors.AsType[*refusal](err); ok && e.code == useNonce {
		token, err = f.post(ctx, form)
	}
	if err != nil {
		return err
	}
	r.Access, r.Refresh, r.Scopes, r.Due = token.AccessToken, token.RefreshToken, scopes, time.Time{}
	r.Bound = r.ProofKey != nil && strings.EqualFold(token.TokenType, "DPoP")
	if !token.Expiry.IsZero() {
		r.Due = token.Expiry.Add(-min(renewEarly, time.Until(token.Expiry)/2))
	}
	if t := f.trial.Load(); f.prompt == nil && t != nil {
		f.prompt = t.prompt
	}
	f.trial.Store(&trial{r.Access, time.Now(), f.prompt})
	return nil
}

func (f *flow) post(ctx context.Context, grant url.Values) (*oauth2.Token, error) {
	r, who, form := &f.next, f.identity(), maps.Clone(grant)
	form.Set("resource", r.Resource)
	f.config.addParams(form)
	if f.config.Key != nil {
		assertion, err := f.config.assertion()
		if err != nil {
			return nil, err
		}
		who.Secret = ""
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", assertion)
	}
	client := f.poster(f.issuerGuard())
	if r.ProofKey != nil {
		client.Transport = prover{client.Transport, r.ProofKey, &f.issuerNonce}
	}
	token, err := requestToken(ctx, client, r.Issuer.TokenURL, who, form)
	if e, ok := errors.AsType[*refusal](err); ok && e.code == "invalid_client" && who.Secret != "" && who.Method == methodBasic && slices.Contains(r.Issuer.TokenAuthMethods, methodPost) {
		who.Method = methodPost // an issuer that has both may hold each client to one
		return requestToken(ctx, client, r.Issuer.TokenURL, who, form)
	}
	return token, err
}

// addParams adds those of the Client's Params that the protocol has not set.
func (c *Client) addParams(to url.Values) {
	for name, value := range c.Params {
		if !to.Has(name) {
			to.Set(name, value)
		}
	}
}
