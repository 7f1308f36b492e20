package server_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

// watch subscribes in the way of the wire's revision.
func (w *wire) watch(uris ...string) {
	if w.revision.Modern() {
		w.send("watch", "subscriptions/listen", `"notifications":{"toolsListChanged":true,"resourceSubscriptions":`+asJSON(w.t, uris)+`}`)
		mentions(w.t, w.next(), protocol.NotificationAcknowledged)
		return
	}
	for _, uri := range uris {
		w.send("watch", "resources/subscribe", fmt.Sprintf(`"uri":%q`, uri))
		mentions(w.t, w.next(), `"result":{}`)
	}
}

func inEachEra(t *testing.T, scenario func(*testing.T, protocol.Revision)) {
	for _, revision := range []protocol.Revision{protocol.Latest, protocol.LatestHandshake} {
		t.Run(string(revision), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { scenario(t, revision) }) })
	}
}

func TestChangesReachEveryListener(t *testing.T) {
	everywhere(t, always, func(t *testing.T, r route) {
		s := newServer(t)
		s.Tool(func(ctx *server.Context) { ctx.NotifyResourceUpdated("a://b") }, server.Name("touch"))
		c := r.connect(t, s)
		events, err := c.Listen(t.Context(), protocol.Filter{Tools: true, Prompts: true, Resources: true, URIs: []string{"a://b"}})
		check(t, err)
		expect := func(kind subscriptions.Kind) {
			t.Helper()
			equal(t, receive(t, events).Kind, kind)
		}
		equal(t, say(t, c, "late", "{}"), "-32602: Unknown tool: late")
		check(t, s.AddTool(returning("first"), server.Name("late")))
		expect(subscriptions.ToolsChanged)
		check(t, s.AddTool(returning("second"), server.Name("late")))
		expect(subscriptions.ToolsChanged)
		equal(t, say(t, c, "late", "{}"), "second")
		check(t, s.AddPrompt(returning(""), server.Name("late")))
		expect(subscriptions.PromptsChanged)
		s.RemovePrompt("late")
		expect(subscriptions.PromptsChanged)
		check(t, s.AddResource("a://{name}", func(Name) string { return "" }))
		expect(subscriptions.ResourcesChanged)
		s.RemoveResource("a://{name}")
		expect(subscriptions.ResourcesChanged)
		mentions(t, read(t, c, "a://b"), "not found")
		say(t, direct.connect(t, s), "touch", "{}")
		expect(subscriptions.ResourceUpdated)
	})
}

func TestTwoListensOnOnePipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		w := open(t, s, protocol.Latest)
		for _, id := range []any{1, "1"} {
			w.send(id, "subscriptions/listen", `"notifications":{"promptsListChanged":true}`)
			mentions(t, w.next(), protocol.NotificationAcknowledged, fmt.Sprintf(`subscriptionId":%#v`, id))
		}
		s.NotifyToolsChanged()
		s.NotifyPromptsChanged()
		mentions(t, w.next()+w.next(), `subscriptionId":1`, `subscriptionId":"1"`, "!tools")
		w.write(cancellation(1))
		synctest.Wait()
		s.NotifyPromptsChanged()
		mentions(t, w.next(), `subscriptionId":"1"`)
		synctest.Wait()
		w.quiet()
	})
}

func TestNothingIsSentUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		modern, session := open(t, s, protocol.Latest), open(t, s, protocol.LatestHandshake)
		session.watch("a://dropped")
		session.send(1, "resources/unsubscribe", `"uri":"a://dropped"`)
		session.next()
		s.NotifyResourceUpdated("a://dropped")
		s.NotifyResourceUpdated("a://other")
		s.NotifyResourcesChanged()
		mentions(t, session.next(), protocol.NotificationResourcesChanged)
		synctest.Wait()
		modern.quiet()
		session.quiet()
	})
}

