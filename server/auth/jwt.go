package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"sync"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"github.com/mcpfunc/mcpfunc/server"
)

// algorithms are all asymmetric: neither "none" nor a shared secret can pass for the issuer.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// JWT is the [Verifier] of signed access tokens. It always checks the signature,
// the issuer, the audience and the expiry. Do not change or copy it after first use.
//
// It fetches the issuer's keys when it first needs them, when they are five minutes
// old, and when a token names a new one. While the issuer is down it goes on with
// the keys that it has, for up to an hour. A token's signature is checked once a minute.
//
// The Principal's ClientID is the claim client_id, azp or cid, and its Scopes
// are scope or scp. Claims has all the claims, as package json reads them, but
// that a number too large for a float64 to hold exactly is a string of its digits.
type JWT struct {
	// Issuer must equal the claim iss.
	Issuer string
	// Audience must be in the claim aud. In a URL, a last slash and the case of the scheme and host do not matter.
	Audience string
	// KeysURL is where the JSON Web Key Set is. By default the issuer's metadata says.
	KeysURL string
	// Client calls the issuer. The default is http.DefaultClient.
	Client *http.Client

	once     sync.Once
	unusable error
	keys     *keyring
	verdicts verdicts
}

func (j *JWT) prepare() error {
	j.once.Do(func() {
		if j.Audience == "" {
			j.unusable = errors.New("JWT.Audience is empty; set it to the server's URL, or to what the issuer calls the server")
			return
		}
		var source *keySource
		source, j.unusable = newKeySource(j.Issuer, j.KeysURL, cmp.Or(j.Client, http.DefaultClient))
		j.keys = &keyring{source: source}
	})
	return j.unusable
}

// Verify implements [Verifier]. Calls share the Principal, so do not change it.
func (j *JWT) Verify(ctx context.Context, token string) (*server.Principal, error) {
	if err := j.prepare(); err != nil {
		return nil, err
	}
	digest := sha256.Sum256([]byte(token))
	if caller := j.verdicts.find(digest); caller != nil {
		return caller, nil
	}
	verified, err := j.verifySignature(ctx, token)
	if err != nil {
		return nil, err
	}
	caller, err := j.principalOf(verified)
	if err != nil {
		return nil, err
	}
	j.verdicts.keep(digest, caller, len(token))
	return caller, nil
}

// verifySignature checks the token's period of validity too.
func (j *JWT) verifySignature(ctx context.Context, token string) (*oidc.IDToken, error) {
	parsed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return nil, errMalformed
	}
	header := parsed.Signatures[0].Header
	keys, err := j.keys.find(ctx, header.KeyID)
	if err != nil {
		return nil, err
	}
	signer := &signer{keys: keys, parsed: parsed}
	verified, err := oidc.NewVerifier(j.Issuer, signer, &oidc.Config{
		SupportedSigningAlgs: []string{header.Algorithm},
		// principalOf checks these two, and says which is wrong.
		SkipIssuerCheck: true, SkipClientIDCheck: true,
	}).Verify(ctx, token)
	switch _, expired := errors.AsType[*oidc.TokenExpiredError](err); {
	case !signer.matched:
		return nil, errForged
	case expired:
		return nil, errExpired
	case err != nil:
		return nil, errClaims
	}
	return verified, nil
}

// A signer is the oidc.KeySet for one token. It remembers its verdict, which go-oidc passes on as text alone.
type signer struct {
	keys    []jose.JSONWebKey
	parsed  *jose.JSONWebSignature
	matched bool
}

func (s *signer) VerifySignature(context.Context, string) ([]byte, error) {
	for _, key := range s.keys {
		if key.Algorithm != "" && key.Algorithm != s.parsed.Signatures[0].Header.Algorithm {
			continue
		}
		if payload, err := s.parsed.Verify(key); err == nil {
			s.matched = true
			return payload, nil
		}
	}
	return nil, errForged
}
