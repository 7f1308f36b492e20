package client_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

func replying(t *testing.T, result string) *client.Client {
	return modern(t, func(s *stage) { s.answer("tools/call", result) })
}

func TestToolResult(t *testing.T) {
	got, err := replying(t, `{"content":[{"text":"a\nb","type":"text"},{"type":"text","text":"c","_meta":{"k":1}},`+
		`{"type":"image","data":"AQI=","mimeType":"image/png"}],"structuredContent":{"n": 1},"isError":true,"new":[],`+
		`"resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":{},"cost":2}}`).CallTool(t.Context(), "work", nil)
	equal(t, err, nil)
	equal(t, got, &protocol.CallToolResult{
		Content: protocol.Blocks{
			protocol.TextContent{Text: "a\nb"},
			protocol.TextContent{Text: "c", Meta: protocol.Meta{"k": 1.0}},
			protocol.ImageContent{Data: []byte{1, 2}, MIMEType: "image/png"},
		},
		StructuredContent: []byte(`{"n": 1}`),
		IsError:           true,
		Meta:              protocol.Meta{"cost": 2.0},
	})
	equal(t, client.Text(got), "a\nb\nc")
}

func decodes[T any](t *testing.T, result string, want T) {
	t.Helper()
	got, err := client.Call[T](t.Context(), replying(t, result), "work", nil)
	equal(t, err, nil)
	equal(t, got, want)
}

func TestCall(t *testing.T) {
	type loan struct {
		Result int64         `json:"result"`
		For    time.Duration `json:"for"`
	}
	text := func(s string) string { return fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, s) }
	decodes(t, `{"structuredContent":{"result":9007199254740993,"for":"1m30s"}}`, loan{9007199254740993, 90 * time.Second})
	decodes(t, `{"structuredContent":{"result":1}}`, &loan{Result: 1})
	decodes(t, `{"structuredContent":{"result":[1,2]}}`, []int{1, 2})
	decodes(t, `{"structuredContent":[1,2]}`, []int{1, 2})
	decodes(t, `{"structuredContent":{"result":"2027-01-01T00:00:00Z"}}`, time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
	decodes(t, `{"structuredContent":{"result":"red"}}`, "red")
	decodes(t, `{"structuredContent":{"n":1},"content":[{"type":"text","text":"one"}]}`, "one")
	decodes(t, text(`{"result":true}`), true)
	decodes(t, text(`"007"`), `"007"`)

	_, err := client.Call[int](t.Context(), replying(t, text("many")), "work", nil)
	wantError(t, err, "is not a int")
	_, err = client.Call[int](t.Context(), replying(t, `{"isError":true,"content":[{"type":"text","text":"Out of stock."}]}`), "work", nil)
	equal(t, wantError(t, err, "Out of stock.", client.ErrTool).Message, "Out of stock.")
}

// roundTrips checks what Call makes of a value that a real server's tool returns as an R.
func roundTrips[R, T any](t *testing.T, result R, want T) {
	t.Helper()
	s := server.New("shop", server.WithLogger(quiet))
	s.Tool(func() R { return result }, server.Name("work"))
	got, err := client.Call[T](t.Context(), connect(t, client.InMemory(s)), "work", nil)
	equal(t, err, nil)
	equal(t, got, want)
}

func TestCallUnwraps(t *testing.T) {
	type book struct{ Title string }
	type outcome struct {
		Result book `json:"result"`
	}
	type report struct{ outcome }
	type colour string
	dune := book{"Dune"}
	roundTrips[any](t, dune, dune)
	roundTrips[any](t, dune, &dune)
	roundTrips[any](t, nil, (*book)(nil))
	roundTrips[any](t, dune, map[string]any{"Title": "Dune"})
	roundTrips[int, any](t, 3, 3.0)
	roundTrips(t, []int{1}, json.RawMessage("[1]"))
	roundTrips(t, map[string]int{"result": 1}, map[string]int{"result": 1})
	roundTrips(t, outcome{dune}, outcome{dune})
	roundTrips(t, "red", colour("red"))
	roundTrips(t, "7", new("7"))

	embedding, err := client.Call[report](t.Context(), replying(t, `{"structuredContent":{"result":{"Title":"Dune"}}}`), "work", nil)
	equal(t, []any{embedding.Result, err}, []any{dune, nil})
	_, err = client.Call[book](t.Context(), replying(t, `{"structuredContent":{"result":[{"Title":"Dune"}]}}`), "work", nil)
	wantError(t, err, "is not a client_test.book")
}

