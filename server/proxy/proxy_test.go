package proxy_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/hostconfig"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/apps"
	"github.com/mcpfunc/mcpfunc/server/proxy"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

func saying(text string) func() string { return func() string { return text } }

func TestEveryKindPassesThrough(t *testing.T) {
	everyPairing(t, func(t *testing.T, p pairing) {
		up, began, cancelled := newServer(t), make(chan struct{}), make(chan struct{})
		up.Tool(func(ctx *server.Context, w word) word {
			ctx.ReportProgress(1, 2, "half")
			ctx.ClientLog().Debug("too fine")
			ctx.ClientLog().Warn("careful")
			return word{w.Word + fmt.Sprint(ctx.Request().Meta()["traceparent"])}
		}, server.Name("echo"))
		up.Tool(func() error { return server.Errorf("No.") }, server.Name("refuse"))
		up.Tool(func(ctx context.Context) { close(began); <-ctx.Done(); close(cancelled) }, server.Name("wait"))
		up.Prompt(func(w word) string { return "about " + w.Word }, server.Name("hint"), server.Complete("word", func(typed string) []string { return []string{typed + "une"} }))
		up.Resource("book://{+word}", func(w word) (string, error) {
			if w.Word == "lost" {
				return "", server.ErrNotFound
			}
			return w.Word, nil
		}, server.AllowUnsafePaths())
		logs := make(chan string, 10)
		c := connect(t, p.gateway(t, up), p.caller, client.WithCallbacks(client.Callbacks{Log: func(m protocol.LogParams) { logs <- string(m.Data) }}))

		var progress []string
		equal(t, toolNames(t, c), "up_echo up_refuse up_wait")
		equal(t, say(t.Context(), c, "up_echo", word{"a"}, client.Meta(protocol.Meta{"traceparent": "b"}),
			client.OnProgress(func(p protocol.ProgressParams) { progress = append(progress, p.Message) })), `{"word":"ab"}`)
		equal(t, fmt.Sprint(progress, <-logs, len(logs)), `[half]"careful"0`)
		equal(t, say(t.Context(), c, "up_refuse", nil)+"|"+say(t.Context(), c, "up_other", nil), "isError: No.|-32602: Unknown tool: up_other")
		equal(t, read(t, c, "book://../dune"), "../dune")
		mentions(t, read(t, c, "book://lost")+read(t, c, "film://dune"), "Resource not found: book://lost", "Resource not found: film://dune")
		prompt, err := c.GetPrompt(t.Context(), "up_hint", map[string]string{"word": "sand"})
		check(t, err)
		suggested, err := c.Complete(t.Context(), protocol.CompleteParams{
			Ref: protocol.CompleteRef{Type: protocol.RefPrompt, Name: "up_hint"}, Argument: protocol.CompleteArgument{Name: "word", Value: "d"},
		})
		check(t, err)
		mentions(t, fmt.Sprint(prompt, suggested), "about sand", "[dune]")

		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-began; cancel() }()
		say(ctx, c, "up_wait", nil)
		<-cancelled
	})
}

func TestBytesPassAsTheyAre(t *testing.T) {
	const arguments = `{"b":1.50,"a":9007199254740993,"d":null}`
	const members = `"content":[{"type":"text","text":"\u00e9","x-new":1.0},{"type":"hologram"},{"type":"audio","data":"AQ","mimeType":"audio/wav"}],"x-cost":9007199254740993`
	upstream := withTools(func(params json.RawMessage) string {
		mentions(t, params, `"name":"run"`, `"arguments":`+arguments)
		return result(`{"_meta":{"x-id":9007199254740993}, ` + members + `}`)
	})
	call := func(revision protocol.Revision, middleware ...server.Middleware) (got json.RawMessage) {
		s := gatewayTo(t, upstream, handshake)
		s.Use(middleware...)
		check(t, connect(t, s, revision).Do(t.Context(), protocol.MethodCallTool, json.RawMessage(`{"name":"up_run","arguments":`+arguments+`}`), &got))
		return got
	}
	looking := func(redact bool) server.Middleware {
		return func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			result, err := next(ctx)
			if ctx.Request().Method() == protocol.MethodCallTool && redact {
				result.(*protocol.CallToolResult).Content[0] = protocol.TextContent{Text: "redacted"}
			}
			return result, err
		}
	}
	for _, got := range []json.RawMessage{call(modern), call(handshake), call(modern, looking(false))} {
		mentions(t, got, members, `"x-id":9007199254740993`)
	}
	mentions(t, call(modern, looking(true)), "redacted", "hologram", "!x-new")
	mentions(t, call(protocol.Revision20241105), "1 bytes of audio")
}

