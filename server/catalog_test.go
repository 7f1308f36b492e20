package server_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A plainCatalog is the laziest Catalog: it returns all that it has, whatever is asked for.
type plainCatalog struct {
	entries func(*server.Context) []server.Entry
	version uint64
	err     error
	hub     *subscriptions.Hub
}

func catalogOf(entries ...server.Entry) *plainCatalog {
	return &plainCatalog{entries: func(*server.Context) []server.Entry { return entries }, version: 1}
}

func (s *plainCatalog) List(ctx *server.Context, _ server.Kind) ([]server.Entry, uint64, error) {
	return s.entries(ctx), s.version, s.err
}

func (s *plainCatalog) Find(ctx *server.Context, _ server.Kind, _ string) ([]server.Entry, error) {
	return s.entries(ctx), s.err
}

func (s *plainCatalog) Watch(_ context.Context, hub *subscriptions.Hub) { s.hub = hub }

func made(e server.Entry, err error) server.Entry {
	if err != nil {
		panic(err)
	}
	return e
}

func textResult(text string) protocol.Result {
	return &protocol.CallToolResult{Content: protocol.Blocks{protocol.TextContent{Text: text}}}
}

func toolSaying(name, text string, options ...server.Option) server.Entry {
	return made(server.NewEntry(protocol.Tool{Name: name, Description: text}, func(*server.Context) (protocol.Result, error) { return textResult(text), nil }, options...))
}

func descriptions(t *testing.T, c *client.Client) string {
	var all []string
	for tool, err := range c.Tools(t.Context()) {
		if err != nil {
			return failure(err)
		}
		all = append(all, tool.Name+":"+tool.Description)
	}
	return strings.Join(all, " ")
}

func TestACatalogServesEveryKind(t *testing.T) {
	everywhere(t, withForms, func(t *testing.T, r route) {
		reading := func(ctx *server.Context) (protocol.Result, error) {
			path, _ := ctx.Request().Variable("path")
			return &protocol.ReadResourceResult{Contents: []protocol.ResourceContents{{URI: ctx.Request().Name(), Text: "read " + path}}}, nil
		}
		s := newServer(t)
		s.Mount("db", catalogOf(
			made(server.NewEntry(protocol.Tool{Name: "ask"}, func(ctx *server.Context) (protocol.Result, error) {
				text, err := ask(ctx, string(ctx.Request().Arguments())[1:])
				return textResult(text), err
			}, server.InputSchema(handwritten.MustCompile(`{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`)))),
			made(server.NewEntry(protocol.Prompt{Name: "hint", Arguments: []protocol.PromptArgument{{Name: "topic"}}}, func(*server.Context) (protocol.Result, error) {
				return &protocol.GetPromptResult{Messages: []protocol.PromptMessage{{Content: hello}}}, nil
			})),
			made(server.NewEntry(protocol.Resource{URI: "db://fixed", Size: 5}, reading)),
			made(server.NewEntry(protocol.ResourceTemplate{URITemplate: "db://rows/{+path}"}, reading)),
		))
		c := r.connect(t, s, parrot)
		equal(t, say(t, c, "db_ask", `{"n":"5"}`), `"n":5}`)
		mentions(t, say(t, c, "db_ask", `{}`), "isError: Invalid arguments", "n")
		equal(t, say(t, c, "ask", `{}`)+" "+say(t, c, "db_hint", `{}`), "-32602: Unknown tool: ask -32602: Unknown tool: db_hint")
		equal(t, read(t, c, "db://fixed")+"|"+read(t, c, "db://rows/a/b"), "read |read a/b")
		mentions(t, read(t, c, "db://rows/../secret")+read(t, c, "db://other"), "Invalid URI", "not found")
		prompt, err := c.GetPrompt(t.Context(), "db_hint", nil)
		check(t, err)
		suggested, err := c.Complete(t.Context(), protocol.CompleteParams{Ref: protocol.CompleteRef{Type: protocol.RefPrompt, Name: "db_hint"}})
		check(t, err)
		prompts, _ := client.Collect(c.Prompts(t.Context()))
		resources, _ := client.Collect(c.Resources(t.Context()))
		templates, _ := client.Collect(c.ResourceTemplates(t.Context()))
		mentions(t, asJSON(t, []any{prompt, suggested, prompts, resources, templates}), "hello", `"values":[]`,
			`[{"name":"db_hint","arguments":[{"name":"topic"}]}],[{"uri":"db://fixed","name":"db://fixed","size":5}],[{"uriTemplate":"db://rows/{+path}","name":"db://rows/{+path}"}]`)
	})
}

func TestTheFirstEntryThatACallerMaySeeWins(t *testing.T) {
	s := newServer(t, server.WithLimits(server.Limits{PageSize: 2}))
	s.Tool(returning("local"), server.Name("b"), server.Description("local"))
	s.Mount("", catalogOf(toolSaying("c", "ada's", server.VisibleIf(isAda)), toolSaying("b", "hidden"), toolSaying("a", "first")))
	s.Mount("", catalogOf(toolSaying("c", "anyone's"), toolSaying("d", "guarded", server.Guard(func(*server.Context) error { return server.Errorf("No.") }))))
	for name, own := range map[string]string{"ada": "ada's", "bob": "anyone's"} {
		c, err := client.Connect(user(t, name), client.InMemory(s))
		check(t, err)
		defer c.Close()
		equal(t, descriptions(t, c), "a:first b:local c:"+own+" d:guarded")
		equal(t, say(t, c, "b", "{}")+" "+say(t, c, "c", "{}")+" "+say(t, c, "d", "{}"), "local "+own+" isError: No.")
	}
}

