package protocol

import "github.com/mcpfunc/mcpfunc/internal/rawjson"

// A Resource is an entry of resources/list.
type Resource struct {
	URI         string       `json:"uri"`
	Name        string       `json:"name"`
	Title       string       `json:"title,omitempty"`
	Description string       `json:"description,omitempty"`
	MIMEType    string       `json:"mimeType,omitempty"`
	Size        int64        `json:"size,omitempty"` // in bytes; 0 if unknown
	Annotations *Annotations `json:"annotations,omitempty"`
	Icons       []Icon       `json:"icons,omitempty"`
	Meta        Meta         `json:"_meta,omitempty"`
}

// A ResourceTemplate is an entry of resources/templates/list.
type ResourceTemplate struct {
	URITemplate string       `json:"uriTemplate"`
	Name        string       `json:"name"`
	Title       string       `json:"title,omitempty"`
	Description string       `json:"description,omitempty"`
	MIMEType    string       `json:"mimeType,omitempty"`
	Annotations *Annotations `json:"annotations,omitempty"`
	Icons       []Icon       `json:"icons,omitempty"`
	Meta        Meta         `json:"_meta,omitempty"`
}

// ResourceContents is text or, if Blob is not nil, bytes.
type ResourceContents struct {
	URI      string `json:"uri"`
	MIMEType string `json:"mimeType,omitempty"`
	Text     string `json:"text"`
	Blob     []byte `json:"blob,omitzero"`
	Meta     Meta   `json:"_meta,omitempty"`
}

// MarshalJSON writes either text or blob.
func (c ResourceContents) MarshalJSON() ([]byte, error) {
	type plain ResourceContents
	if c.Blob != nil {
		return rawjson.Marshal(struct {
			plain
			Text *string `json:"text,omitzero"`
		}{plain: plain(c)})
	}
	return rawjson.Marshal(plain(c))
}

// ListResourcesResult is one page of resources.
type ListResourcesResult struct {
	Resources  []Resource `json:"resources"`
	NextCursor string     `json:"nextCursor,omitempty"`
	Cache
	Meta Meta `json:"_meta,omitempty"`
}

// ListResourceTemplatesResult is one page of resource templates.
type ListResourceTemplatesResult struct {
	Templates  []ResourceTemplate `json:"resourceTemplates"`
	NextCursor string             `json:"nextCursor,omitempty"`
	Cache
	Meta Meta `json:"_meta,omitempty"`
}

// ReadResourceResult is what a resource holds.
type ReadResourceResult struct {
	Contents []ResourceContents `json:"contents"`
	Cache
	Meta Meta `json:"_meta,omitempty"`
}
