package server_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
)

func returning[T any](value T) func() T { return func() T { return value } }

var (
	png   = protocol.ImageContent{Data: []byte("\x89PNG\r\n\x1a\n")}
	hello = protocol.TextContent{Text: "hello"}
)

func TestToolResults(t *testing.T) {
	type lists struct {
		Slice []int
		Map   map[string]int
	}
	for want, fn := range map[string]any{
		`"content":[],"resultType"`:                         func() {},
		`"content":[],`:                                     func() error { return nil },
		`[{"type":"text","text":"red"}],"resultType"`:       returning(Colour("red")),
		"\"text\":\"a\uFFFDb\"":                             returning("a\xffb"),
		`"text":"{\"x\":1}"}],"structuredContent":{"x":1}`:  returning(&Point{X: 1}),
		`"structuredContent":{"a":1}`:                       returning(map[string]int{"a": 1}),
		`"structuredContent":{"Slice":[],"Map":{}}`:         returning(lists{}),
		`"structuredContent":{"result":[]}`:                 returning([]int(nil)),
		`"structuredContent":{"result":"9007199254740993"}`: returning(int64(9007199254740993)),
		`"structuredContent":{"result":"1m30s"}`:            returning(90 * time.Second),
		`"mimeType":"image/png"}]`:                          returning(png),
		`"text":"hello"},{"type":"image"`:                   returning([]protocol.Content{hello, &png}),
		`{"type":"resource","resource":{"uri":"a://b"`:      returning([]protocol.ResourceContents{{URI: "a://b"}}),
		`"text":"hello"}],"isError":true`:                   returning(&protocol.CallToolResult{Content: protocol.Blocks{hello}, IsError: true}),
		`Internal error|"isError":true|!structured`:         returning((*Point)(nil)),
		`Internal error|isError`:                            returning([]protocol.Content{nil}),
		`isError|Internal error`:                            returning(protocol.CallToolResult{StructuredContent: json.RawMessage("{")}),
		`isError|!"result":{"content":[]`:                   returning[any](&protocol.CallToolResult{}),
		`isError|!text/plain`:                               returning(protocol.ImageContent{Data: []byte("<svg/>")}),
		`isError|!purple`:                                   returning(struct{ C Colour }{"purple"}),
	} {
		s := newServer(t)
		s.Tool(fn, server.Name("x"))
		mentions(t, open(t, s, protocol.Latest).call(1, "x"), strings.Split(want, "|")...)
	}
}

func TestResourceResults(t *testing.T) {
	shared := &protocol.ReadResourceResult{Contents: []protocol.ResourceContents{{Text: "whole"}}}
	for want, fn := range map[string]any{
		`{"uri":"a://b","mimeType":"text/plain","text":"hi"}],"ttlMs":0,"cacheScope":"private"`: returning("hi"),
		`"mimeType":"application/octet-stream","blob":"AQI="`:                                   returning([]byte{1, 2}),
		`"blob":""`: returning([]byte(nil)),
		`"mimeType":"application/json","text":"{\"x\":1}"`: returning(Point{X: 1}),
		`"mimeType":"application/json","text":"[1,2]"`:     returning([]int{1, 2}),
		`"mimeType":"application/json","text":"{\"a\":1}"`: returning(json.RawMessage(`{"a": 1}`)),
		`"mimeType":"image/png","blob"`:                    returning(png),
		`{"uri":"a://c","text":"other"}`:                   returning(protocol.ResourceContents{URI: "a://c", Text: "other"}),
		`{"uri":"a://b","text":"whole"}`:                   returning(shared),
		`"message":"Resource not found: a://b"`:            returning((*Point)(nil)),
	} {
		s := newServer(t)
		s.Resource("a://b", fn)
		w := open(t, s, protocol.Latest)
		w.send(1, "resources/read", `"uri":"a://b"`)
		mentions(t, w.next(), want)
	}
	equal(t, shared.Contents[0].URI, "")
}

func TestPromptResults(t *testing.T) {
	reply := protocol.PromptMessage{Role: protocol.RoleAssistant, Content: hello}
	for want, fn := range map[string]any{
		`"description":"D","messages":[{"role":"user","content":{"type":"text","text":"hi"}}]`: returning("hi"),
		`"text":"hello"}},{"role":"user","content":{"type":"image"`:                            returning(protocol.Blocks{hello, png}),
		`[{"role":"assistant"`:            returning([]protocol.PromptMessage{reply}),
		`"description":"Own","messages":`: returning(protocol.GetPromptResult{Description: "Own"}),
	} {
		s := newServer(t)
		s.Prompt(fn, server.Name("x"), server.Description("D"))
		w := open(t, s, protocol.Latest)
		w.send(1, "prompts/get", `"name":"x"`)
		mentions(t, w.next(), want)
	}
}

