package toolset_test

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/toolset"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
)

func TestAllowAndBlock(t *testing.T) {
	for _, test := range []struct{ allow, block, want []string }{
		{nil, nil, []string{"a__read", "a__wipe", "a__write"}},
		{[]string{}, nil, nil},
		{[]string{"read", "write"}, []string{"write"}, []string{"a__read"}},
		{nil, []string{"wipe", "a__write"}, []string{"a__read"}},
	} {
		f := newFixture(t, "a", "read", "write", "wipe")
		f.config.Allow, f.config.Block, f.config.CacheTools = test.allow, test.block, true
		set := connect(t, toolset.Config{}, f)
		wantNames(t, set, test.want...)
		for _, name := range []string{"a__read", "a__write", "a__wipe", "wipe", "A__WIPE", "a__wipe ", "a__a__wipe", ""} {
			if result := call(t, set, name, "{}"); !slices.Contains(test.want, name) {
				wantIs(t, result.Err, toolset.ErrUnknownTool)
			}
		}
		equal(t, f.callCount(), len(test.want))
	}
}

func TestFilterIsAskedForEachRunAndCall(t *testing.T) {
	f := newFixture(t, "a", "read", "write", "wipe")
	f.config.CacheTools = true
	f.config.Rules.Filter = func(_ context.Context, tool toolset.Tool) bool { return tool.Definition.Name != "wipe" }
	set := connect(t, toolset.Config{Rules: toolset.Rules{Filter: func(ctx context.Context, tool toolset.Tool) bool {
		return userOf(ctx) == "admin" || tool.Server == "a" && tool.Name == "a__read"
	}}}, f)
	equal(t, names(as(t, "admin"), t, set), []string{"a__read", "a__write"})
	wantNames(t, set, "a__read")
	equal(t, call(t, set, "a__write", "").Text(), `The call did not run: unknown tool "a__write".`)
	for _, name := range []string{"a__wipe", "a__write"} {
		_, err := set.Call(as(t, "admin"), name, nil)
		check(t, err)
	}
	f.wantCalls(t, "write {}")
}

func TestRulesNeverJudgeACachedDefinition(t *testing.T) {
	for name, rules := range map[string]toolset.Rules{
		"filter":   {Filter: onlyReadOnly},
		"approval": {NeedsApproval: func(ctx context.Context, call toolset.Call) bool { return !onlyReadOnly(ctx, call.Tool) }},
		"guardrail": {CheckInput: func(ctx context.Context, call toolset.Call) error {
			if !onlyReadOnly(ctx, call.Tool) {
				return toolset.Reject("")
			}
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "a")
			f.add(t, "x", server.ReadOnly())
			f.config.CacheTools, f.config.Options = true, []client.Option{deaf}
			set := connect(t, toolset.Config{Rules: rules}, f)
			call(t, set, "a__x", `{"n":1}`)
			f.add(t, "x")
			equal(t, onlyReadOnly(t.Context(), tools(t, set)[0]), true)
			call(t, set, "a__x", `{"n":2}`)
			f.wantCalls(t, `x {"n":1}`)
		})
	}
}

