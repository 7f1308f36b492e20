package jsonrpc_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/testkit/spectest"
	p "github.com/mcpfunc/mcpfunc/protocol"
)

func TestSamplesFitEachRevision(t *testing.T) {
	spectest.Require(t)
	// Extensions are negotiated in initialize too, though only the modern schema names the member.
	extensions := []byte(`"extensions":{"com.example/x":{"type":"object"}},`)
	for _, r := range p.Revisions() {
		for i, s := range slices.Concat(samples, exchanges) {
			if !r.HasMethod(s.method) || r.Modern() && i >= len(samples) || r < unshapedFrom(s.body) {
				continue
			}
			t.Run(fmt.Sprintf("%s/%T", r, s.body), func(t *testing.T) {
				line, err := encode(r, s.method, s.body)
				if (err != nil) != (r < s.since) {
					t.Fatalf("error %v, but the sample fits from %s on", err, s.since)
				}
				if err != nil {
					return
				}
				if s.method == p.MethodInitialize {
					if !bytes.Contains(line, extensions) {
						t.Errorf("the extensions are missing from %s", line)
					}
					line = bytes.Replace(line, extensions, nil, 1)
				}
				spectest.ValidateExact(t, r, s.method, line)
			})
		}
	}
}

// unshapedFrom returns the first revision that has every member of a client's params, which are sent as they are given.
func unshapedFrom(body any) p.Revision {
	switch body.(type) {
	case *p.InitializeParams, *p.CompleteParams:
		return nov25
	}
	return nov24
}

func TestSamplesLoseNothingWhereTheRevisionHasItAll(t *testing.T) {
	for i, s := range slices.Concat(samples, exchanges) {
		r := p.Latest
		if !r.HasMethod(s.method) || i >= len(samples) {
			r = p.LatestHandshake
		}
		t.Run(fmt.Sprintf("%T", s.body), func(t *testing.T) {
			want := string(must(json.Marshal(s.body)))
			_, _ = encode(nov24, s.method, s.body) // must leave the sample alone, even if it fails
			line := must(encode(r, s.method, s.body))
			if bytes.ContainsAny(line, "\r\n") {
				t.Errorf("not one line: %s", line)
			}
			m, back := parse(t, line), reflect.New(reflect.TypeOf(s.body).Elem()).Interface()
			if err := rawjson.Unmarshal(slices.Concat(m.Params, m.Result), back); err != nil {
				t.Fatal(err)
			}
			var lacks []string
			if _, asks := s.body.(*p.InputRequiredResult); asks { // exchanges covers these
				lacks = []string{`"elicitationId":"e"`, `"_meta":` + string(must(json.Marshal(meta)))}
			}
			sameJSON(t, must(json.Marshal(back)), want, lacks...)
		})
	}
}

func TestZeroResultsAreValid(t *testing.T) {
	spectest.Require(t)
	for method, result := range map[string]p.Result{
		p.MethodDiscover: &p.DiscoverResult{}, p.MethodInitialize: &p.InitializeResult{}, p.MethodPing: &p.RawResult{},
		p.MethodListTools: &p.ListToolsResult{Tools: []p.Tool{{}}}, p.MethodCallTool: &p.CallToolResult{},
		p.MethodListResources: &p.ListResourcesResult{}, p.MethodListResourceTemplates: &p.ListResourceTemplatesResult{},
		p.MethodReadResource: &p.ReadResourceResult{}, p.MethodListPrompts: &p.ListPromptsResult{},
		p.MethodGetPrompt: &p.GetPromptResult{}, p.MethodComplete: &p.CompleteResult{},
	} {
		for _, r := range p.Revisions() {
			if r.HasMethod(method) {
				spectest.ValidateExact(t, r, method, must(jsonrpc.Encoder{Revision: r, ServerInfo: string(must(json.Marshal(program)))}.AppendResult(nil, one, result)))
			}
		}
	}
}

