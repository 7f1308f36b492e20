// Package telemetrytest collects the spans and metrics that a test causes.
package telemetrytest

import (
	"context"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

// A Collector has providers that keep everything, with no limit on series.
type Collector struct {
	*tracetest.SpanRecorder
	Tracers *sdktrace.TracerProvider
	Meters  *sdkmetric.MeterProvider

	t      testing.TB
	reader *sdkmetric.ManualReader
}

// New returns an empty Collector.
func New(t testing.TB) *Collector {
	c := &Collector{SpanRecorder: tracetest.NewSpanRecorder(), t: t, reader: sdkmetric.NewManualReader()}
	c.Tracers = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(c.SpanRecorder))
	c.Meters = sdkmetric.NewMeterProvider(sdkmetric.WithReader(c.reader), sdkmetric.WithCardinalityLimit(0))
	return c
}

// Last returns the span that ended last, of those whose name has a prefix.
func (c *Collector) Last(prefix string) (last sdktrace.ReadOnlySpan) {
	c.t.Helper()
	for _, span := range c.Ended() {
		if strings.HasPrefix(span.Name(), prefix) {
			last = span
		}
	}
	if last == nil {
		c.t.Fatalf("no span's name begins with %q", prefix)
	}
	return last
}

// Histogram returns the series of a histogram in seconds.
func (c *Collector) Histogram(name string) []metricdata.HistogramDataPoint[float64] {
	c.t.Helper()
	var collected metricdata.ResourceMetrics
	if err := c.reader.Collect(context.Background(), &collected); err != nil {
		c.t.Fatal(err)
	}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			if m.Name == name && m.Unit == "s" {
				return m.Data.(metricdata.Histogram[float64]).DataPoints
			}
		}
	}
	c.t.Fatalf("no histogram is named %s", name)
	return nil
}

// Attributes are attributes with their values as text.
type Attributes map[attribute.Key]string

// Of converts the attributes of a span or a series.
func Of(attributes []attribute.KeyValue) Attributes {
	converted := Attributes{}
	for _, a := range attributes {
		converted[a.Key] = a.Value.String()
	}
	return converted
}
