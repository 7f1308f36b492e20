package jsonrpc_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/internal/testkit/spectest"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A trip decodes JSON into this package's types and encodes it again.
type trip func(t *testing.T, data []byte) []byte

var latest = jsonrpc.For(protocol.Latest)

// trips has the trip for each definition that has examples, but for whole messages.
var trips = map[string]trip{
	"AudioContent":         viaBlock[protocol.AudioContent],
	"EmbeddedResource":     viaBlock[protocol.EmbeddedResource],
	"ImageContent":         viaBlock[protocol.ImageContent],
	"ResourceLink":         viaBlock[protocol.ResourceLink],
	"TextContent":          viaBlock[protocol.TextContent],
	"ToolResultContent":    viaBlock[protocol.ToolResult],
	"ToolUseContent":       viaBlock[protocol.ToolUse],
	"BlobResourceContents": viaJSON[protocol.ResourceContents],
	"TextResourceContents": viaJSON[protocol.ResourceContents],
	"ClientCapabilities":   viaJSON[protocol.ClientCapabilities],
	"ServerCapabilities":   viaJSON[protocol.ServerCapabilities],
	"InputRequests":        viaJSON[protocol.Questions],
	"ModelPreferences":     viaJSON[protocol.ModelPreferences],
	"InternalError":        viaJSON[protocol.Error],
	"InvalidParamsError":   viaJSON[protocol.Error],
	"MethodNotFoundError":  viaJSON[protocol.Error],
	"ParseError":           viaJSON[protocol.Error],

	"CallToolResult":              viaResult[protocol.CallToolResult],
	"CompleteResult":              viaResult[protocol.CompleteResult],
	"CreateMessageResult":         viaResult[protocol.CreateMessageResult],
	"DiscoverResult":              viaResult[protocol.DiscoverResult],
	"ElicitResult":                viaResult[protocol.ElicitResult],
	"GetPromptResult":             viaResult[protocol.GetPromptResult],
	"InputRequiredResult":         viaResult[protocol.InputRequiredResult],
	"ListPromptsResult":           viaResult[protocol.ListPromptsResult],
	"ListResourceTemplatesResult": viaResult[protocol.ListResourceTemplatesResult],
	"ListResourcesResult":         viaResult[protocol.ListResourcesResult],
	"ListRootsResult":             viaResult[protocol.ListRootsResult],
	"ListToolsResult":             viaResult[protocol.ListToolsResult],
	"ReadResourceResult":          viaResult[protocol.ReadResourceResult],
	"SubscriptionsListenResult":   viaResult[protocol.EmptyResult],

	"CallToolRequestParams":                       viaParams[protocol.Meta],
	"CancelledNotificationParams":                 viaParams[protocol.CancelledParams],
	"CompleteRequestParams":                       viaParams[protocol.CompleteParams],
	"CreateMessageRequestParams":                  viaParams[protocol.CreateMessageParams],
	"ElicitRequestFormParams":                     viaParams[protocol.ElicitParams],
	"ElicitRequestURLParams":                      viaParams[protocol.ElicitParams],
	"GetPromptRequestParams":                      viaParams[protocol.GetPromptParams],
	"LoggingMessageNotificationParams":            viaParams[protocol.LogParams],
	"PaginatedRequestParams":                      viaParams[protocol.Meta],
	"ProgressNotificationParams":                  viaParams[protocol.ProgressParams],
	"ReadResourceRequestParams":                   viaParams[protocol.URIParams],
	"ResourceUpdatedNotificationParams":           viaParams[protocol.URIParams],
	"SubscriptionsAcknowledgedNotificationParams": viaParams[protocol.ListenParams],
	"SubscriptionsListenRequestParams":            viaParams[protocol.ListenParams],

	"CreateMessageRequest": within(`{"q":@}`, viaJSON[protocol.Questions], "q"),
	"ElicitRequest":        within(`{"q":@}`, viaJSON[protocol.Questions], "q"),
	"ListRootsRequest":     within(`{"q":@}`, viaJSON[protocol.Questions], "q"),
	"InputResponses":       within(`{"inputResponses":@}`, viaParams[protocol.Meta], "inputResponses"),
	"Resource":             within(`{"resources":[@]}`, viaResult[protocol.ListResourcesResult], "resources"),
	"Root":                 within(`{"roots":[@]}`, viaResult[protocol.ListRootsResult], "roots"),
	"SamplingMessage":      within(`{"messages":[@]}`, viaParams[protocol.CreateMessageParams], "messages"),
	"Tool":                 within(`{"tools":[@]}`, viaResult[protocol.ListToolsResult], "tools"),
}

