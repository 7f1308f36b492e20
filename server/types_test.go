package server_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

type Stage int

func (s Stage) String() string { return [...]string{"open", "pending", "closed", "closed"}[s] }

type Action interface{ act() }

type (
	Assign struct {
		To string `json:"to"`
	}
	CloseAll struct {
		Then []Action `json:"then,omitempty"`
	}
	Tagged struct {
		Kind string `json:"kind"`
	}
)

func (Assign) act()    {}
func (*CloseAll) act() {}
func (Tagged) act()    {}

type Money struct{ cents int }

func (m Money) String() string { return fmt.Sprintf("$%d.%02d", m.cents/100, m.cents%100) }

func ParseMoney(text string) (Money, error) {
	dollars, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil {
		return Money{}, errors.New("write it as $1.50")
	}
	return Money{int(dollars * 100)}, nil
}

var ownTypes = []server.Setting{
	server.WithEnum[Stage](0, 1, 2), server.WithUnion[Action]("kind", Assign{}, &CloseAll{}), server.WithType(Money.String, ParseMoney),
}

// An echoing is a server whose tool returns its argument v.
type echoing struct {
	*servertest.Client
	t       *testing.T
	got     *string // the value, as %+v prints it
	judged  *string // what a guard saw
	in, out string  // the schemas of v
}

func echoOf[T any](t *testing.T, settings []server.Setting, options ...server.Option) echoing {
	e, s := echoing{t: t, got: new(string), judged: new(string)}, server.New("Test", settings...)
	type holder struct {
		V T `json:"v,omitzero"`
	}
	s.Tool(func(h holder) holder {
		*e.got = fmt.Sprintf("%+v", h.V)
		if v := reflect.ValueOf(h.V); v.Kind() == reflect.Pointer && !v.IsNil() {
			*e.got = fmt.Sprintf("&%+v", v.Elem())
		}
		return h
	}, append(options, server.Name("echo"), server.Guard(func(ctx *server.Context) error {
		*e.judged = string(ctx.Request().Arguments())
		return nil
	}))...)
	e.Client = servertest.Connect(t, s)
	tools, err := client.Collect(e.Tools(t.Context()))
	check(t, err)
	e.in, e.out = member(string(tools[0].InputSchema), "properties", "v"), member(string(tools[0].OutputSchema), "properties", "v")
	return e
}

// takes checks what the handler gets for a value, and that the guard saw, and the result has, its clean spelling.
func (e echoing) takes(sent, got, clean string) {
	e.t.Helper()
	want := `{"v":` + clean + `}`
	if clean == "" {
		want = "{}"
	}
	equal(e.t, e.Call("echo", json.RawMessage(`{"v":`+sent+`}`)), want)
	equal(e.t, *e.judged, want)
	mentions(e.t, *e.got, got)
}

func (e echoing) refuses(sent string, parts ...string) {
	e.t.Helper()
	mentions(e.t, e.CallError("echo", json.RawMessage(`{"v":`+sent+`}`)), parts...)
}

func TestAnEnumTravelsByName(t *testing.T) {
	e := echoOf[[]Stage](t, ownTypes)
	equal(t, e.in, `{"type":"array","items":{"type":"string","enum":["open","pending","closed"]}}`)
	equal(t, e.out, e.in)
	e.takes(`["closed","Pending"]`, "[closed pending]", `["closed","pending"]`)
	e.refuses(`[1]`, `v[0]: expected one of "open", "pending", "closed"`)

	keyed := echoOf[map[Stage]bool](t, ownTypes)
	keyed.takes(`{"OPEN":true}`, "map[open:true]", `{"open":true}`)
	keyed.refuses(`{"OPEN":true,"open":false}`, "another key means the same")

	type colour string
	plain := echoOf[colour](t, []server.Setting{server.WithEnum[colour]("", "red")})
	equal(t, plain.in, `{"type":"string","enum":["red"]}`)
	plain.takes(`"RED"`, "red", `"red"`)
}

