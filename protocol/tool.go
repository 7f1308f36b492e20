package protocol

import "encoding/json"

// A Tool is an entry of tools/list.
type Tool struct {
	Name         string           `json:"name"`
	Title        string           `json:"title,omitempty"`
	Description  string           `json:"description,omitempty"`
	InputSchema  json.RawMessage  `json:"inputSchema"` // empty for a tool with no arguments
	OutputSchema json.RawMessage  `json:"outputSchema,omitempty"`
	Annotations  *ToolAnnotations `json:"annotations,omitempty"`
	Icons        []Icon           `json:"icons,omitempty"`
	Meta         Meta             `json:"_meta,omitempty"`
}

// ToolAnnotations are a server's hints about what a tool does. A nil hint is not sent.
type ToolAnnotations struct {
	Title       string `json:"title,omitempty"`
	ReadOnly    *bool  `json:"readOnlyHint,omitempty"`    // hosts assume false
	Destructive *bool  `json:"destructiveHint,omitempty"` // hosts assume true
	Idempotent  *bool  `json:"idempotentHint,omitempty"`  // hosts assume false
	OpenWorld   *bool  `json:"openWorldHint,omitempty"`   // hosts assume true
}

// ListToolsResult is one page of tools.
type ListToolsResult struct {
	Tools      []Tool `json:"tools"`
	NextCursor string `json:"nextCursor,omitempty"`
	Cache
	Meta Meta `json:"_meta,omitempty"`
}

// CallToolResult is what a tool returned. IsError marks a failure that the model should read.
type CallToolResult struct {
	Content           Blocks          `json:"content"`
	StructuredContent json.RawMessage `json:"structuredContent,omitempty"`
	IsError           bool            `json:"isError,omitempty"`
	Meta              Meta            `json:"_meta,omitempty"`
}
