package proxy_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/proxy"
)

// asking returns a server whose tool asks two questions at once that name its argument, and returns the answers.
func asking(t *testing.T) *server.Server {
	up := newServer(t)
	up.Tool(func(ctx *server.Context, w word) (string, error) {
		var first, second word
		var both errgroup.Group
		both.Go(func() error { return ctx.Elicit(w.Word+" first", &first) })
		both.Go(func() error { return ctx.Elicit(w.Word+" second", &second) })
		err := both.Wait()
		return first.Word + ", " + second.Word, err
	}, server.Name("ask"))
	up.Tool(saying("quiet"), server.Name("quiet"))
	return up
}

func answeringAs(name string) client.Option {
	return answering(func(_ context.Context, message string) string { return name + ": " + message })
}

func answersOf(name string) string {
	return fmt.Sprintf("%[1]s: %[1]s first, %[1]s: %[1]s second", name)
}

func TestEveryAnswerReachesItsOwnCall(t *testing.T) {
	const callers = 20
	everyPairing(t, func(t *testing.T, p pairing) {
		gateway := overHTTP(t, p.gateway(t, asking(t)))
		var calls, allAsked sync.WaitGroup
		allAsked.Add(callers)
		for i := range callers {
			name, asked := fmt.Sprint("caller", i), sync.OnceFunc(allAsked.Done)
			c := connectTo(t.Context(), t, gateway, client.WithRevision(p.caller), answering(func(_ context.Context, message string) string {
				if asked(); p.http || p.upstream.Modern() { // on a handshake pipe they take turns
					allAsked.Wait()
				}
				return name + ": " + message
			}))
			calls.Go(func() { equal(t, say(t.Context(), c, "up_ask", word{name}), answersOf(name)) })
		}
		calls.Wait()
	})
}

func TestACallerThatCannotBeAskedIsToldSo(t *testing.T) {
	everyPairing(t, func(t *testing.T, p pairing) {
		mentions(t, say(t.Context(), connect(t, p.gateway(t, asking(t)), p.caller), "up_ask", word{"a"}), map[bool]string{true: "lacks a required capability", false: "isError: "}[p.caller.Modern()], "elicitation")
	})
}

func TestAQuestionThatMayBeAnothersReachesNobody(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			up := newServer(t)
			up.Tool(func(ctx *server.Context) error {
				time.Sleep(10 * time.Second) // whether or not it is cancelled
				return ctx.Elicit("Ada's secret", nil)
			}, server.Name("late"))
			up.Tool(func() { time.Sleep(20 * time.Second) }, server.Name("slow"))
			s := gatewayTo(t, client.InMemory(deafToCancellation{up}), handshake)
			never := answering(func(_ context.Context, message string) string { t.Error("asked:", message); return "" })
			ada, bob := connect(t, s, modern, never), connect(t, s, modern, never)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			said := make(chan string, 1)
			go func() { said <- say(ctx, ada, "up_late", nil) }()
			if time.Sleep(time.Second); cancelled {
				cancel()
			}
			equal(t, say(t.Context(), bob, "up_slow", nil), "")
			if text := <-said; !cancelled {
				mentions(t, text, "cannot tell which of its callers")
			}
		})
	}
}

// deafToCancellation is a server that never hears of one.
type deafToCancellation struct{ client.Server }

func (d deafToCancellation) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	filtered, feed := io.Pipe()
	go func() {
		defer feed.Close()
		for lines := bufio.NewScanner(in); lines.Scan(); {
			if !strings.Contains(lines.Text(), protocol.NotificationCancelled) {
				fmt.Fprintln(feed, lines.Text())
			}
		}
	}()
	return d.Server.Serve(ctx, filtered, out)
}

func TestAnOpenQuestionHoldsUpOnlyOtherQuestionsAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := gatewayTo(t, client.InMemory(asking(t)), handshake)
		away := connect(t, s, handshake, answering(func(ctx context.Context, _ string) string { <-ctx.Done(); return "" }))
		bob := connect(t, s, modern, answeringAs("bob"), client.WithTimeout(0))
		equal(t, say(t.Context(), bob, "up_quiet", nil), "quiet")
		said := make(chan string)
		go func() { said <- say(t.Context(), away, "up_ask", word{"away"}) }()
		synctest.Wait()
		began := time.Now()
		equal(t, say(t.Context(), bob, "up_quiet", nil), "quiet")
		equal(t, time.Since(began), 0)
		equal(t, say(t.Context(), bob, "up_ask", word{"bob"}), answersOf("bob"))
		mentions(t, <-said, "did not answer in time")
	})
}