func TestPagesFollowTheCatalogsVersion(t *testing.T) {
	s, text := newServer(t), "old"
	catalog := &plainCatalog{version: 1, entries: func(*server.Context) []server.Entry { return []server.Entry{toolSaying("x", text)} }}
	s.Mount("", catalog)
	c := direct.connect(t, s)
	events, err := c.Listen(t.Context(), protocol.Filter{Tools: true})
	check(t, err)
	equal(t, descriptions(t, c), "x:old")
	for _, step := range []struct {
		text    string
		version uint64
		want    string
	}{{"unannounced", 1, "x:old"}, {"new", 2, "x:new"}, {"always", 0, "x:always"}, {"fresh", 0, "x:fresh"}} {
		text, catalog.version = step.text, step.version
		catalog.hub.Publish(subscriptions.Event{Kind: subscriptions.ToolsChanged})
		receive(t, events)
		equal(t, descriptions(t, c), step.want)
	}
}

func TestAListThatLookedAtItsCallerIsNotReused(t *testing.T) {
	s := newServer(t, server.WithListCache(time.Minute, protocol.CachePublic))
	s.Mount("", &plainCatalog{version: 1, entries: func(ctx *server.Context) []server.Entry {
		return []server.Entry{toolSaying(ctx.Principal().Subject, "")}
	}})
	for name, other := range map[string]string{"ada": "!bob", "bob": "!ada"} {
		w := dialAs(user(t, name), t, s, protocol.Latest)
		w.send(1, "tools/list")
		mentions(t, w.next(), name, other, `"cacheScope":"private"`)
	}
}

func TestACatalogsRulesCoverItsChangesAndItsCacheHints(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.Mount("", catalogOf(made(server.NewEntry(protocol.Resource{URI: "db://ada"}, func(*server.Context) (protocol.Result, error) {
			return &protocol.ReadResourceResult{Cache: protocol.Cache{TTLMillis: 5, Scope: protocol.CachePublic}}, nil
		}, server.VisibleIf(isAda)))))
		ada, bob := dialAs(user(t, "ada"), t, s, protocol.Latest), dialAs(user(t, "bob"), t, s, protocol.Latest)
		ada.watch("db://ada")
		bob.watch("db://ada")
		s.NotifyResourceUpdated("db://ada")
		mentions(t, ada.next(), protocol.NotificationResourceUpdated)
		synctest.Wait()
		bob.quiet()
		ada.send(1, "resources/read", `"uri":"db://ada"`)
		mentions(t, ada.next(), `"ttlMs":5,"cacheScope":"private"`)
	})
}

func TestABrokenCatalogCostsNoLocalCall(t *testing.T) {
	for want, catalog := range map[string]*plainCatalog{
		"no database": {entries: catalogOf().entries, err: errors.New("no database")},
		"NewEntry":    catalogOf(server.Entry{Kind: server.KindTool, Name: "other"}),
	} {
		var log logbook
		s := newServer(t, log.setting())
		s.Tool(returning("fine"), server.Name("local"))
		s.Mount("", catalog)
		c := direct.connect(t, s)
		equal(t, say(t, c, "local", "{}"), "fine")
		mentions(t, say(t, c, "other", "{}"), "Internal error", "!"+want)
		mentions(t, descriptions(t, c), "Internal error", "!"+want)
		mentions(t, &log, want)
	}
}

func TestNewEntryRefusesWhatCouldNotBeServed(t *testing.T) {
	handler := func(*server.Context) (protocol.Result, error) { return nil, nil }
	tool := func(d protocol.Tool, options ...server.Option) error {
		_, err := server.NewEntry(d, handler, options...)
		return err
	}
	_, noScheme := server.NewEntry(protocol.Resource{URI: "nowhere"}, handler)
	_, noHandler := server.NewEntry(protocol.Prompt{Name: "x"}, nil)
	for want, err := range map[string]error{
		"no name":         tool(protocol.Tool{}),
		"128 ASCII":       tool(protocol.Tool{Name: "two words"}),
		`"type":"object"`: tool(protocol.Tool{Name: "x", InputSchema: []byte(`{"type":"string"}`)}),
		"inputSchema":     tool(protocol.Tool{Name: "x", InputSchema: []byte(`{"type":"object",`)}),
		"no Params":       tool(protocol.Tool{Name: "x"}, server.Params("a")),
		"extension":       tool(protocol.Tool{Name: "x"}, tasks.Optional()),
		"does not apply":  tool(protocol.Tool{Name: "x"}, server.MIMEType("text/plain")),
		"no scheme":       noScheme,
		"needs a handler": noHandler,
	} {
		mentions(t, fmt.Sprint(err), want)
	}
	hints := &protocol.ToolAnnotations{}
	check(t, tool(protocol.Tool{Name: "x", Annotations: hints}, server.ReadOnly()))
	equal(t, hints.ReadOnly, nil)
}
