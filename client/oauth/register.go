package oauth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const (
	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
)

// A registration is who the client is to an issuer. One from the Client's fields is not stored.
type registration struct {
	ID       string `json:"client_id"`
	Secret   string `json:"client_secret,omitempty"`
	Method   string `json:"token_endpoint_auth_method,omitempty"`
	Redirect string `json:"redirect_uri,omitempty"` // of a dynamic one
	Scope    string `json:"scope,omitempty"`        // all that it may ask for, if the issuer has said
}

func (r registration) allows(scopes []string) bool {
	allowed := union(strings.Fields(r.Scope))
	return r.Scope == "" || len(union(allowed, scopes)) == len(allowed)
}

func (f *flow) identity() registration {
	if c := f.config; c.ClientID != "" {
		return registration{ID: c.ClientID, Secret: c.ClientSecret, Method: f.firstMethod(methodBasic, methodPost)}
	}
	return f.next.Client
}

// firstMethod returns the first that the issuer takes, or else the default of RFC 8414.
func (f *flow) firstMethod(methods ...string) string {
	for _, method := range methods {
		if slices.Contains(f.next.Issuer.TokenAuthMethods, method) {
			return method
		}
	}
	return methodBasic
}

// register returns an identity that is good for a redirect URL. It names scopes only to an issuer
// that has allowed too few by default, since another may refuse the names, or allow no more later.
func (f *flow) register(ctx context.Context, redirect string, scopes []string) (_ registration, err error) {
	c, issuer, made := f.config, &f.next.Issuer, f.next.Client
	switch {
	case c.ClientID != "":
		return made, nil
	case made.Redirect == redirect:
	case c.DocumentURL != "" && issuer.ClientDocuments:
		return registration{ID: c.DocumentURL}, nil
	case issuer.RegistrationURL == "":
		return registration{}, fmt.Errorf("%.200q does not register clients: register there, and set Issuer and ClientID", issuer.Issuer)
	default:
		if made, err = f.registerAnew(ctx, redirect, nil); err != nil {
			return made, err
		}
	}
	if !made.allows(scopes) {
		if wider, err := f.registerAnew(ctx, redirect, union(strings.Fields(made.Scope), scopes)); err == nil { // or else the sign-in shows what is allowed
			if !wider.allows(scopes) {
				wider.Scope = "" // since registering again is of no use
			}
			return wider, nil
		}
	}
	return made, nil
}

func (f *flow) registerAnew(ctx context.Context, redirect string, scopes []string) (registration, error) {
	made := registration{Method: f.firstMethod(methodNone, methodBasic, methodPost)}
	metadata := map[string]any{
		"client_name": cmp.Or(f.config.Name, "MCP client"), "application_type": "native", "redirect_uris": []string{redirect},
		"grant_types": []string{"authorization_code", "refresh_token"}, "response_types": []string{"code"}, "token_endpoint_auth_method": made.Method,
	}
	if scopes != nil {
		metadata["scope"] = strings.Join(scopes, " ")
	}
	body, _ := json.Marshal(metadata)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, f.next.Issuer.RegistrationURL, bytes.NewReader(body))
	if err != nil {
		return made, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := f.poster(f.issuerGuard()).Do(req)
	if err != nil {
		return made, err
	}
	defer resp.Body.Close()
	reply := struct {
		*registration
		Code  string `json:"error"`
		Scope any    `json:"scope"` // which need not be the string that it should
	}{registration: &made}
	err = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&reply)
	made.Scope, _ = reply.Scope.(string)
	if made.Redirect = redirect; resp.StatusCode/100 != 2 {
		return made, fmt.Errorf("registering: %w", &refusal{resp.StatusCode, reply.Code})
	} else if err != nil || made.ID == "" {
		return made, errors.New("registering: the answer has no client_id")
	}
	return made, nil
}
