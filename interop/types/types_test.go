package types

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/big"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/oapi-codegen/nullable"
	"github.com/shopspring/decimal"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

// A specimen is a tool that returns its argument v, of one type.
type specimen struct {
	name   string
	tool   any
	schema string // a part of v's input schema
	values []string
	own    func(value string) string // what the type's own methods make of a value; nil if it has none
	read   func(c *servertest.Client, value string) (ours, own any)
}

type holder[T any] struct {
	V T `json:"v"`
}

func of[T any](schema string, values ...string) specimen {
	name := strings.NewReplacer("[", "_", "]", "", "/", "_", "*", "", " ", "").Replace(reflect.TypeFor[T]().String())
	s := specimen{name: name, tool: func(h holder[T]) holder[T] { return h }, schema: schema, values: values}
	if _, ok := any(new(T)).(json.Marshaler); ok {
		decode := func(value string) (h holder[T]) {
			if err := json.Unmarshal([]byte(`{"v":`+value+`}`), &h); err != nil {
				panic(err)
			}
			return h
		}
		s.own = func(value string) string { return string(must(json.Marshal(decode(value)))) }
		s.read = func(c *servertest.Client, value string) (ours, own any) {
			return servertest.Call[holder[T]](c, name, json.RawMessage(`{"v":`+value+`}`)), decode(value)
		}
	}
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	anyValue = "any value"
	null     = `{"type":"null"}`
	id       = `"6ba7b810-9dad-11d1-80b4-00c04fd430c8"`
	moment   = `"2026-05-04T09:00:00Z"`
)

// A Link has the values on which a client's check of formats and patterns is stricter than Go's.
type Link struct {
	URL   url.URL `json:"url"`
	Text  string  `json:"text" jsonschema:"format=uri"`
	Email string  `json:"email" jsonschema:"format=email"`
	Phone string  `json:"phone" jsonschema:"pattern=^\\d{3}\\-\\d{4}$"`
	Word  string  `json:"word" jsonschema:"pattern=(?i)^[[:alpha:]]+$"`
	State string  `json:"state" jsonschema:"enum=,enum=on"`
}

var specimens = []specimen{
	of[sql.NullString](`{"type":"string"},`+null, `"a"`, `""`, `null`),
	of[sql.NullInt32](`"maximum":2147483647},`+null, `7`, `null`),
	of[sql.NullInt64](`{"type":"integer"}`, `7`, `"1834567890123456789"`, `null`),
	of[sql.NullFloat64](`{"type":"number"},`+null, `1.5`),
	of[sql.NullBool](`{"type":"boolean"},`+null, `false`, `null`),
	of[sql.NullTime](`"format":"date-time"},`+null, moment, `null`),
	of[sql.Null[[]string]](`"type":"array"`, `["a"]`, `null`),

	of[pgtype.Text](`{"type":"string"},`+null, `"a"`, `null`),
	of[pgtype.Bool](`{"type":"boolean"},`+null, `true`, `null`),
	of[pgtype.Int2](`"maximum":32767},`+null, `7`, `null`),
	of[pgtype.Int4](`"maximum":2147483647},`+null, `-7`),
	of[pgtype.Int8](`{"type":"integer"}`, `7`, `null`),
	of[pgtype.Float4](`{"type":"number"},`+null, `1.5`),
	of[pgtype.Float8](`{"type":"number"},`+null, `1.5`, `null`),
	of[pgtype.Numeric](`{"type":"number"},{"type":"string","enum":["NaN","Infinity","-Infinity"]}`, `12.5`, `"NaN"`, `"-Infinity"`, `null`),
	of[pgtype.Date](`"format":"date"},{"type":"string","enum":["infinity","-infinity"]}`, `"2026-05-04"`, `"infinity"`, `null`),
	of[pgtype.Timestamp](`"type":"string"`, `"2026-05-04T09:00:00"`, `"-infinity"`, `null`),
	of[pgtype.Timestamptz](`"format":"date-time"`, moment, `"infinity"`, `null`),
	of[pgtype.UUID](`"format":"uuid"},`+null, id, `null`),
	of[pgtype.Point](`"examples":["(0,0)"]`, `"(1,2)"`, `null`),
	of[pgtype.Time](`{"type":"integer"}`, `3600000000`, `null`),
	of[pgtype.Interval](`"required":["Microseconds","Days","Months"]`, `{"Microseconds":1,"Days":2,"Months":3}`, `null`),
	of[pgtype.Hstore](`"additionalProperties":{"anyOf":[{"type":"string"},`+null, `{"a":"b","c":null}`),

	of[uuid.UUID](`{"type":"string","format":"uuid"}`, id),
	of[uuid.NullUUID](`"format":"uuid"},`+null, id, `null`),
	of[decimal.Decimal](`{"type":"string"}`, `"12.345678901234567890123"`),
	of[decimal.NullDecimal](`{"type":"string"},`+null, `"12.5"`, `null`),

	of[metav1.Time](`{"type":"string","format":"date-time"}`, moment),
	of[metav1.MicroTime](`"format":"date-time"`, `"2026-05-04T09:00:00.000001Z"`),
	of[metav1.Duration](`{"type":"string"}`, `"1m30s"`),
	of[resource.Quantity](`{"anyOf":[{"type":"string"},{"type":"number"}]}`, `"500m"`, `2`),
	of[intstr.IntOrString](`{"anyOf":[{"type":"integer"},{"type":"string"}]}`, `80`, `"http"`, `"80"`),
	of[metav1.LabelSelector](`"matchLabels"`, `{"matchLabels":{"a":"b"}}`),
	of[metav1.Condition](`"lastTransitionTime"`, `{"type":"Ready","status":"True","lastTransitionTime":`+moment+`,"reason":"r","message":""}`),
	of[runtime.RawExtension](anyValue, `{"a":[1]}`),

	of[nullable.Nullable[int]](`{"type":"integer"},`+null, `7`, `0`, `null`),
	of[nullable.Nullable[time.Time]](`"format":"date-time"},`+null, moment, `null`),
	of[nullable.Nullable[[]string]](`"type":"array"`, `["a"]`, `null`),

	of[netip.Addr](`{"type":"string"}`, `"::1"`),
	of[Link](`"format":"email"`, `{"url":"https://example.com/a?filter[a]=b","text":"https://example.com/Köln","email":"root@localhost","phone":"555-0100","word":"Abc","state":""}`),
}

