package jsonrpc_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpfunc/mcpfunc/internal/jsonrpc"
	p "github.com/mcpfunc/mcpfunc/protocol"
)

func TestIDsAreEchoedAsSent(t *testing.T) {
	seen := map[p.ID]bool{}
	for _, id := range []string{`0`, `1`, `"1"`, `-7`, `""`, `"null"`, `"a\"b"`, `"é<"`, `"\ud800"`, `"\ud801"`, `12345678901234567890`, `9007199254740993`, `2.0`, `1e3`} {
		m := parse(t, []byte(`{"jsonrpc":"2.0","method":"ping","id": `+id+` }`))
		if !m.IsRequest() || seen[m.ID] {
			t.Errorf("id %s is missing, or equals another", id)
		}
		seen[m.ID] = true
		for _, r := range p.Revisions() {
			result, failure := must(jsonrpc.For(r).AppendResult(nil, m.ID, &p.EmptyResult{})), jsonrpc.For(r).AppendError(nil, m.ID, &p.Error{})
			if want := []byte(`"id":` + id + `,`); !bytes.Contains(result, want) || !bytes.Contains(failure, want) {
				t.Errorf("id %s came back in %s and %s", id, result, failure)
			}
		}
	}
}

func TestIDSpellings(t *testing.T) {
	for text, want := range map[string]p.ID{`"\u0061bc"`: p.StringID("abc"), `3`: p.IntID(3), `null`: {}} {
		if got := decode[p.ID](t, []byte(text)); !got.Equal(want) {
			t.Errorf("%s was read as %#v", text, got)
		}
	}
	if got := p.StringID("abc").String() + p.IntID(3).String(); got != "abc3" {
		t.Errorf("the ids print as %s", got)
	}
}

var refusals = []struct {
	text     string
	code     p.Code
	id, hint string
}{
	{``, p.CodeParseError, "", ""},
	{`hello`, p.CodeParseError, "", ""},
	{`{"jsonrpc":"2.0","id":1,"method":"a","params":{"name":`, p.CodeParseError, "1", ""},
	{`{"jsonrpc":"2.0","id":1,"method":"a",}`, p.CodeParseError, "1", ""},
	{`{"jsonrpc":"2.0","id":1,"method":"a"} {}`, p.CodeParseError, "1", "after"},
	{`[]`, p.CodeInvalidRequest, "", "object"},
	{`null`, p.CodeInvalidRequest, "", "object"},
	{`{"id":1,"method":"a"}`, p.CodeInvalidRequest, "1", "jsonrpc"},
	{`{"jsonrpc":2.0,"id":1,"method":"a"}`, p.CodeInvalidRequest, "1", "jsonrpc"},
	{`{"jsonrpc":"1.0","id":1,"method":"a"}`, p.CodeInvalidRequest, "1", "jsonrpc"},
	{`{"jsonrpc":"2.0","id":1,"Method":"a"}`, p.CodeInvalidRequest, "1", "case-sensitive"},
	{`{"jsonrpc":"2.0","id":1,"method":"a","paramſ":{}}`, p.CodeInvalidRequest, "1", "case-sensitive"},
	{`{"jsonrpc":"2.0","id":1,"method":"a","\u006dethod":"b"}`, p.CodeInvalidRequest, "1", "duplicate"},
	{`{"jsonrpc":"2.0","id":1,"method":"a","params":{"arguments":{"a":1,"a":2}}}`, p.CodeInvalidRequest, "1", "duplicate"},
	{`{"jsonrpc":"2.0","id":1,"method":""}`, p.CodeInvalidRequest, "1", "method"},
	{`{"jsonrpc":"2.0","id":1,"method":7}`, p.CodeInvalidRequest, "1", "method"},
	{`{"jsonrpc":"2.0","id":null,"method":"a"}`, p.CodeInvalidRequest, "", "id must"},
	{`{"jsonrpc":"2.0","id":1.5,"method":"a"}`, p.CodeInvalidRequest, "", "id must"},
	{`{"jsonrpc":"2.0","id":[1],"method":"a"}`, p.CodeInvalidRequest, "", "id must"},
	{`{"jsonrpc":"2.0","id":1,"method":"a","params":[1]}`, p.CodeInvalidRequest, "1", "params"},
	{`{"jsonrpc":"2.0","id":1}`, p.CodeInvalidRequest, "1", "needs a method"},
	{`{"jsonrpc":"2.0","result":{}}`, p.CodeInvalidRequest, "", "needs an id"},
	{`{"jsonrpc":"2.0","id":1,"error":"no"}`, p.CodeInvalidRequest, "1", "code"},
	{`{"jsonrpc":"2.0","id":1,"error":{}}`, p.CodeInvalidRequest, "1", "code"},
}

