package server_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/proxy"
)

func TestAnIntegerFromAHostThatRounds(t *testing.T) {
	everywhere(t, always, func(t *testing.T, r route) {
		s := newServer(t)
		s.Tool(func(in struct {
			IDs   []int64 `json:"ids,omitempty"`
			Text  string  `json:"text,omitempty"`
			Ratio float64 `json:"ratio,omitempty"`
		}) string {
			return fmt.Sprint(in)
		}, server.Name("get"))
		s.Tool(func(ctx *server.Context) (*protocol.CallToolResult, error) {
			return ctx.CallTool("get", map[string]any{"ids": []int64{1 << 53}})
		}, server.Name("nested"))

		c := r.connect(t, s, client.WithClientInfo(protocol.Implementation{Name: "claude-code", Version: "1"}))
		for arguments, want := range map[string]string{
			`{"ids":[9007199254740992]}`:                     "ids[0]: 9.007199254740992e+15 has lost digits; send all of them, in quotes",
			`{"ids":[1,-1834567890123456800]}`:               "ids[1]: -1.8345678901234568e+18 has lost digits",
			`{"text":1834567890123456800}`:                   "has lost digits",
			`{"ids":[1834567890123456789]}`:                  "[1834567890123456789]",
			`{"ids":["9007199254740993"]}`:                   "[9007199254740993]",
			`{"ids":[9007199254740991,1000000000000000000]}`: "[9007199254740991 1000000000000000000]",
			`{"text":"\" 9007199254740992"}`:                 `" 9007199254740992`,
			`{"ratio":1834567890123456800}`:                  "{[]  1.8345678901234568e+18}",
		} {
			mentions(t, say(t, c, "get", arguments), want)
		}
		mentions(t, say(t, c, "nested", "{}"), "[9007199254740992]")
		gateway := newServer(t)
		gateway.Mount("", proxy.New(client.InMemory(s)))
		c = r.connect(t, gateway, client.WithClientInfo(protocol.Implementation{Name: "claude-code", Version: "1"}))
		mentions(t, say(t, c, "get", `{"ids":[9007199254740992]}`), "has lost digits")
		mentions(t, say(t, r.connect(t, s), "get", `{"ids":[9007199254740992]}`), "[9007199254740992]")
	})
}

func TestAnAnswerFromAHostThatRounds(t *testing.T) {
	everywhere(t, protocol.Revision20250618, func(t *testing.T, r route) {
		s, gateway := newServer(t), newServer(t)
		s.Tool(func(ctx *server.Context) (string, error) {
			var form struct {
				ID int64 `json:"id"`
			}
			err := ctx.Elicit("Which?", &form)
			return fmt.Sprint(form.ID), err
		}, server.Name("pick"))
		gateway.Mount("", proxy.New(client.InMemory(s)))
		outer := newServer(t)
		outer.Mount("up", proxy.New(client.InMemory(s)))
		outer.Tool(func(ctx *server.Context) (*protocol.CallToolResult, error) { return ctx.CallTool("up_pick", nil) }, server.Name("pick"))
		answering := client.WithCallbacks(client.Callbacks{Elicit: func(context.Context, *protocol.ElicitParams) (*protocol.ElicitResult, error) {
			return &protocol.ElicitResult{Action: protocol.ElicitAccept, Content: []byte(`{"id":1834567890123456800}`)}, nil
		}})
		for _, s := range []*server.Server{s, gateway, outer} {
			mentions(t, say(t, r.connect(t, s, answering, client.WithClientInfo(protocol.Implementation{Name: "claude-code"})), "pick", "{}"), "has lost digits")
			equal(t, say(t, r.connect(t, s, answering), "pick", "{}"), "1834567890123456800")
		}
	})
}

func TestAJavaScriptClientIsKnownByItsUserAgent(t *testing.T) {
	s := newServer(t)
	s.Tool(func(id int64) string { return fmt.Sprint(id) }, server.Name("get"), server.Params("id"))
	url := serveHTTP(t, s)
	for agent, want := range map[string]string{"node": "has lost digits", "Bun/1.3.0": "has lost digits", "python-httpx/0.28": "1834567890123456800"} {
		c, err := client.Connect(t.Context(), client.HTTP{URL: url, Header: http.Header{"User-Agent": {agent}}})
		check(t, err)
		mentions(t, say(t, c, "get", `{"id":1834567890123456800}`), want)
		check(t, c.Close())
	}
}
