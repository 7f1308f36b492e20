package server_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func user(t *testing.T, name string) context.Context {
	return server.Authenticated(t.Context(), &server.Principal{Subject: name})
}

func isAda(ctx *server.Context) bool {
	return ctx.Principal() != nil && ctx.Principal().Subject == "ada"
}

func TestHiddenLooksTheSameAsAbsent(t *testing.T) {
	peek := func(ctx *server.Context) ([]protocol.ResourceContents, error) { return ctx.ReadResource("a://red") }
	hidden, absent := newServer(t), newServer(t)
	absent.Tool(peek, server.Name("peek"))
	hidden.Tool(peek, server.Name("peek"))
	rule, paint := server.VisibleIf(isAda), func(struct{ C Colour }) string { return "secret" }
	hidden.Tool(returning("secret"), server.Name("x"), rule)
	hidden.Prompt(paint, server.Name("x"), rule)
	hidden.Resource("a://{C}", paint, rule)
	hidden.Resource("b://", returning("secret"), rule)
	hidden.Method("acme/x", returning("secret"), rule)
	ada, bob, nothing := dialAs(user(t, "ada"), t, hidden, protocol.Latest), dialAs(user(t, "bob"), t, hidden, protocol.Latest), dial(t, absent, protocol.Latest)
	for _, asked := range []string{
		"tools/list", "prompts/list", "resources/list", "resources/templates/list", "acme/x",
		`tools/call "name":"x"`, `tools/call "name":"peek"`, `prompts/get "name":"x","arguments":{"C":"red"}`, `resources/read "uri":"a://red"`,
		`completion/complete "ref":{"type":"ref/prompt","name":"x"},"argument":{"name":"C","value":""}`,
		`completion/complete "ref":{"type":"ref/resource","uri":"a://{C}"},"argument":{"name":"C","value":""}`,
	} {
		words := strings.Fields(asked)
		for _, w := range []*wire{ada, bob, nothing} {
			w.send(1, words[0], words[1:]...)
		}
		seen, unseen := ada.next(), bob.next()
		equal(t, unseen, nothing.next())
		mentions(t, seen, `"result"`, "!isError", "!"+unseen)
	}
}

func TestOnlyThoseWhoMayReadLearnOfAChange(t *testing.T) {
	for _, revision := range []protocol.Revision{protocol.Latest, protocol.LatestHandshake} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(t)
			s.Resource("mail://{name}", func(Name) string { return "" }, server.VisibleIf(func(ctx *server.Context) bool {
				name, _ := ctx.Request().Variable("name")
				return name == ctx.Principal().Subject
			}))
			s.Resource("guarded://", returning(""), server.Guard(func(*server.Context) error { return server.Errorf("No.") }))
			s.Resource("broken://", returning(""), server.VisibleIf(func(*server.Context) bool { panic("oops") }))
			uris := []string{"mail://bob", "mail://%62ob", "guarded://", "broken://", "mail://ada"}
			w := dialAs(user(t, "ada"), t, s, revision)
			if !revision.Modern() {
				w.write(initialize(revision))
				w.next()
			}
			w.watch(uris...)
			for _, uri := range uris {
				s.NotifyResourceUpdated(uri)
			}
			mentions(t, w.next(), `"uri":"mail://ada"`)
			synctest.Wait()
			w.quiet()
		})
	}
}

func TestEachRoundIsCheckedAndBoundToItsCaller(t *testing.T) {
	var closed atomic.Bool
	s := newServer(t)
	s.Tool(greet, server.Name("greet"), server.Guard(func(*server.Context) error {
		if closed.Load() {
			return server.Errorf("Closed.")
		}
		return nil
	}))
	ada, bob := dialAs(user(t, "ada"), t, s, protocol.Latest), dialAs(user(t, "bob"), t, s, protocol.Latest)
	retry := answering(ada.call(1, "greet"), accepted("Ada"))
	mentions(t, bob.call(2, "greet", retry), invalidState)
	closed.Store(true)
	mentions(t, ada.call(3, "greet", retry), "Closed.")
	closed.Store(false)
	mentions(t, ada.call(4, "greet", retry), "Hello, Ada")
}

func TestAListenEndsWithItsToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		w := dialAs(server.Authenticated(t.Context(), &server.Principal{Subject: "ada", Expiry: start.Add(time.Hour)}), t, newServer(t), protocol.Latest)
		w.watch("a://b")
		mentions(t, w.next(), `"id":"watch","result"`)
		equal(t, time.Since(start), time.Hour)
	})
}

func TestCheckResourceAppliesTheRulesAlone(t *testing.T) {
	s := newServer(t)
	s.Resource("a://{name}", func(Name) string { panic("read") }, server.Guard(func(ctx *server.Context) error {
		name, _ := ctx.Request().Variable("name")
		return map[string]error{"private": server.Errorf("No.")}[name]
	}))
	s.Tool(func(ctx *server.Context, n Name) error { return ctx.CheckResource(n.Name) }, server.Name("x"))
	c := direct.connect(t, s)
	for uri, want := range map[string]string{"a://open": "", "a://%70rivate": "isError: No.", "b://": "isError: Resource not found: b://"} {
		equal(t, say(t, c, "x", `{"name":"`+uri+`"}`), want)
	}
}

func TestAPrincipalWithNoIdentityIsNobody(t *testing.T) {
	s := newServer(t)
	s.Tool(func(ctx *server.Context) bool { return ctx.Principal() == nil }, server.Name("nobody"))
	mentions(t, dialAs(server.Authenticated(t.Context(), &server.Principal{}), t, s, protocol.Latest).call(1, "nobody"), `"result":true`)
}

func TestANestedReadCannotTellHiddenFromMissing(t *testing.T) {
	s := newServer(t)
	s.Resource("a://{name}", func(Name) (string, error) { return "", server.ErrNotFound })
	s.Tool(func(ctx *server.Context) error { _, err := ctx.ReadResource("a://b"); return err }, server.Name("read"))
	mentions(t, open(t, s, protocol.Latest).call(1, "read"), "Resource not found: a://b")
}

func TestCheckResourceFindsAVariantWhateverItCallsItsVariable(t *testing.T) {
	s := newServer(t)
	for _, name := range []string{"hidden", "shown"} {
		s.Resource("a://{"+name+"}", func(string) string { return name }, server.Params(name), server.VisibleIf(func(*server.Context) bool { return name == "shown" }))
	}
	s.Tool(func(ctx *server.Context) error { return ctx.CheckResource("a://1") }, server.Name("x"))
	equal(t, say(t, direct.connect(t, s), "x", `{}`), "")
}