func TestAUnionNamesItsMember(t *testing.T) {
	e := echoOf[[]Action](t, ownTypes)
	e.takes(`[{"kind":"assign","to":"a"}]`, "[{To:a}]", `[{"kind":"assign","to":"a"}]`)
	nested := `[{"kind":"close_all","then":[{"kind":"close_all"},{"kind":"assign","to":"7"}]}]`
	e.takes(`{"kind":"Close_All","then":[{"kind":"close_all"},{"kind":"assign","to":7}]}`, "[0x", nested)
	equal(t, e.Call("echo", json.RawMessage(`{"v":[{"to":"a","kind":"assign"}]}`)), `{"v":[{"kind":"assign","to":"a"}]}`)
	e.refuses(`[{"to":"a"}]`, "v[0].kind: required", `"assign", "close_all"`)
	e.refuses(`[{"kind":"merge"}]`, `v[0].kind: expected one of "assign", "close_all"`)
	e.refuses(`[{"kind":"assign","then":[]}]`, "v[0].then: unknown key", "v[0].to: required")

	const depth = 200 // each level would read all below it to find its key
	e.refuses(strings.Repeat(`[{"then":`, depth)+`[{"kind":"assign","to":"`+strings.Repeat("x", 1<<20)+`"}]`+strings.Repeat(`,"kind":"close_all"}]`, depth), "over the limit")

	s := server.New("Test", append(ownTypes, server.WithErrorDetails())...)
	s.Tool(func() Action { return Assign{"a"} }, server.Name("member"))
	s.Tool(func() Action { return Tagged{} }, server.Name("stranger"))
	s.Tool(func() Action { return nil }, server.Name("none"))
	c := servertest.Connect(t, s)
	equal(t, c.Call("member", nil), `{"kind":"assign","to":"a"}`)
	mentions(t, c.CallError("stranger", nil), "not a member")
	mentions(t, c.CallError("none", nil), "nil")
}

func TestAMappedTypeTravelsAsAnother(t *testing.T) {
	e := echoOf[map[string]*Money](t, ownTypes)
	equal(t, e.in, `{"type":"object","additionalProperties":{"anyOf":[{"type":"string"},{"type":"null"}]}}`)
	e.takes(`{"a":1.5,"b":null}`, "a:$1.50 b:<nil>", `{"a":"$1.50","b":null}`)
	e.refuses(`{"a":"lots"}`, `v.a: "lots" is not valid: write it as $1.50`)

	s := server.New("Test", ownTypes...)
	s.Tool(func(m Money) any { return []any{m, Stage(1)} }, server.Name("inside_any"), server.Params("m"))
	s.Prompt(func(m Money, stage Stage) string { return fmt.Sprint(m, stage) }, server.Name("prompt"), server.Params("m", "stage"))
	s.Resource("a://{stage}", func(stage Stage) Money { return Money{int(stage)} }, server.Params("stage"))
	c := servertest.Connect(t, s)
	equal(t, c.Call("inside_any", servertest.Args{"m": "2"}), `{"result":["$2.00","pending"]}`)
	equal(t, c.Prompt("prompt", map[string]string{"m": "3", "stage": "OPEN"}), "$3.00 open")
	equal(t, fmt.Sprint(c.Suggest("prompt", "stage", "p")), "[pending]")
	equal(t, c.Read("a://closed"), `"$0.02"`)
}

func TestASettingThatCannotWorkNamesItsCure(t *testing.T) {
	identity := func(m Money) (Money, error) { return m, nil }
	for want, settings := range map[string][]server.Setting{
		`both named "closed"; leave one out`: {server.WithEnum[Stage](2, 3)},
		"named type":                         {server.WithEnum(1, 2)},
		`a field "kind" of its own; choose`:  {server.WithUnion[Action]("kind", Tagged{})},
		"named interface type":               {server.WithUnion("kind", Assign{})},
		`both named "assign"`:                {server.WithUnion[Action]("kind", Assign{}, &Assign{})},
		"given twice; keep one":              {server.WithEnum[Stage](0), server.WithType(Stage.String, func(string) (Stage, error) { return 0, nil })},
		"would travel as itself":             {server.WithType(func(m Money) Money { return m }, identity)},
		"have the func itself return it":     {server.WithType(func(Money) *protocol.CallToolResult { return nil }, func(*protocol.CallToolResult) (m Money, err error) { return })},
		"is nil":                             {server.WithValidator(nil)},
	} {
		func() {
			defer func() { mentions(t, fmt.Sprint(recover()), want) }()
			server.New("Test", settings...)
		}()
	}
}

