package server_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mcpfunc/mcpfunc/internal/testkit/redistest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions/redis"
)

func withTenant(ctx *server.Context, next server.Next) (protocol.Result, error) {
	return next(context.WithValue(ctx, tenantKey{}, ctx.Principal().Subject))
}

func TestACatalogsRulesCoverChangesBehindMiddleware(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision protocol.Revision) {
		s := newServer(t)
		s.Use(withTenant)
		secret := made(server.NewEntry(protocol.Resource{URI: "db://ada"}, func(*server.Context) (protocol.Result, error) {
			return &protocol.ReadResourceResult{}, nil
		}, server.VisibleIf(isAda)))
		s.Mount("", &plainCatalog{entries: func(ctx *server.Context) []server.Entry {
			if ctx.Value(tenantKey{}) == nil {
				return nil
			}
			return []server.Entry{secret}
		}})
		bob := dialAs(user(t, "bob"), t, s, revision)
		if !revision.Modern() {
			bob.write(initialize(revision))
			bob.next()
		}
		bob.send(1, "resources/read", `"uri":"db://ada"`)
		mentions(t, bob.next(), "not found")
		bob.watch("db://ada")
		s.NotifyResourceUpdated("db://ada")
		synctest.Wait()
		bob.quiet()
		if revision.Modern() { // a session's stream passes through no middleware
			ada := dialAs(user(t, "ada"), t, s, revision)
			ada.watch("db://ada")
			s.NotifyResourceUpdated("db://ada")
			mentions(t, ada.next(), "db://ada")
		}
	})
}

func TestAListThatMiddlewareMadePersonal(t *testing.T) {
	for name, version := range map[string]uint64{"version 0": 0, "version 1": 1} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, server.WithListCache(time.Minute, protocol.CachePublic))
			s.Use(withTenant)
			s.Mount("", &plainCatalog{version: version, entries: func(ctx *server.Context) []server.Entry {
				return []server.Entry{toolSaying("tool_of_"+ctx.Value(tenantKey{}).(string), "")}
			}})
			for _, name := range []string{"ada", "bob"} {
				w := dialAs(user(t, name), t, s, protocol.Latest)
				w.send(1, "tools/list")
				mentions(t, w.next(), "tool_of_"+name, `"cacheScope":"private"`)
			}
		})
	}
}

// Ada has a staff tool paused, and comes back with a token that has lost the scope. A public tool has the same name.
func TestARelayedRetryMeetsThePausedEntrysRules(t *testing.T) {
	store := redistest.Start(t)
	staff := server.VisibleIf(func(ctx *server.Context) bool { return len(ctx.Principal().Scopes) > 0 })
	replica := func() *server.Server {
		rdb := goredis.NewClient(&goredis.Options{Addr: store.Addr})
		t.Cleanup(func() { rdb.Close() })
		s := newServer(t, redis.Replicas(rdb))
		s.Tool(greet, server.Name("greet"), staff)
		s.Mount("", catalogOf(toolSaying("greet", "public")))
		check(t, s.Start(t.Context()))
		return s
	}
	a, b := replica(), replica()
	asStaff := server.Authenticated(t.Context(), &server.Principal{Subject: "ada", Scopes: []string{"staff"}})
	retry := answering(dialAs(asStaff, t, a, protocol.Latest).call(1, "greet"), accepted("Ada"))
	mentions(t, dialAs(user(t, "ada"), t, a, protocol.Latest).call(2, "greet", retry), "Unknown tool")
	mentions(t, dialAs(user(t, "ada"), t, b, protocol.Latest).call(3, "greet", retry), "Unknown tool")
}
