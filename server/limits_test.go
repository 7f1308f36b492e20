package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func TestAPipeWaitsWhileWorkFinishes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, server.WithLimits(server.Limits{Requests: 2}))
		s.Tool(func() string { time.Sleep(time.Second); return "done" }, server.Name("slow"))
		w, start := open(t, s, protocol.Latest), time.Now()
		go func() {
			for id := range 20 {
				w.send(id, "tools/call", `"name":"slow"`)
			}
		}()
		for range 20 {
			mentions(t, w.next(), "done")
		}
		equal(t, time.Since(start), 10*time.Second)
	})
}

func TestAStalledPipeRefusesSoThatCancellationsAreRead(t *testing.T) {
	for name, limits := range map[string]server.Limits{"count": {Requests: 1}, "bytes": {RequestBytes: 2000}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newServer(t, server.WithLimits(limits))
				s.Tool(func(ctx context.Context) { <-ctx.Done() }, server.Name("stuck"))
				w, start := open(t, s, protocol.Latest), time.Now()
				w.send(0, "tools/call", `"name":"stuck"`)
				for id := range 100 {
					mentions(t, w.call(id+1, "stuck"), "requests are at the limit")
				}
				equal(t, time.Since(start), 5*time.Second)
				w.write(cancellation(0))
				synctest.Wait()
				w.quiet()
			})
		})
	}
}

func TestSubscriptionsAreBounded(t *testing.T) {
	s := newServer(t, server.WithLimits(server.Limits{URIs: 2, Listens: 1, SubscriptionBytes: 20_000}))
	session, modern := open(t, s, protocol.LatestHandshake), open(t, s, protocol.Latest)
	session.watch("a://1", "a://2", "a://2")
	session.send(1, "resources/subscribe", `"uri":"a://3"`)
	mentions(t, session.next(), "limit of 2 URIs")
	for uris, want := range map[string]string{`"1","2","3"`: "limit of 2 URIs", `"` + strings.Repeat("x", 20_000) + `"`: "20000 bytes"} {
		modern.send(1, "subscriptions/listen", `"notifications":{"resourceSubscriptions":[`+uris+`]}`)
		mentions(t, modern.next(), want)
	}
	modern.watch("a://1", "a://2")
	modern.send(2, "subscriptions/listen", `"notifications":{}`)
	mentions(t, modern.next(), "subscriptions are at the limit of 1")
}

func TestDefaultMessageLimits(t *testing.T) {
	s := newServer(t)
	s.Tool(func(n Name) int { return len(n.Name) }, server.Name("length"), server.AllowUnknownArguments())
	w := open(t, s, protocol.Latest)
	for _, size := range []int{16<<20 - 1000, 16 << 20} {
		want := map[bool]string{true: fmt.Sprint(size), false: "limit of 16777216 bytes"}[size < 16<<20]
		mentions(t, w.call(7, "length", `"arguments":{"name":"`+strings.Repeat("x", size)+`"}`), `"id":7`, want)
	}
	for depth, want := range map[int]string{509: `"result":0`, 510: "limit of 512", 1 << 20: "limit of 512"} {
		mentions(t, w.call(7, "length", `"arguments":{"name":"","a":`+strings.Repeat("[", depth)+strings.Repeat("]", depth)+`}`), want)
	}
}

func TestAPausedCallIsChargedForAllThatItHolds(t *testing.T) {
	padding := strings.Repeat("x", 10_000)
	for name, pause := range map[string]func(site) response{
		"beside the params": func(web site) response {
			return web.post(`{"padding":"` + padding + `",` + calling(protocol.Latest, 1, "greet")[1:])
		},
		"in a header": func(web site) response {
			return web.with("Padding", padding).post(calling(protocol.Latest, 1, "greet"))
		},
		"in a retry": func(web site) response {
			round, _ := io.ReadAll(web.post(calling(protocol.Latest, 1, "greet")).Body)
			return web.post(calling(protocol.Latest, 2, "greet", answering(string(round)), `"padding":"`+padding+`"`))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, causes := newServer(t, server.WithLimits(server.Limits{PausedBytes: len(padding)})), make(chan error, 1)
				s.Tool(reporting(causes), server.Name("greet"))
				pause(hosted(t, s))
				mentions(t, receive(t, causes), "too many calls are paused")
			})
		})
	}
}

func TestUploadsThatNeverComeLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, server.WithLimits(server.Limits{MessageBytes: 1 << 20, RequestBytes: 4 << 20}))
		for range 8 {
			body, sender := io.Pipe()
			defer sender.Close()
			r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body)
			r.Header.Set("Content-Type", "application/json")
			r.ContentLength = 1<<20 - 1
			go s.Handler().ServeHTTP(httptest.NewRecorder(), r)
			synctest.Wait()
		}
		mentions(t, hosted(t, s).post(modernList+strings.Repeat(" ", 1<<19)), "200")
	})
}

func TestManyTinyValuesAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	const count = 200_000
	var members strings.Builder
	for i := range count {
		fmt.Fprintf(&members, `"%d":"",`, i)
	}
	list, object := "["+strings.Repeat(`"",`, count)+`""]`, "{"+members.String()+`"":""}`
	s := newServer(t)
	s.Prompt(returning(""), server.Name("p"))
	s.Topic("keys", "acme/changed", func(*server.Context, string) (any, error) { return nil, server.ErrNotFound })
	w := open(t, s, protocol.Latest)
	for _, line := range []string{
		request(protocol.Latest, 1, "subscriptions/listen", `"notifications":{"resourceSubscriptions":`+list+`}`),
		request(protocol.Latest, 2, "subscriptions/listen", `"notifications":{"keys":`+list+`}`),
		request(protocol.Latest, 3, "prompts/get", `"name":"p","arguments":`+object),
		request(protocol.Latest, 4, "prompts/get", `"name":"p","inputResponses":`+object),
		request(protocol.Latest, 5, "completion/complete", `"ref":{"type":"ref/prompt","name":"p"},"context":{"arguments":`+object+`}`),
		strings.Replace(modernList, `"sampling"`, `"experimental":`+object+`,"sampling"`, 1),
	} {
		w.write(line)
		mentions(t, w.next(), "-32602", "over the limit")
	}
}

func TestABatchCannotPileUpLargeReplies(t *testing.T) {
	s := newServer(t, server.WithLimits(server.Limits{MessageBytes: 10_000}))
	s.Tool(returning(strings.Repeat("x", 6000)), server.Name("large"))
	var calls []string
	for id := range 20 {
		calls = append(calls, calling(handshake, id, "large"))
	}
	replies := hosted(t, s).join(protocol.Revision20250326).post("[" + strings.Join(calls, ",") + "]").String()
	equal(t, strings.Count(replies, `"result"`), 2)
	equal(t, strings.Count(replies, "over the limit of 10000 bytes"), 18)
	mentions(t, replies, `"id":0,`, `"id":19,`, "!null")
}

func TestADenseMessageWeighsWhatItHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, server.WithLimits(server.Limits{RequestBytes: 1 << 20}))
		s.Tool(func(ctx context.Context, _ struct{ Items []struct{ Wide *Point } }) { <-ctx.Done() }, server.Name("hold"))
		w, dense := open(t, s, protocol.Latest), `"arguments":{"Items":[`+strings.Repeat("{},", 3000)+`{}]}`
		w.send(1, "tools/call", `"name":"hold"`, dense)
		mentions(t, w.call(2, "hold", dense), "1048576 bytes")
	})
}

func TestSettingsAddUp(t *testing.T) {
	s := newServer(t, server.WithLimits(server.Limits{PageSize: 1, Depth: 5}), server.WithLimits(server.Limits{MessageBytes: 1000, Depth: 9}),
		server.WithInfo(protocol.Implementation{Title: "First"}), server.WithInfo(protocol.Implementation{Description: "Second"}))
	s.Tool(func() {}, server.Name("a"), server.Icons(protocol.Icon{Src: "data:,1"}), server.Icons(protocol.Icon{Src: "data:,2"}))
	s.Tool(func() {}, server.Name("b"))
	web := hosted(t, s)
	mentions(t, web.post(modernList), "nextCursor", "First", "Second", "data:,1", "data:,2")
	mentions(t, web.post(modernList+strings.Repeat(" ", 1000)), "limit of 1000")
	mentions(t, web.post(strings.Repeat("[", 10)), "400")
	mentions(t, web.post(request(protocol.Latest, 1, "tools/list", `"a":[[[[[[[[[]]]]]]]]]`)), "limit of 9")
}
