package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/internal/testkit/redistest"
	"github.com/mcpfunc/mcpfunc/internal/testkit/webtest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

type Report struct {
	Format  string         `json:"format,omitempty" jsonschema:"enum=table,enum=json"`
	Limit   *int           `json:"limit,omitempty"`
	Labels  []string       `json:"labels,omitempty"`
	Since   *time.Time     `json:"since,omitempty"`
	Every   time.Duration  `json:"every,omitempty"`
	PanelID string         `json:"panelId,omitempty"`
	Owner   int64          `json:"owner,omitempty"`
	Key     string         `json:"key,omitempty" jsonschema:"format=uuid"`
	Filter  map[string]int `json:"filter,omitzero"`
}

var reportSchema = handwritten.MustCompile(`{"type":"object","additionalProperties":false,"properties":{
	"format":{"enum":["table","json"]}, "limit":{"type":"integer"}, "labels":{"type":"array","items":{"type":"string"}},
	"since":{"type":"string","format":"date-time"}, "every":{"type":"string","minLength":1}, "panelId":{"type":"string"}, "owner":{"type":"integer"},
	"key":{"type":"string","format":"uuid"}, "filter":{"type":"object"}}}`)

// spellings has what the handler and the rules get for each, or after "!" the refusal.
var spellings = map[string]string{
	`"format":"JSON"`:                            `"format":"json"`,
	`"format":""`:                                ``,
	`"limit":""`:                                 ``,
	`"limit":"null"`:                             ``,
	`"labels":""`:                                ``,
	`"since":"null"`:                             ``,
	`"panelId":"null"`:                           `"panelId":"null"`,
	`"labels":"urgent"`:                          `"labels":["urgent"]`,
	`"since":"2026-05-04 09:00:00+02:00"`:        `"since":"2026-05-04T09:00:00+02:00"`,
	`"since":"2026/5/4 9:00 UTC"`:                `"since":"2026-05-04T09:00:00Z"`,
	`"since":"20260504T090000+0200"`:             `"since":"2026-05-04T09:00:00+02:00"`,
	`"since":"2026-05-04T09:00:00"`:              `!since: expected a date and time such as`,
	`"every":"PT5M"`:                             `"every":"5m0s"`,
	`"every":"1 day 2h"`:                         `"every":"26h0m0s"`,
	`"every":"P1M"`:                              `!every: expected a duration such as "1m30s" or "PT1M30S"`,
	`"key":"{0123456789ABCDEF0123456789abcdef}"`: `"key":"01234567-89AB-CDEF-0123-456789abcdef"`,
	`"panel_id":"a"`:                             `!panel_id: unknown key; did you mean panelId?`,
	`"filter":"[]"`:                              `"filter":{}`,
	`"owner":"1.8345678901234568e+18"`:           `!owner: `,
}

// jsonSpellings are those that text cannot have.
var jsonSpellings = map[string]string{
	`"labels":"a,b"`:                   `!labels: expected an array`,
	`"labels":7`:                       `"labels":["7"]`,
	`"filter":[]`:                      `"filter":{}`,
	`"panelId":1.8345678901234568e+18`: `!panelId: 1.8345678901234568e+18 has lost digits; send all of them, in quotes`,
	`"owner":1.8345678901234568e+18`:   `!owner: 1.8345678901234568e+18 has lost digits`,
	`"panelId":1834567890123456789`:    `"panelId":"1834567890123456789"`,
}

func TestSpellingsConvertAlikeEverywhere(t *testing.T) {
	s, judged := server.New("Test"), ""
	s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		judged = string(ctx.Request().Arguments())
		return next(ctx)
	})
	show := func(r Report) (string, error) {
		text, err := json.Marshal(r)
		return strings.Replace(string(text), fmt.Sprint(`"every":`, int64(r.Every)), fmt.Sprintf(`"every":"%v"`, r.Every), 1), err
	}
	s.Tool(show, server.Name("derived"), server.ReadOnly())
	s.Tool(show, server.Name("handwritten"), server.ReadOnly(), server.InputSchema(reportSchema))
	s.Prompt(show, server.Name("prompt"))
	c := servertest.Connect(t, s)
	judge := func(sent, want, got string) {
		t.Helper()
		if refusal, refused := strings.CutPrefix(want, "!"); refused {
			mentions(t, got, refusal)
		} else if got != "{"+want+"}" || judged != got {
			t.Errorf("for %s the handler got %s and middleware %s, want {%s}", sent, got, judged, want)
		}
	}
	for _, cases := range []map[string]string{spellings, jsonSpellings} {
		for sent, want := range cases {
			for _, tool := range []string{"derived", "handwritten"} {
				result, err := c.CallTool(t.Context(), tool, json.RawMessage("{"+sent+"}"))
				check(t, err)
				judge(tool+" "+sent, want, result.Content[0].(protocol.TextContent).Text)
			}
		}
	}
	for sent, want := range spellings {
		var arguments map[string]string
		check(t, json.Unmarshal([]byte("{"+sent+"}"), &arguments))
		if result, err := c.GetPrompt(t.Context(), "prompt", arguments); err != nil {
			judge("prompt "+sent, want, err.Error())
		} else {
			judge("prompt "+sent, want, result.Messages[0].Content.(protocol.TextContent).Text)
		}
	}
}