func TestASessionIsToldAlone(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision protocol.Revision) {
		s := newServer(t)
		s.Tool(func(ctx *server.Context) {
			ctx.Session().SendResourceUpdated("a://unwatched")
			ctx.Session().SendToolListChanged()
		}, server.Name("tell"))
		caller, other := open(t, s, revision), open(t, s, protocol.LatestHandshake)
		caller.watch("a://b")
		mentions(t, caller.call(1, "tell")+caller.next(), protocol.NotificationToolsChanged, "!unwatched")
		if revision.Modern() { // there is no session to tell
			mentions(t, other.next(), protocol.NotificationToolsChanged)
		}
		synctest.Wait()
		other.quiet()
	})
}

func TestASlowSubscriberGetsMergedChangesAndEveryReply(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision protocol.Revision) {
		s := newServer(t)
		w := open(t, s, revision)
		w.watch("a://last")
		const changes = 5000
		for i := range changes {
			check(t, s.AddTool(func() {}, server.Name(fmt.Sprint("t", i%500))))
			synctest.Wait()
		}
		w.send(1, "prompts/list")
		s.NotifyResourceUpdated("a://last")
		count := 0
		for awaited := 2; awaited > 0; count++ {
			if !strings.Contains(w.next(), protocol.NotificationToolsChanged) {
				awaited--
			}
		}
		if count > changes/4 {
			t.Errorf("%d messages for %d changes", count, changes)
		}
	})
}

func TestASubscriberThatStopsReadingIsDropped(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision protocol.Revision) {
		s := newServer(t)
		stuck, live := open(t, s, revision), open(t, s, revision)
		stuck.watch("a://b")
		live.watch("a://b")
		start := time.Now()
		for range 3 {
			s.NotifyResourceUpdated("a://b")
			mentions(t, live.next(), "a://b")
		}
		equal(t, time.Since(start), 0)
		mentions(t, <-stuck.served, "read nothing for 30s")
	})
}

func TestShutdownDrainsCallsAndThenEndsListens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.Tool(func() string { time.Sleep(time.Second); s.NotifyToolsChanged(); return "finished" }, server.Name("slow"))
		s.Tool(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, server.Name("endless"))
		w := open(t, s, protocol.Latest)
		w.watch("a://b")
		w.send(1, "tools/call", `"name":"slow"`)
		w.send(2, "tools/call", `"name":"endless"`)
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		stopped := make(chan error)
		go func() { stopped <- s.Shutdown(ctx) }()
		synctest.Wait()
		mentions(t, w.call(3, "slow"), `"error"`, "shutting down")
		mentions(t, w.next()+w.next(), "finished", protocol.NotificationToolsChanged)
		mentions(t, w.next(), `"id":2`, "shutting down")
		mentions(t, w.next(), `"id":"watch","result"`)
		mentions(t, w.next(), protocol.NotificationCancelled)
		equal(t, w.next(), "EOF")
		equal(t, fmt.Sprint(<-stopped), "context deadline exceeded")
	})
}

func TestAChangeArrivesAsItsSubscriberSpeltIt(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision protocol.Revision) {
		s := newServer(t)
		s.Tool(func(ctx *server.Context) { ctx.Session().SendResourceUpdated("a://caf%C3%A9") }, server.Name("tell"))
		w := open(t, s, revision)
		w.watch("a://caf%c3%a9")
		s.NotifyResourceUpdated("a://café")
		mentions(t, w.next(), `"a://caf%c3%a9"`)
		mentions(t, w.call(1, "tell")+w.next(), `"a://caf%c3%a9"`)
	})
}

func TestAListenForNothingIsCompleteAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.Topic("keys", "acme/changed", func(*server.Context, string) (any, error) { return nil, server.ErrNotFound })
		w, web := open(t, s, protocol.Latest), hosted(t, s)
		for _, filter := range []string{`{}`, `{"toolsListChanged":false,"resourceSubscriptions":[]}`, `{"keys":["unknown"]}`, `{"unheardOf":true}`} {
			listen := request(protocol.Latest, 1, "subscriptions/listen", `"notifications":`+filter)
			w.write(listen)
			mentions(t, w.next(), protocol.NotificationAcknowledged)
			mentions(t, w.next(), `"id":1,"result"`)
			mentions(t, w.next(), protocol.NotificationCancelled)
			mentions(t, web.post(listen), protocol.NotificationAcknowledged, `"id":1,"result"`)
		}
	})
}
