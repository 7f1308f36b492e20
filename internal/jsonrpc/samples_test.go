package jsonrpc_test

import (
	"encoding/json"

	p "github.com/mcpfunc/mcpfunc/protocol"
)

// A sample is a fully populated result or params, for the revisions from since on that have its method.
type sample struct {
	since  p.Revision
	method string
	body   any
}

var (
	object      = json.RawMessage("{\n  \"type\": \"object\"\n}")
	settings    = map[string]json.RawMessage{"com.example/x": object}
	meta        = p.Meta{"com.example/shelf": "b"}
	requestMeta = p.Meta{p.MetaRevision: p.Latest, p.MetaClientCapabilities: p.ClientCapabilities{}, p.MetaProgressToken: one}
	on          = &p.Capability{}
	icons       = []p.Icon{{Src: "https://example.com/a.png", MIMEType: "image/png", Sizes: []string{"any"}, Theme: "dark"}}
	program     = p.Implementation{Name: "shop", Version: "1", Title: "Shop", Description: "Books", WebsiteURL: "https://example.com", Icons: icons}
	notes       = &p.Annotations{Audience: []p.Role{p.RoleUser}, Priority: new(0.0), LastModified: "2026-01-02T03:04:05Z"}
	cache       = p.Cache{TTLMillis: 5, Scope: p.CachePublic}
	filter      = p.Filter{Tools: true, Prompts: true, Resources: true, URIs: []string{"book://1"}}

	resource = p.Resource{URI: "book://1", Name: "b", Title: "B", Description: "d", MIMEType: "text/plain", Size: 3, Annotations: notes, Icons: icons, Meta: meta}
	template = p.ResourceTemplate{URITemplate: "book://{id}", Name: "b", Title: "B", Description: "d", MIMEType: "text/plain", Annotations: notes, Icons: icons, Meta: meta}
	prompt   = p.Prompt{Name: "p", Title: "P", Description: "d", Icons: icons, Meta: meta,
		Arguments: []p.PromptArgument{{Name: "a", Title: "A", Description: "d", Required: true}}}
	tool = p.Tool{Name: "t", Title: "T", Description: "d", InputSchema: object, OutputSchema: object, Icons: icons, Meta: meta,
		Annotations: &p.ToolAnnotations{Title: "T", ReadOnly: new(false), Destructive: new(false), Idempotent: new(true), OpenWorld: new(false)}}
	contents = []p.ResourceContents{
		{URI: "book://1", MIMEType: "text/plain", Text: "a\nb", Meta: meta},
		{URI: "book://2", MIMEType: "image/png", Blob: []byte{1}, Meta: meta},
	}

	text     = p.TextContent{Text: "hi", Annotations: notes, Meta: meta}
	image    = p.ImageContent{Data: []byte{1}, MIMEType: "image/png", Annotations: notes, Meta: meta}
	audio    = p.AudioContent{Data: []byte{1}, MIMEType: "audio/wav", Annotations: notes, Meta: meta}
	embedded = p.EmbeddedResource{Resource: contents[0], Annotations: notes, Meta: meta}
	called   = p.CallToolResult{Content: p.Blocks{text, image, audio, p.ResourceLink(resource), embedded}, StructuredContent: object, IsError: true, Meta: meta}
	toolUse  = p.ToolUse{ID: "u", Name: "t", Input: object, Meta: meta}

	offers = p.ServerCapabilities{Tools: &p.ListCapability{ListChanged: true}, Prompts: &p.ListCapability{ListChanged: true},
		Resources: &p.ResourcesCapability{ListChanged: true, Subscribe: true}, Completions: on, Logging: on, Extensions: settings, Experimental: settings}
	abilities = p.ClientCapabilities{Elicitation: &p.ElicitationCapability{Form: on, URL: on}, Sampling: &p.SamplingCapability{Context: on, Tools: on},
		Roots: &p.ListCapability{ListChanged: true}, Extensions: settings, Experimental: settings}

	form = &p.ElicitParams{Message: "m", Meta: meta, Schema: []byte(`{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object",
		"properties":{"name":{"type":"string","default":"a"},"copies":{"type":"integer","default":1},"wrap":{"type":"boolean","default":true},
		"cover":{"type":"string","oneOf":[{"const":"h","title":"Hard"}]}},"required":["name"]}`)}
	multipleChoice = &p.ElicitParams{Message: "m", Schema: []byte(`{"type":"object","properties":{"a":{"type":"array","items":{"type":"string","enum":["x"]}}}}`)}
	page           = &p.ElicitParams{Message: "m", URL: "https://example.com", ElicitationID: "e", Meta: meta}
	sampling       = &p.CreateMessageParams{
		Messages:  []p.SamplingMessage{{Role: p.RoleUser, Content: p.Blocks{text, image, audio}, Meta: meta}},
		MaxTokens: 9, SystemPrompt: "s", Temperature: new(0.0), StopSequences: []string{"."}, IncludeContext: "none", Metadata: meta, Meta: meta,
		ModelPreferences: &p.ModelPreferences{Hints: []p.ModelHint{{Name: "m"}}, CostPriority: new(0.0), SpeedPriority: new(0.5), IntelligencePriority: new(1.0)},
	}
	samplingWithTools = &p.CreateMessageParams{MaxTokens: 9, Tools: []p.Tool{tool}, ToolChoice: &p.ToolChoice{Mode: "auto"}, Messages: []p.SamplingMessage{
		{Role: p.RoleAssistant, Content: p.Blocks{toolUse}},
		{Role: p.RoleUser, Content: p.Blocks{p.ToolResult{ToolUseID: "u", Result: called}}},
	}}
)

