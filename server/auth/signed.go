package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"github.com/mcpfunc/mcpfunc/server"
)

// algorithms are all asymmetric: neither "none" nor a shared secret can pass for the issuer.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// signed checks a JWT's signature and period of validity, and leaves the rest to judge.
type signed struct {
	profile
	judge func(signedToken) (*server.Principal, error)
	keys  keyring
	cache tokenCache
}

// A signedToken has a good signature, and is valid now.
type signedToken struct {
	claims
	typ       string // from the header
	keyIssuer string // for whom the key may sign, if the key says
}

func (s *signed) verify(ctx context.Context, token string) (*server.Principal, error) {
	digest := sha256.Sum256([]byte(token))
	if caller := s.cache.find(digest); caller != nil {
		return caller, nil
	}
	parsed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return nil, fmt.Errorf("%w; if the issuer's tokens are opaque, use auth.Introspection", errMalformed)
	}
	header := parsed.Signatures[0].Header
	keys, err := s.keys.find(ctx, header.KeyID)
	if err != nil {
		return nil, err
	}
	signer := &signer{keys: keys, parsed: parsed}
	verified, err := oidc.NewVerifier(s.issuer, signer, &oidc.Config{
		SupportedSigningAlgs: []string{header.Algorithm},
		// judge checks these two, and says which is wrong.
		SkipIssuerCheck: true, SkipClientIDCheck: true,
	}).Verify(ctx, token)
	switch _, late := errors.AsType[*oidc.TokenExpiredError](err); {
	case signer.matched == nil:
		return nil, errForged
	case late:
		return nil, errExpired
	case err != nil:
		return nil, errClaims
	}
	said, err := parseClaims(parsed.UnsafePayloadWithoutVerification()) // verified above
	if err != nil || said.hasLookalike() {
		return nil, errClaims
	}
	typ, _ := header.ExtraHeaders[jose.HeaderType].(string)
	caller, err := s.judge(signedToken{said, typ, signer.matched.issuer})
	if err != nil {
		return nil, err
	}
	if caller.Expiry = verified.Expiry; expired(caller) {
		return nil, errExpired
	}
	s.cache.keep(digest, caller, len(token))
	return caller, nil
}

// A signer is the oidc.KeySet for one token. It records the key that matched, since go-oidc passes its error on only as text.
type signer struct {
	keys    []signingKey
	parsed  *jose.JSONWebSignature
	matched *signingKey
}

func (s *signer) VerifySignature(context.Context, string) ([]byte, error) {
	for _, key := range s.keys {
		if key.Algorithm != "" && key.Algorithm != s.parsed.Signatures[0].Header.Algorithm {
			continue
		}
		if payload, err := s.parsed.Verify(key.JSONWebKey); err == nil {
			s.matched = &key
			return payload, nil
		}
	}
	return nil, errForged
}
