package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

type tenantKey struct{}

func TestMiddlewareWrapsEveryMethodAndSeesTheRealError(t *testing.T) {
	everywhere(t, always, func(t *testing.T, r route) {
		var log logbook
		tracing := func(name string) server.Middleware {
			return func(ctx *server.Context, next server.Next) (protocol.Result, error) {
				fmt.Fprintf(&log, "%s %s; ", name, ctx.Request().Method())
				result, err := next(context.WithValue(ctx, tenantKey{}, name))
				if errors.Is(err, io.ErrShortWrite) {
					return nil, server.Errorf("%s: %v", name, err)
				}
				return result, err
			}
		}
		s := newServer(t)
		s.Use(tracing("outer"), tracing("inner"))
		s.Resource("a://b", func(ctx context.Context) string { return ctx.Value(tenantKey{}).(string) })
		s.Tool(func(ctx *server.Context) error {
			inner, _ := ctx.ReadResource("a://b")
			return fmt.Errorf("%s %s %w", ctx.Value(tenantKey{}), inner[0].Text, io.ErrShortWrite)
		}, server.Name("x"), server.Use(tracing("own")))
		equal(t, say(t, r.connect(t, s), "x", "{}"), "isError: own: own inner short write")
		mentions(t, &log, map[bool]string{true: "inner server/discover", false: "inner initialize"}[r.revision.Modern()],
			"outer tools/call; inner tools/call; own tools/call; outer resources/read; inner resources/read")
	})
}

func TestBrokenMiddlewareGetsAnErrorReply(t *testing.T) {
	for want, broken := range map[string]server.Middleware{
		"neither a result": func(*server.Context, server.Next) (protocol.Result, error) { return nil, nil },
		"nil pointer":      func(*server.Context, server.Next) (protocol.Result, error) { return (*protocol.EmptyResult)(nil), nil },
		"its own context":  func(_ *server.Context, next server.Next) (protocol.Result, error) { return next(context.Background()) },
		"oops":             func(*server.Context, server.Next) (protocol.Result, error) { panic("oops") },
	} {
		s := newServer(t, server.WithErrorDetails())
		s.Use(broken)
		w := open(t, s, protocol.Latest)
		w.send(1, "tools/list")
		mentions(t, w.next(), "-32603", want)
	}
}

func TestCustomMethodsAndExtensions(t *testing.T) {
	everywhere(t, always, func(t *testing.T, r route) {
		s := newServer(t)
		s.Extension("com.example/geometry", Point{X: 2})
		s.Method("geometry/flip", func(p Point) Point { return Point{p.Y, p.X} })
		c := r.connect(t, s)
		equal(t, string(c.Server().Capabilities.Extensions["com.example/geometry"]), `{"x":2}`)
		var flipped Point
		check(t, c.Do(t.Context(), "geometry/flip", Point{1, 2}, &flipped))
		equal(t, flipped, Point{2, 1})
		mentions(t, failure(c.Do(t.Context(), "geometry/flip", nil, nil)), "-32602", "x: required")
		mentions(t, failure(c.Do(t.Context(), "geometry/flop", nil, nil)), "-32601")
	})
}

func TestTimeout(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision protocol.Revision) {
		s, limit := newServer(t), server.Timeout(2*time.Second)
		s.Tool(func(ctx *server.Context) error {
			time.Sleep(time.Second)
			if _, err := greet(ctx); err != nil {
				return err
			}
			<-ctx.Done()
			equal(t, ctx.Err(), context.DeadlineExceeded)
			return ctx.Err()
		}, server.Name("asking"), limit)
		s.Tool(func() { time.Sleep(4 * time.Second) }, server.Name("deaf"), limit)
		w := open(t, s, revision)

		question := w.call(1, "asking")
		time.Sleep(time.Minute)
		start := time.Now()
		if revision.Modern() {
			w.send(2, "tools/call", `"name":"asking"`, answering(question, accepted("Ada")))
		} else {
			w.write(`{"jsonrpc":"2.0","id":1,"result":` + accepted("Ada") + `}`)
		}
		mentions(t, w.next(), "Timed out after 2s.", "isError")
		equal(t, time.Since(start), time.Second)

		start = time.Now()
		mentions(t, w.call(3, "deaf"), "Timed out after 2s.")
		equal(t, time.Since(start), 2250*time.Millisecond)
		time.Sleep(time.Minute)
		w.quiet()
	})
}

func TestAListHasOneTypeInMiddleware(t *testing.T) {
	s, types := newServer(t), make(chan string, 2)
	s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		result, err := next(ctx)
		types <- fmt.Sprintf("%T", result)
		return result, err
	})
	w := open(t, s, protocol.Latest)
	for _, listing := range []server.Option{server.Options(), server.Listing(func(*server.Context, string) iter.Seq2[protocol.Resource, error] {
		return func(func(protocol.Resource, error) bool) {}
	})} {
		check(t, s.AddResource("a://{name}", func(Name) string { return "" }, listing))
		w.send(1, "resources/list")
		w.next()
		equal(t, <-types, "*protocol.RawResult")
	}
}

func TestMiddlewareSeesATemplatesVariablesBeforeTheLookUp(t *testing.T) {
	s := newServer(t)
	s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		if name, _ := ctx.Request().Variable("name"); name == "bob" {
			return nil, server.Errorf("Not bob.")
		}
		return next(ctx)
	})
	s.Resource("a://{name}", func(n Name) string { return n.Name })
	c := direct.connect(t, s)
	equal(t, read(t, c, "a://ada")+" "+read(t, c, "a://%62ob"), "ada -32602: Not bob.")
}