var samples = []sample{
	{nov24, p.MethodInitialize, &p.InitializeParams{Revision: nov25, Capabilities: abilities, ClientInfo: program, Meta: meta}},
	{nov24, p.MethodInitialize, &p.InitializeResult{Revision: nov25, Capabilities: offers, ServerInfo: program, Instructions: "i", Meta: meta}},
	{nov24, p.MethodDiscover, &p.DiscoverResult{Revisions: p.Revisions(), Capabilities: offers, Instructions: "i", Cache: cache, Meta: meta}},
	{nov24, p.MethodPing, &p.EmptyResult{Meta: meta}},
	{nov24, p.MethodListTools, &p.ListToolsResult{Tools: []p.Tool{tool}, NextCursor: "c", Cache: cache, Meta: meta}},
	{nov24, p.MethodCallTool, &called},
	{jul26, p.MethodCallTool, &p.InputRequiredResult{RequestState: "s", Meta: meta, Questions: p.Questions{
		`a "form"`: form, "choice": multipleChoice, "page": page, "model": sampling, "tools": samplingWithTools, "roots": &p.ListRootsParams{Meta: meta}}}},
	{nov24, p.MethodListResources, &p.ListResourcesResult{Resources: []p.Resource{resource}, NextCursor: "c", Cache: cache, Meta: meta}},
	{nov24, p.MethodListResourceTemplates, &p.ListResourceTemplatesResult{Templates: []p.ResourceTemplate{template}, NextCursor: "c", Cache: cache, Meta: meta}},
	{nov24, p.MethodReadResource, &p.URIParams{URI: "book://1", Meta: requestMeta}},
	{nov24, p.MethodReadResource, &p.ReadResourceResult{Contents: contents, Cache: cache, Meta: meta}},
	{nov24, p.MethodSubscribe, &p.URIParams{URI: "book://1", Meta: meta}},
	{nov24, p.MethodListPrompts, &p.ListPromptsResult{Prompts: []p.Prompt{prompt}, NextCursor: "c", Cache: cache, Meta: meta}},
	{nov24, p.MethodGetPrompt, &p.GetPromptParams{Name: "p", Arguments: map[string]string{"a": "b"}, Meta: requestMeta}},
	{nov24, p.MethodGetPrompt, &p.GetPromptResult{Description: "d", Meta: meta, Messages: []p.PromptMessage{
		{Role: p.RoleUser, Content: audio}, {Role: p.RoleAssistant, Content: p.ResourceLink(resource)}, {Role: p.RoleUser, Content: embedded}}}},
	{nov24, p.MethodComplete, &p.CompleteParams{Ref: p.CompleteRef{Type: p.RefPrompt, Name: "p", Title: "P"}, Meta: requestMeta,
		Argument: p.CompleteArgument{Name: "a", Value: "v"}, Context: p.CompleteContext{Arguments: map[string]string{"b": "c"}}}},
	{nov24, p.MethodComplete, &p.CompleteParams{Ref: p.CompleteRef{Type: p.RefResource, URI: "book://{id}"}, Meta: requestMeta}},
	{nov24, p.MethodComplete, &p.CompleteResult{Completion: p.Completion{Values: []string{"v"}, Total: 2, HasMore: true}, Meta: meta}},
	{nov24, p.MethodListen, &p.ListenParams{Filter: filter, Meta: requestMeta}},
	{nov24, p.MethodListen, &p.EmptyResult{Meta: p.Meta{p.MetaSubscriptionID: one}}},
	{nov24, p.NotificationAcknowledged, &p.ListenParams{Filter: filter, Meta: p.Meta{p.MetaSubscriptionID: one}}},
	{nov24, p.NotificationCancelled, &p.CancelledParams{RequestID: one, Reason: "r", Meta: meta}},
	{nov24, p.NotificationProgress, &p.ProgressParams{Token: one, Progress: 0.5, Total: 2, Message: "m", Meta: meta}},
	{nov24, p.NotificationLog, &p.LogParams{Level: p.LogInfo, Logger: "l", Data: object, Meta: meta}},
}

// exchanges are messages of their own in a handshake session only.
var exchanges = []sample{
	{jun25, p.MethodElicit, form},
	{nov25, p.MethodElicit, multipleChoice},
	{nov25, p.MethodElicit, page},
	{jun25, p.MethodElicit, &p.ElicitResult{Action: p.ElicitAccept, Content: object, Meta: meta}},
	{nov24, p.MethodCreateMessage, sampling},
	{nov25, p.MethodCreateMessage, samplingWithTools},
	{nov24, p.MethodCreateMessage, &p.CreateMessageResult{Role: p.RoleAssistant, Content: p.Blocks{audio}, Model: "m", StopReason: "endTurn", Meta: meta}},
	{nov25, p.MethodCreateMessage, &p.CreateMessageResult{Role: p.RoleAssistant, Content: p.Blocks{text, toolUse}, Model: "m"}},
	{nov24, p.MethodListRoots, &p.ListRootsParams{Meta: meta}},
	{nov24, p.MethodListRoots, &p.ListRootsResult{Roots: []p.Root{{URI: "file:///a", Name: "a", Meta: meta}}, Meta: meta}},
}