func newServer() *server.Server {
	s := server.New("Types", server.WithLogger(slog.New(slog.DiscardHandler)))
	for _, specimen := range specimens {
		s.Tool(specimen.tool, server.Name(specimen.name))
	}
	s.Tool(func() metav1.ObjectMeta { return metav1.ObjectMeta{Name: "a"} }, server.Name("object"))
	s.Tool(func() (zero struct{ A metav1.Time }) { return zero }, server.Name("no_time"))
	s.Tool(func() pgtype.Date {
		return pgtype.Date{Time: time.Date(12345, 1, 1, 0, 0, 0, 0, time.UTC), Valid: true}
	}, server.Name("far_date"))
	s.Tool(func(id pgtype.Int8) pgtype.Int8 { return id }, server.Name("id"), server.Params("id"))
	return s
}

func (s specimen) want(value string) string {
	if s.own != nil {
		return s.own(value)
	}
	return `{"v":` + value + `}`
}

func TestEachHasATypedSchemaAndRoundTrips(t *testing.T) {
	c := servertest.Connect(t, newServer())
	schemas := map[string][2]string{}
	for _, tool := range must(client.Collect(c.Tools(t.Context()))) {
		schemas[tool.Name] = [2]string{string(tool.InputSchema), string(tool.OutputSchema)}
	}
	for _, s := range specimens {
		in, out := schemas[s.name][0], schemas[s.name][1]
		if untyped := strings.Contains(in+out, `"v":{}`); untyped != (s.schema == anyValue) || !untyped && !strings.Contains(in, s.schema) {
			t.Errorf("%s has the schemas\n%s\n%s\nwant %s", s.name, in, out, s.schema)
		}
		if takesNull := strings.HasSuffix(fmt.Sprint(s.values), "null]"); takesNull && strings.Contains(in, `"required":["v"]`) {
			t.Errorf("%s is required", s.name)
		}
		for _, value := range s.values {
			if got := c.Call(s.name, json.RawMessage(`{"v":`+value+`}`)); got != s.want(value) {
				t.Errorf("%s of %s is %s, want %s", s.name, value, got, s.want(value))
			}
			if s.read != nil {
				if ours, own := s.read(c, value); !reflect.DeepEqual(ours, own) {
					t.Errorf("our client reads %s of %s as %+v, want %+v", s.name, value, ours, own)
				}
			}
		}
	}
	if got := servertest.Call[pgtype.Int8](c, "id", servertest.Args{"id": "1834567890123456789"}); got.Int64 != 1834567890123456789 {
		t.Errorf("a large id came back as %v", got)
	}
}

