package server_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func TestCursorsSurviveChanges(t *testing.T) {
	everywhere(t, always, func(t *testing.T, r route) {
		s := newServer(t, server.WithLimits(server.Limits{PageSize: 2}))
		for name := range strings.SplitSeq("gbdecf", "") {
			s.Tool(func() {}, server.Name(name))
		}
		var seen string
		for tool, err := range r.connect(t, s).Tools(t.Context()) {
			check(t, err)
			if seen += tool.Name; tool.Name == "c" {
				equal(t, s.RemoveTool("c") && s.RemoveTool("b") && s.RemoveTool("e") && !s.RemoveTool("e"), true)
				check(t, s.AddTool(func() {}, server.Name("a")))
				check(t, s.AddTool(func() {}, server.Name("h")))
			}
		}
		equal(t, seen, "bcdfgh")
	})
}

func TestACursorBelongsToItsList(t *testing.T) {
	s := newServer(t, server.WithLimits(server.Limits{PageSize: 1}))
	s.Tool(func() {}, server.Name("a"))
	s.Tool(func() {}, server.Name("b"))
	w := open(t, s, protocol.Latest)
	w.send(1, "tools/list")
	w.send(2, "prompts/list", `"cursor":`+member(w.next(), "result", "nextCursor"))
	mentions(t, w.next(), "Invalid cursor")
}

func TestListingMergesIntoPages(t *testing.T) {
	s := newServer(t, server.WithLimits(server.Limits{PageSize: 2}))
	s.Resource("a://3", returning(""), server.Name("fixed"))
	s.Resource("b://", returning(""), server.Name("last"))
	s.Resource("a://{name}", func(Name) string { return "" },
		server.VisibleIf(func(ctx *server.Context) bool { return ctx.Request().Name() != "a://2" }),
		server.Listing(func(_ *server.Context, after string) iter.Seq2[protocol.Resource, error] {
			return func(yield func(protocol.Resource, error) bool) {
				for i := range 6 {
					if uri := fmt.Sprint("a://", i); uri > after && !yield(protocol.Resource{URI: uri, Name: fmt.Sprint(i)}, nil) {
						return
					}
				}
			}
		}))
	resources, err := client.Collect(direct.connect(t, s).Resources(t.Context()))
	check(t, err)
	var names []string
	for _, resource := range resources {
		names = append(names, resource.Name)
	}
	equal(t, strings.Join(names, " "), "0 1 fixed 4 5 last")
}

func TestWhatVariesByCallerIsNeverPublic(t *testing.T) {
	s := newServer(t, server.WithListCache(time.Minute, protocol.CachePublic))
	public, anyone := server.Cache(time.Minute, protocol.CachePublic), server.VisibleIf(func(*server.Context) bool { return true })
	s.Resource("a://plain", returning(""), public)
	s.Resource("a://ruled", returning(""), public, anyone)
	s.Resource("a://mine", func(ctx *server.Context) string { return ctx.Principal().Key() }, public)
	s.Resource("a://outer", func(ctx *server.Context) ([]protocol.ResourceContents, error) { return ctx.ReadResource("a://ruled") }, public)
	w := open(t, s, protocol.Latest)
	for asked, scope := range map[string]string{
		"tools/list ": "public", "server/discover ": "public", "resources/list ": "private", "resources/read a://plain": "public",
		"resources/read a://ruled": "private", "resources/read a://mine": "private", "resources/read a://outer": "private",
	} {
		method, uri, _ := strings.Cut(asked, " ")
		w.send(asked, method, fmt.Sprintf(`"uri":%q`, uri))
		mentions(t, w.next(), `"ttlMs":60000,"cacheScope":"`+scope)
	}
}

func TestMetaMerges(t *testing.T) {
	s := newServer(t)
	s.Tool(func() {}, server.Name("x"), server.Meta(protocol.Meta{"ui": Point{X: 1}, "k": 1}), server.Meta(protocol.Meta{"ui": Name{"n"}, "k": 2}))
	w := open(t, s, protocol.Latest)
	w.send(1, "tools/list")
	mentions(t, w.next(), `"_meta":{"k":2,"ui":{"name":"n","x":1}}`)
}

func TestEveryPageHasTheSameCacheScope(t *testing.T) {
	s := newServer(t, server.WithListCache(time.Minute, protocol.CachePublic), server.WithLimits(server.Limits{PageSize: 1}))
	s.Resource("b://fixed", returning(""))
	s.Resource("a://{name}", func(Name) string { return "" }, server.VisibleIf(func(*server.Context) bool { return true }),
		server.Listing(func(_ *server.Context, after string) iter.Seq2[protocol.Resource, error] {
			return func(yield func(protocol.Resource, error) bool) {
				_ = after == "" && yield(protocol.Resource{URI: "a://listed"}, nil)
			}
		}))
	w := open(t, s, protocol.Latest)
	w.send(1, "resources/list")
	w.send(2, "resources/list", `"cursor":`+member(w.next(), "result", "nextCursor"))
	mentions(t, w.next(), "b://fixed", `"cacheScope":"private"`)
}

func TestRulesAndListersComeAndGo(t *testing.T) {
	s := newServer(t, server.WithListCache(time.Minute, protocol.CachePublic))
	hidden := server.VisibleIf(func(*server.Context) bool { return false })
	lister := server.Listing(func(*server.Context, string) iter.Seq2[protocol.Resource, error] {
		return func(yield func(protocol.Resource, error) bool) { yield(protocol.Resource{URI: "b://listed"}, nil) }
	})
	fixed := func(uri string, options ...server.Option) { check(t, s.AddResource(uri, returning(""), options...)) }
	template := func(options ...server.Option) {
		check(t, s.AddResource("b://{name}", func(Name) string { return "" }, options...))
	}
	w := open(t, s, protocol.Latest)
	for i, step := range []struct {
		change func()
		want   string
	}{
		{func() { fixed("a://1") }, "[a://1] public"},
		{func() { fixed("a://1", hidden); fixed("a://2", hidden) }, "[] private"},
		{func() { fixed("a://2"); template(lister) }, "[a://2 b://listed] private"},
		{func() { s.RemoveResource("a://1"); template(lister) }, "[a://2 b://listed] public"},
		{func() { template() }, "[a://2] public"},
	} {
		step.change()
		w.send(i, "resources/list")
		var page protocol.ListResourcesResult
		check(t, json.Unmarshal([]byte(member(w.next(), "result")), &page))
		var uris []string
		for _, resource := range page.Resources {
			uris = append(uris, resource.URI)
		}
		equal(t, fmt.Sprint(uris, " ", page.Scope), step.want)
	}
}

func TestAListFollowsAnyRunOfChanges(t *testing.T) {
	s, random, want := newServer(t), rand.New(rand.NewPCG(1, 2)), map[string]string{}
	c := direct.connect(t, s)
	for round := range 150 {
		for range random.IntN(1 + round%5*round%90) {
			name := fmt.Sprint("t", random.IntN(40))
			if delete(want, name); random.IntN(3) == 0 {
				s.RemoveTool(name)
			} else {
				want[name] = fmt.Sprint(name, " of round ", round)
				check(t, s.AddTool(func() {}, server.Name(name), server.Description(want[name])))
			}
		}
		var got []string
		for tool, err := range c.Tools(t.Context()) {
			check(t, err)
			got = append(got, tool.Description)
		}
		equal(t, fmt.Sprint(got), fmt.Sprint(slices.Sorted(maps.Values(want))))
	}
}
