package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/auth"
)

// The keys of the store's records, with the version of their format.
const (
	grantPrefix     = "signin.1.grant."
	statePrefix     = "signin.1.state."
	assertionPrefix = "signin.1.assertion."
	userPrefix      = "signin.1.user." // has the time of each of a user's grants
)

// The fields of a grant's record. Those with content are sealed, and bound to the grant and the field.
const (
	fieldGrant    = "grant"
	fieldClaims   = "claims"
	fieldProvider = "provider"
	fieldCode     = "code"     // set by the first to redeem it
	fieldLock     = "lock"     // held while the provider's token is refreshed
	fieldRotation = "rotated." // and a generation
)

// grantClaim leads from a Principal to its grant. The id is no secret: it opens nothing.
const grantClaim = "signin_grant"

// recheckAfter is how long an access token can outlive a revocation in another process.
const recheckAfter = 5 * time.Second

// uncheckedLifetime is how long a sign-in outlasts a provider's token that cannot be refreshed.
const uncheckedLifetime = 12 * time.Hour

// maxGrants bounds what one user can have stored.
const maxGrants = 64

// A grant is one sign-in of a user through a host. All its tokens are a family, which ends when its record does.
type grant struct {
	ID     string         `json:"-"`
	Client string         `json:"client"`
	Signs  bool           `json:"signs,omitempty"` // its client must send assertions, whatever its document says later
	Claims map[string]any `json:"-"`
	Scopes []string       `json:"scopes,omitempty"`
	Expiry int64          `json:"exp"`
}

var (
	errEnded       = &refusal{"invalid_grant", "The code or token is not valid, or its sign-in has ended. Sign in again."}
	errNotAdmitted = &refusal{"access_denied", "This account may not use this server."}
)

func (g *grant) subject() string {
	subject, _ := g.Claims["sub"].(string)
	return subject
}

// create keeps a grant until its code has expired.
func (a *authority) create(ctx context.Context, g *grant, token *providerToken) error {
	return a.store.put(ctx, grantPrefix+g.ID, map[string]string{
		fieldGrant: a.seal(kindField, g.ID+fieldGrant, g), fieldProvider: a.seal(kindField, g.ID+fieldProvider, token),
		fieldClaims: a.seal(kindField, g.ID+fieldClaims, g.Claims),
	}, 2*codeLifetime)
}

// enroll lists a grant under its user, and ends those that are no longer among the newest.
func (a *authority) enroll(ctx context.Context, g *grant) error {
	key := userPrefix + digest(a.config.Resource+" "+a.config.Provider.Issuer+" "+g.subject())
	if err := a.store.put(ctx, key, map[string]string{g.ID: fmt.Sprint(a.now().UnixNano())}, a.config.Lifetime); err != nil {
		return err
	}
	times, err := a.store.get(ctx, key)
	ids := slices.SortedFunc(maps.Keys(times), func(x, y string) int { return strings.Compare(times[x], times[y]) })
	for _, id := range ids[:max(0, len(ids)-maxGrants)] {
		if err = a.store.delete(ctx, grantPrefix+id); err != nil {
			break
		}
		_ = a.store.set(ctx, key, id, "") // the next sign-in tries again
	}
	return err
}

// load returns a grant and its whole record, or errEnded.
func (a *authority) load(ctx context.Context, id string) (*grant, map[string]string, error) {
	fields, err := a.store.get(ctx, grantPrefix+id)
	if err != nil {
		return nil, nil, err
	}
	g := &grant{ID: id}
	if !a.open(kindField, id+fieldGrant, fields[fieldGrant], g) || !a.open(kindField, id+fieldClaims, fields[fieldClaims], &g.Claims) || a.past(g.Expiry) {
		return nil, nil, errEnded
	}
	g.Claims[grantClaim] = id
	return g, fields, nil
}

// end revokes a family, even if the caller hangs up. It returns errEnded if that worked.
func (a *authority) end(ctx context.Context, g *grant, reason string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
	defer cancel()
	if err := a.store.delete(ctx, grantPrefix+g.ID); err != nil {
		return err
	}
	a.seen.remove(g.ID)
	a.logger.InfoContext(ctx, "Ended a sign-in", "subject", g.subject(), "client", g.Client, "reason", reason)
	return errEnded
}