func TestOtherSpellingsReachTheirOwnMethods(t *testing.T) {
	c := servertest.Connect(t, newServer())
	for _, s := range [][3]string{
		{"pgtype.Int4", `"7"`, `7`}, {"pgtype.Text", `7`, `"7"`}, {"pgtype.Numeric", `"1.50"`, `1.50`}, {"pgtype.Date", `"Infinity"`, `"infinity"`},
		{"pgtype.Timestamptz", `"2026-05-04 09:00 UTC"`, moment}, {"decimal.Decimal", `12.5`, `"12.5"`}, {"uuid.UUID", strings.ReplaceAll(id, "-", ""), id},
	} {
		if got := c.Call(s[0], json.RawMessage(`{"v":`+s[1]+`}`)); got != `{"v":`+s[2]+`}` {
			t.Errorf("%s of %s is %s, want %s", s[0], s[1], got, s[2])
		}
	}
	if got := c.CallError("pgtype.Date", servertest.Args{"v": "soon"}); !strings.Contains(got, `v: expected a date such as "2026-01-31", or one of "infinity"`) {
		t.Errorf("the refusal is %q", got)
	}
}

func serve(t *testing.T) string {
	s := newServer()
	web := httptest.NewServer(s.Handler())
	t.Cleanup(func() {
		_ = s.Shutdown(t.Context())
		web.Close()
	})
	return web.URL + "/mcp"
}

func TestTheInspectorFindsOnlyWhatIsAnyValue(t *testing.T) {
	cmd := rig.Command(t, "mcp-inspector", "--cli", serve(t), "--method", "tools/list", "--strict", "--format", "json")
	cmd.Env = append(cmd.Env, "HOME="+t.TempDir(), "MCP_INSPECTOR_SECRET_STORE=memory")
	printed := rig.RunJSON[struct {
		SchemaFindings []struct{ ToolName string }
		Result         struct{ Tools []json.RawMessage }
	}](t, cmd)
	// The second has Kubernetes' FieldsV1. Both are warnings: an error fails the command.
	if diff := cmp.Diff([]struct{ ToolName string }{{"object"}, {"runtime.RawExtension"}}, printed.SchemaFindings); diff != "" || len(printed.Result.Tools) < len(specimens) {
		t.Errorf("%d tools, with findings (-want +got):\n%s", len(printed.Result.Tools), diff)
	}
}

func TestBothTypeScriptClientsAcceptEveryResult(t *testing.T) {
	calls := []string{`{"name":"object"}`, `{"name":"no_time"}`, `{"name":"far_date"}`, `{"name":"id","arguments":{"id":"1834567890123456789"}}`}
	want := []string{`{"name":"a"}`, `{"A":null}`, `{"result":"12345-01-01"}`, `{"result":"1834567890123456789"}`}
	for _, s := range specimens {
		for _, value := range s.values {
			calls, want = append(calls, fmt.Sprintf(`{"name":%q,"arguments":{"v":%s}}`, s.name, value)), append(want, s.want(value))
		}
	}
	rig.Tool(t, "mcp-inspector") // node may be on PATH without the npm packages
	got := rig.RunJSON[[]string](t, rig.Command(t, "node", "call.js", serve(t), "["+strings.Join(calls, ",")+"]"))
	if diff := cmp.Diff(append(want, want...), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func echo[T any](t *testing.T, value T) T {
	s := server.New("echo")
	s.Tool(func(h holder[T]) holder[T] { return h }, server.Name("echo"))
	return servertest.Call[holder[T]](servertest.Connect(t, s), "echo", holder[T]{value}).V
}

func TestLargeValuesComeBackThroughTheClient(t *testing.T) {
	interval := pgtype.Interval{Microseconds: 1 << 60, Days: 1, Valid: true}
	if got := echo(t, interval); got != interval {
		t.Errorf("got %v, want %v", got, interval)
	}
	if got := echo(t, nullable.NewNullableWithValue(time.Second)).MustGet(); got != time.Second {
		t.Errorf("got %v, want 1s", got)
	}
	id := pgtype.Numeric{Int: big.NewInt(1234567890123456789), Valid: true}
	if got := echo(t, id); got.Int.Cmp(id.Int) != 0 {
		t.Errorf("got %v, want %v", got, id)
	}
	s := server.New("id")
	s.Tool(func() pgtype.Numeric { return id }, server.Name("id"))
	if got := servertest.Connect(t, s).Call("id", nil); got != `{"result":"1234567890123456789"}` {
		t.Errorf("a JavaScript host would round %s", got)
	}
}

func TestWhatIsUnsetIsNotCleared(t *testing.T) {
	type patch struct {
		Note  *sql.NullString        `json:"note"`
		Title *pgtype.Text           `json:"title"`
		Count nullable.Nullable[int] `json:"count"`
		Due   *sql.NullTime          `json:"due" jsonschema:"required"`
	}
	s := server.New("patch")
	s.Tool(func(ctx *server.Context, _ patch) string { return string(ctx.Request().Arguments()) }, server.Name("patch"))
	c := servertest.Connect(t, s)
	for want, sent := range map[string]patch{`{"due":null}`: {}, `{"note":null,"count":null,"due":null}`: {Note: new(sql.NullString), Count: nullable.NewNullNullable[int]()}} {
		if got := c.Call("patch", sent); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