func TestNames(t *testing.T) {
	long := strings.Repeat("n", 100)
	own := []string{"x", "b__x", "_x", "a__x", "x.y", "x_y", "9x", "taken", long, long + "2"}
	var fixtures []*fixture
	for _, name := range []string{"a", "a_", "a__b", "A", "서점", "책방", "my shop", "my_shop", "1", long, long + "2", "bare"} {
		fixtures = append(fixtures, newFixture(t, name, own...))
	}
	fixtures[len(fixtures)-1].config.Unprefixed = true
	config := toolset.Config{Reserved: []string{"a__taken", "taken"}}
	set := connect(t, config, fixtures...)

	valid, owners := regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`), map[string]string{}
	for _, tool := range tools(t, set) {
		if !valid.MatchString(tool.Name) || slices.Contains(config.Reserved, tool.Name) {
			t.Errorf("a tool is named %q", tool.Name)
		}
		owners[tool.Name] = tool.Server + "/" + tool.Definition.Name
		equal(t, call(t, set, tool.Name, "").Text(), owners[tool.Name])
	}
	equal(t, len(owners), len(own)*len(fixtures))
	for name, owner := range map[string]string{"a__x": "a/x", "a__b__x": "a/b__x", "x": "bare/x", "bare__a__x": "bare/a__x", "bare__taken": "bare/taken", "a__x_y-f3ae7388": "a/x.y"} {
		equal(t, owners[name], owner)
	}

	// Neither the order, nor a server that is down, nor a tool that has gone moves a name.
	fixtures[0].down.Store(true)
	fixtures[1].RemoveTool("x_y")
	slices.Reverse(fixtures)
	for _, tool := range tools(t, connect(t, config, fixtures...)) {
		equal(t, tool.Server+"/"+tool.Definition.Name, owners[tool.Name])
	}
}

func TestAMadeUpNameIsNeverAnotherTools(t *testing.T) {
	f := newFixture(t, "a", "x.y")
	set := connect(t, toolset.Config{}, f)
	name := tools(t, set)[0].Name
	f.add(t, strings.TrimPrefix(name, "a__"))
	equal(t, len(tools(t, set)), 2)
	equal(t, call(t, set, name, "").Text(), "a/x.y")

	renamed := names(t.Context(), t, connect(t, toolset.Config{Reserved: []string{name}}, f))
	equal(t, len(renamed), 2)
	equal(t, slices.Contains(renamed, name), false)
}

func TestUnusableToolsAreLeftOut(t *testing.T) {
	f := newFixture(t, "a")
	f.lists(
		protocol.Tool{Name: "twice"}, protocol.Tool{Name: "twice", Description: "Differs."},
		protocol.Tool{Name: "text", InputSchema: json.RawMessage(`{"type":"string"}`)},
		protocol.Tool{Name: "bare", Title: "Bare", InputSchema: json.RawMessage(`{"type":"object"}`)},
	)
	encoded, err := json.Marshal(tools(t, connect(t, toolset.Config{}, f)))
	check(t, err)
	equal(t, string(encoded), `[{"name":"a__bare","description":"Bare","parameters":{"type":"object","properties":{}},"strict":false}]`)
}

func TestAToolForAnAppAloneIsHidden(t *testing.T) {
	f := newFixture(t, "a")
	for tool, audience := range map[string][]string{"button": {"app"}, "both": {"app", "model"}} {
		f.add(t, tool, server.Meta(protocol.Meta{"ui": map[string]any{"visibility": audience}}))
	}
	set := connect(t, toolset.Config{}, f)
	wantNames(t, set, "a__both")
	wantIs(t, call(t, set, "a__button", "").Err, toolset.ErrUnknownTool)
}

func TestStrictSchemas(t *testing.T) {
	f := newFixture(t, "a")
	f.Tool(func(map[string]any) string { return "ok" }, server.Name("find"), server.Params("in"), server.InputSchema(handwritten.MustCompile(
		`{"type":"object","properties":{"in":{"type":"object","properties":{"limit":{"type":"integer"},"id":{"type":"integer"}},"required":["id"]}}}`)))
	f.Tool(func(map[string]string) string { return "ok" }, server.Name("label"), server.Params("labels"))
	var judged string
	set := connect(t, toolset.Config{StrictSchemas: true, Rules: toolset.Rules{CheckInput: func(_ context.Context, call toolset.Call) error {
		judged = string(call.Arguments)
		return nil
	}}}, f)

	listed := tools(t, set)
	equal(t, []bool{listed[0].Strict, listed[1].Strict}, []bool{true, false})
	equal(t, strings.Contains(string(listed[0].Parameters), `"required":["limit","id"]`), true)
	equal(t, listed[1].Parameters, listed[1].Definition.InputSchema)

	equal(t, call(t, set, "a__find", `{"in": {"limit": null, "id": 9007199254740993}}`).Text(), "ok")
	equal(t, judged, `{"in":{"id":9007199254740993}}`)
	f.wantCalls(t, "find "+judged)
}

func TestCacheFollowsChanges(t *testing.T) {
	for _, revision := range protocol.Revisions() {
		synctest.Test(t, func(t *testing.T) {
			cached, plain := newFixture(t, "c", "x"), newFixture(t, "p", "x")
			cached.config.CacheTools, cached.config.Options = true, []client.Option{client.WithRevision(revision)}
			set := connect(t, toolset.Config{}, cached, plain)
			wantNames(t, set, "c__x", "p__x")
			wantNames(t, set, "c__x", "p__x")
			call(t, set, "c__x", "")
			equal(t, []int32{cached.listed.Load(), plain.listed.Load()}, []int32{1, 2})

			cached.add(t, "y")
			synctest.Wait()
			wantNames(t, set, "c__x", "c__y", "p__x")
		})
	}
}

func TestInvalidate(t *testing.T) {
	a, b := newFixture(t, "a"), newFixture(t, "b")
	for _, f := range []*fixture{a, b} {
		f.config.CacheTools, f.config.Options = true, []client.Option{deaf}
	}
	set := connect(t, toolset.Config{}, a, b)
	wantNames(t, set)
	a.add(t, "x")
	b.add(t, "x")
	wantNames(t, set)
	set.Invalidate("a")
	wantNames(t, set, "a__x")
	set.Invalidate()
	wantNames(t, set, "a__x", "b__x")

	a.add(t, "new")
	equal(t, call(t, set, "a__new", "").Text(), "a/new")
}

func TestAListThatWentStaleOnTheWayIsNotCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, "a", "x")
		f.config.CacheTools = true
		set := connect(t, toolset.Config{}, f)
		f.on(protocol.MethodListTools, func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			result, err := next(ctx)
			f.RemoveTool("x")
			synctest.Wait()
			return result, err
		})
		wantNames(t, set, "a__x")
		wantNames(t, set)
	})
}

func TestNoCacheWhereChangesWouldBeMissed(t *testing.T) {
	f := newFixture(t, "a")
	f.config.CacheTools = true
	f.config.Options = []client.Option{client.WithInterceptor(func(ctx context.Context, req *client.Request, next func(context.Context) error) error {
		if req.Method == protocol.MethodListen {
			return context.Canceled
		}
		return next(ctx)
	})}
	set := connect(t, toolset.Config{}, f)
	wantNames(t, set)
	f.add(t, "x")
	wantNames(t, set, "a__x")
}

func TestCacheHandsOutCopies(t *testing.T) {
	spoil := func(tool toolset.Tool) {
		clear(tool.Parameters)
		clear(tool.Definition.InputSchema)
		*tool.Definition.Annotations.ReadOnly = false
		clear(tool.Definition.Meta["com.example/tags"].([]any))
	}
	f := newFixture(t, "a")
	f.add(t, "x", server.ReadOnly(), server.Meta(protocol.Meta{"com.example/tags": []string{"t"}}))
	f.config.CacheTools = true
	want := tools(t, connect(t, toolset.Config{StrictSchemas: true}, f))
	set := connect(t, toolset.Config{StrictSchemas: true, Rules: toolset.Rules{Filter: func(_ context.Context, tool toolset.Tool) bool {
		spoil(tool)
		return true
	}}}, f)
	spoil(tools(t, set)[0])
	equal(t, tools(t, set), want)
	equal(t, f.listed.Load(), 2)
}

func TestAPartialListIsNeitherOfferedNorCached(t *testing.T) {
	f := newFixture(t, "a", "x")
	f.config.CacheTools = true
	set := connect(t, toolset.Config{}, f, newFixture(t, "b", "x"))
	f.on(protocol.MethodListTools, func(*server.Context, server.Next) (protocol.Result, error) {
		return &protocol.ListToolsResult{Tools: []protocol.Tool{{Name: "half"}}, NextCursor: "again"}, nil
	})
	wantNames(t, set, "b__x")
	wantError(t, set.Failed()["a"], `"a"`, "repeated the cursor")
	f.on("", nil)
	wantNames(t, set, "a__x", "b__x")
	equal(t, set.Active(), []string{"a", "b"})
}
