package context

import (
	"context"
	"strconv"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/call"
)

// A Principal is a caller whose identity was verified. It holds no token.
type Principal struct {
	Issuer   string
	Subject  string // the user; unique within Issuer
	ClientID string // the application; it is the caller where there is no Subject
	Scopes   []string
	Expiry   time.Time      // streams end then; zero means never
	Claims   map[string]any // whatever else the verifier learned; it must encode as JSON
}

// Key returns a string that is equal for the same caller, whatever the token. It is empty for nil.
func (p *Principal) Key() string {
	switch {
	case p == nil:
		return ""
	case p.Subject == "":
		return strconv.Quote(p.Issuer) + " client " + p.ClientID
	}
	return strconv.Quote(p.Issuer) + " user " + p.Subject
}

// Authenticated returns a context whose requests come from p. HTTP middleware
// calls it once it has verified the caller; a nil p is nobody, as is one with neither Subject nor ClientID.
func Authenticated(ctx context.Context, p *Principal) context.Context {
	var caller *call.Caller
	if p != nil && (p.Subject != "" || p.ClientID != "") {
		caller = &call.Caller{Key: p.Key(), Expiry: p.Expiry, Principal: p}
	}
	return call.WithCaller(ctx, caller)
}

// Principal returns the verified caller, or nil. Do not change it.
func (c *Context) Principal() *Principal {
	c.request.Call.MarkPersonal()
	return c.Request().Peer().Principal
}
