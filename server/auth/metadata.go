package auth

import (
	"net/http"
	"strings"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

const metadataRoot = "/.well-known/oauth-protected-resource"

// metadata is the public document that leads a client to the issuer (RFC 9728).
type metadata struct {
	url, path string
	document  []byte
}

func newMetadata(config Config) (*metadata, error) {
	resource, err := parseIdentifier("Resource", config.Resource)
	if err != nil {
		return nil, err
	}
	document, err := rawjson.Marshal(struct {
		Resource string   `json:"resource"`
		Issuers  []string `json:"authorization_servers"`
		Scopes   []string `json:"scopes_supported,omitempty"`
		Methods  []string `json:"bearer_methods_supported"`
	}{config.Resource, []string{config.Issuer}, config.Scopes, []string{"header"}})
	return &metadata{wellKnown(resource, metadataRoot), metadataRoot + strings.TrimSuffix(resource.Path, "/"), document}, err
}

// serve answers a request for the document, and reports whether it was one.
func (m *metadata) serve(w http.ResponseWriter, r *http.Request) bool {
	if path := strings.TrimSuffix(r.URL.Path, "/"); path != m.path && path != metadataRoot {
		return false
	}
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", "*")
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		h.Set("Content-Type", "application/json")
		h.Set("Cache-Control", "public, max-age=300")
		_, _ = w.Write(m.document)
	case http.MethodOptions:
		h.Set("Access-Control-Allow-Headers", "*")
		w.WriteHeader(http.StatusNoContent)
	default:
		h.Set("Allow", "GET, HEAD, OPTIONS")
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
	return true
}
