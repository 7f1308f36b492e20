package auth

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/mcpfunc/mcpfunc/server"
)

// principalOf checks the claims of a token that has a good signature.
func (j *JWT) principalOf(token *oidc.IDToken) (*server.Principal, error) {
	claims, err := claimsOf(token)
	switch {
	case err != nil || hasLookalike(claims):
		return nil, errClaims
	case token.Issuer != j.Issuer:
		return nil, fmt.Errorf("%w: %.200q, not %q", errIssuer, token.Issuer, j.Issuer)
	case !slices.ContainsFunc(token.Audience, func(audience string) bool { return canonical(audience) == canonical(j.Audience) }):
		return nil, fmt.Errorf("%w: %.200q, not %q", errAudience, token.Audience, j.Audience)
	case !time.Now().Before(token.Expiry):
		return nil, errExpired
	case claims["cnf"] != nil:
		return nil, errBound
	}
	text := func(name string) string {
		value, _ := claims[name].(string)
		return value
	}
	scopes := scopesIn(claims["scope"])
	if len(scopes) == 0 {
		scopes = scopesIn(claims["scp"])
	}
	return &server.Principal{
		Issuer: token.Issuer, Subject: token.Subject, ClientID: cmp.Or(text("client_id"), text("azp"), text("cid")),
		Scopes: scopes, Expiry: token.Expiry, Claims: claims,
	}, nil
}

func claimsOf(token *oidc.IDToken) (claims map[string]any, err error) {
	var payload json.RawMessage
	if err := token.Claims(&payload); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	err = decoder.Decode(&claims)
	settleNumbers(claims)
	return claims, err
}

// settleNumbers makes each number a float64, or text if that would give two ids one value.
func settleNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if number, _ := value.Float64(); math.Abs(number) < 1<<53 {
			return number
		}
		return value.String()
	case []any:
		for i, element := range value {
			value[i] = settleNumbers(element)
		}
	case map[string]any:
		for name, member := range value {
			value[name] = settleNumbers(member)
		}
	}
	return value
}

// hasLookalike reports whether a claim differs only by case from one that go-oidc reads, and so would pass for it.
func hasLookalike(claims map[string]any) bool {
	for name := range claims {
		for _, registered := range []string{"iss", "sub", "aud", "exp", "nbf"} {
			if name != registered && strings.EqualFold(name, registered) {
				return true
			}
		}
	}
	return false
}

// canonical returns one spelling for those that clients give the same URL. It leaves other audiences alone.
func canonical(audience string) string {
	scheme, rest, isURL := strings.Cut(audience, "://")
	if !isURL {
		return audience
	}
	host, path, _ := strings.Cut(rest, "/")
	return strings.ToLower(scheme+"://"+host) + "/" + strings.TrimSuffix(path, "/")
}

// scopesIn reads a claim that is either a list, or text with spaces between the scopes.
func scopesIn(claim any) (scopes []string) {
	switch claim := claim.(type) {
	case string:
		return strings.FieldsFunc(claim, func(r rune) bool { return r == ' ' })
	case []any:
		for _, element := range claim {
			if scope, ok := element.(string); ok {
				scopes = append(scopes, scope)
			}
		}
	}
	return scopes
}
