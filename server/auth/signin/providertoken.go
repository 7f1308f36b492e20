package signin

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfunc/mcpfunc/server"
)

// lease is how long a process that dies in a refresh holds up the others.
const lease = 3 * fetchTimeout

// ProviderToken returns the caller's access token at the provider, and refreshes it first if it is due.
// Send it to the provider's APIs alone: never put it in a result, an error or a log.
//
// If the provider has withdrawn the token, or it has expired and cannot be refreshed, the sign-in
// ends. The error is then fit for the caller, whose host signs in again at its next request.
func ProviderToken(ctx *server.Context) (string, error) {
	a := server.Once(server.Serving(ctx), authorityKey{}, func() *authority { return nil })
	caller := ctx.Principal()
	if a == nil || caller == nil {
		return "", errors.New("signin.ProviderToken: the caller did not come through signin.Require")
	}
	id, _ := caller.Claims[grantClaim].(string)
	g, fields, err := a.load(ctx, id)
	var token *providerToken
	if err == nil {
		token, err = a.freshToken(ctx, g, fields, "")
	}
	if err == nil && token.Access == "" {
		err = a.end(ctx, g, "the provider's token has expired")
	}
	if errors.Is(err, errEnded) {
		return "", server.Errorf("The user's sign-in has ended. Try again, to have them sign in.")
	} else if err != nil {
		return "", err
	}
	return token.Access, nil
}

// kept returns the token in a record, which has only its time if it has expired for good, and whether to refresh it.
func (a *authority) kept(g *grant, fields map[string]string, refused string) (_ *providerToken, due bool) {
	token := new(providerToken)
	switch {
	case !a.open(kindField, g.ID+fieldProvider, fields[fieldProvider], token):
	case token.Access != refused && (token.Renew.IsZero() || a.now().Before(token.Renew)):
		return token, false
	case token.Refresh != "":
		return token, true
	}
	return &providerToken{Renew: token.Renew}, false
}

// freshToken returns the provider's token, whose Access is empty if it has expired for good. One that was refused counts as expired.
// One refresh runs at a time, across replicas, since a provider may rotate its tokens too.
func (a *authority) freshToken(ctx context.Context, g *grant, fields map[string]string, refused string) (*providerToken, error) {
	if token, due := a.kept(g, fields, refused); !due {
		return token, nil
	}
	key := grantPrefix + g.ID
	lock, err := a.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	// A caller that hangs up must not lose the provider's new refresh token.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lease-fetchTimeout/2)
	defer cancel()
	defer func() { _ = a.store.set(ctx, key, lock, "") }() // or else the lease runs out
	if _, fields, err = a.load(ctx, g.ID); err != nil {
		return nil, err
	}
	old, due := a.kept(g, fields, refused)
	if !due {
		return old, nil
	}
	token, err := a.provider.refresh(ctx, old)
	if errors.Is(err, errEnded) {
		return nil, a.end(ctx, g, "the provider has withdrawn it")
	} else if err != nil {
		return nil, err
	}
	if err := a.store.set(ctx, key, fieldProvider, a.seal(kindField, g.ID+fieldProvider, token)); err != nil {
		return nil, err
	}
	return token, nil
}

// lock waits for a record's lock, and returns the field to remove afterwards.
// A lease that has run out stays, and names the next field, so that only one waiter takes over.
func (a *authority) lock(ctx context.Context, key string) (string, error) {
	for field := fieldLock; ; {
		mine := rand.Text() + " " + strconv.FormatInt(a.now().Add(lease).Unix(), 10)
		holder, err := a.store.add(ctx, key, field, mine)
		if err != nil || holder == mine {
			return field, err
		}
		name, until, _ := strings.Cut(holder, " ")
		if expiry, _ := strconv.ParseInt(until, 10, 64); a.past(expiry) {
			field = fieldLock + "." + name
			continue
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}
