package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
)

func TestServesStdioByDefault(t *testing.T) {
	t.Parallel()
	var stderr strings.Builder
	c, err := client.Connect(t.Context(), client.Stdio{Command: kioskPath, Args: []string{"-owner", "Ada", "-lifespan=trace"}, Stderr: &stderr})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, about(t, c), "Ada")
	equal(t, stderr.String(), "till closed\n")
}

// about reads kiosk://about and closes c.
func about(t *testing.T, c *client.Client) string {
	t.Helper()
	defer c.Close()
	result, err := c.ReadResource(t.Context(), "kiosk://about")
	if err != nil {
		t.Fatal(err)
	}
	return result.Contents[0].Text
}

func TestList(t *testing.T) {
	t.Parallel()
	equal(t, succeed(t, kiosk(t, "list")), `Kiosk 1.2.3
  Be kind.

Tools
  echo text=STRING [count=INTEGER] [ratio=NUMBER] [on=BOOLEAN] [size=small|large] [tags=STRING...] [grid=JSON...] [points=JSON...] [at=JSON]
      Returns its arguments.
        text: Any words.

Resources
  kiosk://about
      Names the owner.
  kiosk://bytes/{n}

Prompts
  chat topics=STRING [reply=STRING]
      Opens a conversation.
`)
	contains(t, succeed(t, kiosk(t, "list -odd")), "[zip=STRING] [level=1|2]", "level: (default 2)")
}

func TestListAsJSON(t *testing.T) {
	t.Parallel()
	var all struct {
		ServerInfo        protocol.Implementation
		Tools             []protocol.Tool
		Resources         []protocol.Resource
		ResourceTemplates []protocol.ResourceTemplate
		Prompts           []protocol.Prompt
	}
	if err := json.Unmarshal([]byte(succeed(t, kiosk(t, "list -json"))), &all); err != nil {
		t.Fatal(err)
	}
	equal(t, []string{all.ServerInfo.Name, all.Tools[0].Name, all.Resources[0].URI, all.ResourceTemplates[0].URITemplate, all.Prompts[0].Name},
		[]string{"Kiosk", "echo", "kiosk://about", "kiosk://bytes/{n}", "chat"})
}

func TestArgumentsFollowTheSchema(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		`echo text=007 count=9007199254740993 ratio=0.5 on=true`: `{"text":"007","count":"9007199254740993","ratio":0.5,"on":true}`,
		`echo text={"a":1}`:                      `{"text":"{\"a\":1}"}`,
		`echo text="a=b" size=large`:             `{"text":"\"a=b\"","size":"large"}`,
		`echo text=null tags=null`:               `{"text":"null","tags":["null"]}`,
		`echo text= tags=1 at={"x":2} tags=[2]`:  `{"text":"","tags":["1","[2]"],"at":{"x":2}}`,
		`echo text= tags=["a","b"]`:              `{"text":"","tags":["a","b"]}`,
		`echo text= tags=[] points={"x":1}`:      `{"text":"","points":[{"x":1}]}`,
		`echo text= grid=[1,2]`:                  `{"text":"","grid":[[1,2]]}`,
		`echo text= grid=[[1],[2]]`:              `{"text":"","grid":[[1],[2]]}`,
		`echo text= grid=[1] grid=[2]`:           `{"text":"","grid":[[1],[2]]}`,
		`loose any=5 level=1 maybe=1.0 zip=1e3`:  `{"any":5,"level":"1","maybe":"1.0","zip":"1e3"}`,
		`loose any=five level=2 nest=[] x=false`: `{"any":"five","level":2,"nest":[],"x":"false"}`,
		`loose level=2 -- -json=1`:               `{"-json":"1","level":2}`,
	} {
		equal(t, compact(succeed(t, kiosk(t, "-odd call "+args))), want)
	}
}

