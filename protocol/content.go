package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

// Content is one block of a result or a message: a [TextContent],
// [ImageContent], [AudioContent], [ResourceLink] or [EmbeddedResource].
// Sampling has [ToolUse] and [ToolResult] in place of the last two.
type Content interface {
	json.Marshaler
	isContent()
}

// Blocks is a list of content. Decoded blocks are values, not pointers.
type Blocks []Content

// A Role is a side of a conversation.
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
)

// Annotations tell a host who a block or resource is for and how much it matters.
type Annotations struct {
	Audience     []Role   `json:"audience,omitempty"`
	Priority     *float64 `json:"priority,omitempty"`     // from 0 to 1
	LastModified string   `json:"lastModified,omitempty"` // in RFC 3339 form
}

// TextContent is text.
type TextContent struct {
	Text        string       `json:"text"`
	Annotations *Annotations `json:"annotations,omitempty"`
	Meta        Meta         `json:"_meta,omitempty"`
}

// ImageContent is a picture. An empty MIMEType is found from Data.
type ImageContent struct {
	Data        []byte       `json:"data"`
	MIMEType    string       `json:"mimeType"`
	Annotations *Annotations `json:"annotations,omitempty"`
	Meta        Meta         `json:"_meta,omitempty"`
}

// AudioContent is sound, with the fields of an image. An empty MIMEType is found from Data.
// A 2024-11-05 client gets a line of text in its place.
type AudioContent ImageContent

// A ResourceLink points to a resource. A client older than 2025-06-18 gets it as text.
type ResourceLink Resource

// An EmbeddedResource carries a resource's contents.
type EmbeddedResource struct {
	Resource    ResourceContents `json:"resource"`
	Annotations *Annotations     `json:"annotations,omitempty"`
	Meta        Meta             `json:"_meta,omitempty"`
}

// A ToolUse is a model's request, during sampling, to run a tool.
type ToolUse struct {
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
	Meta  Meta            `json:"_meta,omitempty"`
}

// A ToolResult answers a ToolUse.
type ToolResult struct {
	ToolUseID string
	Result    CallToolResult
}

func (TextContent) isContent()      {}
func (ImageContent) isContent()     {}
func (AudioContent) isContent()     {}
func (ResourceLink) isContent()     {}
func (EmbeddedResource) isContent() {}
func (ToolUse) isContent()          {}
func (ToolResult) isContent()       {}

// MarshalJSON writes the block with its type.
func (c TextContent) MarshalJSON() ([]byte, error) { return tagged("type", "text", plainText(c)) }

// MarshalJSON writes the block with its type.
func (c ImageContent) MarshalJSON() ([]byte, error) { return tagged("type", "image", plainMedia(c)) }

// MarshalJSON writes the block with its type.
func (c AudioContent) MarshalJSON() ([]byte, error) { return tagged("type", "audio", plainMedia(c)) }

// MarshalJSON writes the block with its type.
func (c ResourceLink) MarshalJSON() ([]byte, error) {
	return tagged("type", "resource_link", Resource(c))
}

// MarshalJSON writes the block with its type.
func (c EmbeddedResource) MarshalJSON() ([]byte, error) {
	return tagged("type", "resource", plainEmbedded(c))
}

// MarshalJSON writes the block with its type.
func (c ToolUse) MarshalJSON() ([]byte, error) { return tagged("type", "tool_use", plainToolUse(c)) }

// MarshalJSON writes the block with its type.
func (c ToolResult) MarshalJSON() ([]byte, error) {
	return tagged("type", "tool_result", map[string]string{"toolUseId": c.ToolUseID}, c.Result)
}

// These have the fields of a block, and not its MarshalJSON.
type (
	plainText     TextContent
	plainMedia    ImageContent
	plainEmbedded EmbeddedResource
	plainToolUse  ToolUse
)

// tagged encodes the fields of some values as one object, after a member that says what it is.
func tagged(key, kind string, values ...any) ([]byte, error) {
	var w rawjson.Writer
	w.Open("", '{')
	w.Optional(key, kind)
	for _, value := range values {
		w.Fields(value)
	}
	w.Close('}')
	return w.Bytes, w.Err
}

// UnmarshalJSON reads the result from the members of the block itself.
func (c *ToolResult) UnmarshalJSON(data []byte) error {
	var wire anyBlock
	err := rawjson.Unmarshal(data, &wire)
	*c = wire.toolResult()
	return err
}

// UnmarshalJSON reads a list of blocks, or a lone block.
func (b *Blocks) UnmarshalJSON(data []byte) error {
	if rawjson.IsObject(bytes.TrimSpace(data)) {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	var wire []anyBlock
	if err := rawjson.Unmarshal(data, &wire); err != nil {
		return err
	}
	*b = make(Blocks, len(wire))
	for i := range wire {
		var err error
		if (*b)[i], err = wire[i].content(); err != nil {
			return err
		}
	}
	return nil
}

// anyBlock has the members of every type of block.
type anyBlock struct {
	Resource
	Type              string           `json:"type"`
	Text              string           `json:"text"`
	Data              []byte           `json:"data"`
	Embedded          ResourceContents `json:"resource"`
	ID                string           `json:"id"`
	Input             json.RawMessage  `json:"input"`
	ToolUseID         string           `json:"toolUseId"`
	Content           Blocks           `json:"content"`
	StructuredContent json.RawMessage  `json:"structuredContent"`
	IsError           bool             `json:"isError"`
}

func (b *anyBlock) toolResult() ToolResult {
	return ToolResult{b.ToolUseID, CallToolResult{b.Content, b.StructuredContent, b.IsError, b.Meta}}
}

func (b *anyBlock) content() (Content, error) {
	switch b.Type {
	case "text":
		return TextContent{b.Text, b.Annotations, b.Meta}, nil
	case "image":
		return ImageContent{b.Data, b.MIMEType, b.Annotations, b.Meta}, nil
	case "audio":
		return AudioContent{b.Data, b.MIMEType, b.Annotations, b.Meta}, nil
	case "resource_link":
		return ResourceLink(b.Resource), nil
	case "resource":
		return EmbeddedResource{b.Embedded, b.Annotations, b.Meta}, nil
	case "tool_use":
		return ToolUse{b.ID, b.Name, b.Input, b.Meta}, nil
	case "tool_result":
		return b.toolResult(), nil
	}
	return nil, fmt.Errorf("unknown content type %.40q", b.Type)
}
