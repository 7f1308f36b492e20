package jsonrpc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// resultMembers writes the members of a result, but for the two that it returns.
func (s *shaper) resultMembers(result protocol.Result) (resultType string, meta protocol.Meta) {
	switch r := result.(type) {
	case *protocol.CallToolResult:
		s.toolResult(r)
		return "", r.Meta
	case *protocol.RawResult:
		if s.Members(r.Members()); r.Cache != nil {
			s.cache(*r.Cache)
		}
		return r.Type, r.Meta
	case *protocol.ReadResourceResult:
		s.Open("contents", '[')
		for i := range r.Contents {
			s.contents("", &r.Contents[i])
		}
		s.Close(']')
		s.cache(r.Cache)
		return "", r.Meta
	case *protocol.GetPromptResult:
		s.Optional("description", r.Description)
		writeList(s, "messages", r.Messages, func(message *protocol.PromptMessage) {
			s.role(message.Role)
			s.content("content", message.Content, false)
		})
		return "", r.Meta
	case *protocol.CompleteResult:
		s.completion(r.Completion)
		return "", r.Meta
	case *protocol.ListToolsResult:
		writePage(s, "tools", r.Tools, s.tool, r.NextCursor, r.Cache)
		return "", r.Meta
	case *protocol.ListPromptsResult:
		writePage(s, "prompts", r.Prompts, s.prompt, r.NextCursor, r.Cache)
		return "", r.Meta
	case *protocol.ListResourcesResult:
		writePage(s, "resources", r.Resources, s.resource, r.NextCursor, r.Cache)
		return "", r.Meta
	case *protocol.ListResourceTemplatesResult:
		writePage(s, "resourceTemplates", r.Templates, s.template, r.NextCursor, r.Cache)
		return "", r.Meta
	case *protocol.InputRequiredResult:
		s.inputRequired(r)
		return protocol.ResultInputRequired, r.Meta
	case *protocol.CreateTaskResult:
		return protocol.ResultTask, s.task(protocol.Task(*r))
	case *protocol.Task:
		return "", s.task(*r)
	case *protocol.EmptyResult:
		return "", r.Meta
	case *protocol.InitializeResult:
		s.initializeResult(*r)
		return "", r.Meta
	case *protocol.DiscoverResult:
		s.Value("supportedVersions", r.Revisions)
		s.Value("capabilities", r.Capabilities)
		s.Optional("instructions", r.Instructions)
		s.cache(r.Cache)
		return "", r.Meta
	}
	return "", s.answer(result)
}

// answer writes the members of a client's result.
func (s *shaper) answer(result protocol.Result) protocol.Meta {
	switch r := result.(type) {
	case *protocol.ElicitResult:
		if s.String("action", string(r.Action)); !rawjson.IsAbsent(r.Content) {
			s.Raw("content", r.Content)
		}
		return r.Meta
	case *protocol.CreateMessageResult:
		s.turn(cmp.Or(r.Role, protocol.RoleAssistant), r.Content)
		s.String("model", r.Model)
		s.Optional("stopReason", r.StopReason)
		return r.Meta
	case *protocol.ListRootsResult:
		writeList(s, "roots", r.Roots, func(root *protocol.Root) {
			s.String("uri", root.URI)
			s.Optional("name", root.Name)
			s.meta(root.Meta)
		})
		return r.Meta
	}
	s.Fail(fmt.Errorf("a %T is not one of the protocol's results", result))
	return nil
}

func (s *shaper) initializeResult(r protocol.InitializeResult) {
	if r.Meta = nil; s.before(protocol.Revision20251125) {
		r.ServerInfo.Description, r.ServerInfo.WebsiteURL, r.ServerInfo.Icons = "", "", nil
	}
	if s.before(protocol.Revision20250618) {
		r.ServerInfo.Title = ""
	}
	if s.before(protocol.Revision20250326) {
		r.Capabilities.Completions = nil
	}
	s.Fields(&r)
}

