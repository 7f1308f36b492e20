// Command kiosk is the program that the tests of package cli run.
package main

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strings"

	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/schema/handwritten"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/cli"
	"github.com/mcpfunc/mcpfunc/server/search"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

//go:embed main.go
var source embed.FS

// unruly would retitle a window, clear the screen, overwrite a line and reverse it.
const unruly = "a\x1b]0;title\x07b\u009b2Jc\rd\u202ee"

var (
	owner    = flag.String("owner", "nobody", "who runs the kiosk")
	lifespan = flag.String("lifespan", "", "trace, fail-start or fail-cleanup")
	odd      = flag.Bool("odd", false, "add the awkward entries")
	early    = log.New(os.Stdout, "", 0)
	notes    []string
)

func main() {
	flag.Func("note", "add a `TEXT`", func(text string) error { notes = append(notes, text); return nil })
	for name := range strings.FieldsSeq(os.Getenv("KIOSK_FLAGS")) {
		flag.Func(name, "the kiosk's own", func(text string) error { notes = append(notes, name+":"+text); return nil })
	}
	if os.Getenv("KIOSK_FLAG_PARSE") != "" {
		flag.Parse()
	}
	cli.Parse()
	settings := server.Settings()
	if os.Getenv("KIOSK_SEARCH") != "" {
		settings = search.Tools()
	}
	s := server.New("Kiosk", settings, server.WithSource(source), server.WithVersion(cmp.Or(os.Getenv("KIOSK_VERSION"), "1.2.3")),
		server.WithInstructions("Be kind."), server.WithLogger(logger()))
	s.Lifespan(Open)
	s.Tool(Echo)
	s.Resource("kiosk://about", About)
	s.Resource("kiosk://bytes/{n}", func(n int) []byte { return []byte("\x00\x1b\xff\n")[:n] })
	s.Prompt(Chat)
	s.Resource("kiosk://me", func(ctx *server.Context) string { return fmt.Sprintf("%#v", *ctx.Principal()) },
		server.VisibleIf(func(ctx *server.Context) bool { return ctx.Principal() != nil }))
	if *odd {
		addOddities(s)
	}
	if os.Getenv("KIOSK_START") != "" {
		_ = s.Start(context.Background())
	}
	cli.Main(s)
}

func logger() *slog.Logger {
	if *odd {
		return slog.New(slog.DiscardHandler)
	}
	return slog.Default()
}

type Till struct{}

func Open() (Till, func(error) error, error) {
	if *lifespan == "fail-start" {
		return Till{}, nil, errors.New("the till is jammed")
	}
	return Till{}, func(error) error {
		if *lifespan == "trace" {
			fmt.Println("till closed")
		}
		if *lifespan == "fail-cleanup" {
			return errors.New("the till is short")
		}
		return nil
	}, nil
}

type Size string

func (Size) Enum() []Size { return []Size{"small", "large"} }

func (s Size) Label() string { return strings.ToUpper(string(s[:1])) }

type Point struct {
	X int `json:"x"`
}

type Values struct {
	Text   string   `json:"text"` // Any words.
	Count  int64    `json:"count,omitempty"`
	Ratio  float64  `json:"ratio,omitempty"`
	On     bool     `json:"on,omitempty"`
	Size   Size     `json:"size,omitempty"`
	Tags   []string `json:"tags,omitempty"`
	Grid   [][]int  `json:"grid,omitempty"`
	Points []Point  `json:"points,omitempty"`
	At     *Point   `json:"at,omitempty"`
}

// Echo returns its arguments.
func Echo(v Values) Values { return v }

// About names the owner.
func About() string { return *owner + strings.Join(notes, "+") + os.Getenv("KIOSK_SIGN") }

// Chat opens a conversation.
func Chat(topics []string, reply *string) []protocol.PromptMessage {
	messages := []protocol.PromptMessage{{Content: protocol.TextContent{Text: strings.Join(topics, " & ")}}}
	if reply != nil {
		messages = append(messages, protocol.PromptMessage{Role: protocol.RoleAssistant, Content: protocol.TextContent{Text: *reply}})
	}
	return messages
}

