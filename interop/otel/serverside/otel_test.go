package serverside

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/mcpconv"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/goleak"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/interop/internal/telemetrytest"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/otel"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const traceparent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"

var durations = mcpconv.ServerOperationDuration{}.Name()

func echo(text string) string { return text }

// newServer returns a traced server with the tool echo.
func newServer(t *testing.T, config otel.Config, settings ...server.Setting) (*server.Server, *telemetrytest.Collector) {
	seen := telemetrytest.New(t)
	config.TracerProvider, config.MeterProvider = seen.Tracers, seen.Meters
	s := server.New("test", append(settings, server.WithLogger(slog.New(slog.DiscardHandler)))...)
	s.Use(otel.Middleware(config))
	s.Tool(echo, server.Params("text"))
	return s, seen
}

func eachEra(t *testing.T, test func(*testing.T, protocol.Revision)) {
	for _, revision := range []protocol.Revision{protocol.Latest, protocol.LatestHandshake} {
		t.Run(string(revision), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, revision) }) })
	}
}

func TestCallFollowsTheConventions(t *testing.T) {
	eachEra(t, func(t *testing.T, revision protocol.Revision) {
		s, seen := newServer(t, otel.Config{})
		s.Tool(func() { time.Sleep(3 * time.Second) }, server.Name("nap"))
		c := servertest.Connect(t, s, client.WithRevision(revision))
		want := telemetrytest.Attributes{
			semconv.McpMethodNameKey: "tools/call", semconv.GenAIToolNameKey: "nap", semconv.GenAIOperationNameKey: "execute_tool",
			semconv.McpProtocolVersionKey: string(revision), semconv.NetworkTransportKey: "pipe",
		}
		for range 2 { // a name that is new, and one that is known
			c.Call("nap", nil)
			span := seen.Last("tools/call")
			got := telemetrytest.Of(span.Attributes())
			if got[semconv.JSONRPCRequestIDKey] == "" || span.Name() != "tools/call nap" || span.SpanKind() != trace.SpanKindServer || span.Status().Code != codes.Unset {
				t.Errorf("got the %v span %q, with %v and %v", span.SpanKind(), span.Name(), span.Status(), got)
			}
			delete(got, semconv.JSONRPCRequestIDKey)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		}
		for _, series := range seen.Histogram(durations) {
			if cmp.Equal(want, telemetrytest.Of(series.Attributes.ToSlice())) && series.Count == 2 && series.Sum == 6 && series.Bounds[0] == 0.01 {
				return
			}
		}
		t.Errorf("no series has both calls: %v", seen.Histogram(durations))
	})
}

func TestTraceContinuesFromMeta(t *testing.T) {
	eachEra(t, func(t *testing.T, revision protocol.Revision) {
		s, seen := newServer(t, otel.Config{Propagator: propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})})
		s.Resource("text://shop", func(ctx context.Context) string { return baggage.FromContext(ctx).Member("shop").Value() })
		s.Tool(func(ctx *server.Context) ([]protocol.ResourceContents, error) { return ctx.ReadResource("text://shop") }, server.Name("relay"))
		c := servertest.Connect(t, s, client.WithRevision(revision))
		result, err := c.CallTool(t.Context(), "relay", nil, client.Meta(protocol.Meta{"traceparent": traceparent, "tracestate": "a=b", "baggage": "shop=north"}))
		if !strings.Contains(fmt.Sprint(result), "north") {
			t.Errorf("the baggage did not reach the resource: %v, %v", result, err)
		}
		tool, read := seen.Last("tools/call"), seen.Last("resources/read")
		if parent := tool.Parent(); !parent.IsRemote() || parent.SpanID().String() != "0123456789abcdef" || parent.TraceState().String() != "a=b" {
			t.Errorf("the call's parent is %v", parent)
		}
		if !read.Parent().Equal(tool.SpanContext()) || read.SpanKind() != trace.SpanKindInternal {
			t.Errorf("the read is a %v span beneath %v", read.SpanKind(), read.Parent())
		}
		if got := fmt.Sprint(seen.Histogram(durations)); strings.Contains(got, "resources/read") {
			t.Errorf("the read counted as a request: %s", got)
		}
		for _, bad := range []any{"junk", 7, nil, map[string]any{}, traceparent + strings.Repeat("0", 1<<20)} {
			if _, err := c.CallTool(t.Context(), "relay", nil, client.Meta(protocol.Meta{"traceparent": bad})); err != nil || seen.Last("tools/call").Parent().IsValid() {
				t.Errorf("a traceparent of %.20v: %v", bad, err)
			}
		}
	})
}

