package clients

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

type args = map[string]any

// A route is one way to reach a peer, and the revision that must come of it.
type route struct {
	name      string
	transport client.Transport
	pinned    protocol.Revision
	want      protocol.Revision
}

var callbacks = client.Callbacks{
	Elicit: func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
		return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: json.RawMessage(`{"name":"Ada"}`)}, nil
	},
	Sample: func(context.Context, *protocol.CreateMessageParams) (*protocol.CreateMessageResult, error) {
		return &protocol.CreateMessageResult{Model: "none", Content: protocol.Blocks{protocol.TextContent{Text: "Forty-two"}}}, nil
	},
	Roots: func(context.Context) ([]protocol.Root, error) { return []protocol.Root{{URI: "file:///shelf"}}, nil },
}

func (r route) connect(t *testing.T) *client.Client {
	t.Helper()
	c, err := client.Connect(t.Context(), r.transport, client.WithRevision(r.pinned),
		client.WithCallbacks(callbacks), client.WithTimeout(20*time.Second))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	if got := c.Server(); got.Revision != r.want || got.Name == "" {
		t.Fatalf("connected to %q on %s, want %s", got.Name, got.Revision, r.want)
	}
	if err := c.Ping(t.Context()); err != nil {
		t.Error(err)
	}
	return c
}

func TestServerEverything(t *testing.T) {
	program := rig.Tool(t, "mcp-server-everything")
	serve := func(transport, path string) string {
		port := rig.FreePort(t)
		cmd := rig.Command(t, "node", "--require", "./testdata/loopback.cjs", program, transport)
		cmd.Env = append(cmd.Env, "PORT="+port)
		rig.Serve(t, cmd, port)
		return "http://127.0.0.1:" + port + path
	}
	streamable, sse := serve("streamableHttp", "/mcp"), serve("sse", "/sse")
	for _, r := range []route{
		{"stdio", client.Stdio{Command: program, Env: []string{rig.Path()}, Stderr: io.Discard}, "", protocol.LatestHandshake},
		{"HTTP", client.HTTP{URL: streamable}, "", protocol.LatestHandshake},
		{"HTTP pinned", client.HTTP{URL: streamable}, protocol.Revision20250618, protocol.Revision20250618},
		{"SSE", client.SSE{URL: sse}, "", protocol.LatestHandshake},
		{"SSE found from HTTP", client.HTTP{URL: sse}, "", protocol.LatestHandshake},
	} {
		t.Run(r.name, func(t *testing.T) { useEverything(t, r.connect(t)) })
	}
}

func useEverything(t *testing.T, c *client.Client) {
	ctx := t.Context()
	wantText(t, c, "echo", args{"message": "héllo"}, "héllo")
	wantText(t, c, "trigger-elicitation-request", nil, "Ada")
	wantText(t, c, "trigger-sampling-request", args{"prompt": "?"}, "Forty-two")
	wantText(t, c, "get-roots-list", nil, "file:///shelf")
	wantProgress(t, c, "trigger-long-running-operation", args{"duration": 0.15, "steps": 3})

	weather, err := client.Call[struct {
		Conditions string `json:"conditions"`
	}](ctx, c, "get-structured-content", args{"location": "Chicago"})
	if err != nil || weather.Conditions == "" {
		t.Errorf("structured content: %+v, %v", weather, err)
	}
	if _, err := client.Call[string](ctx, c, "get-sum", args{"a": "one"}); !errors.Is(err, client.ErrTool) {
		t.Errorf("bad arguments: %v, want ErrTool", err)
	}
	picture, err := c.CallTool(ctx, "get-tiny-image", nil)
	if err != nil || !slices.ContainsFunc(picture.Content, func(block protocol.Content) bool {
		image, _ := block.(protocol.ImageContent)
		return strings.HasPrefix(string(image.Data), "\x89PNG")
	}) {
		t.Errorf("image: %+v, %v", picture, err)
	}
	if templates, err := client.Collect(c.ResourceTemplates(ctx)); err != nil || len(templates) == 0 {
		t.Errorf("templates: %v, %v", templates, err)
	}
	resources, err := client.Collect(c.Resources(ctx))
	if err != nil || len(resources) == 0 {
		t.Fatalf("resources: %v, %v", resources, err)
	}
	wantResource(t, c, resources[0].URI, "#")
	wantPrompt(t, c, "args-prompt", "city", "Oslo")
	wantCompletion(t, c, "completable-prompt", "department", "Eng", "Engineering")
	wantUpdate(t, c, resources[0].URI, "toggle-subscriber-updates")
	wantText(t, c, "toggle-subscriber-updates", nil, "Stopped")
	if err := c.SetLogLevel(ctx, protocol.LogDebug); err != nil {
		t.Error(err)
	}
}