func TestParseRefuses(t *testing.T) {
	for _, c := range refusals {
		m, failure := jsonrpc.Parse([]byte(c.text))
		if failure == nil || failure.Code != c.code || !strings.Contains(failure.Error(), c.hint) || m.ID.String() != c.id {
			t.Errorf("%s: got id %q and %v, want id %q and code %d about %q", c.text, m.ID, failure, c.id, c.code, c.hint)
		}
	}
}

type raw = json.RawMessage

const routed = `{"name":"n","uri":2,"arguments":{"name":0},"cursor":4,"requestState":5,"inputResponses":6,"Name":0,"_meta":` + routedMeta + `}`
const routedMeta = `{"progressToken":7,"io.modelcontextprotocol\/protocolVersion":8,"io.modelcontextprotocol/clientInfo":9,
	"io.modelcontextprotocol/clientCapabilities":10,"io.modelcontextprotocol/logLevel":11,"io.modelcontextprotocol/subscriptionId":12}`

var accepted = map[string]jsonrpc.Message{
	` {"method":"a","jsonrpc":"2.0","extra":1} `:                    {Method: "a"},
	`{"jsonrpc":"2.0","id":1,"method":"\ud800","params":null}`:      {ID: one, Method: "\uFFFD", Params: raw(`null`)},
	`{"jsonrpc":"2.0","id":1,"result":{},"error":null}`:             {ID: one, Result: raw(`{}`)},
	`{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"no"}}`: {Error: p.Errorf(1, "no")},
	`{"jsonrpc":"2.0","method":"a","params": ` + routed + `}`: {Method: "a", Params: raw(routed), Routing: jsonrpc.Routing{
		Name: raw(`"n"`), URI: raw(`2`), Arguments: raw(`{"name":0}`), Cursor: raw(`4`), RequestState: raw(`5`), InputResponses: raw(`6`), Meta: raw(routedMeta),
		ProgressToken: raw(`7`), Revision: raw(`8`), ClientInfo: raw(`9`), ClientCapabilities: raw(`10`), LogLevel: raw(`11`), SubscriptionID: raw(`12`),
	}},
}

func TestParseAccepts(t *testing.T) {
	for text, want := range accepted {
		want.Size = len(text)
		if diff := cmp.Diff(&want, parse(t, []byte(text))); diff != "" {
			t.Errorf("%s: -want +got:\n%s", text, diff)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range refusals {
		f.Add(c.text)
	}
	for text := range accepted {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		data := []byte(text)
		m, failure := jsonrpc.Parse(data)
		if string(data) != text {
			t.Fatalf("the input became %q", data)
		}
		if valid := json.Valid(data); failure == nil && !valid || failure != nil && failure.Code == p.CodeParseError && valid {
			t.Fatalf("got %v, though json.Valid says %t", failure, valid)
		}
		var members map[string]raw
		if failure == nil {
			if err := json.Unmarshal(data, &members); err != nil || !bytes.Equal(members["params"], m.Params) {
				t.Fatalf("params %s, but encoding/json reads %s, %v", m.Params, members["params"], err)
			}
			failure = p.Errorf(1, "%s", m.Method)
		}
		if reply := latest.AppendError(nil, m.ID, failure); !utf8.Valid(reply) || parse(t, reply).ID != m.ID {
			t.Fatalf("id %s was answered with %q", m.ID, reply)
		}
	})
}