func TestPromptArgumentsAreConverted(t *testing.T) {
	s := newServer(t)
	s.Prompt(func(words int, formal *bool) string { return fmt.Sprint(words, formal != nil) }, server.Name("x"), server.Params("words", "formal"))
	w := open(t, s, protocol.Latest)
	for arguments, want := range map[string]string{
		`{"words":"5","formal":"true"}`: "5 true", `{"words":5,"formal":""}`: "5 false",
		`{"words":"many"}`: `-32602|words`, `{"word":"5"}`: "-32602|unknown key", `[1]`: "must be an object",
	} {
		w.send(1, "prompts/get", `"name":"x","arguments":`+arguments)
		mentions(t, w.next(), strings.Split(want, "|")...)
	}
}

func TestHandWrittenSchemas(t *testing.T) {
	const text = `{"type":"object","properties":{"x":{"type":"integer","maximum":5}},"required":["x"]}`
	document := handwritten.MustCompile(text)
	s := newServer(t)
	s.Lifespan(returning(Name{}))
	s.Tool(func(raw json.RawMessage) string { return string(raw) }, server.Name("in"), server.InputSchema(document))
	s.Tool(func(p Point) Point { return p }, server.Name("out"), server.OutputSchema(document), server.AllowUnknownArguments())
	c := direct.connect(t, s)
	tools, err := client.Collect(c.Tools(t.Context()))
	check(t, err)
	equal(t, string(tools[0].InputSchema)+string(tools[1].OutputSchema), text+text)
	equal(t, say(t, c, "in", `{"x":"5"}`), `{"x":5}`)
	mentions(t, say(t, c, "in", `{"x":6}`), "isError: Invalid arguments")
	equal(t, say(t, c, "out", `{"x":5,"z":1}`), `{"x":5}`)
	mentions(t, say(t, c, "out", `{"x":6}`), "isError: Internal error")
}

func TestOnlyErrorsMeantForTheCallerReachIt(t *testing.T) {
	const secret = "postgres://user:hunter2@db"
	everywhere(t, always, func(t *testing.T, r route) {
		var log logbook
		s := newServer(t, log.setting())
		upstream := direct.connect(t, newServer(t))
		fail := func(ctx *server.Context, how Name) (string, error) {
			switch how.Name {
			case "public":
				return "", fmt.Errorf("%s: %w", secret, server.Errorf("Out of stock."))
			case "coded":
				return "", fmt.Errorf("%s: %w", secret, protocol.Errorf(1234, "Coded."))
			case "upstream":
				_, err := upstream.CallTool(ctx, "hunter2", nil)
				return "", err
			case "panic":
				panic(secret)
			}
			return "", errors.New(secret)
		}
		s.Tool(fail, server.Name("fail"))
		s.Resource("fail://{name}", fail)
		c := r.connect(t, s)
		equal(t, say(t, c, "fail", `{"name":"public"}`), "isError: Out of stock.")
		equal(t, say(t, c, "fail", `{"name":"coded"}`), "1234: Coded.")
		equal(t, read(t, c, "fail://public"), "-32602: Out of stock.")
		equal(t, log.String(), "")
		for want, got := range map[string]string{
			"isError: Internal error": say(t, c, "fail", `{"name":"plain"}`),
			"isError: Internal":       say(t, c, "fail", `{"name":"upstream"}`),
			"-32603: Internal error":  say(t, c, "fail", `{"name":"panic"}`),
			"-32603: Internal":        read(t, c, "fail://plain"),
		} {
			mentions(t, got, want, "!hunter2")
			mentions(t, regexp.MustCompile(`reference=`+got[len(got)-10:len(got)-2]+`.*`).FindString(log.String()), "hunter2")
		}
		mentions(t, &log, "server.Errorf", "results_test.go")
	})
}

func TestErrorDetailsShowEverything(t *testing.T) {
	s := newServer(t, server.WithErrorDetails())
	s.Tool(func() error { return errors.New("disk full") }, server.Name("x"))
	mentions(t, say(t, direct.connect(t, s), "x", "{}"), "disk full")
}

