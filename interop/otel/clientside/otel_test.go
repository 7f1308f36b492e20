package clientside

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/mcpconv"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/goleak"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/otel"
	"github.com/mcpfunc/mcpfunc/client/toolset"
	"github.com/mcpfunc/mcpfunc/interop/internal/telemetrytest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	serverotel "github.com/mcpfunc/mcpfunc/server/otel"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var durations = mcpconv.ClientOperationDuration{}.Name()

func traced(seen *telemetrytest.Collector, content bool) client.Option {
	return client.WithInterceptor(otel.Interceptor(otel.Config{TracerProvider: seen.Tracers, MeterProvider: seen.Meters, RecordContent: content}))
}

func newServer() *server.Server {
	s := server.New("test")
	s.Tool(func(ctx *server.Context) string { return fmt.Sprint("private ", ctx.Request().Meta()) }, server.Name("meta"))
	s.Tool(func() error { return server.Errorf("private") }, server.Name("refuse"))
	s.Tool(func(ctx context.Context) { <-ctx.Done() }, server.Name("hang"))
	return s
}

func TestOneTraceAcrossTheWire(t *testing.T) {
	for _, revision := range protocol.Revisions() {
		near, far, s := telemetrytest.New(t), telemetrytest.New(t), newServer()
		s.Use(serverotel.Middleware(serverotel.Config{TracerProvider: far.Tracers}))
		c := servertest.Connect(t, s, client.WithRevision(revision), client.WithName("shop"), traced(near, false))
		private, _ := baggage.Parse("user=lovelace")
		ctx, turn := near.Tracers.Tracer("agent").Start(baggage.ContextWithBaggage(t.Context(), private), "turn")
		_, _ = client.Collect(c.Tools(ctx))
		if meta, err := client.Call[string](ctx, c.Client, "meta", nil); err != nil || strings.Contains(meta, "lovelace") {
			t.Errorf("%s: the server got %s, %v", revision, meta, err)
		}
		for _, name := range []string{"tools/list", "tools/call meta"} {
			sent, served := near.Last(name), far.Last(name)
			if sent.SpanKind() != trace.SpanKindClient || !sent.Parent().Equal(turn.SpanContext()) || !served.Parent().Equal(sent.SpanContext().WithRemote(true)) {
				t.Errorf("%s: the spans of %s are not in one line", revision, name)
			}
		}
		want := telemetrytest.Attributes{
			semconv.McpMethodNameKey: "tools/call", semconv.GenAIToolNameKey: "meta", semconv.GenAIOperationNameKey: "execute_tool",
			semconv.McpProtocolVersionKey: string(revision), semconv.ServicePeerNameKey: "shop",
		}
		if diff := cmp.Diff(want, telemetrytest.Of(near.Last("tools/call").Attributes())); diff != "" {
			t.Error(diff)
		}
	}
}

func TestFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seen := telemetrytest.New(t)
		c := servertest.Connect(t, newServer(), traced(seen, false))
		want := func(ctx context.Context, tool, errorType string) {
			t.Helper()
			_, _ = c.CallTool(ctx, tool, nil)
			span := seen.Last("tools/call")
			got := telemetrytest.Of(span.Attributes())
			if got[semconv.ErrorTypeKey] != errorType || got[semconv.GenAIToolNameKey] != tool || span.Status().Code != codes.Error || span.Status().Description != "" {
				t.Errorf("got %v and %v, want the error.type %s", got, span.Status(), errorType)
			}
		}
		want(t.Context(), "refuse", "tool_error")
		want(t.Context(), "unknown", "-32602")
		want(t.Context(), "hang", "timeout")
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		want(ctx, "hang", "cancelled")
		c.Close()
		want(t.Context(), "meta", "_OTHER")
	})
}

func TestContentOnRequest(t *testing.T) {
	seen := telemetrytest.New(t)
	c := servertest.Connect(t, newServer(), traced(seen, true))
	c.Call("meta", nil)
	if got := telemetrytest.Of(seen.Last("tools/call").Attributes()); !strings.Contains(got[semconv.GenAIToolCallResultKey], "private") {
		t.Errorf("got %v", got)
	}
	_, _ = c.CallTool(t.Context(), "unknown", nil)
	if got := seen.Last("tools/call").Status().Description; got != "Unknown tool: unknown" {
		t.Errorf("the status is %q", got)
	}
}

func TestHTTPFailureNamesTheServer(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer web.Close()
	seen := telemetrytest.New(t)
	if _, err := client.Connect(t.Context(), client.HTTP{URL: web.URL + "/mcp?key=private"}, traced(seen, false)); err == nil {
		t.Fatal("connected")
	}
	got := telemetrytest.Of(seen.Last("server/discover").Attributes())
	if "http://"+got[semconv.ServerAddressKey]+":"+got[semconv.ServerPortKey] != web.URL || got[semconv.NetworkTransportKey] != "tcp" ||
		got[semconv.ErrorTypeKey] != "502" || strings.Contains(fmt.Sprint(got), "private") {
		t.Errorf("got %v", got)
	}
}

func TestSeriesAreBoundedWhateverAServerAnswers(t *testing.T) {
	s, code := server.New("test"), protocol.Code(0)
	s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		switch ctx.Request().Method() {
		case protocol.MethodCallTool:
			return &protocol.CallToolResult{}, nil
		case protocol.MethodGetPrompt:
			code++
			return nil, protocol.Errorf(code, "no")
		}
		return next(ctx)
	})
	seen := telemetrytest.New(t)
	c := servertest.Connect(t, s, traced(seen, false))
	c.Call(strings.Repeat("long", 100), nil)
	for i := range 2100 {
		c.Call(fmt.Sprint("tool", i), nil)
	}
	for range 100 {
		_, _ = c.GetPrompt(t.Context(), "any", nil)
	}
	series := seen.Histogram(durations)
	if want := 1 + (2000 + 1) + (64 + 1); len(series) != want || strings.Contains(fmt.Sprint(series), "longlong") {
		t.Errorf("there are %d series, want %d", len(series), want)
	}
}

func TestToolsetTracesItsListsAndCalls(t *testing.T) {
	seen := telemetrytest.New(t)
	traced := traced(seen, false)
	transport, ctx := client.InMemory(newServer()), t.Context()
	set, err := toolset.Connect(ctx, toolset.Config{Servers: []*toolset.Server{
		{Name: "shop", Transport: transport, Options: []client.Option{traced}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer set.Close()
	ctx, turn := seen.Tracers.Tracer("agent").Start(ctx, "turn")
	tools, err := set.Tools(ctx)
	if err != nil || len(tools) != 3 {
		t.Fatal(tools, err)
	}
	if _, err := set.Call(ctx, tools[1].Name, nil); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"tools/list", "tools/call meta"} {
		span := seen.Last(name)
		if got := telemetrytest.Of(span.Attributes()); got[semconv.ServicePeerNameKey] != "shop" || !span.Parent().Equal(turn.SpanContext()) {
			t.Errorf("%s has %v, beneath %v", name, got, span.Parent())
		}
	}
}
