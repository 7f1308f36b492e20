// Package oauth signs a client in to MCP servers:
//
//	auth := &oauth.Client{Name: "My agent", Store: oauth.FileStore(dir)}
//	c, err := client.Connect(ctx, client.HTTP{URL: url, Auth: auth})
//
// When a server asks for a token, the Client finds the server's issuer, registers
// there, and opens the user's browser. It refreshes tokens and asks for more scopes as needed.
package oauth

import (
	"context"
	"crypto"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
)

// ErrSignIn matches the error of a sign-in that failed in the browser, or whose token
// the server refused. The browser is not opened for it again until [Client.SignOut] or [Client.Retry].
var ErrSignIn = errors.New("the user is not signed in")

// A Client is a client.Authorizer for one user, and any number of servers. It keeps each server's tokens apart.
// The zero value is ready for use. Do not copy or change one after its first use.
type Client struct {
	Name   string   // what a consent page calls this program
	Store  Store    // nil keeps tokens in memory
	Scopes []string // asked for in place of all that a server lists; those that it demands are added, but see [ClientCredentials]

	// DocumentURL is the https URL of your client ID metadata document.
	// It replaces dynamic registration at the issuers that take one.
	DocumentURL string

	// Issuer is the only authorization server to use. ClientID and Grant
	// require it, so that a server cannot have your credentials sent elsewhere.
	Issuer       string
	ClientID     string // from a prior registration at Issuer
	ClientSecret string
	Key          crypto.Signer // an RSA, P-256 or Ed25519 private key, to use in place of a secret
	KeyID        string
	// AssumePKCE vouches that Issuer has PKCE with S256 though its metadata names no method, as with Entra and Cognito.
	AssumePKCE bool
	// Params are added to each request for a code or a token, such as "audience" for an issuer that ignores "resource".
	Params map[string]string

	// Grant gets tokens without a browser. nil means that the user signs in.
	Grant Grant
	// Open shows the user a URL. nil opens the system's browser.
	Open func(ctx context.Context, url string) error
	// RedirectURL is an http URL on loopback, at which the Client listens during
	// a sign-in. The default is http://127.0.0.1/callback, on a free port.
	RedirectURL string

	// HTTPClient makes the requests for metadata and tokens. nil means one of the Client's own.
	HTTPClient *http.Client

	accounts sync.Map // by the URL of the server
}

func (c *Client) account(server *url.URL) *account {
	server = &url.URL{Scheme: server.Scheme, Host: server.Host, Path: server.Path, RawPath: server.RawPath, RawQuery: server.RawQuery}
	name := server.String()
	a, ok := c.accounts.Load(name)
	if !ok {
		key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %T", name, c.Issuer, c.ClientID, c.Scopes, c.Grant))
		a, _ = c.accounts.LoadOrStore(name, &account{config: c, server: server, key: fmt.Sprintf("%x", key)})
	}
	return a.(*account)
}

// Authorize adds the server's token to a request, if there is one. It first renews one that is about to expire.
func (c *Client) Authorize(server *url.URL, req *http.Request) error {
	a := c.account(server)
	r := a.record.Load()
	if r == nil || r.isDue() {
		// If this fails, the old token may still do. If not, Review reports why.
		if _ = a.await(req.Context(), need{}); req.Context().Err() != nil {
			return req.Context().Err()
		}
		r = a.record.Load()
	}
	if r == nil || r.Access == "" {
		return nil
	}
	if !r.Bound {
		req.Header.Del("DPoP")
		req.Header.Set("Authorization", "Bearer "+r.Access)
		return nil
	}
	req.Header.Set("Authorization", "DPoP "+r.Access)
	return a.serverNonce.prove(req, r.ProofKey, r.Access)
}

// Review gets a new token if a response asks for one. If the request's
// context ends first, the sign-in goes on, and a later request gets its token.
func (c *Client) Review(server *url.URL, req *http.Request, status int, header http.Header) (again bool, err error) {
	a := c.account(server)
	a.serverNonce.note(header)
	if status/100 == 2 {
		a.accepted(tokenOf(req))
		return false, nil
	}
	n := need{challenge: parseChallenge(header), status: status, refused: tokenOf(req)}
	switch {
	case n.code == useNonce:
		return header.Get(nonceHeader) != "", nil
	case status == http.StatusForbidden && n.code != "insufficient_scope":
		return false, nil
	}
	err = a.await(req.Context(), n)
	return err == nil, err
}

// Retry lets the browser open again for each server whose sign-in failed with [ErrSignIn].
func (c *Client) Retry() {
	for _, a := range c.accounts.Range {
		a.(*account).retry()
	}
}

// SignOut ends a sign-in to a server that is under way, and forgets the server's tokens. It does not revoke them.
func (c *Client) SignOut(ctx context.Context, serverURL string) error {
	server, err := url.Parse(serverURL)
	if err != nil {
		return errors.New("the server's URL is not valid")
	}
	a := c.account(server)
	a.interrupt()
	defer a.retry()
	return a.await(ctx, need{signOut: true})
}