func TestOneCallersCancellationCostsItNoQuestion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := asking(t)
		up.Tool(func(ctx context.Context) { <-ctx.Done() }, server.Name("wait"))
		s := gatewayTo(t, client.InMemory(up), handshake)
		ada, bob := connect(t, s, modern, answeringAs("ada")), connect(t, s, modern, answeringAs("bob"), client.WithTimeout(0))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		say(ctx, ada, "up_wait", nil)
		began := time.Now()
		equal(t, say(t.Context(), ada, "up_ask", word{"ada"}), answersOf("ada"))
		equal(t, time.Since(began), 0)
		equal(t, say(t.Context(), bob, "up_ask", word{"bob"}), answersOf("bob")) // once her call cannot be the one that asks
	})
}

func TestNestedGatewaysKeepCallersApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := newServer(t)
		up.Tool(func(ctx *server.Context) (string, error) {
			time.Sleep(3 * time.Second)
			var w word
			err := ctx.Elicit("Ada's secret", &w)
			return w.Word, err
		}, server.Name("late"))
		up.Tool(func() { time.Sleep(10 * time.Second) }, server.Name("slow"))
		outer := gatewayTo(t, client.InMemory(gatewayTo(t, client.InMemory(up), handshake)), modern)
		ada := as(t, outer, "ada", answeringAs("ada"))
		bob := as(t, outer, "bob", answering(func(_ context.Context, message string) string { t.Error("bob was asked:", message); return "bob" }))
		said := make(chan string)
		go func() { said <- say(t.Context(), ada, "up_up_late", nil) }()
		time.Sleep(time.Second / 2)
		say(t.Context(), bob, "up_up_slow", nil)
		mentions(t, <-said, "!bob")
	})
}

func TestAnAnswerGoesOnlyToTheUpstreamThatAsked(t *testing.T) {
	for _, caller := range []protocol.Revision{modern, handshake} {
		bubble(t, string(caller), func(t *testing.T) {
			heard, s := new(logbook), newServer(t)
			s.Mount("a", proxy.New(client.InMemory(tapped{unlisted(t, "link://a", saying("a")), heard})))
			s.Mount("b", proxy.New(client.InMemory(unlisted(t, "link://b", func(ctx *server.Context) (string, error) {
				var w word
				err := ctx.Elicit("Your address?", &w)
				return w.Word, err
			}))))
			c := connect(t, s, caller, answering(func(context.Context, string) string { return "for-b-alone" }))
			equal(t, read(t, c, "link://b"), "for-b-alone")
			if strings.Contains(heard.String(), "for-b-alone") {
				t.Errorf("%s: upstream a was sent the answer to b's question", caller)
			}
		})
	}
}

func TestMiddlewaresOwnRoundStaysInTheGateway(t *testing.T) {
	for _, state := range []string{"asked", `"asked"`} {
		bubble(t, state, func(t *testing.T) {
			up, heard := newServer(t), new(logbook)
			up.Tool(saying("ran"), server.Name("run"))
			s := gatewayTo(t, client.InMemory(tapped{up, heard}), modern)
			s.Tool(saying("ran"), server.Name("local"))
			s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
				if r := ctx.Request(); r.Method() == protocol.MethodCallTool && r.State() == nil {
					form, _ := r.Form("The gateway's PIN?", new(word))
					return nil, server.NeedInput(protocol.Questions{"pin": form}, []byte(state))
				}
				return next(ctx)
			})
			c := connect(t, s, modern, client.WithTimeout(0), answering(func(context.Context, string) string { return "pin-1234" }))
			equal(t, say(t.Context(), c, "local", nil), "ran")
			equal(t, say(t.Context(), c, "up_run", nil), "ran")
			if strings.Contains(heard.String(), "pin-1234") {
				t.Error("the upstream was sent the answer to the gateway's own question")
			}
		})
	}
}

