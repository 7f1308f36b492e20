package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/discovery"
	"github.com/mcpfunc/mcpfunc/server"
)

// Config says who may call a server. Resource and Issuer are
// https URLs, or http ones on loopback, without a query or a fragment.
type Config struct {
	// Resource is the URL at which clients reach the server, and the audience of their tokens.
	Resource string
	// Issuer is the authorization server, spelled exactly as in its tokens.
	// It may be left out if Verifier is one of this package's, which name their own.
	Issuer string
	// Scopes are needed for every request. Clients ask for them first.
	Scopes []string
	// Implies maps a scope to the narrower ones that come with it, and so on down.
	// A Principal's Scopes include those.
	Implies map[string][]string
	// Verifier checks tokens. The default is a [JWT] from Issuer for Resource.
	Verifier Verifier
	// Logger gets the reason for each invalid token at debug level, and a
	// Verifier's failures as errors. The default is slog.Default().
	Logger *slog.Logger
}

// Require returns the setting that makes every request over HTTP need a bearer
// token. It panics on a Config that cannot work, and does not call the issuer.
//
// The server also publishes its metadata (RFC 9728), to anyone. If you mount its
// Handler yourself, mount it at /.well-known/oauth-protected-resource/ as well.
func Require(config Config) server.Setting {
	g, err := newGate(config)
	if err != nil {
		panic(fmt.Errorf("mcpfunc: auth.Require: %w", err))
	}
	return server.WithHTTPMiddleware(g.wrap)
}

// A Verifier finds out whose a bearer token is. It is called for every request, concurrently.
type Verifier interface {
	// Verify must make sure that the token was issued for this server. The
	// Principal needs a Subject or a ClientID, and is refused after its Expiry.
	//
	// An error that matches [ErrInvalidToken] is answered with 401. Any other means
	// that the token could not be checked, and is answered with 503. The caller sees the text of neither.
	Verify(ctx context.Context, token string) (*server.Principal, error)
}

// VerifierFunc makes a func a [Verifier].
type VerifierFunc func(ctx context.Context, token string) (*server.Principal, error)

// Verify calls f.
func (f VerifierFunc) Verify(ctx context.Context, token string) (*server.Principal, error) {
	return f(ctx, token)
}

// ErrInvalidToken is what a [Verifier] returns, wrapped or not, for a token that it refuses.
var ErrInvalidToken = errors.New("the token is invalid")

// A tokenError is an ErrInvalidToken whose text is fixed, and so fit for the caller.
type tokenError string

const (
	errMalformed tokenError = "the token is not a JWT with an accepted signature algorithm"
	errForged    tokenError = "the token is not signed by a key of the issuer"
	errIssuer    tokenError = "the token is from another issuer"
	errAudience  tokenError = "the token is for another audience, or for none"
	errExpired   tokenError = "the token has expired, or has no expiry"
	errClaims    tokenError = "the token is not valid yet, or its claims are malformed"
	errBound     tokenError = "the token is bound to a DPoP key or a certificate, and is no bearer token"
	errNobody    tokenError = "the token names neither a subject nor a client"
	errSubject   tokenError = "the token has no sub, and nothing shows that it is a machine's"
	errKind      tokenError = "the token is an ID token or a refresh token, or nothing shows that it is an access token"
	errNoTenant  tokenError = "the token names no tenant"
	errTenant    tokenError = "the token is from a tenant that may not enter"
	errClient    tokenError = "the token is from a client that may not enter"
	errInactive  tokenError = "the issuer says that the token is not active"
)

func (f tokenError) Error() string { return string(f) }
func (tokenError) Unwrap() error   { return ErrInvalidToken }

// parseIdentifier reads the URL that names a resource or an issuer.
func parseIdentifier(field, text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || !discovery.IsSecure(u) || u.User != nil || strings.ContainsAny(text, "?#") {
		return nil, fmt.Errorf("%s is %q; it must be an https URL, or an http one on loopback, with no user, query or fragment", field, text)
	}
	return u, nil
}

// parseEndpoint reads a URL that the operator gave in place of one in the issuer's metadata.
func parseEndpoint(field, text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || !discovery.IsSecure(u) {
		return nil, fmt.Errorf("%s is %q; it must be an https URL, or an http one on loopback", field, text)
	}
	return u, nil
}