// claim reports whether this call, of all in any process, is the first to set a field.
func (a *authority) claim(ctx context.Context, key, field string) (bool, error) {
	mine := rand.Text()
	winner, err := a.store.add(ctx, key, field, mine)
	return winner == mine, err
}

// once reports whether this call, of all in any process, is the first with a key. It remembers the key for ttl.
func (a *authority) once(ctx context.Context, key string, ttl time.Duration) (bool, error) {
	if err := a.store.put(ctx, key, map[string]string{"seen": "1"}, ttl); err != nil {
		return false, err
	}
	return a.claim(ctx, key, "used")
}

// updateClaims gives a grant what the provider now says of its user, and returns the provider's token.
func (a *authority) updateClaims(ctx context.Context, g *grant, fields map[string]string) (*providerToken, error) {
	token, err := a.freshToken(ctx, g, fields, "")
	switch {
	case err != nil:
		return nil, err
	case token.Access == "" && a.now().Sub(token.Renew) > uncheckedLifetime:
		return nil, a.end(ctx, g, "the provider gave no refresh token, so the user cannot be checked")
	case token.Access == "":
		return token, nil
	}
	claims, err := a.provider.describe(ctx, token)
	if errors.Is(err, errUnauthorized) && token.Refresh != "" { // a provider need not say when a token expires
		if token, err = a.freshToken(ctx, g, fields, token.Access); err != nil {
			return nil, err
		}
		claims, err = a.provider.describe(ctx, token)
	}
	if errors.Is(err, errUnauthorized) || err == nil && claims["sub"] != g.subject() {
		return nil, a.end(ctx, g, "the provider has withdrawn it")
	} else if err != nil {
		return nil, err
	}
	g.Claims = claims
	return token, a.store.set(ctx, grantPrefix+g.ID, fieldClaims, a.seal(kindField, g.ID+fieldClaims, claims))
}

// admit asks the operator's rule, and returns the grant's scopes that it left.
func (a *authority) admit(ctx context.Context, g *grant, token string) ([]string, error) {
	user := &User{Subject: g.subject(), Claims: g.Claims, Scopes: slices.Clone(g.Scopes), Token: token}
	switch ok, err := a.config.Admit(ctx, user); {
	case err != nil && token != "":
		return nil, errors.New("Admit: " + strings.ReplaceAll(err.Error(), token, "[token]"))
	case err != nil:
		return nil, fmt.Errorf("Admit: %w", err)
	case !ok:
		a.logger.InfoContext(ctx, "Did not admit a user", "subject", g.subject(), "claims", slices.Sorted(maps.Keys(g.Claims)), "email_verified", g.Claims["email_verified"] == true)
		return nil, errNotAdmitted
	}
	return slices.DeleteFunc(slices.Clone(g.Scopes), func(scope string) bool { return !slices.Contains(user.Scopes, scope) }), nil
}

// verify is the server's auth.Verifier.
func (a *authority) verify(ctx context.Context, token string) (*server.Principal, error) {
	var t ticket
	if !a.open(kindAccess, "", token, &t) || a.past(t.Expiry) {
		return nil, auth.ErrInvalidToken
	}
	now := a.now()
	g, ok := a.seen.get(t.Grant, now)
	if !ok {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		loaded, fields, err := a.load(ctx, t.Grant)
		if errors.Is(err, errEnded) {
			return nil, auth.ErrInvalidToken
		} else if err != nil {
			return nil, err
		}
		g = loaded
		a.seen.put(g.ID, g, len(fields[fieldGrant])+len(fields[fieldClaims]), now.Add(recheckAfter))
	}
	return &server.Principal{
		Issuer: a.config.Provider.Issuer, Subject: g.subject(), ClientID: g.Client, Scopes: t.Scopes, Expiry: time.Unix(t.Expiry, 0), Claims: g.Claims,
	}, nil
}
