package check_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/bench/internal/check"
	"github.com/mcpfunc/mcpfunc/bench/workload"
)

type form struct {
	Name string `json:"name" doc:"Who."`
	Age  int    `json:"age,omitempty" doc:"Years."`
}

const formSchema = `{"type":"object","required":["name"],"properties":{` +
	`"name":{"type":"string","description":"Who."},"age":{"type":"integer","description":"Years."}}}`

func reply(result string) string { return `{"jsonrpc":"2.0","id":701,"result":` + result + `}` }

func notification(method, params string) string {
	return `{"jsonrpc":"2.0","method":"notifications/` + method +
		`","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":701},` + params + `}}`
}

var question = reply(`{"resultType":"input_required","requestState":"sealed","inputRequests":{"q1":` +
	`{"method":"elicitation/create","params":{"message":"Who?","requestedSchema":` + formSchema + `}}}}`)

// Each fault replaces one piece of the right answer.
var answers = map[string]struct {
	verify check.Message
	right  string
	faults map[string]string
}{
	"text": {
		check.Text("café\n"),
		reply(`{"resultType":"complete","content":[{"type":"text","text":"caf\u00e9\n"}]}`),
		map[string]string{
			`\n"`: `"`, `"type":"text"`: `"type":"image"`, `}]`: `},{"type":"text"}]`, `complete`: `input_required`,
			`"content"`: `"isError":true,"content"`, `]`: `],"structuredContent":{}`, `"result":`: `"error":{"code":1},"result":`,
		},
	},
	"structured": {
		check.Structured(form{"Ada", 36}),
		reply(`{"content":[{"type":"text","text":"{\"age\":36,\"name\":\"Ada\"}"}],"structuredContent":{"name":"Ada", "age":36.0}}`),
		map[string]string{`36.0`: `37`, `:36,`: `:37,`, `structuredContent`: `other`, ` "age"`: `"x":1,"age"`, `"name":"Ada"`: `"Name":"Ada"`},
	},
	"refusal as a tool error": {
		check.Refusal,
		reply(`{"isError":true,"content":[]}`),
		map[string]string{`true`: `false`},
	},
	"refusal as invalid params": {
		check.Refusal,
		`{"jsonrpc":"2.0","id":701,"error":{"code":-32602,"message":"bad"}}`,
		map[string]string{`32602`: `32603`},
	},
	"resource": {
		check.Resource("x://a/1", "one"),
		reply(`{"contents":[{"uri":"x://a/1","mimeType":"text/plain","text":"one"}]}`),
		map[string]string{`a/1`: `a/2`, `one`: `two`, `plain`: `html`, `}]`: `},{}]`},
	},
	"tool list": {
		check.ToolList([]workload.CatalogTool{{Tool: workload.Tool{Name: "greet", Description: "Greets."}, Args: reflect.TypeFor[form]()}}),
		reply(`{"tools":[{"name":"greet","description":"Greets.","inputSchema":` + formSchema + `}]}`),
		map[string]string{
			`greet`: `wave`, `Greets.`: ``, `Years.`: ``, `integer`: `string`, `object`: `array`, `}]`: `},{}]`,
			`["name"]`: `[]`, `"name"]`: `"name","age"]`, `"age":`: `"extra":{},"age":`,
		},
	},
	"question": {
		check.Question("Who?", reflect.TypeFor[form](), new(check.Asked)),
		question,
		map[string]string{`input_required`: `complete`, `Who?`: `Why?`, `elicitation/create`: `roots/list`, `"q1":`: `"q0":{},"q1":`, `integer`: `number`},
	},
	"acknowledgement": {
		check.Acknowledged("x://a"),
		notification("subscriptions/acknowledged", `"notifications":{"resourceSubscriptions":["x://a"]}`),
		map[string]string{`["x://a"]`: `[]`, `acknowledged`: `refused`},
	},
	"update": {
		check.Updated("x://a"),
		notification("resources/updated", `"uri":"x://a"`),
		map[string]string{`x://a`: `x://b`, `updated`: `list_changed`, `"method"`: `"id":5,"method"`},
	},
}

func TestOnlyTheRightAnswerPasses(t *testing.T) {
	for name, answer := range answers {
		wrong := []string{
			answer.right[:len(answer.right)-1],
			answer.right + "}",
			strings.Replace(answer.right, "701", "702", 1),
			strings.Replace(answer.right, "701", `"701"`, 1),
			strings.Replace(answer.right, "2.0", "1.0", 1),
		}
		for piece, fault := range answer.faults {
			wrong = append(wrong, strings.Replace(answer.right, piece, fault, 1))
		}
		for mode, verify := range map[string]check.Message{"in full": answer.verify, "repeated": check.Repeated(answer.verify)} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				if err := verify([]byte(answer.right), "701"); err != nil {
					t.Fatal(err)
				}
				if verify([]byte(answer.right), "702") == nil {
					t.Error("accepted the answer to an earlier request")
				}
				for _, body := range wrong {
					if verify([]byte(body), "701") == nil {
						t.Errorf("accepted %s", body)
					}
				}
			})
		}
	}
}

func TestRepeatedVerifiesInFullOnlyWhatDiffers(t *testing.T) {
	verified := 0
	verify := check.Repeated(func([]byte, string) error { verified++; return nil })
	var buffer []byte // reused, as a connection's is
	for _, step := range []struct {
		body, id string
		want     int
	}{
		{`{"id":701,"a":1}`, "701", 1},
		{`{"id":702,"a":1}`, "702", 1},
		{`{"a":1,"id":703}`, "703", 2},
		{`{"a":1,"id":704}`, "704", 2},
		{`{"a":705,"id":705}`, "705", 3}, // no pattern: either number could be the id
		{`{"a":706,"id":705}`, "706", 4},
	} {
		buffer = append(buffer[:0], step.body...)
		if err := verify(buffer, step.id); err != nil || verified != step.want {
			t.Fatalf("after %s: %d verified in full, want %d (error %v)", step.body, verified, step.want, err)
		}
	}
}

func TestQuestionRecordsWhatToEcho(t *testing.T) {
	var asked check.Asked
	err := check.Question("Who?", reflect.TypeFor[form](), &asked)([]byte(question), "701")
	if err != nil || asked.Key != "q1" || string(asked.State) != `"sealed"` {
		t.Errorf("got key %q, state %s, error %v", asked.Key, asked.State, err)
	}
}
