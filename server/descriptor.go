package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/uritemplate"
	"github.com/mcpfunc/mcpfunc/protocol"
)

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
		return o.setURI(d.URI, uritemplate.Literal)
	case protocol.ResourceTemplate:
		o.kind, o.Name, o.title, o.Description, o.icons, o.meta = KindResource, d.Name, d.Title, d.Description, d.Icons, d.Meta
		o.MIMEType, o.annotations = d.MIMEType, d.Annotations
		return o.setURI(d.URITemplate, uritemplate.Loose)
	}
	return nil
}

// parse is describe for JSON. It keeps what the descriptor has that the options would not list.
func (e *entrySpec) parse(kind Kind, text []byte) error {
	var known any
	e.listed, e.unknown = kind, json.RawMessage{}
	var err error
	switch kind {
	case KindTool:
		known, err = parseAs[protocol.Tool](e, text)
	case KindPrompt:
		known, err = parseAs[protocol.Prompt](e, text)
	case KindResource:
		known, err = parseAs[protocol.Resource](e, text)
	case KindTemplate:
		known, err = parseAs[protocol.ResourceTemplate](e, text)
	default:
		return errors.New("it is of no known kind")
	}
	if err != nil {
		return err
	}
	encoded, err := rawjson.Marshal(known)
	e.unknown = append(e.unknown, rawjson.Subtract(text, encoded)...)
	return err
}

func parseAs[D any](e *entrySpec, text []byte) (descriptor D, err error) {
	lenient, _ := protocol.NewRawResult(rawjson.Compact(text)) // which takes it as it is
	if err := lenient.Decode(&descriptor); err != nil {
		return descriptor, err
	}
	return descriptor, e.describe(descriptor)
}

// listMembers names the array in a page of each kind.
var listMembers = map[Kind]string{KindTool: "tools", KindPrompt: "prompts", KindResource: "resources", KindTemplate: "resourceTemplates"}

func encodePage(encoder jsonrpc.Encoder, kind Kind, entries []Entry, next string, cache protocol.Cache) (*protocol.RawResult, error) {
	return encodeEntries(encoder, newPage(kind, entries, next, cache), kind, entries)
}

// encodeEntries encodes a page, with the unknown members of the entries that it describes. Some of those may be zero.
func encodeEntries(encoder jsonrpc.Encoder, result protocol.Result, kind Kind, entries []Entry) (*protocol.RawResult, error) {
	page, err := encoder.Encode(result)
	if err != nil || !slices.ContainsFunc(entries, func(e Entry) bool { return e.spec != nil && len(e.spec.unknown) > 0 }) {
		return page, err
	}
	var w rawjson.Writer
	w.Open("", '{')
	w.Open("/"+listMembers[kind], '[')
	for _, e := range entries {
		w.Literal("", cmp.Or(string(cmp.Or(e.spec, &noSpec).unknown), "null"))
	}
	w.Close(']')
	w.Close('}')
	return protocol.NewRawResult(rawjson.Compact(rawjson.Merge(page.Members(), w.Bytes)))
}

var noSpec entrySpec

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
