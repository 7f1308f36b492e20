package web

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/header"
	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A guard keeps web pages from calling a server that did not invite them,
// directly or by DNS rebinding, and speaks CORS to those that it did invite.
type guard struct {
	next           http.Handler
	origins, hosts []string
}

// Guard puts next behind the checks of Origin and Host. "*" allows any.
func Guard(next http.Handler, origins, hosts []string) http.Handler {
	g := &guard{next: next}
	for _, origin := range origins {
		g.origins = append(g.origins, canonicalOrigin(origin))
	}
	for _, host := range hosts {
		g.hosts = append(g.hosts, strings.ToLower(host))
	}
	return g
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.knowsHost(r.Host) && !slices.Contains(g.hosts, "*") && (len(g.hosts) > 0 || onLoopback(r)) {
		fail(w, http.StatusForbidden, protocol.ID{}, jsonrpc.Invalid("Host %.80q is not allowed; name it with server.WithAllowedHosts", r.Host))
		return
	}
	origin := r.Header.Get("Origin")
	switch {
	case origin == "":
	case slices.Contains(g.origins, canonicalOrigin(origin)) || slices.Contains(g.origins, "*"):
		if preflight := allowOrigin(w, r, origin); preflight {
			return
		}
	case !g.isOwnOrigin(origin, r.Host):
		fail(w, http.StatusForbidden, protocol.ID{}, jsonrpc.Invalid("Origin %.80q is not allowed; name it with server.WithAllowedOrigins", origin))
		return
	}
	g.next.ServeHTTP(w, r)
}

func (g *guard) knowsHost(hostPort string) bool {
	name := strings.ToLower((&url.URL{Host: hostPort}).Hostname())
	return isLoopback(name) || slices.Contains(g.hosts, name) || slices.Contains(g.hosts, strings.ToLower(hostPort))
}

// isOwnOrigin trusts a page of the server itself only under a name that cannot have been rebound.
func (g *guard) isOwnOrigin(origin, host string) bool {
	page, err := url.Parse(canonicalOrigin(origin))
	if err != nil || page.Host == "" || !g.knowsHost(page.Host) {
		return false
	}
	own := url.URL{Host: host}
	return strings.EqualFold(page.Host, host) || page.Port() == own.Port() && isLoopback(page.Hostname()) && isLoopback(own.Hostname())
}

func canonicalOrigin(origin string) string {
	origin = strings.ToLower(strings.TrimSuffix(origin, "/"))
	if strings.HasPrefix(origin, "https:") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}

func isLoopback(name string) bool {
	address, _ := netip.ParseAddr(name)
	return name == "localhost" || address.IsLoopback() || address.IsUnspecified()
}

func onLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}

// allowOrigin sets the CORS headers, and answers a preflight.
func allowOrigin(w http.ResponseWriter, r *http.Request, origin string) (preflight bool) {
	h := w.Header()
	h.Add("Vary", "Origin")
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Expose-Headers", header.Session+", WWW-Authenticate, Retry-After")
	if r.Method != http.MethodOptions {
		return false
	}
	// A tool's arguments choose the names of its Mcp-Param headers, so no fixed list would do.
	allowed := []string{"Accept", "Authorization", "Content-Type", header.Revision, header.Session, header.Method, header.Name, header.LastEventID}
	h.Add("Vary", "Access-Control-Request-Headers")
	h.Set("Access-Control-Allow-Headers", strings.Join(append(allowed, r.Header.Values("Access-Control-Request-Headers")...), ", "))
	h.Set("Access-Control-Allow-Methods", "POST, GET, DELETE")
	h.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}
