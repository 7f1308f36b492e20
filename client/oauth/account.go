package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

const (
	flowTime    = 5 * time.Minute  // for a whole sign-in
	failureTime = time.Second      // for which a failure also answers those who come just after it
	trialTime   = 10 * time.Second // for which the refusal of a new token shows that another would fare no better
	promptPause = time.Minute      // between two sign-ins for the same scopes
	maxFutile   = 5                // sign-ins that did not work, whatever their scopes
)

// An account is a Client's dealings with one server. It runs one flow at a time.
type account struct {
	config *Client
	server *url.URL
	key    string // in the Store

	record                   atomic.Pointer[record] // nil until it is loaded; replaced, never changed
	trial                    atomic.Pointer[trial]
	serverNonce, issuerNonce nonce
	unsaved                  bool  // the record is newer than the Store's; only flows use this
	dropped                  error // why the latest refresh ended the tokens; likewise

	mu      sync.Mutex
	latest  *flow
	prompts map[string]*prompt // by issuer and scopes
}

// A need is the reason for a flow. The zero value asks for the stored token, renewed if it is due.
type need struct {
	challenge
	status  int
	refused string // the token that was sent
	signOut bool
}

// A trial is a new token that the server has yet to accept.
type trial struct {
	token  string
	began  time.Time
	prompt *prompt // the latest that led to it, or nil
}

// A prompt is an opening of the browser.
type prompt struct {
	at     time.Time
	worked atomic.Bool
	err    error // only flows use this
}

// await runs a flow for a need, or joins the one that is running. The flow outlives ctx, so that
// no rotated token is lost, and so that an attempt to connect that times out does not strand the user.
func (a *account) await(ctx context.Context, n need) error {
	for {
		f := a.flowFor(ctx, n)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-f.done:
			if f.need == n {
				return f.err
			}
		}
	}
}

func (a *account) flowFor(ctx context.Context, n need) *flow {
	a.mu.Lock()
	defer a.mu.Unlock()
	if f := a.latest; f != nil && (f.ended.IsZero() || f.err != nil && f.need == n && time.Since(f.ended) < failureTime) {
		return f
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flowTime)
	f := &flow{account: a, need: n, cancel: cancel, done: make(chan struct{})}
	a.latest = f
	go func() {
		defer close(f.done)
		defer cancel()
		err := f.run(ctx)
		a.mu.Lock()
		defer a.mu.Unlock()
		if f.ended = time.Now(); err != nil {
			f.err = fmt.Errorf("oauth: %w", err)
		}
	}()
	return f
}

func (a *account) interrupt() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest != nil {
		a.latest.cancel()
	}
}

func (a *account) retry() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.prompts = nil; a.latest != nil && !a.latest.ended.IsZero() {
		a.latest = nil
	}
}

func (a *account) accepted(token string) {
	if t := a.trial.Load(); t != nil && t.token == token && a.trial.CompareAndSwap(t, nil) && t.prompt != nil {
		t.prompt.worked.Store(true)
	}
}

var errRefused = errors.New("the server refuses the token of the last sign-in")

// newPrompt refuses to repeat a prompt that did not work, so a loop that reconnects opens one browser.
func (a *account) newPrompt(key string) (*prompt, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	futile := 0
	for _, p := range a.prompts {
		if !p.worked.Load() {
			futile++
		}
	}
	switch p := a.prompts[key]; {
	case p != nil && p.err != nil:
		return nil, p.err
	case futile >= maxFutile, p != nil && !p.worked.Load():
		return nil, fmt.Errorf("%w: %w", ErrSignIn, errRefused)
	case p != nil && time.Since(p.at) < promptPause:
		return nil, fmt.Errorf("%w: the last sign-in was under a minute ago, and is over: %w", ErrSignIn, cmp.Or(a.dropped, errRefused))
	case a.prompts == nil:
		a.prompts = map[string]*prompt{}
	}
	a.prompts[key], a.dropped = &prompt{at: time.Now()}, nil
	return a.prompts[key], nil
}
