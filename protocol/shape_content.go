package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

func (s *shaper) blocks(key string, blocks Blocks, sampling bool) {
	s.Open(key, '[')
	for _, block := range blocks {
		s.content("", block, sampling)
	}
	s.Close(']')
}

// content writes a block of a result or, if sampling is set, of a sampling message.
func (s *shaper) content(key string, block Content, sampling bool) {
	allowed := true
	switch block.(type) {
	case ToolUse, *ToolUse, ToolResult, *ToolResult:
		allowed = sampling && !s.before(Revision20251125)
	case ResourceLink, *ResourceLink, EmbeddedResource, *EmbeddedResource:
		allowed = !sampling
	}
	if !allowed {
		s.Fail(fmt.Errorf("revision %s has no place for a %T in this message", s.revision, block))
	}
	s.block(key, block)
}

func (s *shaper) block(key string, block Content) {
	if block == nil {
		s.Fail(errors.New("a content block is nil"))
		return
	}
	s.Open(key, '{')
	block.writeBlock(s)
	s.Close('}')
}

func (c TextContent) writeBlock(s *shaper) {
	s.Literal("type", `"text"`)
	s.String("text", c.Text)
	s.annotations(c.Annotations)
	s.meta(c.Meta)
}

func (c ImageContent) writeBlock(s *shaper) { s.media("image", c) }

func (c AudioContent) writeBlock(s *shaper) {
	if s.before(Revision20250326) {
		text := fmt.Sprintf("[%d bytes of audio, which this client cannot receive]", len(c.Data))
		TextContent{Text: text, Annotations: c.Annotations}.writeBlock(s)
		return
	}
	s.media("audio", ImageContent(c))
}

func (c ResourceLink) writeBlock(s *shaper) {
	c.Name = cmp.Or(c.Name, c.URI)
	if s.before(Revision20250618) {
		text := strings.TrimSpace(fmt.Sprintf("%s <%s> %s", cmp.Or(c.Title, c.Name), c.URI, c.Description))
		TextContent{Text: text, Annotations: c.Annotations}.writeBlock(s)
		return
	}
	s.Literal("type", `"resource_link"`)
	s.resource((*Resource)(&c))
}

func (c EmbeddedResource) writeBlock(s *shaper) {
	s.Literal("type", `"resource"`)
	s.contents("resource", &c.Resource)
	s.annotations(c.Annotations)
	s.meta(c.Meta)
}

func (c ToolUse) writeBlock(s *shaper) {
	s.Literal("type", `"tool_use"`)
	s.String("id", c.ID)
	s.String("name", c.Name)
	if len(c.Input) == 0 {
		c.Input = []byte("{}")
	}
	s.Raw("input", c.Input)
	s.meta(c.Meta)
}

func (c ToolResult) writeBlock(s *shaper) {
	s.Literal("type", `"tool_result"`)
	s.String("toolUseId", c.ToolUseID)
	_, meta := c.Result.writeResult(s)
	s.meta(meta)
}

func (s *shaper) media(kind string, c ImageContent) {
	if c.MIMEType == "" {
		if c.MIMEType = http.DetectContentType(c.Data); !strings.HasPrefix(c.MIMEType, kind+"/") {
			s.Fail(fmt.Errorf("the data of an %s block looks like %s; set its MIMEType", kind, c.MIMEType))
		}
	}
	s.String("type", kind)
	s.Base64("data", c.Data)
	s.String("mimeType", c.MIMEType)
	s.annotations(c.Annotations)
	s.meta(c.Meta)
}

func (s *shaper) contents(key string, c *ResourceContents) {
	s.Open(key, '{')
	s.String("uri", c.URI)
	s.Optional("mimeType", c.MIMEType)
	if c.Blob != nil {
		s.Base64("blob", c.Blob)
	} else {
		s.String("text", c.Text)
	}
	s.meta(c.Meta)
	s.Close('}')
}

func (s *shaper) role(role Role) {
	if role = cmp.Or(role, RoleUser); role != RoleUser && role != RoleAssistant {
		s.Fail(fmt.Errorf("a message's role must be user or assistant, not %q", role))
	}
	s.String("role", string(role))
}

func (s *shaper) annotations(a *Annotations) {
	if a == nil {
		return
	}
	shaped := *a
	if s.before(Revision20250618) {
		shaped.LastModified = ""
	}
	if p := a.Priority; p != nil && (*p < 0 || *p > 1) {
		s.Fail(fmt.Errorf("a priority must be from 0 to 1, not %v", *p))
	}
	s.Value("annotations", &shaped)
}

// meta writes the _meta of anything but a result or params, which always have one.
func (s *shaper) meta(meta Meta) {
	if len(meta) > 0 && !s.before(Revision20250618) {
		s.Value("_meta", meta)
	}
}
