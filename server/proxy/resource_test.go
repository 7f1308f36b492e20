package proxy_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/proxy"
)

func TestAnUnlistedResourceIsWatchedAtEveryUpstream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, b := newServer(t), unlisted(t, "link://b", saying("b"))
		s.Mount("a", proxy.New(client.InMemory(unlisted(t, "link://a", saying("a")))))
		s.Mount("b", proxy.New(client.InMemory(b)))
		c := connect(t, s, modern)
		equal(t, read(t, c, "link://b"), "b")
		updates, err := c.Listen(t.Context(), protocol.Filter{URIs: []string{"link://b"}})
		check(t, err)
		drain(updates)
		b.NotifyResourceUpdated("link://b")
		equal(t, arrives(updates), true)
	})
}

func TestAHungUpstreamGivesWayToAnothersRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, a := newServer(t), newServer(t)
		a.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			if ctx.Request().Method() == protocol.MethodReadResource {
				<-ctx.Done()
			}
			return next(ctx)
		})
		s.Mount("a", proxy.New(client.InMemory(a)))
		s.Mount("b", proxy.New(client.InMemory(unlisted(t, "link://b", saying("b")))))
		c := connect(t, s, modern, client.WithTimeout(59*time.Second))
		for range 2 {
			equal(t, read(t, c, "link://b"), "b")
		}
	})
}

func TestASubscriptionMadeWhileDownWorksLater(t *testing.T) {
	for _, caller := range []protocol.Revision{modern, handshake} {
		t.Run(string(caller), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				up, running := newServer(t), new(atomic.Bool)
				up.Resource("note://today", saying("milk"))
				c := connect(t, gatewayTo(t, client.InMemory(serverFunc(func(ctx context.Context, in io.Reader, out io.Writer) error {
					if !running.Load() {
						return errors.New("not yet")
					}
					return up.Serve(ctx, in, out)
				})), modern), caller)
				updates, err := c.Listen(t.Context(), protocol.Filter{URIs: []string{"note://today"}})
				check(t, err)
				running.Store(true)
				drain(updates)
				equal(t, read(t, c, "note://today"), "milk")
				up.NotifyResourceUpdated("note://today")
				equal(t, arrives(updates), true)
			})
		})
	}
}

func TestASubscriptionSurvivesARemount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := newServer(t)
		up.Resource("note://today", saying("milk"))
		s := gatewayTo(t, client.InMemory(up), modern)
		c := connect(t, s, modern)
		updates, err := c.Listen(t.Context(), protocol.Filter{URIs: []string{"note://today"}})
		check(t, err)
		s.RemoveMount("up")
		check(t, s.AddMount("up", proxy.New(client.InMemory(up))))
		drain(updates)
		up.NotifyResourceUpdated("note://today")
		equal(t, arrives(updates), true)
	})
}

func TestAnUnknownURIMayHaveCodeZero(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.Mount("py", proxy.New(stateless(func(method string, _ json.RawMessage) string {
			if method == protocol.MethodReadResource {
				return `{"jsonrpc":"2.0","id":ID,"error":{"code":0,"message":"Unknown resource"}}`
			}
			return result(`{"resources":[{"uri":"py://listed","name":"listed"}]}`)
		}), client.WithRevision(handshake)))
		s.Mount("b", proxy.New(client.InMemory(unlisted(t, "link://b", saying("b")))))
		c := connect(t, s, handshake)
		equal(t, read(t, c, "link://b"), "b")
		mentions(t, read(t, c, "link://none"), "-32002: ")
		equal(t, read(t, c, "py://listed"), "0: Unknown resource")
	})
}

func TestTheEarliestMountServesASharedURI(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := new(logbook)
		s := newServer(t, log.setting())
		for _, prefix := range []string{"a", "bbb", "cc"} {
			up := newServer(t)
			up.Resource("note://today", saying(prefix))
			s.Mount(prefix, proxy.New(client.InMemory(up)))
		}
		c := connect(t, s, modern)
		for _, err := range c.Resources(t.Context()) {
			check(t, err)
		}
		equal(t, read(t, c, "note://today"), "a")
		mentions(t, log, `of="the mount \"bbb\"" by="the mount \"a\""`, `of="the mount \"cc\"" by="the mount \"a\""`)
	})
}

func TestALinkNeverLeadsToAnotherServersResource(t *testing.T) {
	gateway := newServer(t)
	for _, name := range []string{"first", "second"} {
		upstream := newServer(t)
		upstream.Resource("notes://{id}", func(string) string { return name }, server.Params("id"))
		upstream.Resource(name+"://own", saying(name))
		upstream.Tool(func() protocol.Blocks {
			return protocol.Blocks{protocol.ResourceLink{Name: "note", URI: "notes://7"}, protocol.ResourceLink{Name: "own", URI: name + "://own"}}
		}, server.Name("link"))
		gateway.Mount(name, proxy.New(client.InMemory(upstream)))
	}
	c := connect(t, gateway, protocol.Latest)
	for tool, want := range map[string]string{"first_link": "protocol.ResourceLink protocol.ResourceLink", "second_link": "protocol.TextContent protocol.ResourceLink"} {
		result, err := c.CallTool(t.Context(), tool, nil)
		check(t, err)
		equal(t, fmt.Sprintf("%T %T", result.Content[0], result.Content[1]), want)
	}
	mentions(t, say(t.Context(), c, "second_link", nil), "notes://7", "another server's resource")
}

