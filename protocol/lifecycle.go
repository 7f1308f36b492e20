package protocol

import "encoding/json"

// Implementation names a client or a server. It is self-reported, so never an identity.
type Implementation struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	WebsiteURL  string `json:"websiteUrl,omitempty"`
	Icons       []Icon `json:"icons,omitempty"`
}

// An Icon is an image that a host may show beside a name.
type Icon struct {
	Src      string   `json:"src"` // an https: or data: URI
	MIMEType string   `json:"mimeType,omitempty"`
	Sizes    []string `json:"sizes,omitempty"` // such as "48x48" or "any"
	Theme    string   `json:"theme,omitempty"` // "light" or "dark"
}

// ClientCapabilities says what a client can do. A nil field means that it cannot.
type ClientCapabilities struct {
	Elicitation  *ElicitationCapability     `json:"elicitation,omitempty"`
	Sampling     *SamplingCapability        `json:"sampling,omitempty"`
	Roots        *ListCapability            `json:"roots,omitempty"`
	Extensions   map[string]json.RawMessage `json:"extensions,omitempty"`
	Experimental map[string]json.RawMessage `json:"experimental,omitempty"`
}

// ServerCapabilities says what a server offers. A nil field means that it does not.
type ServerCapabilities struct {
	Tools        *ListCapability            `json:"tools,omitempty"`
	Prompts      *ListCapability            `json:"prompts,omitempty"`
	Resources    *ResourcesCapability       `json:"resources,omitempty"`
	Completions  *Capability                `json:"completions,omitempty"`
	Logging      *Capability                `json:"logging,omitempty"`
	Extensions   map[string]json.RawMessage `json:"extensions,omitempty"`
	Experimental map[string]json.RawMessage `json:"experimental,omitempty"`
}

// A Capability is a feature with no settings.
type Capability struct{}

// A ListCapability is a list that may announce its changes.
type ListCapability struct {
	ListChanged bool `json:"listChanged,omitempty"`
}

// ResourcesCapability says which changes to resources a server announces.
type ResourcesCapability struct {
	ListChanged bool `json:"listChanged,omitempty"`
	Subscribe   bool `json:"subscribe,omitempty"`
}

// ElicitationCapability says how a client can ask its user. With neither field set, it shows forms.
type ElicitationCapability struct {
	Form *Capability `json:"form,omitempty"`
	URL  *Capability `json:"url,omitempty"`
}

// SamplingCapability says what a client accepts in a request to its model.
type SamplingCapability struct {
	Context *Capability `json:"context,omitempty"`
	Tools   *Capability `json:"tools,omitempty"`
}

// InitializeParams opens a handshake session.
type InitializeParams struct {
	Revision     Revision           `json:"protocolVersion"`
	Capabilities ClientCapabilities `json:"capabilities"`
	ClientInfo   Implementation     `json:"clientInfo"`
	Meta         Meta               `json:"_meta,omitempty"`
}

// InitializeResult answers initialize.
type InitializeResult struct {
	Revision     Revision           `json:"protocolVersion"`
	Capabilities ServerCapabilities `json:"capabilities"`
	ServerInfo   Implementation     `json:"serverInfo"`
	Instructions string             `json:"instructions,omitempty"`
	Meta         Meta               `json:"_meta,omitempty"`
}

// DiscoverResult answers server/discover.
type DiscoverResult struct {
	Revisions    []Revision         `json:"supportedVersions"`
	Capabilities ServerCapabilities `json:"capabilities"`
	Instructions string             `json:"instructions,omitempty"`
	Cache
	Meta Meta `json:"_meta,omitempty"`
}

// Cache tells a modern client how long it may keep a result. The zero value
// is sent as private and stale at once.
type Cache struct {
	TTLMillis int64      `json:"ttlMs,omitempty"`
	Scope     CacheScope `json:"cacheScope,omitempty"`
}

// A CacheScope says who may share a cached result.
type CacheScope string

// A private result is for one caller; a public one may be served to anybody.
const (
	CachePrivate CacheScope = "private"
	CachePublic  CacheScope = "public"
)

// EmptyResult answers a request that has nothing to return.
type EmptyResult struct {
	Meta Meta `json:"_meta,omitempty"`
}
