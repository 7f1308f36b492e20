package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/browser"
	"golang.org/x/oauth2"

	"github.com/mcpfunc/mcpfunc/internal/discovery"
)

// signIn has the user grant scopes in a browser.
func (f *flow) signIn(ctx context.Context, scopes []string) error {
	r := &f.next
	assumed := f.config.AssumePKCE && f.config.Issuer != "" && len(r.Issuer.ChallengeMethods) == 0
	if !assumed && !slices.Contains(r.Issuer.ChallengeMethods, "S256") {
		return fmt.Errorf("%.200q does not declare PKCE with S256; if you know that it has it, set Issuer and AssumePKCE", r.Issuer.Issuer)
	}
	page, err := url.Parse(r.Issuer.AuthorizationURL)
	if err == nil {
		err = f.issuerGuard().Check(ctx, page)
	}
	if err != nil {
		return fmt.Errorf("the issuer's sign-in page: %w", err)
	}
	key := fmt.Sprint(r.Issuer.Issuer, scopes)
	if f.prompt, err = f.newPrompt(key); err != nil {
		return err
	}
	before := r.Client
	listener, redirect, err := f.listen()
	if err == nil {
		defer listener.Close()
		r.Client, err = f.register(ctx, redirect, scopes)
	}
	if err != nil { // the user has seen nothing, so this may be tried again
		r.Client = before
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.prompts, key)
		return err
	}
	if err := f.authorize(ctx, listener, redirect, scopes); err != nil {
		if r.Client = before; r.Refresh == "" {
			r.Client = registration{} // the issuer may have forgotten it, which only the browser is told
		}
		f.prompt.err = fmt.Errorf("%w: %w", ErrSignIn, err)
		return f.prompt.err
	}
	return nil
}

// listen prefers the port of an earlier registration, which spares another.
func (f *flow) listen() (_ net.Listener, redirect string, err error) {
	for _, redirect := range []string{cmp.Or(f.config.RedirectURL, f.next.Client.Redirect), cmp.Or(f.config.RedirectURL, "http://127.0.0.1/callback")} {
		u, invalid := url.Parse(redirect)
		if invalid != nil || u.Scheme != "http" || !discovery.IsLoopback(u) {
			err = errors.New("the RedirectURL must be an http URL on loopback")
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", net.JoinHostPort(u.Hostname(), u.Port())); err == nil {
			u.Host = net.JoinHostPort(u.Hostname(), fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
			return listener, u.String(), nil
		}
	}
	return nil, "", err
}

func (f *flow) authorize(ctx context.Context, listener net.Listener, redirect string, scopes []string) error {
	issuer, state, verifier := &f.next.Issuer, rand.Text(), oauth2.GenerateVerifier()
	pageFor := func(scopes []string) string {
		config := oauth2.Config{ClientID: f.identity().ID, RedirectURL: redirect, Scopes: scopes, Endpoint: oauth2.Endpoint{AuthURL: issuer.AuthorizationURL}}
		page, _ := url.Parse(config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", f.next.Resource))) // signIn has parsed it
		query := page.Query()
		f.config.addParams(query)
		page.RawQuery = query.Encode()
		return page.String()
	}
	pages := []string{pageFor(scopes)}
	if len(scopes) > 0 && slices.Contains(issuer.Scopes, "offline_access") { // alone, it would replace the issuer's default scopes
		pages = slices.Compact([]string{pageFor(union(scopes, []string{"offline_access"})), pages[0]})
	}
	reply, err := f.visit(ctx, pages, listener, state)
	switch {
	case err != nil:
		return err
	case (reply.Has("iss") || issuer.SendsIssuer) && reply.Get("iss") != issuer.Issuer:
		return fmt.Errorf("the answer names the issuer %.200q, not %.200q", reply.Get("iss"), issuer.Issuer)
	case reply.Has("error") || reply.Get("code") == "":
		return fmt.Errorf("asking for the scopes %.200q: %w", scopes, &refusal{code: reply.Get("error")})
	}
	return f.redeem(ctx, url.Values{
		"grant_type": {"authorization_code"}, "code": {reply.Get("code")}, "code_verifier": {verifier}, "redirect_uri": {redirect},
	}, scopes)
}

// visit opens the first page, and returns the query of the first redirect that has the state.
// If the issuer refuses a scope, it sends the browser on to the next page.
func (f *flow) visit(ctx context.Context, pages []string, listener net.Listener, state string) (url.Values, error) {
	replies, failed := make(chan url.Values, 1), make(chan error, 1)
	var refused atomic.Int32
	server := http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.URL.Query().Get("state")), []byte(state)) != 1 {
			http.Error(w, "This is not the sign-in that is under way.", http.StatusBadRequest)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		if r.URL.Query().Get("error") == "invalid_scope" {
			if next := int(refused.Add(1)); next < len(pages) {
				http.Redirect(w, r, pages[next], http.StatusSeeOther)
				return
			}
		}
		fmt.Fprintln(w, "You can close this page and go back to the application.")
		select {
		case replies <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		ctx, cancel := context.WithTimeout(ctx, 200*time.Millisecond) // for the page to be written
		defer cancel()
		_ = server.Shutdown(ctx)
		server.Close()
	}()
	open := f.config.Open
	if open == nil {
		open = openBrowser
	}
	go func() { // it may not return until the browser exits
		if err := open(ctx, pages[0]); err != nil {
			failed <- err
		}
	}()
	select {
	case reply := <-replies:
		return reply, nil
	case err := <-failed:
		return nil, fmt.Errorf("opening the browser: %w", err)
	case <-ctx.Done():
		return nil, errors.New("the browser did not come back")
	}
}

// sparingStdout keeps a browser's output out of the messages of a proxy on stdio.
var sparingStdout sync.Once

func openBrowser(_ context.Context, page string) error {
	sparingStdout.Do(func() { browser.Stdout = os.Stderr })
	return browser.OpenURL(page)
}
