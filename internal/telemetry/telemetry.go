// Package telemetry records requests under OpenTelemetry's conventions for MCP,
// for both ends of the wire.
package telemetry

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpfunc/mcpfunc/internal/rawjson"
	"github.com/mcpfunc/mcpfunc/protocol"
)

const (
	maxNameBytes    = 128
	maxTextBytes    = 1 << 10
	maxContentBytes = 16 << 10
)

// Config has the fields of the public Configs, which convert to it.
type Config struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	Propagator     propagation.TextMapPropagator
	RecordContent  bool
}

// A Recorder records the requests of one end.
type Recorder struct {
	Propagator propagation.TextMapPropagator

	kind     trace.SpanKind
	content  bool
	tracer   trace.Tracer
	duration metric.Float64Histogram
	known    catalog
}

// New returns a Recorder for the end of the given kind, client or server.
func New(config Config, kind trace.SpanKind) *Recorder {
	scope := "github.com/mcpfunc/mcpfunc/" + kind.String() + "/otel"
	if config.Propagator == nil {
		config.Propagator = propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, otel.GetTextMapPropagator())
	}
	duration, err := cmp.Or(config.MeterProvider, otel.GetMeterProvider()).Meter(scope).Float64Histogram(
		"mcp."+kind.String()+".operation.duration",
		metric.WithUnit("s"),
		metric.WithDescription("How long an MCP request took, as the "+kind.String()+" saw it."),
		metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300),
	)
	if err != nil {
		otel.Handle(err)
		duration = noop.Float64Histogram{}
	}
	return &Recorder{
		Propagator: config.Propagator, kind: kind, content: config.RecordContent, duration: duration,
		tracer: cmp.Or(config.TracerProvider, otel.GetTracerProvider()).Tracer(scope),
	}
}

// A Request is what is known when one begins. The peer or a model may have made up Method and Name.
type Request struct {
	Method    string
	Name      string // of the tool or prompt, or the resource's URI
	Revision  protocol.Revision
	Transport Transport // empty if unknown
	Server    string    // what a client calls its server
	Nested    bool      // it is work within a request, and crossed no wire
}

// A Transport is a value of network.transport.
type Transport string

// The transports.
const (
	Pipe Transport = "pipe"
	HTTP Transport = "tcp"
)

// An Operation is a request that is being recorded.
type Operation struct {
	Span trace.Span

	recorder *Recorder
	key      Request
	series   *series
	known    bool // series is key's own, and no stand-in
	began    time.Time
}

// Start begins the span of a request, with a link if that is valid. Call End on the Operation.
func (r *Recorder) Start(ctx context.Context, request Request, link trace.SpanContext) (context.Context, Operation) {
	o := Operation{recorder: r, key: keyOf(request), began: time.Now()}
	o.series, o.known = r.known.find(o.key, r.kind)
	options := o.series.start
	if link.IsValid() {
		options = append([]trace.SpanStartOption{trace.WithLinks(trace.Link{SpanContext: link})}, options...)
	}
	ctx, o.Span = r.tracer.Start(ctx, o.series.spanName, options...)
	if !o.Span.IsRecording() {
		return ctx, o
	}
	if target := targetKey(request.Method); target != "" && !o.known {
		o.Span.SetAttributes(target.String(Clip(request.Name)))
	}
	switch request.Method {
	case protocol.MethodReadResource, protocol.MethodSubscribe, protocol.MethodUnsubscribe:
		if !r.content {
			request.Name = withoutSecrets(request.Name)
		}
		o.Span.SetAttributes(attribute.String("mcp.resource.uri", clip(request.Name, maxTextBytes)))
	}
	return ctx, o
}

// RecordArguments puts a tool's arguments on the span, if content is recorded.
func (o Operation) RecordArguments(get func() json.RawMessage) {
	if !o.recorder.content || o.key.Method != protocol.MethodCallTool {
		return
	}
	if arguments := get(); len(arguments) > 0 {
		o.Span.SetAttributes(attribute.String("gen_ai.tool.call.arguments", clip(arguments, maxContentBytes)))
	}
}

// End ends the span and records the duration.
func (o Operation) End(ctx context.Context, outcome Outcome) {
	r := o.recorder
	if !o.known && outcome.confirmsName() {
		if learned := r.known.learn(o.key, r.kind); learned != nil {
			o.series = learned
			o.Span.SetName(learned.spanName)
			o.Span.SetAttributes(learned.attributes...)
		}
	}
	measured := o.series.succeeded
	if failure := r.known.describe(outcome); failure != nil {
		o.Span.SetAttributes(failure...)
		o.Span.SetStatus(codes.Error, o.description(outcome))
		measured = append([]metric.RecordOption{metric.WithAttributes(failure...)}, measured...)
	} else if result, ok := outcome.Result.(*protocol.CallToolResult); ok && result != nil && r.content && o.Span.IsRecording() {
		o.Span.SetAttributes(attribute.String("gen_ai.tool.call.result", clip(contentOf(result), maxContentBytes)))
	}
	if !o.key.Nested {
		r.duration.Record(ctx, time.Since(o.began).Seconds(), measured...)
	}
	o.Span.End()
}

// description counts an error's message as content, since it may quote arguments.
func (o Operation) description(outcome Outcome) string {
	if !o.recorder.content {
		return ""
	}
	return clip(outcome.Message, maxTextBytes)
}

func contentOf(result *protocol.CallToolResult) []byte {
	if result.StructuredContent != nil {
		return result.StructuredContent
	}
	blocks, _ := rawjson.Marshal(result.Content)
	return blocks
}

// Clip makes a name or an id from the peer fit for an attribute.
func Clip(name string) string { return clip(name, maxNameBytes) }

// clip returns valid UTF-8, which exporters insist on, that does not keep a longer text alive.
func clip[T ~string | ~[]byte](text T, limit int) string {
	return strings.Clone(strings.ToValidUTF8(string(text[:min(len(text), limit)]), ""))
}

// withoutSecrets returns a URI without its user, query and fragment.
func withoutSecrets(uri string) string {
	if end := strings.IndexAny(uri, "?#"); end >= 0 {
		uri = uri[:end]
	}
	scheme, rest, _ := strings.Cut(uri, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		return scheme + "://" + rest[at+1:]
	}
	return uri
}