func TestCallReadsWhatAServerWrites(t *testing.T) {
	type flags struct {
		On bool   `json:"on,string"`
		N  int64  `json:"n,string"`
		S  string `json:"s,string"`
	}
	type link struct{ To url.URL }
	page := link{url.URL{Scheme: "https", Host: "example.com"}}
	roundTrips(t, flags{true, 7, "x"}, flags{true, 7, "x"})
	roundTrips(t, [2]byte{1, 2}, [2]byte{1, 2})
	roundTrips(t, []byte{1, 2}, []byte{1, 2})
	roundTrips(t, page, page)
}

func promptNames(t *testing.T, c *client.Client) (names string, failure error) {
	for prompt, err := range c.Prompts(t.Context()) {
		names, failure = names+prompt.Name, err
	}
	return names, failure
}

func TestLists(t *testing.T) {
	pages := func(cursors ...string) func(*stage) {
		return func(s *stage) {
			previous := ""
			for i, cursor := range cursors {
				m := s.answer("prompts/list", fmt.Sprintf(`{"prompts":[{"name":"%c"}],"nextCursor":%s}`, 'a'+i, cursor))
				equal(t, m.param("cursor"), previous)
				previous = cursor
			}
		}
	}
	for want, c := range map[string]*client.Client{
		"abc": modern(t, pages(`"x"`, `""`, "null")), // where an empty cursor is a cursor
		"ab":  legacy(t, pages(`"x"`, `""`)),
	} {
		names, err := promptNames(t, c)
		equal(t, []any{names, err}, []any{want, nil})
	}

	names, err := promptNames(t, modern(t, pages(`"x"`, `"y"`, `"x"`)))
	equal(t, names, "abc")
	wantError(t, err, `prompts/list: the server repeated the cursor "x"`)

	for prompt, err := range modern(t, pages(`"x"`)).Prompts(t.Context()) {
		equal(t, []any{prompt.Name, err}, []any{"a", nil})
		break // and no second page is fetched
	}
}

func TestListOfAnyMethod(t *testing.T) {
	c := modern(t, func(s *stage) {
		equal(t, s.answer("shelves/list", `{"tools":[1,2],"nextCursor":"b"}`).param("cursor"), `"a"`)
		m := s.answer("shelves/list", `{"tools":[3]}`)
		equal(t, m.param("room")+m.param("cursor"), `7"b"`)
		s.answer("shelves/list", `{"others":[]}`)
		s.answer("shelves/list", `{"tools":["x"]}`)
	})
	shelves := client.List[int](t.Context(), c, "shelves/list", "tools", map[string]any{"room": 7, "cursor": "a"})
	all, err := client.Collect(shelves)
	equal(t, []any{all, err}, []any{[]int{1, 2, 3}, nil})
	for _, want := range []string{`shelves/list: the result is malformed: it has no "tools"`, `malformed: "tools"`} {
		_, err = client.Collect(shelves)
		wantError(t, err, want)
	}
}

func TestEndlessLists(t *testing.T) {
	for want, padding := range map[int]int{10_000: 0, 16: 99_900} {
		served := make(chan int, 1)
		c := modern(t, func(s *stage) {
			n := 0
			for m := s.next(); m.Method != ""; m = s.next() {
				n++
				s.send(m.reply(fmt.Sprintf(`{"nextCursor":"%d","x":"%s"}`, n, strings.Repeat("x", padding))))
			}
			served <- n
		}, client.WithMessageLimit(100_000))
		tools, err := client.Collect(c.Tools(t.Context()))
		wantError(t, err, "the list is over the limit")
		equal(t, c.Close(), nil)
		if got := <-served; tools != nil || got < want || got > want+1 {
			t.Errorf("fetched %d pages and returned %v, want about %d and nothing", got, tools, want)
		}
	}
}