func TestAPageGetsAnElicitationID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := newServer(t)
		up.Tool(func(ctx *server.Context) error {
			return ctx.ElicitURL("Sign in", "https://example.test/", func(context.Context) error { return nil })
		}, server.Name("run"))
		c := connect(t, gatewayTo(t, client.InMemory(up), modern), handshake, client.WithCallbacks(client.Callbacks{
			ElicitURL: func(_ context.Context, page *protocol.ElicitParams) (*protocol.ElicitResult, error) {
				if page.ElicitationID == "" {
					t.Error("2025-11-25 requires an elicitationId")
				}
				return &protocol.ElicitResult{Action: protocol.ElicitAccept}, nil
			},
		}))
		equal(t, say(t.Context(), c, "up_run", nil), "")
	})
}

func TestACallerWhoIsAnsweringIsNotIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		own := proxy.PerCaller(func(*server.Context) (client.Transport, error) { return client.InMemory(asking(t)), nil })
		own.MaxCallers = 1
		s.Mount("own", own)
		ada := as(t, s, "ada", answering(func(_ context.Context, message string) string { time.Sleep(10 * time.Second); return "ada: " + message }))
		var other sync.WaitGroup
		bob := as(t, s, "bob")
		other.Go(func() { time.Sleep(5 * time.Second); say(t.Context(), bob, "own_quiet", nil) })
		equal(t, say(t.Context(), ada, "own_ask", word{"ada"}), answersOf("ada"))
		other.Wait()
	})
}

func TestShutdownWithAQuestionOpen(t *testing.T) {
	for _, p := range []pairing{{modern, modern, false}, {modern, handshake, false}, {handshake, modern, false}, {handshake, handshake, false}} {
		for _, remove := range []bool{false, true} {
			bubble(t, fmt.Sprint(p, remove), func(t *testing.T) {
				open := new(atomic.Int32)
				s := gatewayTo(t, client.InMemory(counting{asking(t), open}), p.upstream)
				c := connect(t, s, p.caller, answering(func(ctx context.Context, _ string) string { <-ctx.Done(); return "" }))
				go say(t.Context(), c, "up_ask", word{"a"})
				if time.Sleep(time.Second); remove {
					s.RemoveMount("up")
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				check(t, s.Shutdown(ctx))
				synctest.Wait()
				equal(t, open.Load(), 0)
			})
		}
	}
}

func TestAChangedListRemembersWhichToolsAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := asking(t)
		up.Tool(func() { time.Sleep(5 * time.Second) }, server.Name("slow"))
		s := gatewayTo(t, client.InMemory(up), handshake)
		ada, bob := connect(t, s, modern, answeringAs("ada")), connect(t, s, modern)
		equal(t, say(t.Context(), ada, "up_ask", word{"ada"}), answersOf("ada"))
		check(t, up.AddTool(saying(""), server.Name("other")))
		time.Sleep(time.Second)
		go say(t.Context(), bob, "up_slow", nil)
		synctest.Wait()
		equal(t, say(t.Context(), ada, "up_ask", word{"ada"}), answersOf("ada"))
		time.Sleep(time.Minute)
	})
}

func TestGivingUpAQuestionFreesItsHandler(t *testing.T) {
	everyPairing(t, func(t *testing.T, p pairing) {
		for _, closes := range []bool{false, true} {
			up, asked, ended := newServer(t), make(chan struct{}), make(chan struct{})
			up.Tool(func(ctx *server.Context, _ word) { _ = ctx.Elicit("Sure?", nil); close(ended) }, server.Name("ask"))
			upstream := client.InMemory(up)
			if p.http {
				upstream = overHTTP(t, up)
			}
			c := connect(t, gatewayTo(t, upstream, p.upstream), p.caller, answering(func(ctx context.Context, _ string) string {
				close(asked)
				<-ctx.Done()
				return ""
			}))
			ctx, giveUp := context.WithCancel(t.Context())
			var calling sync.WaitGroup
			calling.Go(func() { say(ctx, c, "up_ask", word{"now"}) })
			if <-asked; closes {
				check(t, c.Close())
			}
			giveUp()
			calling.Wait()
			select {
			case <-ended:
			case <-time.After(10 * time.Second):
				t.Errorf("the handler still waits (closes: %t)", closes)
			}
		}
	})
}
