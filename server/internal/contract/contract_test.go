package contract

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/paging"
	"github.com/mcpfunc/mcpfunc/server/search"
)

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v\nwant %s", got, want)
	}
}

func TestEntryChanges(t *testing.T) {
	for _, test := range []struct{ member, was, now, want, says string }{
		{"tools", `{a:{}}`, `{}`, bad, "tool a is gone"},
		{"tools", `{}`, `{a:{}}`, safe, "tool a is new"},
		{"tools", `{a:{description:x}}`, `{a:{description:y}}`, safe, "description"},
		{"tools", `{a:{annotations:{readOnlyHint:true}}}`, `{a:{}}`, bad, "no longer marked read-only"},
		{"tools", `{a:{annotations:{readOnlyHint:false,destructiveHint:true}}}`, `{a:{}}`, same, ""},
		{"tools", `{a:{annotations:{idempotentHint:true}}}`, `{a:{annotations:{readOnlyHint:true}}}`, safe, "now marked read-only"},
		{"tools", `{a:{annotations:{idempotentHint:true}}}`, `{a:{}}`, bad, "idempotent"},
		{"tools", `{a:{annotations:{destructiveHint:false}}}`, `{a:{}}`, bad, "non-destructive"},
		{"tools", `{a:{annotations:{openWorldHint:false}}}`, `{a:{annotations:{openWorldHint:true}}}`, bad, "closed-world"},
		{"tools", `{a:{inputSchema:{}}}`, `{a:{inputSchema:{type:object}}}`, same, ""},
		{"tools", `{a:{inputSchema:{}}}`, `{a:{inputSchema:{required:[x]}}}`, bad, "tool a: argument x is new, and required"},
		{"tools", `{a:{outputSchema:{properties:{x:{}}}}}`, `{a:{outputSchema:{}}}`, bad, "tool a: result field x is gone"},
		{"tools", `{a:{outputSchema:{}}}`, `{a:{}}`, bad, "outputSchema"},
		{"tools", `{a:{}}`, `{a:{outputSchema:{}}}`, safe, "outputSchema"},
		{"tools", `{a:{}}`, `{a:{_meta:{ui:{visibility:[app]}}}}`, dark, "_meta"},
		{"prompts", `{p:{arguments:[{name:x}]}}`, `{p:{arguments:[{name:x,required:true}]}}`, bad, "prompt p: argument x is now required"},
		{"prompts", `{p:{arguments:[{name:x}]}}`, `{p:{}}`, bad, "argument x is gone"},
		{"prompts", `{p:{}}`, `{p:{arguments:[{name:x}]}}`, safe, "argument x is new"},
		{"prompts", `{p:{arguments:[{name:x},{name:y}]}}`, `{p:{arguments:[{name:y,required:false},{name:x}]}}`, same, ""},
		{"resources", `{"a://b":{}}`, `{}`, bad, "resource a://b is gone"},
		{"resources", `{"a://b":{mimeType:text/plain}}`, `{"a://b":{mimeType:text/html}}`, bad, "is text/html in place of text/plain"},
		{"resourceTemplates", `{"a://{x}":{}}`, `{"a://{y}":{}}`, safe, "is now written a://{y}"},
		{"resourceTemplates", `{"a://{x}":{}}`, `{"a://{+x}":{}}`, bad, "is gone"},
		{"resourceTemplates", `{"a://b{?x}":{}}`, `{"a://b{?y,x}":{}}`, safe, "is now written a://b{?y,x}"},
		{"resourceTemplates", `{"a://b{?x,y}":{}}`, `{"a://b{?y}":{}}`, bad, "is gone"},
		{"resourceTemplates", `{"a://b{?x}":{}}`, `{"a://b{?y}":{}}`, bad, "is gone"},
	} {
		found := compare(object{test.member: parse(t, test.was)}, object{test.member: parse(t, test.now)})
		if verdict(found) != test.want || !strings.Contains(fmt.Sprint(found), test.says) {
			t.Errorf("%s to %s: got %v, want %s, and %q", test.was, test.now, found, test.want, test.says)
		}
	}
}