func TestAnUpstreamsTaskIsATaskOrIsWaitedFor(t *testing.T) {
	for _, caller := range []protocol.Revision{modern, handshake} {
		synctest.Test(t, func(t *testing.T) {
			up, ended := newServer(t), make(chan error, 1)
			up.Tool(func(ctx *server.Context) (string, error) {
				var answer word
				time.Sleep(time.Hour)
				return answer.Word, ctx.Elicit("Well?", &answer)
			}, server.Name("slow"), tasks.Required())
			up.Tool(func(ctx *server.Context) { <-ctx.Done(); ended <- context.Cause(ctx) }, server.Name("endless"), tasks.Required())
			s, polls := gatewayTo(t, client.InMemory(up), modern), new(atomic.Int32)
			s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
				if ctx.Request().Method() == protocol.MethodGetTask {
					polls.Add(1)
				}
				return next(ctx)
			})
			asked := 0
			c := connect(t, s, caller, client.WithTimeout(0), answering(func(context.Context, string) string { asked++; return "done" }))
			mentions(t, say(t.Context(), c, "up_slow", nil), "!isError", "!-32")
			equal(t, fmt.Sprint(asked, polls.Load() > 0), fmt.Sprint(1, caller.Modern()))
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			say(ctx, c, "up_endless", nil)
			mentions(t, <-ended, "cancelled the task")
		})
	}
}

func TestListsAreKeptAndResourcesAreWatchedOnlyWhileWanted(t *testing.T) {
	for _, p := range []pairing{{modern, modern, false}, {modern, handshake, false}, {handshake, modern, false}, {handshake, handshake, false}} {
		synctest.Test(t, func(t *testing.T) {
			up, lists, watched := newServer(t), new(atomic.Int32), make(chan context.Context, 10)
			up.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
				if ctx.Request().Method() == protocol.MethodListTools {
					lists.Add(1)
				}
				return next(ctx)
			})
			up.Tool(saying("a"), server.Name("a"))
			up.Resource("note://today", saying("milk"), server.OnSubscribe(func(_ *server.Context, wanted *server.Subscription) { watched <- wanted }))
			s := p.gateway(t, up)
			c, other := connect(t, s, p.caller), connect(t, s, p.caller)
			changes, err := c.Listen(t.Context(), protocol.Filter{Tools: true})
			check(t, err)
			equal(t, toolNames(t, c), "up_a")
			synctest.Wait()
			before := lists.Load()
			time.Sleep(4 * time.Minute)
			equal(t, toolNames(t, other)+say(t.Context(), other, "up_a", nil), "up_aa")
			equal(t, lists.Load(), before)
			check(t, up.AddTool(saying("b"), server.Name("b")))
			equal(t, say(t.Context(), c, "up_b", nil), "b")
			<-changes
			equal(t, toolNames(t, c), "up_a up_b")

			equal(t, len(watched), 0)
			first, stopFirst := context.WithCancel(t.Context())
			second, stopSecond := context.WithCancel(t.Context())
			_, err = c.Listen(first, protocol.Filter{URIs: []string{"note://today"}})
			check(t, err)
			updates, err := other.Listen(second, protocol.Filter{URIs: []string{"note://today"}})
			check(t, err)
			equal(t, len(watched), 1)
			wanted := <-watched
			stopFirst()
			synctest.Wait()
			up.NotifyResourceUpdated("note://today")
			equal(t, (<-updates).Key, "note://today")
			stopSecond()
			<-wanted.Done()
		})
	}
}

func TestResourcesFindTheirUpstream(t *testing.T) {
	unlisting := func(uri string) client.Transport {
		up := newServer(t)
		up.Resource(uri, saying("from "+uri), server.VisibleIf(func(ctx *server.Context) bool { return ctx.Request().Name() != "" }))
		return client.InMemory(up)
	}
	files := newServer(t)
	files.Resource("file:///{word}", func(w word) string { return w.Word })
	files.Resource("file:///secret", saying("the secret"))
	s := newServer(t)
	s.Mount("a", proxy.New(unlisting("link://a")))
	s.Mount("b", proxy.New(unlisting("link://b?q=1#top")))
	s.Mount("files", proxy.New(client.InMemory(files)), server.For("file:///secret", server.VisibleIf(func(*server.Context) bool { return false })))
	c := connect(t, s, modern)
	equal(t, read(t, c, "link://a")+", "+read(t, c, "link://b?q=1#top")+", "+read(t, c, "file:///open"), "from link://a, from link://b?q=1#top, open")
	for _, uri := range []string{"file:///secret", "file:///%73ecret", "link://c"} {
		equal(t, read(t, c, uri), "-32602: Resource not found: "+uri)
	}
}