func TestReadableResults(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"call echo text=hi":    "{\n  \"text\": \"hi\"\n}\n",
		"call media":           "Look:\n[image/png, 3 bytes]\n[audio/wav, 2 bytes]\n[link to kiosk://about]\n[kiosk://1]\none\n",
		"read kiosk://about":   "nobody",
		"read kiosk://bytes/4": "\x00\x1b\xff\n",
		"read kiosk://unruly":  unruly,
		"read kiosk://pair":    "[kiosk://1]\none\n[kiosk://2]\n[image/png, 3 bytes]\n",

		"prompt chat topics=tea":                       "tea\n",
		"prompt chat topics=tea topics=cake reply=Yes": "[user]\ntea & cake\n[assistant]\nYes\n",
	} {
		equal(t, run(t, kiosk(t, "-odd "+args), ""), outcome{Stdout: want})
	}
}

const unruly = "a\x1b]0;title\x07b\u009b2Jc\rd\u202ee"

// decode runs a command whose whole output must be a T.
func decode[T any](t *testing.T, args string) (value T, got outcome) {
	t.Helper()
	got = run(t, kiosk(t, args), "")
	if err := json.Unmarshal([]byte(got.Stdout), &value); err != nil {
		t.Fatalf("%v: %+v", err, got)
	}
	return value, got
}

func TestJSONResults(t *testing.T) {
	t.Parallel()
	noisy, got := decode[protocol.CallToolResult](t, "-odd -lifespan=trace call noisy -json")
	equal(t, client.Text(&noisy), "quiet")
	equal(t, got.Stderr, "stray print\nstray log\ntill closed\n")

	failed, got := decode[protocol.CallToolResult](t, "-odd -json call fail how=openly")
	equal(t, failed.IsError, true)
	equal(t, got.Status, 1)

	read, _ := decode[protocol.ReadResourceResult](t, "-odd read -json kiosk://unruly")
	equal(t, read.Contents[0].Text, unruly)

	prompt, _ := decode[protocol.GetPromptResult](t, "-json prompt chat topics=tea")
	equal(t, prompt.Messages, []protocol.PromptMessage{{Role: protocol.RoleUser, Content: protocol.TextContent{Text: "tea"}}})
}

func TestProgressWithoutATerminal(t *testing.T) {
	t.Parallel()
	equal(t, run(t, kiosk(t, "-odd call work"), ""), outcome{0, "Ready.\n", "25% Grinding\n75%" + strings.Repeat(" Brewing", 8) + "\n"})
}

// The kiosk discards its log under -odd, so the causes here come from the command.
func TestFailuresShowTheirCauseAndCleanUp(t *testing.T) {
	t.Parallel()
	for args, want := range map[string][]string{
		"call fail how=openly":     {"till closed\nkiosk: Sold out.\n"},
		"call fail how=secretly":   {"Internal error (reference", "password rejected"},
		"call fail how=panic":      {"panic: boom\n", "\nmain.Fail("},
		"call nope":                {"kiosk: Unknown tool: nope", "Run it with list"},
		"call echo count=x typo=1": {"count: expected an integer", "typo", "text"},
		"read kiosk://broken":      {"disk on fire"},
		"read kiosk://nope":        {"Resource not found"},
		"prompt chat":              {"topics"},
	} {
		got := run(t, kiosk(t, "-odd -lifespan=trace "+args), "")
		contains(t, got.Stderr, append(want, "till closed")...)
		equal(t, outcome{Status: got.Status, Stdout: got.Stdout}, outcome{Status: 1})
		if concealed := strings.Contains(got.Stderr, "Internal error"); concealed != strings.Contains(got.Stderr, "The cause") {
			t.Errorf("%s: a cause belongs with a concealed error alone: %q", args, got.Stderr)
		}
	}
}

func TestLifespanErrors(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"-lifespan=fail-start":        "the till is jammed",
		"-lifespan=fail-start list":   "the till is jammed",
		"-lifespan=fail-cleanup":      "the till is short",
		"-lifespan=fail-cleanup list": "the till is short",
		"-http=127.0.0.1:99999":       "invalid port",
	} {
		got := run(t, kiosk(t, args), "")
		equal(t, got.Status, 1)
		contains(t, got.Stderr, want)
	}
}