type sum struct {
	Total int8 `json:"total"`
}

func newServer(settings ...server.Setting) *server.Server {
	s := server.New("Sums", settings...)
	isStaff := func(ctx *server.Context) bool { return ctx.Principal() != nil }
	s.Tool(func(y, x int8) sum { return sum{x + y} }, server.Name("add"), server.Params("y", "x"), server.Description("x < y & more"))
	s.Tool(func() {}, server.Name("reset"), server.VisibleIf(isStaff), server.Description("For staff."))
	s.Tool(func() {}, server.Name("reset"), server.VisibleIf(func(ctx *server.Context) bool { return !isStaff(ctx) }), server.ReadOnly())
	s.Tool(func() {}, server.Name("audit"), server.VisibleIf(isStaff))
	s.Resource("sums://last", func() string { return "" })
	s.Resource("sums://rows/{n}", func(n string) string { return n }, server.Params("n"),
		server.Listing(func(_ *server.Context, after string) iter.Seq2[protocol.Resource, error] {
			return func(yield func(protocol.Resource, error) bool) {
				_ = after == "" && yield(protocol.Resource{URI: "sums://rows/1", Name: "1"}, nil)
			}
		}))
	return s
}

func read(t *testing.T, s *server.Server, caller *server.Principal) *Offer {
	t.Helper()
	if err := s.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Shutdown(t.Context()) }()
	o, err := Read(t.Context(), s, caller)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestWhatAContractCovers(t *testing.T) {
	for _, caller := range []*server.Principal{nil, {Subject: "ada"}} {
		plain := read(t, newServer(), caller).contract()
		expect(t, keysOf(objectOf(plain["resources"])), "[sums://last]")
		expect(t, objectOf(plain["tools"])["audit"] != nil, fmt.Sprint(caller != nil))
		for _, setting := range []server.Setting{search.Tools(), search.Tools("add"), paging.Results(1000), server.Settings(search.Tools(), paging.Results(1000))} {
			for _, change := range compare(plain, read(t, newServer(setting), caller).contract()) {
				if !among(strings.TrimPrefix(change.Where, "tool "), "find_tools call_tool call_read_only_tool read_more") {
					t.Error(change)
				}
			}
		}
	}
}

func TestMiddlewareThatRefusesTheMethod(t *testing.T) {
	s := newServer()
	s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
		if ctx.Request().Method() == catalogMethod {
			return nil, server.Errorf("No.")
		}
		return next(ctx)
	})
	o := read(t, s, nil)
	expect(t, len(o.Report("sums").Tools), "2")
	_, err := o.Update(filepath.Join(t.TempDir(), "c.json"))
	expect(t, err, "must let the method mcpfunc/contract through")
}

// A later release must read testdata/v1.json.
func TestFormat(t *testing.T) {
	o, file := read(t, newServer(), &server.Principal{Subject: "ada"}), filepath.Join(t.TempDir(), "c.json")
	sample, _ := os.ReadFile("testdata/v1.json")
	sample = bytes.ReplaceAll(sample, []byte("\r"), nil)
	_, err := o.Update(file)
	if written, _ := os.ReadFile(file); err != nil || !bytes.Equal(written, sample) {
		t.Fatalf("%v; wrote\n%s", err, written)
	}
	respelt := "\ufeff" + strings.NewReplacer("\n", "\r\n", "127", "127.0", `"mcpfuncContract": 1`, `"mcpfuncContract":1.0`, "<", `\u003c`).Replace(string(sample))
	for text, want := range map[string]string{
		respelt:                 "[] <nil>",
		"{\n<<<<<<< HEAD":       "c.json:2 is not JSON",
		`{"name":"a package"}`:  "is not a contract",
		`{"mcpfuncContract":1}`: "is not a contract",
		`{"mcpfuncContract":2}`: "upgrade mcpfunc",
		`{"a":1,"a":2}`:         "is not a contract",
	} {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		expect(t, fmt.Sprintln(o.Check(file, "")), want)
		expect(t, fmt.Sprintln(o.Update(file)), want)
		if left, _ := os.ReadFile(file); text != respelt && string(left) != text {
			t.Errorf("%q was replaced", text)
		}
	}
}

