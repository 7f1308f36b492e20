package server

import "github.com/mcpfunc/mcpfunc/protocol"

// describe copies a descriptor into the options.
func (o *options) describe(descriptor any) error {
	switch d := descriptor.(type) {
	case protocol.Tool:
		o.kind, o.Name, o.title, o.Description, o.icons, o.meta = KindTool, d.Name, d.Title, d.Description, d.Icons, d.Meta
		o.hints, o.InputSchema, o.OutputSchema = d.Annotations, d.InputSchema, d.OutputSchema
	case protocol.Prompt:
		o.kind, o.Name, o.title, o.Description, o.icons, o.meta, o.Arguments = KindPrompt, d.Name, d.Title, d.Description, d.Icons, d.Meta, d.Arguments
	case protocol.Resource:
		o.kind, o.Name, o.title, o.Description, o.icons, o.meta = KindResource, d.Name, d.Title, d.Description, d.Icons, d.Meta
		o.MIMEType, o.annotations, o.size = d.MIMEType, d.Annotations, d.Size
		return o.setURI(d.URI)
	case protocol.ResourceTemplate:
		o.kind, o.Name, o.title, o.Description, o.icons, o.meta = KindResource, d.Name, d.Title, d.Description, d.Icons, d.Meta
		o.MIMEType, o.annotations = d.MIMEType, d.Annotations
		return o.setURI(d.URITemplate)
	}
	return nil
}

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
		Name: name, Title: e.title, Description: e.Description, InputSchema: e.InputSchema, OutputSchema: e.OutputSchema,
		Annotations: e.hints, Icons: e.icons, Meta: e.meta,
	}
}

func asPrompt(name string, e *entrySpec) protocol.Prompt {
	return protocol.Prompt{Name: name, Title: e.title, Description: e.Description, Arguments: e.Arguments, Icons: e.icons, Meta: e.meta}
}

func asResource(uri string, e *entrySpec) protocol.Resource {
	return protocol.Resource{
		URI: uri, Name: e.Name, Title: e.title, Description: e.Description, MIMEType: e.MIMEType, Size: e.size,
		Annotations: e.annotations, Icons: e.icons, Meta: e.meta,
	}
}

func asTemplate(template string, e *entrySpec) protocol.ResourceTemplate {
	return protocol.ResourceTemplate{
		URITemplate: template, Name: e.Name, Title: e.title, Description: e.Description, MIMEType: e.MIMEType,
		Annotations: e.annotations, Icons: e.icons, Meta: e.meta,
	}
}
