package hosted_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/client/toolset/hosted"
)

func TestEncoding(t *testing.T) {
	for _, test := range []struct {
		value any
		want  string
	}{
		{hosted.Tool{Label: "a", Tunnel: "t"}, `{"type":"mcp","server_label":"a","tunnel_id":"t","require_approval":"always"}`},
		{
			&hosted.Tool{Label: "a", Connector: hosted.Gmail, Authorization: "k", Allow: hosted.Filter{ReadOnly: true}, Approval: hosted.Approval{Off: true}, DeferLoading: true},
			`{"type":"mcp","server_label":"a","connector_id":"connector_gmail","authorization":"k","allowed_tools":{"read_only":true},"defer_loading":true,"require_approval":"never"}`,
		},
		{hosted.ToolSearch{}, `{"type":"tool_search"}`},
		{hosted.Request{ID: "r"}.Approve(), `{"type":"mcp_approval_response","approval_request_id":"r","approve":true}`},
	} {
		if got, err := json.Marshal(test.value); string(got) != test.want {
			t.Errorf("got %s, %v; want %s", got, err, test.want)
		}
	}
}

func TestMistakesDoNotEncode(t *testing.T) {
	x := hosted.Filter{Names: []string{"x"}}
	for _, test := range []struct {
		value any
		want  string
	}{
		{hosted.Tool{Tunnel: "t"}, "Label"},
		{hosted.Tool{Label: "a"}, "exactly one"},
		{hosted.Tool{Label: "a", Tunnel: "t", Connector: hosted.Gmail}, "exactly one"},
		{hosted.Tool{Label: "a", URL: "example.com/mcp"}, "absolute"},
		{hosted.Tool{Label: "a", Tunnel: "t", Approval: hosted.Approval{Off: true, Always: x}}, "is Off"},
		{hosted.Tool{Label: "a", Tunnel: "t", Approval: hosted.Approval{Always: x, Never: x}}, "in both"},
		{hosted.Tool{Label: "a", Tunnel: "t", Allow: hosted.Filter{Names: []string{}}}, "empty list"},
		{hosted.Tool{Label: "a", Tunnel: "t", Approval: hosted.Approval{Never: hosted.Filter{Names: []string{}}}}, "empty list"},
		{hosted.Answer{Approve: true}, "RequestID"},
	} {
		if _, err := json.Marshal(test.value); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, want an error with %q", test.value, err, test.want)
		}
	}
}

func TestRequests(t *testing.T) {
	const item = `{"type":"mcp_approval_request","id":"r","server_label":"a","name":"x","arguments":"{\"n\":1}"}`
	const response = `{"object":"response","output":[{"type":"tool_search_call","arguments":{}},` + item + `,` + item + `]}`
	request := hosted.Request{ID: "r", Label: "a", Name: "x", Arguments: `{"n":1}`}
	for data, count := range map[string]int{
		item:     1,
		response: 2,
		`{"type":"response.output_item.done","item":` + item + `}`:  1,
		`{"type":"response.output_item.added","item":` + item + `}`: 0,
		`{"type":"response.completed","response":` + response + `}`: 0,
		`{"type":"response.output_item.done"}`:                      0,
		`{"type":"mcp_call","output":"text"}`:                       0,
		`[DONE]`:                                                    0,
	} {
		if got, err := hosted.Requests([]byte(data)); err != nil || !slices.Equal(got, slices.Repeat([]hosted.Request{request}, count)) {
			t.Errorf("%s: got %v, %v; want %d requests", data, got, err, count)
		}
	}
	for _, data := range []string{``, `data: {}`, `[]`, `{"output":7}`, `{"type":"mcp_approval_request"}`, `{"type":"mcp_approval_request","id":7}`, item[:30]} {
		if got, err := hosted.Requests([]byte(data)); err == nil {
			t.Errorf("%s: got %v, want an error", data, got)
		}
	}
}