func TestUpdateKeepsALink(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if os.WriteFile(file, nil, 0o600) != nil || os.Symlink(file, link) != nil {
		t.Skip("no links here")
	}
	o := read(t, newServer(), nil)
	_, _ = o.Update(link)
	expect(t, fmt.Sprintln(o.Check(file, "")), "[] <nil>")
}

func TestFindings(t *testing.T) {
	argument := func(schema string) string {
		return `inputSchema:{type:object,required:[v],properties:{v:` + schema + `}}`
	}
	for members, want := range map[string]string{
		`title:fine`:                                   "",
		`name:"a b"`:                                   "error name",
		`name:"a.b"`:                                   "warning name",
		`name:` + strings.Repeat("a", 53):              "",
		`name:` + strings.Repeat("a", 54):              "warning name",
		`name:` + strings.Repeat("a", 129):             "error name",
		`description:" "`:                              "warning description",
		`description:` + strings.Repeat("a", 2049):     "warning length",
		`inputSchema:{}`:                               "error root",
		`inputSchema:7`:                                "error root",
		`inputSchema:{type:object,oneOf:[{}]}`:         "error root",
		`outputSchema:{type:array}`:                    "warning root",
		`outputSchema:{type:object,properties:{a:{}}}`: "",
		argument(`true`):                               "error boolean-schema",
		argument(`{}`):                                 "warning untyped",
		argument(`{type:array}`):                       "error array-items",
		argument(`{enum:["",a]}`):                      "error empty-choice",
		argument(`{type:[string,"null"]}`):             "warning type-list",
		argument(`{$ref:#/$defs/none}`):                "error ref",
		argument(`{$ref:"https://example.com"}`):       "warning ref",
		argument(`{type:string,default:{type:array}}`): "",

		`inputSchema:{type:object,properties:{"a[]":{enum:[1]}}}`:                                         "error argument-name",
		`inputSchema:{type:object,properties:{a:{type:string}}}`:                                          "warning argument-description",
		`inputSchema:{type:object,properties:{a:{type:array,items:{type:string}}}}`:                       "warning argument-description",
		`inputSchema:{type:object,properties:{a:{type:array,items:{enum:[b,c]}}}}`:                        "",
		`inputSchema:{type:object,properties:{a:{$ref:#/$defs/a}},$defs:{a:{type:string,description:x}}}`: "",
	} {
		tool := objectOf(parse(t, `{name:a,description:Does,inputSchema:{type:object}}`))
		maps.Copy(tool, objectOf(parse(t, "{"+members+"}")))
		var got []string
		for _, f := range (&Offer{listed: map[string][]object{"tools": {tool}}}).Report("shop").Findings {
			got = append(got, f.Severity, f.Rule)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%.100s: got %v, want %q", members, got, want)
		}
	}
	for count, want := range map[int]string{40: "[]", 41: "[{warning list-size", 129: "[{error list-size"} {
		tools := slices.Repeat([]object{objectOf(parse(t, `{name:a,description:Does,inputSchema:{type:object}}`))}, count)
		expect(t, (&Offer{listed: map[string][]object{"tools": tools}}).Report("shop").Findings, want)
	}
	expect(t, new(Offer).Report("shop").Findings, "warning empty")
}

func TestARealList(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(os.Getenv("TOOL_LISTS_DIR"), "github.json"))
	if err != nil {
		t.Skip("it needs TOOL_LISTS_DIR")
	}
	o, rules := &Offer{listed: map[string][]object{}}, map[string]int{}
	for _, tool := range arrayOf(decode(data)) {
		o.listed["tools"] = append(o.listed["tools"], objectOf(tool))
		input := objectOf(tool)["inputSchema"]
		if found := compareSchemas(input, object{"allOf": []any{decode([]byte(encode(input)))}}, false); len(found) > 0 {
			t.Error(found)
		}
	}
	report := o.Report("github")
	for _, f := range report.Findings {
		rules[f.Severity+" "+f.Rule]++
	}
	t.Log(report.Total, rules)
}