func TestABlankIsRefusedWhereItMightClear(t *testing.T) {
	s := server.New("Test")
	s.Tool(func(Report) {}, server.Name("derived"))
	s.Tool(func(Report) {}, server.Name("handwritten"), server.InputSchema(reportSchema))
	s.Tool(func(server.Nullable[int]) {}, server.Name("patch"), server.Params("limit"))
	c := servertest.Connect(t, s)
	for _, tool := range []string{"derived", "handwritten"} {
		equal(t, c.CallError(tool, servertest.Args{"limit": ""}), `Invalid arguments: limit: "" is not a value here; leave the key out to give none`)
		c.Call(tool, servertest.Args{"panelId": ""})
	}
	mentions(t, c.CallError("patch", servertest.Args{"limit": "null"}), "leave the key out", "or send null to clear it")
}

// A Folded reads any case, with no help from the schema.
type Folded string

func (f *Folded) UnmarshalText(text []byte) error {
	*f = Folded(strings.ToLower(string(text)))
	return nil
}
func (f Folded) MarshalText() ([]byte, error) { return []byte(f), nil }

func TestRulesJudgeWhatTheHandlerWillGet(t *testing.T) {
	type target struct {
		Env    string `json:"env" jsonschema:"enum=dev,enum=prod,default=prod"`
		Region Folded `json:"region,omitempty"`
	}
	s, judged := server.New("Test"), ""
	guard := server.Guard(func(ctx *server.Context) error {
		env, _ := ctx.Request().Variable("env")
		judged = string(ctx.Request().Arguments()) + env + " " + member(string(ctx.Request().Params()), "arguments")
		return nil
	})
	s.Tool(func(target) {}, server.Name("deploy"), server.AllowUnknownArguments(), guard)
	s.Resource("Env://{env}", func(t target) string { return t.Env }, guard)
	c := servertest.Connect(t, s)
	for sent, want := range map[string]string{
		`{"env":"PROD","region":"EU"}`: `{"env":"prod","region":"eu"}`,
		`{}`:                           `{"env":"prod"}`,
		`{"Env":"dev","note":1.50}`:    `{"note":1.50,"env":"prod"}`, // encoding/json would take Env for env
	} {
		c.Call("deploy", json.RawMessage(sent))
		equal(t, judged, want+" "+sent)
	}
	equal(t, c.Read("env://PROD")+" "+judged, "prod prod ")
}

func TestAnEmptyArrayIsAnEmptyObject(t *testing.T) {
	s := newServer(t)
	s.Tool(greet, server.Name("greet"))
	s.Prompt(returning("Hi."), server.Name("hi"))
	w := open(t, s, protocol.Latest)
	w.write(strings.ReplaceAll(request(protocol.Latest, 1, "tools/call", `"name":"greet"`, `"arguments":{}`), "{}", "[]"))
	mentions(t, w.next(), "input_required")
	w.send(2, "prompts/get", `"name":"hi"`, `"arguments":[]`)
	mentions(t, w.next(), "Hi.")
	old := open(t, s, handshake)
	old.write(`{"jsonrpc":"2.0","id":3,"method":"tools/list","params":[]}`)
	mentions(t, old.next(), `"name":"greet"`)
}

func TestBothLoopbacksAreServed(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	s, port, done := server.New("Test"), webtest.FreePort(t), make(chan error)
	go func() { done <- s.ListenAndServe(ctx, ":"+port) }()
	defer func() { stop(); check(t, <-done) }()
	post := func(host, revision, body string) (int, string) {
		r, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+net.JoinHostPort(host, port)+"/mcp", strings.NewReader(body))
		check(t, err)
		r.Header, r.Close = http.Header{"Content-Type": {"application/json"}, "Mcp-Protocol-Version": {revision}}, true
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			return 0, ""
		}
		defer response.Body.Close()
		return response.StatusCode, response.Header.Get("Mcp-Session-Id")
	}
	redistest.Eventually(t, "the server listens", func() bool { status, _ := post("127.0.0.1", "", "{}"); return status != 0 })
	if probe, err := new(net.ListenConfig).Listen(ctx, "tcp", "[::1]:0"); err != nil {
		t.Skip("this machine has no IPv6 loopback")
	} else {
		probe.Close()
	}
	status, session := post("::1", "2025-11-25", initialize(handshake))
	equal(t, fmt.Sprint(status, session != ""), "200 true")
}

func TestInitializeIsNegotiatedByItsBody(t *testing.T) {
	web := hosted(t, newServer(t))
	opened := web.with("Mcp-Protocol-Version", string(protocol.Latest)).post(initialize(protocol.Revision20251125))
	mentions(t, opened.String(), "200", `"protocolVersion":"2025-11-25"`)
	joined := web.with("Mcp-Session-Id", opened.Header.Get("Mcp-Session-Id"), "Mcp-Protocol-Version", "2025-11-25, 2025-11-25")
	mentions(t, joined.post(ping).String(), "200", `"result":{}`)
}
