package server_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func TestTheContextWorksAlikeInToolsResourcesAndPrompts(t *testing.T) {
	everywhere(t, always, func(t *testing.T, r route) {
		s := newServer(t)
		s.Lifespan(returning(Point{X: 4}))
		s.Resource("a://inner", returning("inner"))
		describe := func(standard context.Context) (string, error) {
			derived, cancel := context.WithCancel(standard)
			defer cancel()
			ctx := server.From(derived)
			for _, value := range []float64{1, 1, 0, 2} {
				ctx.ReportProgress(value, 2, "")
			}
			inner, err := ctx.ReadResource("a://inner")
			var life Point
			request := ctx.Request()
			return fmt.Sprintf("%s %s %s %v %v %v %s %s", request.Method(), request.Revision(), request.ClientInfo().Name, request.Meta()["com.example/k"],
				request.Lifespan(&life) && life.X == 4, ctx.Header() != nil, inner[0].Text, inner[0].MIMEType), err
		}
		s.Tool(describe, server.Name("x"))
		s.Prompt(describe, server.Name("x"))
		s.Resource("a://x", describe)
		c := r.connect(t, s, client.WithClientInfo(protocol.Implementation{Name: "host", Version: "1"}))
		var progress []float64
		options := []client.CallOption{
			client.Meta(protocol.Meta{"com.example/k": "v"}), client.OnProgress(func(p protocol.ProgressParams) { progress = append(progress, p.Progress) }),
		}
		want := fmt.Sprintf(" %s host v true %v inner text/plain", r.revision, r.transport != "pipe")
		equal(t, say(t, c, "x", "{}", options...), "tools/call"+want)
		contents, err := c.ReadResource(t.Context(), "a://x", options...)
		check(t, err)
		equal(t, contents.Contents[0].Text, "resources/read"+want)
		prompt, err := c.GetPrompt(t.Context(), "x", nil, options...)
		check(t, err)
		mentions(t, asJSON(t, prompt.Messages), "prompts/get"+want)
		equal(t, fmt.Sprint(progress), "[1 2 1 2 1 2]")
	})
	equal(t, server.From(t.Context()), nil)
}

func TestCancellationReachesTheHandler(t *testing.T) {
	everywhere(t, always, func(t *testing.T, r route) {
		s := newServer(t)
		caller, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		s.Tool(func(ctx context.Context) {
			cancel()
			<-ctx.Done()
			ended <- ctx.Err()
		}, server.Name("wait"))
		_, _ = r.connect(t, s).CallTool(caller, "wait", nil)
		equal(t, receive(t, ended), context.Canceled)
	})
}

func TestAContextIsHarmlessAfterItsHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t)
		s.Resource("a://b", returning(""))
		kept := make(chan *server.Context, 1)
		s.Tool(func(ctx *server.Context) { kept <- ctx }, server.Name("keep"))
		w := open(t, s, protocol.LatestHandshake)
		w.call("abc", "keep", `"_meta":{"progressToken":1}`)
		w.send(2, "tools/list")
		w.next()
		ctx := <-kept
		ctx.ReportProgress(1, 1, "")
		_, err := ctx.ReadResource("a://b")
		equal(t, fmt.Sprint(ctx.RequestID(), ctx.Err(), err, ctx.Elicit("?", &Name{})), "abc context canceled context canceled context canceled")
		w.quiet()
	})
}

func TestReadResourceRefusesCycles(t *testing.T) {
	s := newServer(t, server.WithErrorDetails())
	reading := func(next func(string) string) any {
		return func(n Name, ctx *server.Context) ([]protocol.ResourceContents, error) {
			return ctx.ReadResource(next(n.Name))
		}
	}
	s.Resource("ping://{name}", reading(func(name string) string { return "pong://" + name }))
	s.Resource("pong://{name}", reading(func(name string) string { return "ping://" + name }))
	s.Resource("grow://{name}", reading(func(name string) string { return "grow://x" + name }))
	s.Tool(reading(strings.ToLower), server.Name("read"))
	c := direct.connect(t, s)
	mentions(t, read(t, c, "ping://a"), "a cycle")
	mentions(t, read(t, c, "grow://a"), "limit of 32")
	equal(t, say(t, c, "read", `{"name":"no://such"}`), "isError: Resource not found: no://such")
}

func TestCallsRunConcurrentlyAndIDsAreNotShared(t *testing.T) {
	s, release := newServer(t), make(chan struct{})
	s.Tool(func() string { <-release; return "slow" }, server.Name("slow"))
	s.Tool(runtime.Goexit, server.Name("exit"))
	w := open(t, s, protocol.Latest)
	w.send(1, "tools/call", `"name":"slow"`)
	mentions(t, w.call("1", "exit"), `"id":"1"`, "Internal error")
	mentions(t, w.call(1, "exit"), "still running")
	close(release)
	mentions(t, w.next(), `"id":1`, "slow")
}
