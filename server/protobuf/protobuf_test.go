package protobuf_test

import (
	"encoding/json"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/protobuf"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

// echo serves one tool, "echo", which returns its argument.
func echo[T any](t *testing.T, options ...server.Option) *servertest.Client {
	s := server.New("test", protobuf.Messages())
	s.Tool(func(v *T) *T { return v }, append(options, server.Name("echo"))...)
	return servertest.Connect(t, s)
}

func onlyTool(t *testing.T, c *servertest.Client) protocol.Tool {
	tools, err := client.Collect(c.Tools(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	return tools[0]
}

type plain struct {
	At      *timestamppb.Timestamp `json:"at,omitempty"`
	Wait    *durationpb.Duration   `json:"wait,omitempty"`
	Count   *wrapperspb.Int64Value `json:"count,omitempty"`
	Methods []*apipb.Method        `json:"methods,omitempty"`
}

func TestArguments(t *testing.T) {
	api, option := echo[apipb.Api](t, server.ReadOnly()), echo[descriptorpb.UninterpretedOption](t, server.ReadOnly())
	for _, test := range []struct {
		c          *servertest.Client
		sent, want string
	}{
		{api, `{"source_context":{"file_name":"a"},"syntax":7}`, `{"sourceContext":{"fileName":"a"},"syntax":7}`},
		{api, `{"sourceContext":"{\"fileName\":\"a\"}"}`, `{"sourceContext":{"fileName":"a"}}`},
		{api, `{"methods":{"requestStreaming":"true"}}`, `{"methods":[{"requestStreaming":true}]}`},
		{api, `{"syntax":"syntax_proto3"}`, `{"syntax":"SYNTAX_PROTO3"}`},
		{api, `{"syntax":"","sourceContext":"","methods":""}`, `{}`},
		{option, `{"positiveIntValue":"","doubleValue":""}`, `{}`},
		{option, `{"positiveIntValue":18446744073709551615,"doubleValue":"NaN"}`, `{"positiveIntValue":"18446744073709551615","doubleValue":"NaN"}`},
		{echo[plain](t), `{"at":"2026-01-31 09:30+02:00","wait":"1.5s","count":3,"methods":{"name":"a"}}`, `{"at":"2026-01-31T07:30:00Z","wait":"1.500s","count":"3","methods":[{"name":"a"}]}`},
		{echo[structpb.Struct](t), `{"a":[null,""]}`, `{"a":[null,""]}`},
		{echo[structpb.Value](t, server.Params("v")), `{"v":[1]}`, `{"result":[1]}`},
		{echo[anypb.Any](t), `{"@type":"x/google.protobuf.Mixin","name":"a"}`, `{"@type":"x/google.protobuf.Mixin","name":"a"}`},
		{echo[emptypb.Empty](t), `{}`, `{}`},
	} {
		if got := test.c.Call("echo", json.RawMessage(test.sent)); got != test.want {
			t.Errorf("%s gave %s, want %s", test.sent, got, test.want)
		}
	}
}

func TestRefusalsNameThePath(t *testing.T) {
	api, options := echo[apipb.Api](t), echo[descriptorpb.FileOptions](t)
	for _, test := range []struct {
		c          *servertest.Client
		sent, want string
	}{
		{api, `{"methods":[{},{"syntax":"4"}]}`, `methods[1].syntax: expected one of "SYNTAX_PROTO2"`},
		{api, `{"sourceContext":{"file":"a"}}`, `sourceContext.file: unknown key`},
		{api, `{"syntax":""}`, `syntax: "" is not a value here`},
		{api, `{"name":"ééééééééé","options":[{"value":{"@type":"x/y"}}]}`, `options[0].value.@type: unable to resolve`},
		{options, `{"uninterpretedOption":[{"name":[{"namePart":"a"}]}]}`, `uninterpretedOption[0].name[0].isExtension: required`},
		{options, `{"uninterpretedOption":[{},{"stringValue":"!"}]}`, `uninterpretedOption[1].stringValue: invalid value for bytes`},
		{echo[typepb.Type](t), `{"fields":[{"number":3000000000}]}`, `fields[0].number: invalid value for int32`},
		{echo[plain](t), `{"methods":[{"requestStreaming":3}]}`, `methods[0].requestStreaming: expected true or false`},
	} {
		if got := test.c.CallError("echo", json.RawMessage(test.sent)); !strings.Contains(got, test.want) || strings.Contains(got, "proto:") {
			t.Errorf("%s gave %q, want %q", test.sent, got, test.want)
		}
	}
}

func TestResource(t *testing.T) {
	s := server.New("test", protobuf.Messages())
	s.Resource("fields://{jsonName}/{number}{?packed,kind}", func(f *typepb.Field) *typepb.Field { return f }, server.Name("field"))
	got := servertest.Connect(t, s).Read("fields://a/3?packed=true&kind=type_bool")
	if want := `{"kind":"TYPE_BOOL","number":3,"packed":true,"jsonName":"a"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDynamicAndEmbeddedMessages(t *testing.T) {
	type embedding struct {
		*apipb.Mixin
		Extra int `json:"extra"`
	}
	if got := echo[embedding](t).Call("echo", servertest.Args{"name": "a", "extra": 1}); got != `{"name":"a","extra":1}` {
		t.Errorf("a struct that embeds a message gave %s", got)
	}
	s := server.New("test", protobuf.Messages())
	s.Tool(func() *dynamicpb.Message {
		m := dynamicpb.NewMessage(new(apipb.Mixin).ProtoReflect().Descriptor())
		proto.Merge(m, &apipb.Mixin{Name: "a"})
		return m
	}, server.Name("dynamic"))
	if got := servertest.Connect(t, s).Call("dynamic", nil); got != `{"result":{"name":"a"}}` {
		t.Errorf("a dynamic message gave %s", got)
	}
}

// tree is a recursive message whose descriptor has comments.
type tree struct{}

func (*tree) ProtoReflect() protoreflect.Message {
	var source descriptorpb.FileDescriptorProto
	if err := prototext.Unmarshal([]byte(`name: "tree.proto" syntax: "proto3"
		message_type { name: "Tree" oneof_decl { name: "top" }
			field { name: "branch" number: 1 type: TYPE_MESSAGE type_name: ".Tree" oneof_index: 0 }
			field { name: "leaf" number: 2 type: TYPE_ENUM type_name: ".Leaf" oneof_index: 0 } }
		enum_type { name: "Leaf" value { name: "OAK" number: 0 } }
		source_code_info {
			location { path: [4, 0, 2, 0] span: [0, 0, 0] leading_comments: " What grows\n from it.\n" }
			location { path: [5, 0, 2, 0] span: [0, 0, 0] trailing_comments: " Lobed.\n" } }`), &source); err != nil {
		panic(err)
	}
	file, err := protodesc.NewFile(&source, nil)
	if err != nil {
		panic(err)
	}
	return dynamicpb.NewMessage(file.Messages().Get(0))
}

func TestSchema(t *testing.T) {
	const (
		oneof  = `Only one field of the group \"top\" may be set.`
		object = `"type":"object","properties":{"branch":{"$ref":"#/$defs/proto.Tree","description":"What grows from it. ` + oneof +
			`"},"leaf":{"$ref":"#/$defs/proto.Leaf","description":"` + oneof + `"}},"additionalProperties":false`
		want = `{` + object + `,"$defs":{"proto.Leaf":{"type":"string","description":"OAK: Lobed.","enum":["OAK"]},"proto.Tree":{` + object + `}}}`
	)
	if got := string(onlyTool(t, echo[tree](t)).InputSchema); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAnIntegerThatHasLostDigitsIsRefused(t *testing.T) {
	c := echo[descriptorpb.UninterpretedOption](t)
	if got := c.CallError("echo", json.RawMessage(`{"positiveIntValue":1.8345678901234568e+18}`)); !strings.Contains(got, "positiveIntValue: 1.8345678901234568e+18 has lost digits") {
		t.Error(got)
	}
	if got := c.Call("echo", json.RawMessage(`{"doubleValue":1.8345678901234568e+18}`)); got != `{"doubleValue":1834567890123456800}` {
		t.Error(got)
	}
}

func TestATestSendsAndGetsMessages(t *testing.T) {
	s := server.New("Registry", protobuf.Messages())
	s.Tool(func(api *apipb.Api) *apipb.Api { return api }, server.Name("echo"))
	s.Tool(func() *durationpb.Duration { return &durationpb.Duration{Seconds: 90} }, server.Name("wait"))
	c := servertest.Connect(t, s)
	api := &apipb.Api{Syntax: typepb.Syntax_SYNTAX_PROTO3, Methods: []*apipb.Method{{RequestTypeUrl: "shop.Order", ResponseStreaming: true}}}
	if got := servertest.Call[*apipb.Api](c, "echo", api); !proto.Equal(got, api) {
		t.Errorf("got %v, want %v", got, api)
	}
	if got := servertest.Call[*durationpb.Duration](c, "wait", nil); got.GetSeconds() != 90 {
		t.Errorf("got %v, want 90s", got)
	}
}