func TestOverHTTP(t *testing.T) {
	ambient := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{1}, TraceFlags: trace.FlagsSampled})
	s, seen := newServer(t, otel.Config{}, server.WithHTTPMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(w, r.WithContext(trace.ContextWithSpanContext(r.Context(), ambient)))
		})
	}))
	s.Tool(func(ctx *server.Context) string { return ctx.Header().Get("Mcp-Session-Id") }, server.Name("session"))
	web := httptest.NewServer(s.Handler())
	defer web.Close()
	defer func() { _ = s.Shutdown(t.Context()) }()
	c, err := client.Connect(t.Context(), client.HTTP{URL: web.URL, Header: http.Header{"Authorization": {"Bearer s3cret"}}}, client.WithRevision(protocol.LatestHandshake))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()

	id, err := client.Call[string](t.Context(), c, "session", nil)
	span := seen.Last("tools/call")
	got := telemetrytest.Of(span.Attributes())
	if err != nil || got[semconv.NetworkTransportKey] != "tcp" || got[semconv.NetworkProtocolNameKey] != "http" ||
		got[semconv.ClientAddressKey] != "127.0.0.1" || len(got[semconv.McpSessionIDKey]) != 32 {
		t.Errorf("got %v, %v", got, err)
	}
	if text := fmt.Sprint(got); strings.Contains(text, id) || strings.Contains(text, "s3cret") {
		t.Errorf("a secret is in %s", text)
	}
	if !span.Parent().Equal(ambient) || len(span.Links()) != 0 {
		t.Errorf("with no _meta, the parent is %v and the links are %v", span.Parent(), span.Links())
	}
	_, _ = c.CallTool(t.Context(), "session", nil, client.Meta(protocol.Meta{"traceparent": traceparent}))
	if span = seen.Last("tools/call"); !span.Parent().IsRemote() || len(span.Links()) != 1 || !span.Links()[0].SpanContext.Equal(ambient) {
		t.Errorf("with _meta, the parent is %v and the links are %v", span.Parent(), span.Links())
	}
}

func TestContentIsRecordedOnlyIfAsked(t *testing.T) {
	for _, asked := range []bool{false, true} {
		s, seen := newServer(t, otel.Config{RecordContent: asked})
		s.Tool(func() error { return server.Errorf("private-message") }, server.Name("refuse"))
		s.Tool(func() error { return fmt.Errorf("concealed") }, server.Name("fail"))
		s.Tool(func() []string { return []string{"private-result"} }, server.Name("list"))
		c := servertest.Connect(t, s)
		c.Call("echo", servertest.Args{"text": "private-argument"})
		c.Call("echo", servertest.Args{"text": strings.Repeat("é", 1<<20)})
		c.Call("list", nil)
		c.CallError("refuse", nil)
		c.CallError("fail", nil)
		_, _ = c.ReadResource(t.Context(), "db://me:private-password@host/a@b?key=private-query")
		var recorded string
		for _, span := range seen.Ended() {
			recorded += fmt.Sprint(telemetrytest.Of(span.Attributes()), span.Status(), span.Events())
		}
		for _, private := range []string{
			string(semconv.GenAIToolCallArgumentsKey) + `:{"text":"private-argument"}`, string(semconv.GenAIToolCallResultKey) + `:{"result":["private-result"]}`,
			`"type":"text"`, "private-message", "private-password", "private-query",
		} {
			if strings.Contains(recorded, private) != asked {
				t.Errorf("RecordContent is %t, and %s is not treated so", asked, private)
			}
		}
		if !asked && (strings.Contains(recorded, "private") || !strings.Contains(recorded, string(semconv.McpResourceURIKey)+":db://host/a@b ")) {
			t.Errorf("recorded %s", recorded)
		}
		if strings.Contains(recorded, "concealed") || len(recorded) > 40<<10 || !utf8.ValidString(recorded) {
			t.Errorf("recorded %d bytes: %.2000s", len(recorded), recorded)
		}
	}
}

func TestClientsCannotMakeUpSeries(t *testing.T) {
	s, seen := newServer(t, otel.Config{})
	s.Prompt(func() string { return "Hello" }, server.Name("greet"))
	s.Method("shop/stock", func() int { return 1 })
	s.Resource("text://{text}", echo, server.Params("text"))
	c := servertest.Connect(t, s)
	for i := range 50 {
		name := fmt.Sprint("made-up-", i)
		_, _ = c.CallTool(t.Context(), name, nil)
		_, _ = c.GetPrompt(t.Context(), name, nil)
		_ = c.Do(t.Context(), name, nil, nil)
		c.Read("text://" + name)
	}
	c.Prompt("greet", nil)
	_ = c.Do(t.Context(), "shop/stock", nil, nil)
	got := map[string]uint64{}
	for _, series := range seen.Histogram(durations) {
		a := telemetrytest.Of(series.Attributes.ToSlice())
		got[a[semconv.McpMethodNameKey]+" "+a[semconv.GenAIToolNameKey]+a[semconv.GenAIPromptNameKey]] = series.Count
	}
	want := map[string]uint64{
		"server/discover ": 1, "tools/call _OTHER": 50, "prompts/get _OTHER": 50, "_OTHER ": 50, "resources/read ": 50, "prompts/get greet": 1, "shop/stock ": 1,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if span := seen.Last("tools/call"); span.Name() != "tools/call" || telemetrytest.Of(span.Attributes())[semconv.GenAIToolNameKey] != "made-up-49" {
		t.Errorf("an unknown tool's span is %q with %v", span.Name(), span.Attributes())
	}
}

func TestTracingLeavesAReadPublic(t *testing.T) {
	s, _ := newServer(t, otel.Config{})
	s.Resource("text://{text}", echo, server.Params("text"), server.Cache(time.Minute, protocol.CachePublic))
	if read, err := servertest.Connect(t, s).ReadResource(t.Context(), "text://a"); err != nil || read.Scope != protocol.CachePublic {
		t.Errorf("got %+v, %v", read, err)
	}
}
