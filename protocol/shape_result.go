package protocol

import (
	"cmp"
	"errors"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

func (r *EmptyResult) writeResult(*shaper) (string, Meta) { return "", r.Meta }

func (r *InitializeResult) writeResult(s *shaper) (string, Meta) {
	shaped := *r
	shaped.Meta = nil
	if s.before(Revision20251125) {
		shaped.ServerInfo.Description, shaped.ServerInfo.WebsiteURL, shaped.ServerInfo.Icons = "", "", nil
	}
	if s.before(Revision20250618) {
		shaped.ServerInfo.Title = ""
	}
	if s.before(Revision20250326) {
		shaped.Capabilities.Completions = nil
	}
	s.Fields(&shaped)
	return "", r.Meta
}

func (r *DiscoverResult) writeResult(s *shaper) (string, Meta) {
	s.Value("supportedVersions", r.Revisions)
	s.Value("capabilities", r.Capabilities)
	s.Optional("instructions", r.Instructions)
	s.cache(r.Cache)
	return "", r.Meta
}

func (r *ListToolsResult) writeResult(s *shaper) (string, Meta) {
	writePage(s, "tools", r.Tools, s.tool, r.NextCursor, r.Cache)
	return "", r.Meta
}

func (r *ListPromptsResult) writeResult(s *shaper) (string, Meta) {
	writePage(s, "prompts", r.Prompts, s.prompt, r.NextCursor, r.Cache)
	return "", r.Meta
}

func (r *ListResourcesResult) writeResult(s *shaper) (string, Meta) {
	writePage(s, "resources", r.Resources, s.resource, r.NextCursor, r.Cache)
	return "", r.Meta
}

func (r *ListResourceTemplatesResult) writeResult(s *shaper) (string, Meta) {
	writePage(s, "resourceTemplates", r.Templates, s.template, r.NextCursor, r.Cache)
	return "", r.Meta
}

func (r *CallToolResult) writeResult(s *shaper) (string, Meta) {
	structured := r.StructuredContent
	fits := s.revision.Modern() || !s.before(Revision20250618) && rawjson.IsObject(structured)
	content := r.Content
	if len(content) == 0 && len(structured) > 0 && !fits {
		content = Blocks{TextContent{Text: string(structured)}}
	}
	s.blocks("content", content)
	if len(structured) > 0 && fits {
		s.Raw("structuredContent", structured)
	}
	if r.IsError {
		s.Literal("isError", "true")
	}
	return "", r.Meta
}

func (r *ReadResourceResult) writeResult(s *shaper) (string, Meta) {
	s.Open("contents", '[')
	for i := range r.Contents {
		s.contents("", &r.Contents[i])
	}
	s.Close(']')
	s.cache(r.Cache)
	return "", r.Meta
}

func (r *GetPromptResult) writeResult(s *shaper) (string, Meta) {
	s.Optional("description", r.Description)
	s.Open("messages", '[')
	for _, message := range r.Messages {
		s.Open("", '{')
		s.role(message.Role)
		s.block("content", message.Content)
		s.Close('}')
	}
	s.Close(']')
	return "", r.Meta
}

func (r *CompleteResult) writeResult(s *shaper) (string, Meta) {
	s.Value("completion", &r.Completion)
	return "", r.Meta
}

func (r *InputRequiredResult) writeResult(s *shaper) (string, Meta) {
	if !s.revision.Modern() {
		s.Fail(errors.New("only a modern request can be answered with input_required"))
	}
	if len(r.Questions) > 0 {
		s.questions("inputRequests", r.Questions)
	}
	s.Optional("requestState", r.RequestState)
	return ResultInputRequired, r.Meta
}

func (r *ElicitResult) writeResult(s *shaper) (string, Meta) {
	s.String("action", string(r.Action))
	if len(r.Content) > 0 {
		s.Raw("content", r.Content)
	}
	return "", r.Meta
}

func (r *CreateMessageResult) writeResult(s *shaper) (string, Meta) {
	s.turn(cmp.Or(r.Role, RoleAssistant), r.Content)
	s.String("model", r.Model)
	s.Optional("stopReason", r.StopReason)
	return "", r.Meta
}

func (r *ListRootsResult) writeResult(s *shaper) (string, Meta) {
	s.Value("roots", r.Roots)
	return "", r.Meta
}

func (s *shaper) cache(c Cache) {
	if s.revision.Modern() {
		s.Int("ttlMs", max(c.TTLMillis, 0))
		s.String("cacheScope", string(cmp.Or(c.Scope, CachePrivate)))
	}
}

func writePage[T any](s *shaper, key string, entries []T, write func(*T), next string, cache Cache) {
	s.Open(key, '[')
	for i := range entries {
		s.Open("", '{')
		write(&entries[i])
		s.Close('}')
	}
	s.Close(']')
	s.Optional("nextCursor", next)
	s.cache(cache)
}

// labels writes what every entry of a list has.
func (s *shaper) labels(name, title, description string, icons []Icon, meta Meta) {
	s.String("name", name)
	if !s.before(Revision20250618) {
		s.Optional("title", title)
	}
	s.Optional("description", description)
	if len(icons) > 0 && !s.before(Revision20251125) {
		s.Value("icons", icons)
	}
	s.meta(meta)
}

func (s *shaper) tool(t *Tool) {
	s.labels(t.Name, t.Title, t.Description, t.Icons, t.Meta)
	s.Raw("inputSchema", t.InputSchema)
	if len(t.OutputSchema) > 0 && !s.before(Revision20250618) &&
		(s.revision.Modern() || string(rawjson.Lookup(t.OutputSchema, "type")) == `"object"`) {
		s.Raw("outputSchema", t.OutputSchema)
	}
	annotations := t.Annotations
	if s.revision == Revision20250326 && t.Title != "" {
		titled := *cmp.Or(annotations, &ToolAnnotations{})
		titled.Title = t.Title
		annotations = &titled
	}
	if annotations != nil && !s.before(Revision20250326) {
		s.Value("annotations", annotations)
	}
}

func (s *shaper) prompt(p *Prompt) {
	s.labels(p.Name, p.Title, p.Description, p.Icons, p.Meta)
	if len(p.Arguments) == 0 {
		return
	}
	s.Open("arguments", '[')
	for _, argument := range p.Arguments {
		s.Open("", '{')
		s.labels(argument.Name, argument.Title, argument.Description, nil, nil)
		if argument.Required {
			s.Literal("required", "true")
		}
		s.Close('}')
	}
	s.Close(']')
}

func (s *shaper) resource(r *Resource) {
	s.String("uri", r.URI)
	s.labels(r.Name, r.Title, r.Description, r.Icons, r.Meta)
	s.Optional("mimeType", r.MIMEType)
	if r.Size > 0 {
		s.Int("size", r.Size)
	}
	s.annotations(r.Annotations)
}

func (s *shaper) template(t *ResourceTemplate) {
	s.String("uriTemplate", t.URITemplate)
	s.labels(t.Name, t.Title, t.Description, t.Icons, t.Meta)
	s.Optional("mimeType", t.MIMEType)
	s.annotations(t.Annotations)
}