func TestGoSDK(t *testing.T) {
	program := rig.Build(t, "./sdkserver")
	serve := func(transport string) string {
		port := rig.FreePort(t)
		rig.Serve(t, rig.Command(t, program, "-transport", transport, "-port", port), port)
		return "http://127.0.0.1:" + port
	}
	stdio, stateful := client.Stdio{Command: program}, client.HTTP{URL: serve("stateful")}
	routes := []route{
		{"stdio", stdio, "", protocol.Latest},
		{"stateless HTTP", client.HTTP{URL: serve("stateless")}, "", protocol.Latest},
		{"stateful HTTP", stateful, "", protocol.LatestHandshake},
		{"SSE", client.SSE{URL: serve("sse")}, "", protocol.LatestHandshake},
	}
	for _, r := range protocol.Revisions()[1:] {
		routes = append(routes, route{"stdio " + string(r), stdio, r, r}, route{"HTTP " + string(r), stateful, r, r})
	}
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) {
			c := r.connect(t)
			wantText(t, c, "route", args{"region": "Troms\u00f8"}, "Troms\u00f8") // before any list has shown its header
			if tools, err := client.Collect(c.Tools(t.Context())); err != nil || len(tools) != 5 {
				t.Errorf("%d tools, %v; want 5 over three pages", len(tools), err)
			}
			if got, err := client.Call[map[string]int](t.Context(), c, "add", args{"a": 2, "b": 3}); err != nil || got["sum"] != 5 {
				t.Errorf("add: %v, %v", got, err)
			}
			if r.want >= protocol.Revision20250618 {
				wantText(t, c, "ask", nil, "Hello, Ada")
			}
			wantProgress(t, c, "count", nil)
			wantResource(t, c, "note://today", "buy milk")
			wantPrompt(t, c, "greet", "name", "Ada")
			wantCompletion(t, c, "greet", "name", "A", "Ada")
			wantUpdate(t, c, "note://today", "touch")
		})
	}
}

func wantText(t *testing.T, c *client.Client, tool string, arguments args, want string) {
	t.Helper()
	if got, err := client.Call[string](t.Context(), c, tool, arguments); err != nil || !strings.Contains(got, want) {
		t.Errorf("%s: %q, %v; want %q", tool, got, err, want)
	}
}

func wantProgress(t *testing.T, c *client.Client, tool string, arguments args) {
	t.Helper()
	var steps []float64
	_, err := c.CallTool(t.Context(), tool, arguments, client.OnProgress(func(p protocol.ProgressParams) { steps = append(steps, p.Progress) }))
	if err != nil || !slices.Equal(steps, []float64{1, 2, 3}) {
		t.Errorf("%s: progress %v, %v", tool, steps, err)
	}
}

func wantResource(t *testing.T, c *client.Client, uri, want string) {
	t.Helper()
	if got, err := c.ReadResource(t.Context(), uri); err != nil || !strings.Contains(got.Contents[0].Text, want) {
		t.Errorf("%s: %+v, %v; want %q", uri, got, err, want)
	}
}

func wantPrompt(t *testing.T, c *client.Client, name, argument, value string) {
	t.Helper()
	prompts, err := client.Collect(c.Prompts(t.Context()))
	if err != nil || !slices.ContainsFunc(prompts, func(p protocol.Prompt) bool { return p.Name == name }) {
		t.Errorf("prompts: %v, %v; want %s", prompts, err, name)
	}
	got, err := c.GetPrompt(t.Context(), name, map[string]string{argument: value})
	if err != nil || !strings.Contains(got.Messages[0].Content.(protocol.TextContent).Text, value) {
		t.Errorf("%s: %+v, %v", name, got, err)
	}
}

func wantCompletion(t *testing.T, c *client.Client, prompt, argument, typed, want string) {
	t.Helper()
	got, err := c.Complete(t.Context(), protocol.CompleteParams{
		Ref:      protocol.CompleteRef{Type: protocol.RefPrompt, Name: prompt},
		Argument: protocol.CompleteArgument{Name: argument, Value: typed},
	})
	if err != nil || !slices.Equal(got.Completion.Values, []string{want}) {
		t.Errorf("completing %q: %+v, %v", typed, got, err)
	}
}

func wantUpdate(t *testing.T, c *client.Client, uri, tool string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	events, err := c.Listen(ctx, protocol.Filter{URIs: []string{uri}})
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, c, tool, nil, "")
	if got := <-events; got != (subscriptions.Event{Kind: subscriptions.ResourceUpdated, Key: uri}) {
		t.Errorf("event %+v, want an update of %s", got, uri)
	}
}
