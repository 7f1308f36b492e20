package proxy_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/proxy"
	"github.com/mcpfunc/mcpfunc/server/search"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// A launch is a server that takes time to start, or fails to.
type launch struct {
	server *server.Server // nil if it fails
	delay  time.Duration
	ended  chan struct{}
}

func (l launch) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	if l.ended != nil {
		defer close(l.ended)
	}
	select {
	case <-time.After(l.delay):
	case <-ctx.Done():
	}
	if l.server == nil {
		return io.ErrNoProgress
	}
	return l.server.Serve(ctx, in, out)
}

func release(t *testing.T, text string, settings ...server.Setting) *server.Server {
	s := newServer(t, append(settings, server.WithVersion(text))...)
	s.Tool(func() string { return text }, server.Name(text))
	s.Tool(func(ctx *server.Context) (string, error) { return text, ctx.Elicit("Sure?", new(word)) }, server.Name("ask"))
	s.Resource("note://a", func() string { return text }, server.Name("note"))
	return s
}

func TestConnectSwapsTheUpstream(t *testing.T) {
	for _, revision := range []protocol.Revision{modern, handshake} {
		synctest.Test(t, func(t *testing.T) {
			var log logbook
			p, gateway, ctx := new(proxy.Proxy), newServer(t, log.setting()), t.Context()
			gateway.Mount("", p)
			first, second := launch{release(t, "one"), 0, make(chan struct{})}, release(t, "two")
			_, err := p.Connect(ctx, client.InMemory(first))
			mentions(t, err, "not mounted")

			answer, said := make(chan string), make(chan string)
			c := connect(t, gateway, revision, answering(func(context.Context, string) string { return <-answer }))
			equal(t, toolNames(t, c), "")
			info, err := p.Connect(ctx, client.InMemory(first))
			check(t, err)
			equal(t, info.Version, "one")
			events, err := c.Listen(ctx, protocol.Filter{Tools: true, URIs: []string{"note://a"}})
			check(t, err)
			heard := func() map[subscriptions.Kind]bool {
				kinds := map[subscriptions.Kind]bool{}
				for {
					select {
					case event := <-events:
						kinds[event.Kind] = true
					case <-time.After(5 * time.Second):
						return kinds
					}
				}
			}
			go func() { said <- say(ctx, c, "ask", nil) }()
			heard()

			_, err = p.Connect(ctx, client.InMemory(launch{}))
			mentions(t, err, io.ErrNoProgress.Error())
			equal(t, len(heard()), 0)
			equal(t, toolNames(t, c)+log.String(), "ask one")

			_, err = p.Connect(ctx, client.InMemory(second))
			check(t, err)
			equal(t, heard()[subscriptions.ToolsChanged], true)
			equal(t, toolNames(t, c), "ask two")
			second.NotifyResourceUpdated("note://a")
			equal(t, heard()[subscriptions.ResourceUpdated], true)

			answer <- "yes"
			equal(t, <-said, "one")
			<-first.ended
		})
	}
}

func TestStrictWaitsAndGivesTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gateway := newServer(t, proxy.Strict())
		gateway.Mount("slow", proxy.New(client.InMemory(launch{server: release(t, "one"), delay: 30 * time.Second}), client.WithRevision(modern)))
		c := connect(t, gateway, modern)
		equal(t, toolNames(t, c), "slow_ask slow_one")

		check(t, gateway.AddMount("dead", proxy.New(client.InMemory(launch{delay: 8 * time.Second}))))
		_, err := client.Collect(c.Tools(t.Context()))
		mentions(t, err, `The server "dead" is unavailable`, io.ErrNoProgress.Error())
		mentions(t, say(t.Context(), c, "dead_one", nil), io.ErrNoProgress.Error())
		equal(t, say(t.Context(), c, "slow_one", nil), "one")
	})
}

func TestPassUnlisted(t *testing.T) {
	p, gateway := proxy.New(client.InMemory(release(t, "one", search.Tools()))), newServer(t)
	p.PassUnlisted = true
	gateway.Mount("", p)
	c := connect(t, gateway, modern)
	equal(t, toolNames(t, c), "call_read_only_tool call_tool find_tools")
	equal(t, say(t.Context(), c, "one", nil), "one")
	mentions(t, say(t.Context(), c, "none", nil), "Unknown tool")
}

func TestRulesSeeTheToolsOfAnUpstreamWithSearch(t *testing.T) {
	everyPairing(t, func(t *testing.T, p pairing) {
		up := newServer(t, search.Tools())
		up.Tool(saying("read"), server.Name("read"))
		up.Tool(saying("dropped"), server.Name("drop"))
		gateway := p.gateway(t, up)
		gateway.Filter(func(_ *server.Context, e server.Entry) bool { return e.Name != "up_drop" })
		c := connect(t, gateway, p.caller)
		equal(t, toolNames(t, c), "up_read")
		equal(t, say(t.Context(), c, "up_read", nil), "read")
		mentions(t, say(t.Context(), c, "up_call_tool", map[string]string{"name": "drop"}), "Unknown tool")
		equal(t, toolNames(t, connect(t, up, p.caller)), "call_read_only_tool call_tool find_tools")
	})
}
