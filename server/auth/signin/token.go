package signin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxRotations bounds the refreshes of one grant within the grace period, and so the size of its record.
const maxRotations = 32

// A ticket is what a code, an access token or a refresh token holds.
type ticket struct {
	Grant      string   `json:"g"`
	Expiry     int64    `json:"e"`
	Scopes     []string `json:"s,omitempty"` // of an access token
	Generation int      `json:"n,omitempty"` // of a refresh token
	Redirect   string   `json:"r,omitempty"` // of a code
	Challenge  string   `json:"c,omitempty"` // of a code
}

// A rotation records the first use of a refresh token.
type rotation struct {
	Successor string    `json:"successor"`
	At        time.Time `json:"at"`
}

var codeVerifier = regexp.MustCompile(`^[A-Za-z0-9._~-]{43,128}$`)

func (a *authority) token(r *http.Request) (any, error) {
	form, clientID, err := a.authenticate(r)
	if err != nil {
		return nil, err
	}
	if refused := a.checkResource(form); refused != nil {
		return nil, refused
	}
	switch form.Get("grant_type") {
	case "authorization_code":
		return a.redeem(r.Context(), form, clientID)
	case "refresh_token":
		return a.refresh(r.Context(), form, clientID)
	}
	return nil, &refusal{"unsupported_grant_type", "grant_type must be authorization_code or refresh_token."}
}

// present returns what a client's own code or token stands for.
func (a *authority) present(ctx context.Context, form url.Values, k kind, text, clientID string) (t ticket, g *grant, fields map[string]string, err error) {
	if !a.open(k, "", text, &t) {
		return t, nil, nil, errEnded
	}
	if g, fields, err = a.load(ctx, t.Grant); err == nil && g.Client != clientID {
		err = errEnded
	} else if err == nil && g.Signs {
		err = a.checkAssertion(ctx, form, g)
	}
	return t, g, fields, err
}

// redeem checks PKCE first, so that someone who has only seen a code cannot end its sign-in.
func (a *authority) redeem(ctx context.Context, form url.Values, clientID string) (any, error) {
	t, g, fields, err := a.present(ctx, form, kindCode, form.Get("code"), clientID)
	switch verifier := form.Get("code_verifier"); {
	case err != nil:
		return nil, err
	case !codeVerifier.MatchString(verifier) || !equal(digest(verifier), t.Challenge) || cmp.Or(form.Get("redirect_uri"), t.Redirect) != t.Redirect:
		return nil, &refusal{"invalid_grant", "code_verifier or redirect_uri does not match the authorization request."}
	case a.past(t.Expiry) && fields[fieldCode] == "":
		return nil, errEnded
	}
	if first, err := a.claim(ctx, grantPrefix+g.ID, fieldCode); err != nil {
		return nil, err
	} else if !first {
		return nil, a.end(ctx, g, "its code was used twice")
	}
	if err := a.enroll(ctx, g); err != nil {
		return nil, err
	}
	// If the grant has just been revoked, this makes a record that has no grant.
	if err := a.store.put(ctx, grantPrefix+g.ID, map[string]string{fieldCode: "used"}, a.config.Lifetime); err != nil {
		return nil, err
	}
	if _, _, err := a.load(ctx, g.ID); err != nil {
		return nil, err
	}
	return a.issue(g, g.Scopes, a.refreshToken(g, 0)), nil
}

// refresh uses up the token last of all, so that an outage at the provider does not cost the host its sign-in.
func (a *authority) refresh(ctx context.Context, form url.Values, clientID string) (any, error) {
	t, g, fields, err := a.present(ctx, form, kindRefresh, form.Get("refresh_token"), clientID)
	if err != nil {
		return nil, err
	}
	stale, err := a.checkRotations(ctx, g, fields, t.Generation)
	if err != nil {
		return nil, err
	}
	field := fieldRotation + strconv.Itoa(t.Generation)
	if a.past(t.Expiry) && fields[field] == "" {
		return nil, a.end(ctx, g, "it was idle for too long")
	}
	token, err := a.updateClaims(ctx, g, fields)
	if err != nil {
		return nil, err
	}
	scopes, err := a.admit(ctx, g, token.Access)
	if errors.Is(err, errNotAdmitted) {
		return nil, a.end(ctx, g, "the user is no longer admitted")
	} else if err != nil {
		return nil, err
	}
	if asked := form.Get("scope"); asked != "" {
		scopes = a.narrow(scopes, asked)
	}
	winner := fields[field]
	if winner == "" {
		mine := a.seal(kindField, g.ID+field, rotation{a.refreshToken(g, t.Generation+1), a.now()})
		if winner, err = a.store.add(ctx, grantPrefix+g.ID, field, mine); err != nil {
			return nil, err
		}
	}
	var next rotation
	if !a.open(kindField, g.ID+field, winner, &next) {
		return nil, errEnded
	}
	for _, field := range stale {
		_ = a.store.set(ctx, grantPrefix+g.ID, field, "") // the next refresh tries again
	}
	return a.issue(g, scopes, next.Successor), nil
}

// checkRotations ends a grant whose refresh token of this generation was used before the grace period.
// It returns the earlier rotations that can go. The latest always stays, and tells that those were used.
func (a *authority) checkRotations(ctx context.Context, g *grant, fields map[string]string, generation int) (stale []string, _ error) {
	used, recent, inGrace := false, 0, false
	for field, sealed := range fields {
		number, ok := strings.CutPrefix(field, fieldRotation)
		if !ok {
			continue
		}
		var r rotation
		n, _ := strconv.Atoi(number)
		used = used || n >= generation
		if a.open(kindField, g.ID+field, sealed, &r) && a.now().Sub(r.At) <= grace {
			recent, inGrace = recent+1, inGrace || n == generation
		} else if n < generation {
			stale = append(stale, field)
		}
	}
	switch {
	case used && !inGrace:
		return nil, a.end(ctx, g, "a refresh token was used again")
	case !used && recent >= maxRotations:
		return nil, errBusy
	}
	return stale, nil
}

func (a *authority) refreshToken(g *grant, generation int) string {
	return a.seal(kindRefresh, "", ticket{Grant: g.ID, Generation: generation, Expiry: a.now().Add(idleLifetime).Unix()})
}

func (a *authority) issue(g *grant, scopes []string, refreshToken string) any {
	now := a.now()
	expiry := min(now.Add(accessLifetime).Unix(), g.Expiry)
	return map[string]any{
		"access_token": a.seal(kindAccess, "", ticket{Grant: g.ID, Expiry: expiry, Scopes: scopes}), "token_type": "Bearer",
		"expires_in": expiry - now.Unix(), "refresh_token": refreshToken, "scope": strings.Join(scopes, " "),
	}
}

// revoke ends the sign-in of a client's access or refresh token (RFC 7009).
func (a *authority) revoke(r *http.Request) (any, error) {
	form, clientID, err := a.authenticate(r)
	if err != nil {
		return nil, err
	}
	k, token := kindRefresh, form.Get("token")
	if strings.HasPrefix(token, string(kindAccess)) {
		k = kindAccess
	}
	_, g, _, err := a.present(r.Context(), form, k, token, clientID)
	if err == nil {
		err = a.end(r.Context(), g, "the host revoked it")
	}
	if errors.Is(err, errEnded) {
		return struct{}{}, nil
	}
	return nil, err
}
