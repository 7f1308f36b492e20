package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A flow is one attempt to meet a need. It holds the Store's lock throughout.
type flow struct {
	*account
	need
	next   record // the working copy
	prompt *prompt

	cancel context.CancelFunc
	done   chan struct{}
	ended  time.Time // guarded by account.mu
	err    error
}

func (f *flow) run(ctx context.Context) error {
	if store := f.config.Store; store != nil {
		unlock, err := store.Lock(ctx, f.key)
		if err != nil {
			return fmt.Errorf("locking the store: %w", err)
		}
		defer unlock()
	}
	if f.signOut {
		return f.save(ctx)
	}
	if err := f.load(ctx); err != nil {
		return err
	}
	var err error
	switch r := &f.next; {
	case f.status == 0 && !r.isDue(), f.status != 0 && r.Access != "" && r.Access != f.refused && !r.isDue():
		return nil // another goroutine or process has done it
	case f.status == 0:
		err = f.renew(ctx)
	default:
		err = f.answer(ctx)
	}
	return errors.Join(err, f.save(context.WithoutCancel(ctx)))
}

// answer meets a server's challenge.
func (f *flow) answer(ctx context.Context) error {
	resource, issuer, err := f.discover(ctx)
	if err != nil {
		return err
	}
	r := &f.next
	if r.Issuer.Issuer != issuer.Issuer || r.Resource != resource.Resource {
		*r = record{} // nothing of one issuer's is shown to another
	}
	r.Issuer, r.Resource = *issuer, resource.Resource
	if r.ProofKey == nil && (f.dpop || resource.DPoPRequired || len(resource.DPoPAlgorithms) > 0) && slices.Contains(issuer.DPoPAlgorithms, "ES256") {
		if r.ProofKey, err = newProofKey(); err != nil {
			return err
		}
	}

	demanded := strings.Fields(f.scope)
	t := f.trial.Load()
	onTrial := t != nil && t.token == f.refused && time.Since(t.began) < trialTime
	switch stepUp := f.status == http.StatusForbidden; {
	case stepUp && r.Access != "" && len(union(r.Scopes, demanded)) == len(r.Scopes) && time.Since(r.Asked) < promptPause:
		return fmt.Errorf("the server wants the scopes %.200q, which were asked for already and not given; they may be asked for again in a minute", f.scope)
	case stepUp:
	case onTrial && f.config.Grant != nil:
		return errors.New("the server refuses a new token")
	case !onTrial && r.Refresh != "":
		if err := f.refresh(ctx); err != nil || r.Access != "" {
			return err
		}
	}
	if len(demanded) == 0 && len(f.config.Scopes) == 0 && len(r.Scopes) == 0 {
		demanded = resource.Scopes
	}
	scopes := union(r.Scopes, f.config.Scopes, demanded)
	ask := f.signIn
	if f.config.Grant != nil {
		ask = f.useGrant
	}
	if err = ask(ctx, scopes); err == nil {
		r.Asked = time.Now()
	}
	return err
}

// renew replaces a token that is due, if that takes no browser.
func (f *flow) renew(ctx context.Context) error {
	switch {
	case f.next.Refresh != "":
		return f.refresh(ctx)
	case f.config.Grant != nil:
		return f.useGrant(ctx, f.next.Scopes)
	}
	f.next.Due = time.Time{} // it is used until the server refuses it
	return nil
}

// refresh drops the tokens if the issuer says that they are dead. That is no error.
func (f *flow) refresh(ctx context.Context) error {
	r := &f.next
	err := f.redeem(ctx, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {r.Refresh}}, r.Scopes)
	if e, ok := errors.AsType[*refusal](err); ok && e.isFinal() {
		f.dropped = fmt.Errorf("refreshing it: %w", e)
		if r.Access, r.Refresh, r.Due = "", "", (time.Time{}); e.code == "invalid_client" {
			r.Client = registration{}
		}
		return nil
	}
	return err
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