func TestShapes(t *testing.T) {
	blocks := func(b ...p.Content) p.Result { return &p.CallToolResult{Content: b} }
	structured := func(s string) p.Result { return &p.CallToolResult{StructuredContent: []byte(s)} }
	tools := func(tool p.Tool) p.Result { return &p.ListToolsResult{Tools: []p.Tool{tool}} }
	listing := tools(p.Tool{Name: "t", Title: "T", InputSchema: object, OutputSchema: []byte(`{"type":"array"}`)})
	for _, c := range []struct {
		revision   p.Revision
		body       any
		path, want string
	}{
		{nov24, blocks(p.AudioContent{Data: []byte{1, 2}}), "content", `[{"type":"text","text":"[2 bytes of audio, which this client cannot receive]"}]`},
		{mar25, blocks(p.AudioContent{Data: []byte{1}, MIMEType: "audio/wav"}), "content", `[{"type":"audio","data":"AQ==","mimeType":"audio/wav"}]`},
		{mar25, blocks(p.ResourceLink{URI: "a:b", Title: "T"}), "content", `[{"type":"text","text":"T <a:b>"}]`},
		{jun25, blocks(&p.ResourceLink{URI: "a:b"}), "content", `[{"type":"resource_link","uri":"a:b","name":"a:b"}]`},
		{jul26, blocks(p.ImageContent{Data: []byte("GIF89a")}), "content", `[{"type":"image","data":"R0lGODlh","mimeType":"image/gif"}]`},
		{jul26, blocks(p.TextContent{Text: "a\xff"}), "content", `[{"type":"text","text":"a\ufffd"}]`},
		{mar25, structured(`{"a":1}`), "", `{"content":[{"type":"text","text":"{\"a\":1}"}]}`},
		{jun25, structured("\n{\"a\":1}"), "", `{"content":[],"structuredContent":{"a":1}}`},
		{nov25, structured(`[1]`), "", `{"content":[{"type":"text","text":"[1]"}]}`},
		{jul26, structured(`[1]`), "structuredContent", `[1]`},
		{mar25, listing, "tools", `[{"name":"t","inputSchema":{"type":"object"},"annotations":{"title":"T"}}]`},
		{nov25, listing, "tools", `[{"name":"t","title":"T","inputSchema":{"type":"object"}}]`},
		{jul26, &p.ListToolsResult{Cache: p.Cache{TTLMillis: -1}}, "", `{"tools":[],"ttlMs":0,"cacheScope":"private","resultType":"complete"}`},
		{nov25, &p.ReadResourceResult{Contents: []p.ResourceContents{{}, {Blob: []byte{}}}}, "contents", `[{"uri":"","text":""},{"uri":"","blob":""}]`},
		{nov25, &p.CompleteResult{Completion: p.Completion{Values: make([]string, 101)}}, "completion", `{"values":[""` + strings.Repeat(`,""`, 99) + `],"total":101,"hasMore":true}`},
		{nov25, &p.ElicitResult{Action: p.ElicitDecline, Content: []byte("null")}, "", `{"action":"decline"}`},
		{jun25, form, "requestedSchema", `{"type":"object","required":["name"],"properties":{"name":{"type":"string"},"copies":{"type":"integer"},
			"wrap":{"type":"boolean","default":true},"cover":{"type":"string","enum":["h"],"enumNames":["Hard"]}}}`},
		{nov25, (*p.URIParams)(nil), "", `{}`},
	} {
		t.Run(fmt.Sprintf("%s/%T", c.revision, c.body), func(t *testing.T) {
			m := parse(t, must(encode(c.revision, "any", c.body)))
			sameJSON(t, rawjson.Lookup(slices.Concat(m.Params, m.Result), strings.Fields(c.path)...), c.want)
		})
	}
}

func TestWhatCannotBeSentIsAnError(t *testing.T) {
	for want, body := range map[string]any{
		"block is nil":          &p.CallToolResult{Content: p.Blocks{nil}},
		"ToolUse":               &p.CallToolResult{Content: p.Blocks{toolUse}},
		"ToolResult":            &p.GetPromptResult{Messages: []p.PromptMessage{{Content: &p.ToolResult{}}}},
		"EmbeddedResource":      &p.CreateMessageResult{Content: p.Blocks{embedded}},
		"structuredContent":     &p.CallToolResult{StructuredContent: []byte(`{"a":`)},
		"priority":              &p.CallToolResult{Content: p.Blocks{p.TextContent{Annotations: &p.Annotations{Priority: new(2.0)}}}},
		"role":                  &p.GetPromptResult{Messages: []p.PromptMessage{{Role: "system", Content: text}}},
		"NaN":                   &p.EmptyResult{Meta: p.Meta{"a": math.NaN()}},
		"+Inf":                  &p.ProgressParams{Token: one, Progress: math.Inf(1)},
		"token":                 &p.ProgressParams{},
		"a question or a":       &p.InputRequiredResult{},
		"is nil or has no key":  &p.InputRequiredResult{Questions: p.Questions{"a": nil}},
		"needs a form or a URL": &p.ElicitParams{},
		"JSON object":           []int{1, 2},
	} {
		if _, err := encode(p.Latest, "any", body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%T: error %v, want one about %q", body, err, want)
		}
	}
}

func TestHasMethodAgreesWithTheSchemas(t *testing.T) {
	dir := spectest.Require(t)
	methods := []string{p.NotificationInitialized, p.NotificationElicitationComplete, p.MethodUnsubscribe}
	for _, s := range slices.Concat(samples, exchanges) {
		methods = append(methods, s.method)
	}
	for _, r := range p.Revisions() {
		schema := string(must(os.ReadFile(filepath.Join(dir, string(r), "schema.json"))))
		for _, method := range methods {
			if want := strings.Contains(schema, `"const": "`+method+`"`); r.HasMethod(method) != want {
				t.Errorf("%s.HasMethod(%s) = %t", r, method, !want)
			}
		}
		if !r.Supported() || !r.HasMethod("acme/call") || r.HasBatches() != strings.Contains(schema, "JSONRPCBatchRequest") {
			t.Errorf("%s is wrong about its support, extensions or batches", r)
		}
	}
}