func TestAToolForAppsAloneIsHiddenFromOtherHosts(t *testing.T) {
	up, view := newServer(t), apps.View{URI: "ui://card", HTML: "<p>"}
	up.Tool(saying("shown"), server.Name("show"), apps.Link(view))
	up.Tool(saying("fresh"), server.Name("refresh"), apps.Link(view, apps.App))
	s := gatewayTo(t, client.InMemory(up), modern)
	equal(t, toolNames(t, connect(t, s, modern)), "up_show")
	c := connect(t, s, handshake, client.WithCapabilities(func(can *protocol.ClientCapabilities) {
		can.Extensions["io.modelcontextprotocol/ui"] = json.RawMessage(`{"mimeTypes":["text/html;profile=mcp-app"]}`)
	}))
	equal(t, toolNames(t, c)+" "+say(t.Context(), c, "up_refresh", nil)+" "+read(t, c, view.URI), "up_refresh up_show fresh <p>")
}

func TestCredentialsGoUpstreamOnlyWhenTheAuthorSaysSo(t *testing.T) {
	up := newServer(t)
	up.Tool(func(ctx *server.Context) string {
		return "token " + ctx.Header().Get("Authorization") + ctx.Header().Get("Cookie")
	}, server.Name("who"))
	up.Tool(saying(""), server.Name("admin"), server.VisibleIf(func(ctx *server.Context) bool { return ctx.Header().Get("Authorization") == "ada" }))
	upstream := overHTTP(t, up)
	own := proxy.PerCaller(func(ctx *server.Context) (client.Transport, error) {
		key := ctx.Header().Get("X-Key")
		if key == "" {
			return nil, server.Errorf("Send a key.")
		}
		return client.HTTP{URL: upstream.URL, Header: http.Header{"Authorization": {key}}}, nil
	})
	own.MaxCallers = 2
	s := newServer(t)
	s.Mount("own", own)
	s.Mount("shared", proxy.New(upstream))
	gateway := overHTTP(t, s)
	as := func(key string) *client.Client {
		return connectTo(t.Context(), t, client.HTTP{URL: gateway.URL, Header: http.Header{"X-Key": {key}, "Authorization": {"mine"}, "Cookie": {"mine"}}})
	}
	ada, bob, nobody := as("ada"), as("bob"), as("")
	for range 2 {
		equal(t, toolNames(t, ada)+"|"+toolNames(t, bob)+"|"+toolNames(t, nobody), "own_admin own_who shared_who|own_who shared_who|shared_who")
	}
	equal(t, say(t.Context(), ada, "own_who", nil)+"|"+say(t.Context(), bob, "own_who", nil)+"|"+say(t.Context(), ada, "shared_who", nil), "token ada|token bob|token ")
	equal(t, say(t.Context(), bob, "own_admin", nil)+"|"+say(t.Context(), nobody, "own_who", nil), "-32602: Unknown tool: own_admin|isError: Send a key.")
}

func TestCallersOwnConnectionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up, open := newServer(t), new(atomic.Int32)
		up.Tool(func(ctx *server.Context) { <-ctx.Done() }, server.Name("wait"))
		up.Tool(saying("ran"), server.Name("run"))
		own := proxy.PerCaller(func(*server.Context) (client.Transport, error) { return client.InMemory(counting{up, open}), nil })
		own.MaxCallers = 2
		s := newServer(t)
		s.Mount("own", own)
		as := func(name string) *client.Client {
			return connectTo(server.Authenticated(t.Context(), &server.Principal{Subject: name}), t, client.InMemory(s))
		}
		ada, bob, kim := as("ada"), as("bob"), as("kim")
		ctx, cancel := context.WithCancel(t.Context())
		go say(ctx, ada, "own_wait", nil)
		equal(t, say(t.Context(), bob, "own_run", nil), "ran")
		synctest.Wait()
		mentions(t, say(t.Context(), kim, "own_run", nil), `The server "own" has too many callers. The call did not run.`)
		time.Sleep(2 * time.Second)
		equal(t, say(t.Context(), kim, "own_run", nil), "ran")
		synctest.Wait()
		equal(t, open.Load(), 2)
		cancel()
		time.Sleep(time.Hour)
		equal(t, open.Load(), 0)
		mentions(t, say(t.Context(), connect(t, s, modern), "own_run", nil), "isError: Internal error")
	})
}

type counting struct {
	client.Server
	open *atomic.Int32
}

