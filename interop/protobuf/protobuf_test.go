package protobuf

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
	"github.com/mcpfunc/mcpfunc/interop/protobuf/shoppb"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/protobuf"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

type shop struct{ shoppb.UnimplementedShopServer }

func (shop) GetBook(_ context.Context, r *shoppb.GetBookRequest) (*shoppb.Book, error) {
	if r.GetBookId() < 0 {
		return nil, status.Error(codes.Internal, "the index is corrupt")
	}
	return nil, status.Errorf(codes.NotFound, "no book has the id %d", r.GetBookId())
}

func (shop) Echo(_ context.Context, m *shoppb.Kinds) (*shoppb.Kinds, error) { return m, nil }

func (shop) EchoOpaque(_ context.Context, m *shoppb.Opaque) (*shoppb.Opaque, error) { return m, nil }

func showStatus(err error) error {
	switch s := status.Convert(err); s.Code() {
	case codes.NotFound, codes.InvalidArgument, codes.FailedPrecondition:
		return server.Errorf("%s", s.Message())
	}
	return err
}

// newServer serves one method of the service itself, and the others through a client stub.
func newServer(t *testing.T) *server.Server {
	listener, backend := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer()
	shoppb.RegisterShopServer(backend, shop{})
	go func() { _ = backend.Serve(listener) }()
	t.Cleanup(backend.Stop)
	conn := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { conn.Close() })

	s := server.New("Shop", protobuf.Messages(), server.WithErrors(showStatus))
	stub := shoppb.NewShopClient(conn)
	s.Tool(stub.GetBook, server.Description("Finds a book by its id."), server.ReadOnly())
	s.Tool(stub.Echo, server.Description("Returns its arguments."))
	s.Tool(shop{}.EchoOpaque, server.Description("Returns its arguments."))
	return s
}

func jsonOf(m proto.Message) json.RawMessage {
	var compact bytes.Buffer
	return must(&compact, json.Compact(&compact, must(protojson.Marshal(m)))).Bytes()
}

func TestRandomMessagesRoundTrip(t *testing.T) {
	c := servertest.Connect(t, newServer(t))
	messages := map[string]proto.Message{"echo": new(shoppb.Kinds), "echo_opaque": new(shoppb.Opaque)}
	for _, tool := range must(client.Collect(c.Tools(t.Context()))) {
		compiler := jsonschema.NewCompiler()
		compiler.AssertFormat()
		if err := compiler.AddResource("urn:output", must(jsonschema.UnmarshalJSON(bytes.NewReader(tool.OutputSchema)))); err != nil {
			t.Fatal(err)
		}
		output := compiler.MustCompile("urn:output")
		for seed := 0; seed < 300 && messages[tool.Name] != nil; seed++ {
			sent := jsonOf(random(seed, proto.Clone(messages[tool.Name])))
			got := c.Call(tool.Name, sent)
			if got != string(sent) {
				t.Fatalf("%s, seed %d:\ngot  %s\nwant %s", tool.Name, seed, got, sent)
			}
			if err := output.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(got)))); err != nil {
				t.Fatalf("%s, seed %d: %v", tool.Name, seed, err)
			}
		}
	}
}

// One value that needs converting sends the whole message through conversion, where an enum must be a name.
func TestConversionKeepsTheOtherValues(t *testing.T) {
	c := servertest.Connect(t, newServer(t))
	for seed := range 300 {
		inner := strings.ReplaceAll(string(jsonOf(random(seed, new(shoppb.Kinds)))), strconv.Itoa(unnamed), `"FICTION"`)
		got := c.Call("echo", servertest.Args{"flag": "true", "inner": json.RawMessage(inner)})
		if want := `{"flag":true,"inner":` + inner + `}`; got != want {
			t.Fatalf("seed %d:\ngot  %s\nwant %s", seed, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	c := servertest.Connect(t, newServer(t))
	for _, test := range []struct{ tool, sent, want string }{
		{"get_book", `{"bookId":7}`, "no book has the id 7"},
		{"echo", `{"inner":{"isbn":"1","book":{}}}`, `inner.book: another field of the group "choice" is set`},
		{"echo", `{"byTitle":{"a":{"sequels":[{"genre":"POEM"}]}}}`, `byTitle.a.sequels[0].genre: expected one of`},
		{"echo", `{"inner":{"anInt64":"9223372036854775808"}}`, `inner.anInt64: invalid value`},
		{"echo", `{"byId":{"x":"FICTION"}}`, `byId.x: expected`},
		{"echo", `{"legacy":{}}`, `legacy.id: required`},
		{"echo", `{"time":"today"}`, `time: expected a date and time`},
		{"echo", `{"duration":"1h"}`, `duration: expected`},
		{"echo", `{"inner":{"mask":"a_b"}}`, `inner.mask: `},
	} {
		if got := c.CallError(test.tool, json.RawMessage(test.sent)); !strings.Contains(got, test.want) {
			t.Errorf("%s gave %q, want %q", test.sent, got, test.want)
		}
	}
	if got := c.CallError("get_book", servertest.Args{"bookId": -1}); strings.Contains(got, "corrupt") {
		t.Errorf("the caller was shown %q", got)
	}
}

func serveHTTP(t *testing.T) (url string) {
	web := httptest.NewServer(newServer(t).Handler())
	t.Cleanup(web.Close)
	return web.URL + "/mcp"
}

func TestInspectorFindsNoFault(t *testing.T) {
	cmd := rig.Command(t, "mcp-inspector", "--cli", serveHTTP(t), "--format", "json", "--method", "tools/list", "--strict")
	cmd.Env, cmd.Stderr = append(cmd.Env, "HOME="+t.TempDir(), "MCP_INSPECTOR_SECRET_STORE=memory"), t.Output()
	var list struct {
		SchemaFindings []json.RawMessage
		Result         struct{ Tools []struct{} }
	}
	output, err := cmd.Output()
	if err != nil || json.Unmarshal(output, &list) != nil || len(list.SchemaFindings) > 0 || len(list.Result.Tools) != 3 {
		t.Errorf("error: %v; output: %s", err, output)
	}
}

func TestTypeScriptClientsAcceptResults(t *testing.T) {
	rig.Tool(t, "mcp-inspector") // which is installed along with the clients
	messages := make([]json.RawMessage, 50)
	for seed := range messages {
		messages[seed] = jsonOf(random(seed, new(shoppb.Kinds)))
	}
	cmd := rig.Command(t, "node", "echo.js", serveHTTP(t))
	cmd.Stdin = bytes.NewReader(must(json.Marshal(messages)))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}