const looseSchema = `{"type":"object","additionalProperties":{"type":"string"},"properties":{
	"any":{}, "bag":{"type":"array"}, "maybe":{"anyOf":[{"type":"string"},{"type":"null"}]}, "zip":{"$ref":"#/$defs/zip"},
	"level":{"enum":["1",2],"default":2}, "nest":{"$ref":"#/$defs/nest"}},
	"$defs":{"zip":{"type":["string","null"]}, "nest":{"type":"array","items":{"$ref":"#/$defs/nest"}}}}`

func addOddities(s *server.Server) {
	for _, tool := range []any{Fail, Noisy, Work, Hang, Order, Visit, Media} {
		s.Tool(tool)
	}
	s.Tool(Brew, tasks.Optional())
	s.Tool(Unruly, server.Description(unruly))
	s.Tool(Loose, server.InputSchema(handwritten.MustCompile(looseSchema)))
	s.Resource("kiosk://unruly", func() string { return unruly })
	s.Resource("kiosk://broken", func() (string, error) { return "", errors.New("disk on fire") })
	s.Resource("kiosk://pair", func() []protocol.ResourceContents {
		return []protocol.ResourceContents{{URI: "kiosk://1", Text: "one"}, {URI: "kiosk://2", Blob: []byte("two"), MIMEType: "image/png"}}
	})
}

type LooseValues struct {
	Any   json.RawMessage `json:"any"`
	Bag   json.RawMessage `json:"bag"`
	Maybe json.RawMessage `json:"maybe"`
	Zip   json.RawMessage `json:"zip"`
	Level json.RawMessage `json:"level"`
	Nest  json.RawMessage `json:"nest"`
}

// Loose returns its arguments as they were sent.
func Loose(_ LooseValues, ctx *server.Context) string { return string(ctx.Request().Arguments()) }

func Fail(how string) error {
	switch how {
	case "openly":
		return server.Errorf("Sold out.")
	case "unruly":
		return server.Errorf("%s", unruly)
	case "panic":
		panic("boom")
	}
	return errors.New("password rejected")
}

func Noisy() string {
	fmt.Println("stray print")
	early.Println("stray log")
	return "quiet"
}

func Work(ctx *server.Context, times *int) string {
	ctx.ReportProgress(1, 4, "Grinding")
	ctx.ReportProgress(2, 4, "Grinding")
	ctx.ReportProgress(3, 4, strings.Repeat("Brewing ", 8))
	if times != nil {
		return strings.Repeat("Ready.", *times)
	}
	return "Ready."
}

func Hang(ctx *server.Context, deaf *bool) error {
	fmt.Println("hanging")
	if deaf != nil {
		select {}
	}
	<-ctx.Done()
	return ctx.Err()
}

func Brew(ctx *server.Context) {
	ctx.ReportProgress(1, 4, "Brewing")
	<-ctx.Done()
	fmt.Println(context.Cause(ctx))
}

func Unruly(ctx *server.Context) (string, error) {
	ctx.ClientLog().Info(unruly)
	ctx.ReportProgress(1, 0, unruly)
	return unruly, ctx.Elicit(unruly, &struct{}{})
}

func Order(ctx *server.Context) (string, error) {
	var form struct {
		Cups   int    `json:"cups" jsonschema:"title=Cups,minimum=1,maximum=9,default=1"`
		Name   string `json:"name" jsonschema:"maxLength=5" doc:"For the cup."`
		Size   Size   `json:"size"`
		Extras []Size `json:"extras,omitempty" jsonschema:"maxItems=2"`
		Milk   bool   `json:"milk"`
	}
	err := ctx.Elicit("What will it be?", &form)
	return fmt.Sprint(form), err
}

func Visit(ctx *server.Context) (string, error) {
	return "Paid.", ctx.ElicitURL("Pay here.", "https://example.com/pay", func(context.Context) error { return nil })
}

func Media() []protocol.Content {
	return []protocol.Content{
		protocol.TextContent{Text: "Look:"},
		protocol.ImageContent{Data: []byte("123"), MIMEType: "image/png"},
		protocol.AudioContent{Data: []byte("12"), MIMEType: "audio/wav"},
		protocol.ResourceLink{URI: "kiosk://about", Name: "about"},
		protocol.EmbeddedResource{Resource: protocol.ResourceContents{URI: "kiosk://1", Text: "one"}},
	}
}
