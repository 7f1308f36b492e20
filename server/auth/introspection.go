package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mcpfunc/mcpfunc/internal/discovery"
	"github.com/mcpfunc/mcpfunc/server"
)

const (
	maxIntrospections = 32 // at once, whatever tokens arrive
	maxAnswerBytes    = 256 << 10
)

// Introspection is the [Verifier] that asks the issuer about each token (RFC 7662). It remembers
// a good token for a minute. Do not change or copy it after first use.
type Introspection struct {
	// Issuer must equal the answer's iss, if there is one.
	Issuer string
	// Audience must be in the answer's aud, as in [JWT].
	Audience string
	// ClientID and ClientSecret are the server's own credentials, which it sends by HTTP Basic. They are optional if URL is set.
	ClientID, ClientSecret string
	// URL is the introspection endpoint. By default the issuer's metadata says.
	URL string
	// Client calls the issuer, if it is set.
	Client *http.Client
	// TenantClaim is as in [JWT].
	TenantClaim string
	// ScopeClaims and Machines are as in [JWT].
	ScopeClaims, Machines []string

	once       sync.Once
	unusable   error
	profile    profile
	client     *http.Client
	discovered atomic.Pointer[string]
	slots      chan struct{}
	asking     singleflight.Group
	cache      tokenCache
}

func (in *Introspection) prepare() (*profile, error) {
	in.once.Do(func() {
		if in.Audience == "" || in.ClientID == "" && in.URL == "" {
			in.unusable = errors.New("Introspection.Audience and, unless URL is set, Introspection.ClientID are required")
			return
		}
		in.profile = profile{issuer: in.Issuer, tenantClaim: in.TenantClaim, scopeClaims: in.ScopeClaims, machines: in.Machines}
		in.slots = make(chan struct{}, maxIntrospections)
		in.client, in.unusable = clientFor("Introspection", in.Issuer, "URL", in.URL, in.Client, maxIntrospections)
	})
	return &in.profile, in.unusable
}

// Verify implements [Verifier]. Calls share the Principal, so do not change it.
func (in *Introspection) Verify(ctx context.Context, token string) (*server.Principal, error) {
	if _, err := in.prepare(); err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(token))
	if caller := in.cache.find(digest); caller != nil {
		return caller, nil
	}
	answered := in.asking.DoChan(string(digest[:]), func() (any, error) {
		answer, err := in.ask(token)
		if err != nil {
			return nil, fmt.Errorf("introspecting: %w", err)
		}
		caller, err := in.judge(answer)
		if err == nil {
			in.cache.keep(digest, caller, len(answer))
		}
		return caller, err
	})
	select {
	case result := <-answered:
		caller, _ := result.Val.(*server.Principal)
		return caller, result.Err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// ask has a context of its own, since several requests may wait for it.
func (in *Introspection) ask(token string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	select {
	case in.slots <- struct{}{}:
		defer func() { <-in.slots }()
	case <-ctx.Done():
		return nil, errors.New("too many tokens are waiting for the issuer")
	}
	endpoint, err := in.endpoint(ctx)
	if err != nil {
		return nil, err
	}
	form := url.Values{"token": {token}, "token_type_hint": {"access_token"}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Accept", "application/json")
	request.Header["Idempotency-Key"] = nil // not sent; net/http then asks again if a kept connection turns out to be closed
	if in.ClientID != "" {
		request.SetBasicAuth(url.QueryEscape(in.ClientID), url.QueryEscape(in.ClientSecret))
	}
	client := *in.client // a redirect would take the token elsewhere
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %d", endpoint, response.StatusCode)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
}

func (in *Introspection) endpoint(ctx context.Context) (string, error) {
	if in.URL != "" {
		return in.URL, nil
	}
	if known := in.discovered.Load(); known != nil {
		return *known, nil
	}
	found, err := discovery.FindIssuer(ctx, in.client, in.Issuer)
	if err != nil {
		return "", err
	}
	if found.IntrospectionURL == "" {
		return "", fmt.Errorf("the metadata of %s has no introspection_endpoint; set Introspection.URL", in.Issuer)
	}
	in.discovered.Store(&found.IntrospectionURL)
	return found.IntrospectionURL, nil
}

func (in *Introspection) judge(answer []byte) (*server.Principal, error) {
	said, err := parseClaims(answer)
	active, isAnswer := said["active"].(bool)
	expiry, expires := said["exp"].(float64)
	start, _ := said["nbf"].(float64)
	switch kind := strings.ToLower(said.text("token_type")); {
	case err != nil || !isAnswer:
		return nil, errors.New("introspecting: the answer is not a JSON object with the member active")
	case !active:
		return nil, errInactive
	case said["iss"] != nil && said.text("iss") != in.Issuer:
		return nil, said.checkIssuer(in.Issuer)
	case kind != "" && kind != "bearer" && kind != "access_token":
		return nil, errKind
	case said["exp"] != nil && !expires, time.Until(time.Unix(int64(start), 0)) > 5*time.Minute:
		return nil, errClaims
	}
	if err := cmp.Or(said.checkAudience(in.Audience), said.checkKind("", in.Audience)); err != nil {
		return nil, err
	}
	caller, err := in.profile.principalOf(said)
	if err != nil || !expires {
		return caller, err
	}
	if caller.Expiry = time.Unix(int64(expiry), 0); expired(caller) {
		return nil, errExpired
	}
	return caller, nil
}