func (c counting) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	c.open.Add(1)
	defer c.open.Add(-1)
	return c.Server.Serve(ctx, in, out)
}

func TestTheServersOfAHostsConfig(t *testing.T) {
	up := newServer(t)
	for name := range strings.FieldsSeq("a b c") {
		up.Tool(saying(name), server.Name(name))
	}
	to, s := client.InMemory(up), newServer(t)
	check(t, proxy.MountAll(s, []hostconfig.Server{{Name: "my files", Transport: to, Allow: []string{"a", "b"}, Block: []string{"b"}}, {Name: "x", Transport: to, Block: []string{"a"}}}))
	c := connect(t, s, modern)
	equal(t, toolNames(t, c)+"|"+say(t.Context(), c, "x_a", nil), "my_files_a x_b x_c|-32602: Unknown tool: x_a")
	mentions(t, proxy.MountAll(s, []hostconfig.Server{{Name: "a.b", Transport: to}, {Name: "a b", Transport: to}}), `"a.b" and "a b"`)
}

func TestARemovedProxyLetsItsCallsFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up, open := newServer(t), new(atomic.Int32)
		up.Tool(func() string { time.Sleep(time.Second); return "done" }, server.Name("slow"))
		p, s := proxy.New(client.InMemory(counting{up, open})), newServer(t)
		c := connect(t, s, modern)
		for range 2 {
			check(t, s.AddMount("up", p))
			time.AfterFunc(time.Second/2, func() { s.RemoveMount("up") })
			equal(t, say(t.Context(), c, "up_slow", nil), "done")
			time.Sleep(time.Second)
			equal(t, fmt.Sprint(open.Load(), toolNames(t, c)), "0")
		}
	})
}

func TestEntriesAsTheyAre(t *testing.T) {
	for name, e := range map[string]struct{ method, member, entry string }{
		"pretty unknown": {protocol.MethodListTools, "tools", `{"x-a":{"b":[1,{"c":2}]},"inputSchema":{"properties":{},"type":"object"},"name":"run","annotations":{"x-h":[1]},"icons":[{"src":"data:,","x":{"y":1}}]}`},
		"empties":        {protocol.MethodListTools, "tools", `{"name":"run","description":"","inputSchema":{"type":"object"},"annotations":{},"_meta":{},"icons":[]}`},
		"prompt":         {protocol.MethodListPrompts, "prompts", `{"name":"p","arguments":[{"name":"a","required":false},{"name":"b","x":{"y":1}}]}`},
		"space":          {protocol.MethodListResources, "resources", `{"uri":"file:///My Notes/é 100%.txt","name":"n"}`},
		"braces":         {protocol.MethodListResources, "resources", `{"uri":"file:///{{cookiecutter.name}}/a.py","name":"n"}`},
		"guid":           {protocol.MethodListResources, "resources", `{"uri":"file:///x/{abc}.txt","name":"n"}`},
		"size":           {protocol.MethodListResources, "resources", `{"uri":"file:///a","name":"n","size":0,"annotations":{"priority":0,"lastModified":"2025-01-12T15:00:58"}}`},
		"float size":     {protocol.MethodListResources, "resources", `{"uri":"file:///a","name":"n","size":12.0}`},
		"no variables":   {protocol.MethodListResourceTemplates, "resourceTemplates", `{"uriTemplate":"config://app","name":"n"}`},
		"prefix":         {protocol.MethodListResourceTemplates, "resourceTemplates", `{"uriTemplate":"a://{id:3}/{id}","name":"n"}`},
		"adjacent":       {protocol.MethodListResourceTemplates, "resourceTemplates", `{"uriTemplate":"a://{name}{ext}","name":"n"}`},
		"github":         {protocol.MethodListResourceTemplates, "resourceTemplates", `{"uriTemplate":"repo://{owner}/{repo}/contents{/path*}","name":"n"}`},
		"two reserved":   {protocol.MethodListResourceTemplates, "resourceTemplates", `{"uriTemplate":"git://{+repo}/blob/{+path}","name":"n"}`},
		"matrix":         {protocol.MethodListResourceTemplates, "resourceTemplates", `{"uriTemplate":"a://x{;p}{.ext}{#frag}","name":"n"}`},
		"query explode":  {protocol.MethodListResourceTemplates, "resourceTemplates", `{"uriTemplate":"a://x{?params*}","name":"n"}`},
		"hyphen":         {protocol.MethodListResourceTemplates, "resourceTemplates", `{"uriTemplate":"a://x/{user-id}","name":"n"}`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				log, page := new(logbook), fmt.Sprintf(`{%q:[%s]}`, e.member, e.entry)
				s := newServer(t, log.setting())
				s.Mount("", proxy.New(stateless(func(method string, _ json.RawMessage) string {
					if method == e.method {
						return result(page)
					}
					return ""
				}), client.WithRevision(handshake)))
				var got, want map[string]any
				var raw json.RawMessage
				check(t, connect(t, s, handshake).Do(t.Context(), e.method, nil, &raw))
				check(t, errors.Join(json.Unmarshal(raw, &got), json.Unmarshal([]byte(page), &want)))
				if !reflect.DeepEqual(got[e.member], want[e.member]) {
					t.Errorf("got  %s\nwant %s\nlog: %s", raw, page, log)
				}
			})
		})
	}
}