func TestServerThatIsStartedAlready(t *testing.T) {
	t.Setenv("KIOSK_START", "1")
	equal(t, run(t, kiosk(t, "-lifespan=trace read kiosk://about"), ""), outcome{0, "nobody", "till closed\n"})
}

func TestWrongCommandLines(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"-http 8765":                        "such as :8000",
		"call echo --id 1":                  "key=value",
		"dance":                             `unknown command "dance"`,
		"list -nope":                        "not defined: -nope",
		"list -odd=7":                       "invalid boolean",
		"list all":                          `no use for "all"`,
		"call":                              "call needs a TOOL",
		"call echo hello":                   `"hello" is not of the form key=value`,
		"call echo text=a text=b":           "text is given 2 times",
		"-json":                             "-json does not apply to serving",
		"-http :1 list":                     "-http does not apply to list",
		"config emacs":                      "claude-desktop, claude-code, codex, cursor, gemini-cli or vscode",
		"config claude-desktop -http :8000": "takes commands, not URLs",
		"check a b":                         `no use for "b"`,
		"check -update":                     "as in: check -update contract.json",
		"list -update":                      "-update needs check",
		"list -version":                     "-version does not apply to list",
		"-as ada -http :0":                  "-as does not apply to HTTP",
		"config cursor -as ada -http :8000": "-as does not apply to HTTP",
		"list -as=":                         "must not be empty",
		"list -scope admin":                 "add -as SUBJECT",
		"list -as ada -claim admin":         `the claim "admin" is not of the form key=value`,
		"config cursor -http :0":            "a fixed port",
		"config cursor -http :8000 A=b":     "no environment",
	} {
		got := run(t, kiosk(t, args), "")
		equal(t, got.Status, 2)
		contains(t, got.Stderr, want)
	}
}

func TestHelp(t *testing.T) {
	t.Parallel()
	contains(t, succeed(t, kiosk(t, "call -owner=Ada -h")), "kiosk call TOOL [key=value...]", "-http ADDR", "-note TEXT", `(default "nobody")`)
}

func TestOwnFlagsAreSetOnce(t *testing.T) {
	for _, parsedByTheProgram := range []string{"", "1"} {
		t.Setenv("KIOSK_FLAG_PARSE", parsedByTheProgram)
		equal(t, succeed(t, kiosk(t, "-note a read -owner Ada kiosk://about -note=b")), "Adaa+b")
	}
}

func TestPipedAnswers(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ tool, input, stdout, stderr string }{
		{"order", "2\nAda\nlarge\nsmall, large\ny\n", "{2 Ada large [small large] true}\n", "Cups [1]: 2\n  For the cup.\n  name: Ada\n"},
		{"order", "\r\n007\r\nsmall\r\n\r\nfalse", "{1 007 small [] false}\n", "size (one of small: S, large: L): small"},
		{"order", "2\n/decline\n", "", "The user declined."},
		{"order", "2\n", "", "The user dismissed the question."},
		{"order", "10\n2\n", "", `"10" will not do for cups: it must be at most 9`},
		{"visit", "yes\n", "Paid.\n", "Pay here.\n  https://example.com/pay\n"},
		{"visit", "n\n", "", "The user declined."},
	} {
		got := run(t, kiosk(t, "-odd call "+test.tool), test.input)
		equal(t, got.Stdout, test.stdout)
		equal(t, got.Status == 0, test.stdout != "")
		contains(t, got.Stderr, test.stderr)
	}
}

func TestSearchHidesNoSchema(t *testing.T) {
	t.Parallel()
	cmd := kiosk(t, "call echo text=null tags=a tags=b")
	cmd.Env = append(cmd.Environ(), "KIOSK_SEARCH=1")
	equal(t, compact(succeed(t, cmd)), `{"text":"null","tags":["a","b"]}`)
}
