package protocol

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
)

func (r *EmptyResult) writeResult(*shaper) (string, Meta) { return "", r.Meta }

func (r *InitializeResult) writeResult(s *shaper) (string, Meta) {
	shaped := *r
	shaped.Meta = nil
	shaped.ServerInfo = s.implementation(r.ServerInfo)
	if s.before(Revision20250326) {
		shaped.Capabilities.Completions = nil
	}
	s.Fields(&shaped)
	return "", r.Meta
}

func (s *shaper) implementation(i Implementation) Implementation {
	if s.before(Revision20251125) {
		i.Description, i.WebsiteURL, i.Icons = "", "", nil
	}
	if s.before(Revision20250618) {
		i.Title = ""
	}
	return i
}

func (r *DiscoverResult) writeResult(s *shaper) (string, Meta) {
	s.Value("supportedVersions", r.Revisions)
	s.Value("capabilities", r.Capabilities)
	s.Optional("instructions", r.Instructions)
	s.cache(r.Cache)
	return "", r.Meta
}

func (r *ListToolsResult) writeResult(s *shaper) (string, Meta) {
	const labelBytes = 128
	size := 0
	for i := range r.Tools {
		t := &r.Tools[i]
		size += labelBytes + len(t.Description) + len(t.InputSchema) + len(t.OutputSchema)
	}
	s.Bytes = slices.Grow(s.Bytes, size) // growing step by step would allocate five times that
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
	structured := bytes.TrimSpace(r.StructuredContent)
	fits := s.revision.Modern() || !s.before(Revision20250618) && rawjson.IsObject(structured)
	content := r.Content
	if len(content) == 0 && len(structured) > 0 && !fits {
		content = Blocks{TextContent{Text: string(structured)}}
	}
	s.blocks("content", content, false)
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
	writeList(s, "messages", r.Messages, func(message *PromptMessage) {
		s.role(message.Role)
		s.content("content", message.Content, false)
	})
	return "", r.Meta
}

func (r *CompleteResult) writeResult(s *shaper) (string, Meta) {
	const most = 100
	shaped := r.Completion
	if len(shaped.Values) > most {
		shaped = Completion{Values: shaped.Values[:most], Total: max(shaped.Total, len(shaped.Values)), HasMore: true}
	}
	s.Value("completion", &shaped)
	return "", r.Meta
}

func (r *InputRequiredResult) writeResult(s *shaper) (string, Meta) {
	if !s.revision.Modern() {
		s.Fail(errors.New("only a modern request can be answered with input_required"))
	}
	if len(r.Questions) > 0 {
		s.questions("inputRequests", r.Questions)
	} else if r.RequestState == "" {
		s.Fail(errors.New("input_required needs a question or a request state"))
	}
	s.Optional("requestState", r.RequestState)
	return ResultInputRequired, r.Meta
}

func (r *ElicitResult) writeResult(s *shaper) (string, Meta) {
	s.String("action", string(r.Action))
	if !rawjson.IsAbsent(r.Content) {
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
	writeList(s, "roots", r.Roots, func(root *Root) {
		s.String("uri", root.URI)
		s.Optional("name", root.Name)
		s.meta(root.Meta)
	})
	return "", r.Meta
}

func (s *shaper) cache(c Cache) {
	if s.revision.Modern() {
		s.Int("ttlMs", max(c.TTLMillis, 0))
		s.String("cacheScope", string(cmp.Or(c.Scope, CachePrivate)))
	}
}

func writePage[T any](s *shaper, key string, entries []T, write func(*T), next string, cache Cache) {
	writeList(s, key, entries, write)
	s.Optional("nextCursor", next)
	s.cache(cache)
}

func writeList[T any](s *shaper, key string, entries []T, write func(*T)) {
	s.Open(key, '[')
	for i := range entries {
		if len(entries)-i > 16 && cap(s.Bytes)-len(s.Bytes) < 1<<10 {
			s.Bytes = slices.Grow(s.Bytes, len(s.Bytes)) // append alone would grow it by a quarter
		}
		s.Open("", '{')
		write(&entries[i])
		s.Close('}')
	}
	s.Close(']')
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
	if len(t.InputSchema) == 0 {
		s.Literal("inputSchema", `{"type":"object","properties":{}}`)
	} else {
		s.Raw("inputSchema", t.InputSchema)
	}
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
	writeList(s, "arguments", p.Arguments, func(argument *PromptArgument) {
		s.labels(argument.Name, argument.Title, argument.Description, nil, nil)
		if argument.Required {
			s.Literal("required", "true")
		}
	})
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
