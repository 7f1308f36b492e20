package server

import "github.com/mcpfunc/mcpfunc/protocol"

func newPage(kind Kind, entries []Entry, next string, cache protocol.Cache) protocol.Result {
	switch kind {
	case KindTool:
		return &protocol.ListToolsResult{Tools: describe(entries, asTool), NextCursor: next, Cache: cache}
	case KindPrompt:
		return &protocol.ListPromptsResult{Prompts: describe(entries, asPrompt), NextCursor: next, Cache: cache}
	case KindResource:
		return &protocol.ListResourcesResult{Resources: describe(entries, asResource), NextCursor: next, Cache: cache}
	}
	return &protocol.ListResourceTemplatesResult{Templates: describe(entries, asTemplate), NextCursor: next, Cache: cache}
}

func describe[T any](entries []Entry, as func(name string, e *entrySpec) T) []T {
	described := make([]T, len(entries))
	for i, e := range entries {
		described[i] = as(e.Name, e.spec)
	}
	return described
}

func asTool(name string, e *entrySpec) protocol.Tool {
	return protocol.Tool{
		Name: name, Title: e.title, Description: e.description, InputSchema: e.inputSchema, OutputSchema: e.outputSchema,
		Annotations: e.hints, Icons: e.icons, Meta: e.meta,
	}
}

func asPrompt(name string, e *entrySpec) protocol.Prompt {
	return protocol.Prompt{Name: name, Title: e.title, Description: e.description, Arguments: e.arguments, Icons: e.icons, Meta: e.meta}
}

func asResource(uri string, e *entrySpec) protocol.Resource {
	return protocol.Resource{
		URI: uri, Name: e.name, Title: e.title, Description: e.description, MIMEType: e.mimeType, Size: e.size,
		Annotations: e.annotations, Icons: e.icons, Meta: e.meta,
	}
}

func asTemplate(template string, e *entrySpec) protocol.ResourceTemplate {
	return protocol.ResourceTemplate{
		URITemplate: template, Name: e.name, Title: e.title, Description: e.description, MIMEType: e.mimeType,
		Annotations: e.annotations, Icons: e.icons, Meta: e.meta,
	}
}