// An Optional is how a service tells null from absence without us.
type Optional[T any] struct {
	Value     T
	Set, Null bool
}

func (o *Optional[T]) UnmarshalJSON(data []byte) error {
	o.Set, o.Null = true, string(data) == "null"
	return json.Unmarshal(data, &o.Value)
}

func (o Optional[T]) MarshalJSON() ([]byte, error) {
	if o.Null {
		return []byte("null"), nil
	}
	return json.Marshal(o.Value)
}

func TestNullReachesWhatCanTellItFromAbsence(t *testing.T) {
	const textOrNull = `{"anyOf":[{"type":"string"},{"type":"null"}]}`
	ours, theirs, column := echoOf[server.Nullable[string]](t, nil), echoOf[Optional[string]](t, nil), echoOf[*sql.NullString](t, nil)
	for _, e := range []echoing{ours, theirs, column} {
		equal(t, e.in, textOrNull)
		equal(t, e.out, textOrNull)
		equal(t, e.Call("echo", nil), "{}")
		e.takes(`7`, "7", `"7"`)
	}
	ours.takes(`null`, "Set:true Null:true", "null")
	theirs.takes(`null`, "Set:true Null:true", "null")
	column.takes(`null`, "&{String: Valid:false}", "null")
	echoOf[json.RawMessage](t, nil).takes(`null`, fmt.Sprintf("%+v", json.RawMessage("null")), "null")
	echoOf[[]*bool](t, nil).takes(`[null]`, "[<nil>]", "[null]")
	echoOf[server.Nullable[Stage]](t, ownTypes).takes(`"Closed"`, "Value:closed Set:true Null:false", `"closed"`)

	plain := echoOf[*string](t, nil)
	equal(t, plain.in, `{"type":"string"}`)
	plain.takes(`null`, "<nil>", "")
}

func TestAnOwnOptionalCannotPassOverASetting(t *testing.T) {
	s := server.New("Test", ownTypes...)
	for _, fn := range []any{func(struct{ V Optional[Stage] }) {}, func(struct{ V Optional[[]Action] }) {}, func() (o Optional[Money]) { return }} {
		mentions(t, fmt.Sprint(s.AddTool(fn, server.Name("a"))), "map it to that with server.WithType")
	}
	cured := echoOf[Optional[Stage]](t, append(ownTypes[:1:1], server.WithType(
		func(o Optional[Stage]) server.Nullable[Stage] { return server.Nullable[Stage](o) },
		func(n server.Nullable[Stage]) (Optional[Stage], error) { return Optional[Stage](n), nil })))
	cured.takes(`"closed"`, "Value:closed Set:true", `"closed"`)
	cured.takes(`null`, "Set:true Null:true", "null")
	cured.refuses(`9`, `v: expected one of "open"`)

	type size int
	listed := echoOf[Optional[size]](t, []server.Setting{server.WithEnum[size](2, 4)})
	listed.takes(`4`, "Value:4", "4")
	listed.refuses(`3`, "v: expected one of 2, 4")
}

func TestOurClientReadsLargeIntegersAndColumns(t *testing.T) {
	type row struct {
		ID    int64
		IDs   []uint64
		Owner sql.NullInt64
		Note  sql.Null[string]
		Small int
		Text  string
	}
	want := row{1834567890123456789, []uint64{1, 1<<64 - 1}, sql.NullInt64{Int64: -1 << 63, Valid: true}, sql.Null[string]{}, 7, "9007199254740993"}
	s := server.New("Test")
	s.Tool(func() row { return want }, server.Name("get"))
	s.Tool(func(id int64) int64 { return id }, server.Name("id"), server.Params("id"))
	s.Resource("a://row", func() int64 { return want.ID })
	c := servertest.Connect(t, s)
	equal(t, c.Call("get", nil), `{"ID":"1834567890123456789","IDs":[1,"18446744073709551615"],"Owner":"-9223372036854775808","Note":null,"Small":7,"Text":"9007199254740993"}`)
	if got := servertest.Call[row](c, "get", nil); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	equal(t, servertest.Call[int64](c, "id", servertest.Args{"id": "1834567890123456789"}), want.ID)
	equal(t, c.Read("a://row"), "1834567890123456789")
}