// respelled lists each member that may be added or dropped, because its absence means the same.
var respelled = []string{
	`"isError":false`,
	`"mode":"form"`,
	`"params":{}`,
	`"resultType":"complete"`,
	`"ttlMs":0`,
	`"cacheScope":"private"`,
	`"id":"list-roots-example"`, // not defined for a question, but in one example
}

func TestOfficialExamplesRoundTrip(t *testing.T) {
	root := filepath.Join(spectest.Require(t), string(protocol.Latest), "examples")
	count := 0
	err := filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		count++
		definition := filepath.Base(filepath.Dir(path))
		t.Run(definition+"/"+entry.Name(), func(t *testing.T) {
			data := must(os.ReadFile(path))
			sameJSON(t, tripFor(t, definition, data)(t, data), string(data), respelled...)
		})
		return nil
	})
	if err != nil || count == 0 {
		t.Fatalf("found %d examples: %v", count, err)
	}
	t.Logf("%d examples", count)
}

func tripFor(t *testing.T, definition string, data []byte) trip {
	switch {
	case rawjson.Lookup(data, "jsonrpc") != nil:
		return viaMessage(definition)
	case strings.HasSuffix(definition, "Schema"):
		return within(`{"requestedSchema":{"properties":{"a":@}}}`, viaParams[protocol.ElicitParams], "requestedSchema", "properties", "a")
	case trips[definition] == nil:
		t.Fatalf("no type is listed for %s", definition)
	}
	return trips[definition]
}

func viaMessage(definition string) trip {
	return func(t *testing.T, data []byte) []byte {
		m := parse(t, data)
		if m.Error != nil {
			return latest.AppendError(nil, m.ID, m.Error)
		}
		if m.Result != nil {
			result := tripFor(t, strings.TrimSuffix(definition, "Response"), m.Result)(t, m.Result)
			return must(latest.AppendResult(nil, m.ID, must(protocol.NewRawResult(json.RawMessage(result)))))
		}
		params, ok := trips[definition+"Params"]
		if !ok { // the others have at most a cursor and _meta
			params = viaParams[protocol.Meta]
		}
		if m.Params == nil {
			return must(latest.AppendRequest(nil, m.ID, m.Method, nil))
		}
		return must(latest.AppendRequest(nil, m.ID, m.Method, json.RawMessage(params(t, m.Params))))
	}
}

// decode also checks that encoding/json reads the same value.
func decode[T any](t *testing.T, data []byte) *T {
	t.Helper()
	ours, standard := new(T), new(T)
	if err := rawjson.Unmarshal(data, ours); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, standard); err != nil {
		t.Fatal(err)
	}
	sameJSON(t, must(rawjson.Marshal(standard)), string(must(rawjson.Marshal(ours))))
	return ours
}

func viaJSON[T any](t *testing.T, data []byte) []byte { return must(json.Marshal(decode[T](t, data))) }

func viaBlock[T protocol.Content](t *testing.T, data []byte) []byte {
	block, ok := (*decode[protocol.Blocks](t, data))[0].(T)
	if !ok {
		t.Fatalf("the block is not a %T", block)
	}
	encoded := must(json.Marshal(block))
	sameJSON(t, viaJSON[T](t, data), string(encoded))
	return encoded
}

func viaParams[T any](t *testing.T, data []byte) []byte {
	return parse(t, must(latest.AppendRequest(nil, one, "any", decode[T](t, data)))).Params
}

func viaResult[T any](t *testing.T, data []byte) []byte {
	return parse(t, must(latest.AppendResult(nil, one, any(decode[T](t, data)).(protocol.Result)))).Result
}

// within sends a part on the trip of a whole, in which @ marks its place and path leads to it.
func within(whole string, outer trip, path ...string) trip {
	return func(t *testing.T, data []byte) []byte {
		part := rawjson.Lookup(outer(t, []byte(strings.Replace(whole, "@", string(data), 1))), path...)
		if strings.Contains(whole, "[@]") {
			return part[1 : len(part)-1]
		}
		return part
	}
}