func (s *shaper) toolResult(r *protocol.CallToolResult) {
	structured := bytes.TrimSpace(r.StructuredContent)
	fits := s.Revision.Modern() || !s.before(protocol.Revision20250618) && rawjson.IsObject(structured)
	content := r.Content
	if len(content) == 0 && len(structured) > 0 && !fits {
		content = protocol.Blocks{protocol.TextContent{Text: string(structured)}}
	}
	s.blocks("content", content, false)
	if len(structured) > 0 && fits {
		s.Raw("structuredContent", structured)
	}
	if r.IsError {
		s.Literal("isError", "true")
	}
}

func (s *shaper) completion(c protocol.Completion) {
	const most = 100
	if len(c.Values) > most {
		c = protocol.Completion{Values: c.Values[:most], Total: max(c.Total, len(c.Values)), HasMore: true}
	}
	s.Value("completion", &c)
}

func (s *shaper) inputRequired(r *protocol.InputRequiredResult) {
	if !s.Revision.Modern() {
		s.Fail(errors.New("only a modern request can be answered with input_required"))
	}
	if len(r.Questions) > 0 {
		s.questions("inputRequests", r.Questions)
	} else if r.RequestState == "" {
		s.Fail(errors.New("input_required needs a question or a request state"))
	}
	s.Optional("requestState", r.RequestState)
}

func (s *shaper) task(t protocol.Task) protocol.Meta {
	questions, meta := t.Questions, t.Meta
	t.Questions, t.Meta = nil, nil
	if s.Fields(&t); len(questions) > 0 {
		s.questions("inputRequests", questions)
	}
	return meta
}

func (s *shaper) cache(c protocol.Cache) {
	if s.Revision.Modern() {
		s.Int("ttlMs", max(c.TTLMillis, 0))
		s.String("cacheScope", string(cmp.Or(c.Scope, protocol.CachePrivate)))
	}
}

func writePage[T any](s *shaper, key string, entries []T, write func(*T), next string, cache protocol.Cache) {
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
func (s *shaper) labels(name, title, description string, icons []protocol.Icon, meta protocol.Meta) {
	s.String("name", name)
	if !s.before(protocol.Revision20250618) {
		s.Optional("title", title)
	}
	s.Optional("description", description)
	if len(icons) > 0 && !s.before(protocol.Revision20251125) {
		s.Value("icons", icons)
	}
	s.meta(meta)
}

func (s *shaper) tool(t *protocol.Tool) {
	s.labels(t.Name, t.Title, t.Description, t.Icons, t.Meta)
	if len(t.InputSchema) == 0 {
		s.Literal("inputSchema", `{"type":"object","properties":{}}`)
	} else {
		s.Raw("inputSchema", t.InputSchema)
	}
	if len(t.OutputSchema) > 0 && !s.before(protocol.Revision20250618) &&
		(s.Revision.Modern() || string(rawjson.Lookup(t.OutputSchema, "type")) == `"object"`) {
		s.Raw("outputSchema", t.OutputSchema)
	}
	annotations := t.Annotations
	if s.Revision == protocol.Revision20250326 && t.Title != "" {
		titled := *cmp.Or(annotations, &protocol.ToolAnnotations{})
		titled.Title = t.Title
		annotations = &titled
	}
	if annotations != nil && !s.before(protocol.Revision20250326) {
		s.Value("annotations", annotations)
	}
}

func (s *shaper) prompt(p *protocol.Prompt) {
	s.labels(p.Name, p.Title, p.Description, p.Icons, p.Meta)
	if len(p.Arguments) == 0 {
		return
	}
	writeList(s, "arguments", p.Arguments, func(argument *protocol.PromptArgument) {
		s.labels(argument.Name, argument.Title, argument.Description, nil, nil)
		if argument.Required {
			s.Literal("required", "true")
		}
	})
}

func (s *shaper) resource(r *protocol.Resource) {
	s.String("uri", r.URI)
	s.labels(r.Name, r.Title, r.Description, r.Icons, r.Meta)
	s.Optional("mimeType", r.MIMEType)
	if r.Size > 0 {
		s.Int("size", r.Size)
	}
	s.annotations(r.Annotations)
}

func (s *shaper) template(t *protocol.ResourceTemplate) {
	s.String("uriTemplate", t.URITemplate)
	s.labels(t.Name, t.Title, t.Description, t.Icons, t.Meta)
	s.Optional("mimeType", t.MIMEType)
	s.annotations(t.Annotations)
}