func TestALinkToAnUnlistedURILeadsBackToItsServer(t *testing.T) {
	gateway := newServer(t)
	for _, name := range []string{"first", "second"} {
		upstream := unlisted(t, "shot://1", saying(name))
		upstream.Tool(func() protocol.Blocks {
			return protocol.Blocks{protocol.ResourceLink{Name: "shot", URI: "shot://1"}, protocol.ResourceLink{Name: "page", URI: "https://example.com"}}
		}, server.Name("link"))
		gateway.Mount(name, proxy.New(client.InMemory(upstream)))
	}
	c := connect(t, gateway, protocol.Latest)
	for _, step := range [][2]string{{"second_link", "ResourceLink"}, {"first_link", "TextContent"}, {"second_link", "ResourceLink"}} {
		result, err := c.CallTool(t.Context(), step[0], nil)
		check(t, err)
		equal(t, fmt.Sprintf("%T %T", result.Content[0], result.Content[1]), "protocol."+step[1]+" protocol.ResourceLink")
		equal(t, read(t, c, "shot://1"), "second")
	}
}

func TestALinkIsForgottenIfItsServerLacksTheResource(t *testing.T) {
	s := newServer(t)
	for _, name := range []string{"store", "index"} {
		up := unlisted(t, "link://"+name, saying(name))
		up.Tool(func() protocol.ResourceLink { return protocol.ResourceLink{Name: "report", URI: "link://store"} }, server.Name("link"))
		s.Mount(name, proxy.New(client.InMemory(up)))
	}
	c := connect(t, s, modern)
	say(t.Context(), c, "index_link", nil)
	equal(t, read(t, c, "link://store"), "store")
	mentions(t, say(t.Context(), c, "store_link", nil), "!another server's resource")
}

func TestALinkOutlivesAFailedRead(t *testing.T) {
	s, reads := newServer(t), new(atomic.Int32)
	s.Mount("first", proxy.New(client.InMemory(unlisted(t, "link://report", saying("first")))))
	up := unlisted(t, "link://report", func() (string, error) {
		if reads.Add(1) == 1 {
			return "", errors.New("the database is busy")
		}
		return "second", nil
	})
	up.Tool(func() protocol.ResourceLink { return protocol.ResourceLink{Name: "report", URI: "link://report"} }, server.Name("link"))
	s.Mount("second", proxy.New(client.InMemory(up)))
	c := connect(t, s, modern)
	say(t.Context(), c, "second_link", nil)
	mentions(t, read(t, c, "link://report"), "-32603")
	equal(t, read(t, c, "link://report"), "second")
}

func TestAServerMayLinkToAnothersResource(t *testing.T) {
	gateway, index := newServer(t), newServer(t)
	index.Tool(func() protocol.Blocks {
		return protocol.Blocks{protocol.ResourceLink{Name: "a", URI: "doc://unlisted"}, protocol.ResourceLink{Name: "b", URI: "doc://listed"}}
	}, server.Name("find"))
	gateway.Resource("doc://listed", saying("listed"))
	gateway.Mount("docs", proxy.New(client.InMemory(unlisted(t, "doc://unlisted", saying("unlisted")))))
	gateway.Mount("index", proxy.New(client.InMemory(index)))
	c := connect(t, gateway, protocol.Latest)
	equal(t, say(t.Context(), c, "index_find", nil), "") // no link has become text
	equal(t, read(t, c, "doc://unlisted")+" "+read(t, c, "doc://listed"), "unlisted listed")
}

func TestAnUpstreamsTemplateDoesNotStandForAHiddenFunc(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up, echo := newServer(t), func(tenant string) string { return tenant }
		up.Resource("bills://{tenant}", echo, server.Params("tenant"))
		s := gatewayTo(t, client.InMemory(up), modern)
		s.Resource("bills://{tenant}", echo, server.Params("tenant"), server.VisibleIf(func(*server.Context) bool { return false }))
		s.Tool(func(ctx *server.Context) error { return ctx.CheckResource("bills://acme") }, server.Name("check"))
		c := connect(t, s, modern)
		mentions(t, say(t.Context(), c, "check", nil), "isError", "not found")
		updates, err := c.Listen(t.Context(), protocol.Filter{URIs: []string{"bills://acme"}})
		check(t, err)
		drain(updates)
		s.NotifyResourceUpdated("bills://acme")
		equal(t, arrives(updates), false)
	})
}

func TestASlowLinkIsStillItsServers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, slow := newServer(t), unlisted(t, "shot://1", func() string { time.Sleep(6 * time.Second); return "slow" })
		slow.Tool(func() protocol.ResourceLink { return protocol.ResourceLink{Name: "shot", URI: "shot://1"} }, server.Name("link"))
		s.Mount("quick", proxy.New(client.InMemory(unlisted(t, "shot://1", saying("quick")))))
		s.Mount("slow", proxy.New(client.InMemory(slow)))
		c := connect(t, s, modern)
		say(t.Context(), c, "slow_link", nil)
		equal(t, read(t, c, "shot://1"), "slow")
	})
}