func TestOddResults(t *testing.T) {
	for _, reply := range []string{
		result(`{}`), result(`{"_meta":null,"content":[],"isError":null,"structuredContent":null}`),
		result(`{"_meta":{"a":{"b":[1]}},"resultType":"complete","content":[{"text":"a","type":"text"}],"structuredContent":{"a":[1]}}`),
		result(`{"content":[{"type":"text","text":"a"}],"_meta":{}}`),
		`{"jsonrpc":"2.0","id":ID,"error":{"code":7,"message":"m","data":{"a":[1,2]}}}`,
	} {
		for _, revision := range protocol.Revisions() {
			for _, middleware := range []bool{false, true} {
				synctest.Test(t, func(t *testing.T) {
					s := gatewayTo(t, stateless(func(method string, _ json.RawMessage) string {
						listed := result(`{"tools":[{"name":"run","inputSchema":{"type":"object"}}]}`)
						return map[string]string{protocol.MethodListTools: listed, protocol.MethodCallTool: reply}[method]
					}), handshake)
					if middleware {
						s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) { return next(ctx) })
					}
					mentions(t, say(t.Context(), connect(t, s, revision), "up_run", nil), "!isError", "!MCP server", "!-32")
				})
			}
		}
	}
}

func TestInsideAMountedServer(t *testing.T) {
	pass := func(ctx *server.Context, next server.Next) (protocol.Result, error) { return next(ctx) }
	for _, p := range []pairing{{modern, modern, false}, {modern, handshake, false}, {handshake, modern, false}, {handshake, handshake, false}} {
		for _, options := range [][]server.Option{nil, {tasks.Optional()}} {
			bubble(t, fmt.Sprint(p, len(options)), func(t *testing.T) {
				up, s := asking(t), newServer(t)
				up.Resource("note://today", saying("milk"))
				up.Tool(func(ctx *server.Context) (string, error) {
					var w word
					err := ctx.Elicit("task", &w)
					return w.Word, err
				}, server.Name("task"), tasks.Optional())
				inner := gatewayTo(t, client.InMemory(up), p.upstream, options...)
				inner.Use(pass)
				s.Use(pass)
				s.Mount("in", inner)
				s.Tool(func(ctx *server.Context) (string, error) {
					result, err := ctx.CallTool("in_up_ask", word{"ada"})
					if err != nil {
						return "", err
					}
					return client.Text(result), nil
				}, server.Name("nested"))
				c := connect(t, s, p.caller, answeringAs("ada"))
				equal(t, say(t.Context(), c, "in_up_ask", word{"ada"}), answersOf("ada"))
				equal(t, say(t.Context(), c, "nested", nil), answersOf("ada"))
				equal(t, say(t.Context(), c, "in_up_task", nil), "ada: task")
				updates, err := c.Listen(t.Context(), protocol.Filter{URIs: []string{"note://today"}})
				check(t, err)
				drain(updates)
				up.NotifyResourceUpdated("note://today")
				equal(t, arrives(updates), true)
			})
		}
	}
}

func TestAMirroredArgumentHasItsHeaderAtOnce(t *testing.T) {
	up, bare := newServer(t), new(atomic.Int32)
	entry, err := server.ParseEntry(server.KindTool, json.RawMessage(`{"name":"run","inputSchema":{"type":"object","properties":{"word":{"type":"string","x-mcp-header":"Word"}}}}`),
		func(*server.Context) (protocol.Result, error) { return &protocol.CallToolResult{}, nil })
	check(t, err)
	up.Mount("", fixed{entry})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == protocol.MethodCallTool && r.Header.Get("Mcp-Param-Word") == "" {
			bare.Add(1)
		}
		up.Handler().ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	c := connect(t, gatewayTo(t, client.HTTP{URL: web.URL}, modern), modern)
	equal(t, toolNames(t, c)+say(t.Context(), c, "up_run", word{"a"}), "up_run")
	equal(t, bare.Load(), 0)
}