func TestAValidatorJudgesEachStructOfArguments(t *testing.T) {
	s, provided := server.New("Test", append(ownTypes, server.WithValidator(func(v any) error {
		if a, ok := v.(*Assign); ok && a.To == "nobody" {
			return errors.New("there is no such agent")
		}
		return nil
	}))...), false
	s.Provide(func() Money { provided = true; return Money{} })
	s.Tool(func(Assign, server.Dep[Money]) {}, server.Name("whole"))
	s.Tool(func(int, []Action) {}, server.Name("parts"), server.Params("id", "actions"))
	c := servertest.Connect(t, s)
	equal(t, c.CallError("whole", servertest.Args{"to": "nobody"}), "Invalid arguments: there is no such agent")
	equal(t, provided, false)
	mentions(t, c.CallError("parts", json.RawMessage(`{"id":1,"actions":[{"kind":"close_all"},{"kind":"assign","to":"nobody"}]}`)), "actions[1]: there is no such agent")
	c.Call("whole", servertest.Args{"to": "a"})
}

func TestErrorsAreMappedOnce(t *testing.T) {
	gone, secret, mapped := errors.New("gone"), errors.New("password=x"), 0
	s := server.New("Test", server.WithErrors(func(error) error { mapped++; return nil }), server.WithErrors(func(err error) error {
		if errors.Is(err, gone) {
			return server.Errorf("No such ticket.")
		}
		return fmt.Errorf("unexpected: %w", err)
	}))
	var seen error
	s.Use(func(ctx *server.Context, next server.Next) (result protocol.Result, _ error) {
		result, seen = next(ctx)
		return result, seen
	})
	for name, fn := range map[string]func() error{
		"gone": func() error { return fmt.Errorf("ticket 7 at db:5432: %w", gone) }, "secret": func() error { return secret },
		"shown": func() error { return server.Errorf("As it is.") }, "panic": func() error { panic(gone) },
	} {
		s.Tool(fn, server.Name(name))
	}
	c := servertest.Connect(t, s)
	equal(t, c.CallError("gone", nil), "No such ticket.")
	equal(t, errors.Is(seen, gone), true)
	mentions(t, c.CallError("secret", nil), "Internal error", "!password")
	equal(t, c.CallError("shown", nil), "As it is.")
	_, err := c.CallTool(t.Context(), "panic", nil)
	mentions(t, fmt.Sprint(err), "Internal error")
	equal(t, mapped, 2)
}

// An OK is a response as go-swagger generates it.
type OK struct{ Payload string }

func (*OK) Error() string { return "[GET /tickets][200] OK" }

func TestTheSignaturesOfGeneratedClients(t *testing.T) {
	s := server.New("Test")
	s.Tool(func(_ context.Context, id string, options ...func(*OK)) (*OK, error) {
		return &OK{fmt.Sprint(id, len(options))}, nil
	}, server.Name("get"), server.Params("id"))
	equal(t, servertest.Connect(t, s).Call("get", servertest.Args{"id": "a"}), `{"Payload":"a0"}`)
	mentions(t, fmt.Sprint(s.AddTool(func() *OK { return nil }, server.Name("x"))), "declare that result as error")
	mentions(t, fmt.Sprint(s.AddTool(func() (io.ReadCloser, error) { return nil, nil }, server.Name("x"))), "read it, and return a string")
}

func TestOutputSchemasAreSmall(t *testing.T) {
	type person struct{ A, B, C, D, E, F string }
	type point struct{ X, Y bool }
	type ticket struct {
		Author    person `jsonschema:"description=Who wrote it."`
		Watchers  []*person
		From, To  point
		ID, Count int
	}
	s := server.New("Test")
	s.Tool(func() ticket { return ticket{ID: 1 << 60} }, server.Name("a"))
	s.Tool(func() ticket { return ticket{ID: 1 << 60} }, server.Name("b"), server.NoOutputSchema())
	c := servertest.Connect(t, s)
	tools, err := client.Collect(c.Tools(t.Context()))
	check(t, err)
	described := string(tools[0].OutputSchema)
	mentions(t, described, `"Author":{"$ref":"#/$defs/person","description":"Who wrote it."}`, `"person":{"type":"object","properties"`, "!$defs/point")
	equal(t, strings.Count(described, `"F":`), 1)
	equal(t, strings.Count(described, `"pattern":`), 1)
	equal(t, len(tools[1].OutputSchema), 0)
	equal(t, c.Call("b", nil), c.Call("a", nil))
}

