package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

const maxDocumentBytes = 1 << 20

// A keySource reads the keys that an issuer publishes, for one goroutine at a time.
type keySource struct {
	issuer     string
	metadata   []string // where the issuer may describe itself
	given      string   // the URL of the keys, if it was configured
	discovered string   // that URL otherwise, for as long as it works
	client     http.Client
}

func newKeySource(issuer, keysURL string, client *http.Client) (*keySource, error) {
	parsed, err := parseIdentifier("JWT.Issuer", issuer)
	if err != nil {
		return nil, err
	}
	if u, err := url.Parse(keysURL); keysURL != "" && (err != nil || !isSecure(u)) {
		return nil, fmt.Errorf("JWT.KeysURL is %q; it must be an https URL, or an http one on loopback", keysURL)
	}
	const openID = "/.well-known/openid-configuration"
	s := &keySource{issuer: issuer, given: keysURL, client: *client, metadata: slices.Compact([]string{
		wellKnown(parsed, "/.well-known/oauth-authorization-server"),
		wellKnown(parsed, openID),
		strings.TrimSuffix(issuer, "/") + openID,
	})}
	s.client.Transport = secureOnly{client.Transport}
	return s, nil
}

func (s *keySource) fetch(ctx context.Context) (_ []jose.JSONWebKey, err error) {
	if s.given != "" {
		return s.keysAt(ctx, s.given)
	}
	if s.discovered == "" {
		if s.discovered, err = s.discover(ctx); err != nil {
			return nil, err
		}
	}
	keys, err := s.keysAt(ctx, s.discovered)
	if err != nil {
		s.discovered = ""
	}
	return keys, err
}

// discover returns the URL of the keys, from the metadata of RFC 8414 or of OpenID Connect.
func (s *keySource) discover(ctx context.Context) (string, error) {
	var problems []error
	for _, url := range s.metadata {
		var found struct {
			Issuer  string `json:"issuer"`
			KeysURL string `json:"jwks_uri"`
		}
		switch err := s.get(ctx, url, &found); {
		case err != nil:
			problems = append(problems, err)
		case found.Issuer != s.issuer:
			problems = append(problems, fmt.Errorf("%s describes the issuer %.200q, not %q", url, found.Issuer, s.issuer))
		case found.KeysURL == "":
			problems = append(problems, fmt.Errorf("%s has no jwks_uri; set JWT.KeysURL", url))
		default:
			return found.KeysURL, nil
		}
	}
	return "", errors.Join(problems...)
}

// keysAt passes over the keys that it cannot read, and those that are not public keys for signatures.
func (s *keySource) keysAt(ctx context.Context, url string) (keys []jose.JSONWebKey, _ error) {
	var published struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := s.get(ctx, url, &published); err != nil {
		return nil, err
	}
	if published.Keys == nil {
		return nil, fmt.Errorf("%s is not a JSON Web Key Set", url)
	}
	for _, text := range published.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && (key.Use == "" || key.Use == "sig") {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (s *keySource) get(ctx context.Context, url string, document any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json, application/jwk-set+json")
	request.Header.Set("Cache-Control", "no-cache")
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxDocumentBytes))
	if err == nil {
		err = rawjson.Unmarshal(body, document)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", url, err)
	}
	return nil
}

// secureOnly keeps keys from arriving in the clear, after a redirect too.
type secureOnly struct{ next http.RoundTripper }

func (t secureOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	switch {
	case !isSecure(r.URL):
		return nil, errors.New("keys must come over https, or from loopback")
	case t.next == nil:
		return http.DefaultTransport.RoundTrip(r)
	}
	return t.next.RoundTrip(r)
}
