package serverside

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/interop/internal/telemetrytest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/otel"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

func ask(ctx *server.Context) error {
	var answer struct {
		Note string `json:"note,omitempty"`
	}
	return ctx.Elicit("Any note?", &answer)
}

func failWith(err error) func(*server.Context) error {
	return func(*server.Context) error { return err }
}

var failures = map[string]func(*server.Context) error{
	"public":      failWith(server.Errorf("no")),
	"private":     failWith(errors.New("no")),
	"absent":      failWith(fmt.Errorf("looking: %w", server.ErrNotFound)),
	"protocol":    failWith(protocol.Errorf(7, "no")),
	"reserved":    failWith(protocol.Errorf(-32050, "no")),
	"reworded":    failWith(server.Errorf("no: %w", protocol.Errorf(7, "no"))),
	"refusal":     failWith(server.Refuse(protocol.Errorf(429, "no"), http.StatusTooManyRequests, nil)),
	"deadline":    failWith(context.DeadlineExceeded),
	"unsupported": ask,
	"panic":       func(*server.Context) error { panic("no") },
	"timeout":     func(ctx *server.Context) error { <-ctx.Done(); return ctx.Err() },
}

func TestErrorTypeIsWhatTheClientGot(t *testing.T) {
	eachEra(t, func(t *testing.T, revision protocol.Revision) {
		s, seen := newServer(t, otel.Config{})
		c := servertest.Connect(t, s, client.WithRevision(revision), client.WithCapabilities(func(has *protocol.ClientCapabilities) { has.Elicitation = nil }))
		for name, fail := range failures {
			handler := func(ctx *server.Context) (string, error) { return "", fail(ctx) }
			options := server.Options(server.Name(name), server.Timeout(time.Second))
			s.Tool(handler, options)
			s.Prompt(handler, options)
			s.Resource("text://"+name, handler, options)
			check := func(method string, err error) {
				wantType, wantCode := "tool_error", ""
				if failed, ok := errors.AsType[*client.Error](err); ok {
					wantCode = strconv.Itoa(int(failed.Code))
					wantType = wantCode
				}
				span := seen.Last(method)
				got := telemetrytest.Of(span.Attributes())
				if got[semconv.ErrorTypeKey] != wantType || got[semconv.RPCResponseStatusCodeKey] != wantCode || span.Status().Code != codes.Error {
					t.Errorf("%s %s: the client got %v, and the span has %v", method, name, err, got)
				}
			}
			_, err := c.CallTool(t.Context(), name, nil)
			check("tools/call", err)
			_, err = c.GetPrompt(t.Context(), name, nil)
			check("prompts/get", err)
			_, err = c.ReadResource(t.Context(), "text://"+name)
			check("resources/read", err)
		}
	})
}

func TestFailuresHaveSeriesOfTheirOwn(t *testing.T) {
	eachEra(t, func(t *testing.T, revision protocol.Revision) {
		s, seen := newServer(t, otel.Config{})
		s.Tool(func(ctx *server.Context, how string) (*protocol.CallToolResult, error) {
			if how == "hang" {
				<-ctx.Done()
			}
			return &protocol.CallToolResult{IsError: how == "fail"}, ctx.Err()
		}, server.Name("try"), server.Params("how"))
		c := servertest.Connect(t, s, client.WithRevision(revision))
		for _, how := range []string{"succeed", "fail", "hang"} {
			_, _ = c.CallTool(t.Context(), "try", servertest.Args{"how": how}, client.Timeout(time.Second))
		}
		synctest.Wait()
		counts := map[string]uint64{}
		for _, series := range seen.Histogram(durations) {
			if a := telemetrytest.Of(series.Attributes.ToSlice()); a[semconv.GenAIToolNameKey] == "try" {
				counts[a[semconv.ErrorTypeKey]] = series.Count
			}
		}
		if got := fmt.Sprint(counts); got != "map[:1 cancelled:1 tool_error:1]" {
			t.Errorf("the counts by error.type are %s", got)
		}
	})
}

func TestAskingIsNoFailure(t *testing.T) {
	eachEra(t, func(t *testing.T, revision protocol.Revision) {
		s, seen := newServer(t, otel.Config{})
		s.Tool(ask)
		s.Tool(ask, server.Name("replay"), server.Replayable())
		c := servertest.Connect(t, s, client.WithRevision(revision))
		for tool, want := range map[string]int{"ask": 1, "replay": 2} {
			seen.Reset()
			c.Answer(nil)
			c.Call(tool, nil)
			for _, span := range seen.Ended() {
				if span.Status().Code != codes.Unset || span.Name() != "tools/call "+tool {
					t.Errorf("the span %q has the status %v", span.Name(), span.Status())
				}
			}
			if got := len(seen.Ended()); got != want {
				t.Errorf("%s made %d spans, want %d", tool, got, want)
			}
		}
	})
}