func TestNoPlacePassesOverASetting(t *testing.T) {
	type Price struct{ Money }
	type Wrapped struct{ server.Nullable[Stage] }
	for _, test := range []struct {
		fn      any
		setting server.Setting
		cure    string
	}{
		{func() (row struct{ Price }) { return }, ownTypes[2], "give that field a json name"},
		{func(struct{ V Wrapped }) {}, ownTypes[0], "use server.Nullable[server_test.Stage]"},
		{func(struct{ V fmt.Stringer }) {}, server.WithUnion[fmt.Stringer]("kind", Card{}), "make it a named field"},
		{func(struct{ V fmt.Stringer }) {}, server.WithUnion[fmt.Stringer]("kind", Contact{}), "make it a named field"},
	} {
		s := server.New("Test", test.setting, server.WithType(Card.String, func(string) (Card, error) { return Card{}, nil }))
		mentions(t, fmt.Sprint(s.AddTool(test.fn, server.Name("a"))), test.cure)
	}

	type level uint8
	levels := echoOf[[]level](t, []server.Setting{server.WithEnum[level](1, 2)})
	levels.takes(`[2,1]`, "[2 1]", "[2,1]")
	levels.refuses(`"/2M="`, "expected")

	s := server.New("Test", append(ownTypes[:3:3], server.WithValidator(func(v any) error {
		if m, ok := v.(*Money); ok && m.cents < 0 {
			return errors.New("it is a debt")
		}
		return nil
	}), server.WithType(func(Contact) *Assign { return nil }, func(*Assign) (Contact, error) { return Contact{}, nil }))...)
	s.Tool(func(Money) {}, server.Name("pay"), server.Params("amount"))
	s.Tool(func() Contact { return Contact{} }, server.Name("nobody"))
	s.Resource("a://b{?n}", func(n server.Nullable[[]Stage]) string { return fmt.Sprint(n.Value) }, server.Name("b"), server.Params("n"))
	c := servertest.Connect(t, s)
	mentions(t, c.CallError("pay", servertest.Args{"amount": "$-1"}), "amount: it is a debt")
	mentions(t, c.CallError("nobody", nil), "Internal error")
	equal(t, c.Read("a://b?n=open,closed"), "[open closed]")
}

type (
	Card    struct{ Number string }
	Contact struct {
		Email string `json:"email,omitempty" jsonschema:"oneof_required=email"`
	}
)

func (Card) String() string    { return "a card" }
func (Contact) String() string { return "a contact" }

func TestRowsAndNullablesComeBackWhole(t *testing.T) {
	type row struct {
		ID int
		sql.NullBool
		IDs   server.Nullable[[]int64]
		Flags sql.Null[map[string]bool]
	}
	want := row{ID: 7, IDs: server.Nullable[[]int64]{Value: []int64{1<<60 + 1}, Set: true}, Flags: sql.Null[map[string]bool]{V: map[string]bool{"Valid": false}, Valid: true}}
	s := server.New("Test")
	s.Tool(func() row { return want }, server.Name("row"))
	got, err := client.Call[row](t.Context(), servertest.Connect(t, s).Client, "row", nil)
	check(t, err)
	equal(t, fmt.Sprint(got), fmt.Sprint(want))
}

// An epoch reads only a bare number.
type epoch struct{ seconds float64 }

func (e *epoch) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &e.seconds) }

func TestALibrarysArguments(t *testing.T) {
	s := newServer(t)
	s.Tool(func(in struct {
		Context context.Context `json:"-"`
		Mode    fs.FileMode     `json:"mode"`
	}) string {
		return in.Mode.String()
	}, server.Name("chmod"))
	s.Resource("at://{moment}", func(e epoch) string { return fmt.Sprint(e.seconds) }, server.Params("moment"))
	c := direct.connect(t, s)
	equal(t, say(t, c, "chmod", `{"mode":420}`), "-rw-r--r--")
	mentions(t, say(t, c, "chmod", `{"mode":"0644"}`), "isError", "420 for the octal 0644")
	equal(t, read(t, c, "at://17.5"), "17.5")
}