func TestTemplates(t *testing.T) {
	type query struct {
		BookID int
		Limit  int     `json:"limit" jsonschema:"default=10"`
		Sort   *Colour `json:"sort"`
	}
	s := newServer(t)
	echo := func(text string) string { return text }
	s.Resource("a://one/{x}", echo, server.Params("x"))
	s.Resource("a://one/fixed", returning("the fixed one"))
	s.Resource("a://any/{+x}", echo, server.Params("x"))
	s.Resource("a://raw/{+x}", echo, server.Params("x"), server.AllowUnsafePaths())
	s.Resource("a://café noir/{x}", echo, server.Params("x"))
	s.Resource("a://tags{?x}", func(x ...string) string { return fmt.Sprintf("%q", x) }, server.Params("x"))
	mentions(t, s.AddResource("a://one/{y}", echo, server.Params("y")), "same URIs as a://one/{x}")
	mentions(t, s.AddResource("a://one/%66ixed", returning("")), "same URIs as a://one/fixed")
	s.Resource("a://loose{?x}", func(x *string) string { return *x }, server.Params("x"), server.AllowUnknownArguments())
	s.Resource("a://doc{.x}", echo, server.Params("x"))
	s.Resource("a://list{/x*}", func(x []int) string { return fmt.Sprint(x) }, server.Params("x"))
	s.Resource("a://books/{book_id}{?limit,sort}", func(q query) string { return fmt.Sprint(q.BookID, q.Limit, q.Sort != nil) })
	c := direct.connect(t, s)
	for uri, want := range map[string]string{
		"a://one/a%20b%2520": "a b%20", "a://one/fixed": "the fixed one", "a://any/a/b": "a/b", "a://any/v1..v2": "v1..v2",
		"a://raw/../x": "../x", "a://doc.md": "md", "a://list/1/2": "[1 2]", "a://list": "[]",
		"a://one/fix%65d": "the fixed one", "a://caf%c3%a9%20noir/1": "1", "a://café noir/2": "2",
		"a://tags?x=a,b%2Cc": `["a" "b,c"]`, "a://tags?x=a": `["a"]`, "a://one/a,b": "a,b",
		"a://loose?v=2&x=1": "1", "a://books/7?": "7 10 false", "a://books/7": "7 10 false", "a://books/7?sort=red&limit=2": "7 2 true",
	} {
		equal(t, read(t, c, uri), want)
	}
	for uri, want := range map[string]string{
		"a://one/a/b": "not found", "a://any/../x": "Invalid URI", "a://any/%2e%2e/x": "Invalid URI", "a://one/%2Fetc": "Invalid URI",
		"a://books/7?limits=2": `unknown query key "limits"; the valid keys are limit, sort`,
		"a://one/a%00":         "Invalid URI", "a://one/%%34%31": "not found", "a://tags?x=a,..%2F..": "Invalid URI", "a://books/seven": "BookID", "a://books/7?sort=blue": "sort",
		"a://one/" + strings.Repeat("x", 40_000): "limit of 32768 bytes",
	} {
		mentions(t, read(t, c, uri), "-32602", want)
	}
}

func TestCompletion(t *testing.T) {
	everywhere(t, protocol.Revision20250618, func(t *testing.T, r route) {
		s := newServer(t)
		s.Lifespan(returning(150))
		s.Resource("a://{colour}/{shadeName}", func(Colour, string) string { return "" }, server.Params("colour", "shade_name"),
			server.Complete("shadeName", func(typed string, filled map[string]string, count server.Dep[int]) (shades []string) {
				for i := range count.Value {
					shades = append(shades, fmt.Sprint(filled["colour"], typed, i))
				}
				return shades
			}))
		c := r.connect(t, s)
		complete := func(uri, name string) (*protocol.CompleteResult, error) {
			return c.Complete(t.Context(), protocol.CompleteParams{
				Ref: protocol.CompleteRef{Type: protocol.RefResource, URI: uri}, Argument: protocol.CompleteArgument{Name: name, Value: "gr"},
				Context: protocol.CompleteContext{Arguments: map[string]string{"colour": "red"}},
			})
		}
		for name, want := range map[string]string{
			"colour": `["green","grey"]`, "shadeName": `"redgr99"],"total":150,"hasMore":true`, "other": `"values":[]`,
		} {
			result, err := complete("a://{colour}/{shadeName}", name)
			check(t, err)
			mentions(t, asJSON(t, result.Completion), want)
		}
		_, err := complete("a://{other}", "other")
		mentions(t, failure(err), "-32602: Unknown resource template")
	})
}
