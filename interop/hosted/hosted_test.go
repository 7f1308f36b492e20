// Package hosted_test checks what the toolset writes and reads against the openai npm package. It contacts no service.
package hosted_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/toolset"
	"github.com/mcpfunc/mcpfunc/client/toolset/hosted"
	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
	"github.com/mcpfunc/mcpfunc/server"
)

// A claim is that a value is of a TypeScript type.
type claim struct {
	Type  string `json:"type"`
	Value any    `json:"value"`
}

func verify(t *testing.T, want bool, claims ...claim) {
	t.Helper()
	if _, err := os.Stat("../node_modules/openai"); err != nil {
		rig.Missing(t, "openai is not installed; run `npm ci` in interop/")
	}
	input, err := json.Marshal(claims)
	if err != nil {
		t.Fatal(err)
	}
	cmd := rig.Command(t, "node", "testdata/check.mjs")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	var faults []string
	if err != nil || json.Unmarshal(output, &faults) != nil || len(faults) != len(claims) {
		t.Fatalf("check.mjs: %v\n%s", err, output)
	}
	for i, fault := range faults {
		if holds := fault == ""; holds != want {
			value, _ := json.Marshal(claims[i].Value)
			t.Errorf("%s is a %s: got %v, want %v. %s", value, claims[i].Type, holds, want, fault)
		}
	}
}

func TestWhatIsSent(t *testing.T) {
	const url = "https://example.com/mcp"
	filter, request := hosted.Filter{Names: []string{"a"}, ReadOnly: true}, hosted.Request{ID: "r"}
	claims := []claim{
		{"Tool", hosted.Tool{Label: "l", URL: url}},
		{"Tool", hosted.Tool{Label: "l", Tunnel: "t", Approval: hosted.Approval{Off: true}}},
		{"Tool", hosted.Tool{Label: "l", URL: url, Approval: hosted.Approval{Never: filter}}},
		{"Tool.Mcp", hosted.Tool{
			Label: "l", Description: "d", URL: url, Authorization: "k", Headers: map[string]string{"X-A": "b"},
			Allow: filter, Approval: hosted.Approval{Always: filter, Never: hosted.Filter{Names: []string{"b"}}}, DeferLoading: true,
		}},
		{"Tool", hosted.ToolSearch{}},
		{"ResponseInputItem", request.Approve()},
		{"ResponseInputItem", request.Reject("No.")},
	}
	for _, connector := range []hosted.Connector{
		hosted.Dropbox, hosted.Gmail, hosted.GoogleCalendar, hosted.GoogleDrive,
		hosted.MicrosoftTeams, hosted.OutlookCalendar, hosted.OutlookEmail, hosted.SharePoint,
	} {
		claims = append(claims, claim{"Tool.Mcp", hosted.Tool{Label: "l", Connector: connector}})
	}
	verify(t, true, claims...)
}

func TestWhatIsRead(t *testing.T) {
	const item = `{"type":"mcp_approval_request","id":"r","server_label":"l","name":"n","arguments":"{}"}`
	const response = `{"id":"resp","object":"response","created_at":1,"output":[` + item + `],"output_text":"","access_programs":null,
		"error":null,"incomplete_details":null,"instructions":null,"metadata":null,"model":"m","parallel_tool_calls":true,
		"temperature":null,"tool_choice":"auto","tools":[],"top_p":null}`
	stream := []string{
		`{"type":"response.output_item.added","sequence_number":1,"output_index":0,"item":` + item + `}`,
		`{"type":"response.output_item.done","sequence_number":2,"output_index":0,"item":` + item + `}`,
		`{"type":"response.completed","sequence_number":3,"response":` + response + `}`,
	}
	var claims []claim
	for declared, messages := range map[string][]string{"Response": {response}, "ResponseOutputItem": {item}, "ResponseStreamEvent": stream} {
		var got []hosted.Request
		for _, message := range messages {
			claims = append(claims, claim{declared, json.RawMessage(message)})
			requests, err := hosted.Requests([]byte(message))
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, requests...)
		}
		if want := []hosted.Request{{ID: "r", Label: "l", Name: "n", Arguments: "{}"}}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", declared, got, want)
		}
	}
	verify(t, true, claims...)
}

type outline struct {
	Title    string     `json:"title" jsonschema:"minLength=1"`
	Depth    int        `json:"depth" jsonschema:"default=2"`
	Due      *time.Time `json:"due"`
	Cover    []byte     `json:"cover,omitempty"`
	Parent   *outline   `json:"parent" doc:"What it is part of."`
	Sections []outline  `json:"sections,omitempty"`
}

func TestFunctionToolsAndStrictSchemas(t *testing.T) {
	s := server.New("ours")
	s.Tool(func(outline) {}, server.Name("draft"))
	set, err := toolset.Connect(t.Context(), toolset.Config{StrictSchemas: true, RequireAll: true, ConnectTimeout: time.Minute, Servers: []*toolset.Server{
		{Name: "ours", Transport: client.InMemory(s)},
		{Name: "everything", Transport: client.Stdio{Command: rig.Tool(t, "mcp-server-everything"), Env: []string{rig.Path()}, Stderr: t.Output()}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	tools, err := set.Tools(t.Context())
	if err != nil || len(tools) < 10 {
		t.Fatalf("got %d tools, %v", len(tools), err)
	}
	var claims []claim
	for _, tool := range tools {
		claims = append(claims, claim{"strict schema", tool.Parameters}, claim{"Tool", struct {
			Type string `json:"type"`
			toolset.Tool
		}{"function", tool}})
	}
	verify(t, true, claims...)

	// This server refuses null for an optional argument.
	result, err := set.Call(t.Context(), "everything__get-resource-links", json.RawMessage(`{"count":null}`))
	if err != nil || result.IsError {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestTheCheckCanFail(t *testing.T) {
	verify(t, false,
		claim{"Tool", json.RawMessage(`{"type":"mcp"}`)},
		claim{"Tool", json.RawMessage(`{"type":"mcp","server_label":"l","url":"u"}`)},
		claim{"Tool", json.RawMessage(`{"type":"mcp","server_label":"l","require_approval":{"never":{"tool_names":[1]}}}`)},
		claim{"Tool", hosted.Tool{Label: "l", Connector: "connector_fax"}},
		claim{"ResponseInputItem", json.RawMessage(`{"type":"mcp_approval_response","approval_request_id":"r","approve":"yes"}`)},
		claim{"NoSuchType", 1},
		claim{"strict schema", json.RawMessage(`{"type":"object","properties":{"a":{"type":"string"}}}`)},
	)
}
