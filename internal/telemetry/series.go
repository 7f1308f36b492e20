package telemetry

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpfunc/mcpfunc/protocol"
)

// other stands for a value that would make too many series.
const other = "_OTHER"

// A series is what like requests have in common, built once.
type series struct {
	spanName   string
	attributes []attribute.KeyValue
	start      []trace.SpanStartOption
	succeeded  []metric.RecordOption
}

func newSeries(key Request, kind trace.SpanKind) *series {
	s := &series{spanName: key.Method, attributes: []attribute.KeyValue{attribute.String("mcp.method.name", key.Method)}}
	if target := targetKey(key.Method); target != "" {
		s.attributes = append(s.attributes, target.String(key.Name))
		if key.Name != other {
			s.spanName += " " + key.Name
		}
	}
	if key.Method == protocol.MethodCallTool {
		s.attributes = append(s.attributes, attribute.String("gen_ai.operation.name", "execute_tool"))
	}
	if key.Revision != "" {
		s.attributes = append(s.attributes, attribute.String("mcp.protocol.version", string(key.Revision)))
	}
	if key.Server != "" {
		s.attributes = append(s.attributes, serverAttributes(key.Server)...)
	}
	s.attributes = append(s.attributes, key.Transport.attributes()...)
	if key.Nested {
		kind = trace.SpanKindInternal
	}
	s.start = []trace.SpanStartOption{trace.WithSpanKind(kind), trace.WithAttributes(s.attributes...)}
	s.succeeded = []metric.RecordOption{metric.WithAttributeSet(attribute.NewSet(slices.Clone(s.attributes)...))}
	return s
}

// keyOf leaves out a Name that is no part of a series.
func keyOf(request Request) Request {
	if targetKey(request.Method) == "" {
		request.Name = ""
	}
	return request
}

// targetKey returns the attribute for what a method names, if that is one of few.
func targetKey(method string) attribute.Key {
	switch method {
	case protocol.MethodCallTool:
		return "gen_ai.tool.name"
	case protocol.MethodGetPrompt:
		return "gen_ai.prompt.name"
	}
	return ""
}

// standIn replaces the parts of a key that the protocol does not define.
func standIn(key Request) Request {
	switch key.Method {
	case protocol.MethodCallTool, protocol.MethodGetPrompt:
		key.Name = other
	case protocol.MethodDiscover, protocol.MethodInitialize, protocol.MethodPing, protocol.MethodListen, protocol.MethodSetLogLevel,
		protocol.MethodListTools, protocol.MethodListPrompts, protocol.MethodListResources, protocol.MethodListResourceTemplates,
		protocol.MethodReadResource, protocol.MethodSubscribe, protocol.MethodUnsubscribe, protocol.MethodComplete,
		protocol.MethodGetTask, protocol.MethodUpdateTask, protocol.MethodCancelTask:
	default:
		key.Method = other
	}
	return key
}

// serverAttributes describes a server by its name, which is its URL unless it was given another.
func serverAttributes(name string) []attribute.KeyValue {
	attributes := []attribute.KeyValue{attribute.String("service.peer.name", name)}
	u, err := url.Parse(name)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return attributes
	}
	port, _ := strconv.Atoi(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
	return append(append(attributes, HTTP.attributes()...), attribute.String("server.address", u.Hostname()), attribute.Int("server.port", port))
}

func (t Transport) attributes() (attributes []attribute.KeyValue) {
	if t != "" {
		attributes = append(attributes, attribute.String("network.transport", string(t)))
	}
	if t == HTTP {
		attributes = append(attributes, attribute.String("network.protocol.name", "http"))
	}
	return attributes
}
