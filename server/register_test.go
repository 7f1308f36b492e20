package server_test

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
)

//go:embed register_test.go
var ownSource embed.FS

// GetISBN finds a book's number.
func GetISBN(_ context.Context, bookID int, ctx *server.Context, edition *int, s *server.Server, tags ...string) string {
	return fmt.Sprint(bookID, edition == nil, tags, ctx != nil && s != nil)
}

type shelf struct{ prefix string }

// Label writes a label.
func (s shelf) Label(text string) string { return s.prefix + text }

// First returns the first item.
func First[T any](items []T) T { return items[0] }

func TestSourceNamesFuncsMethodsClosuresAndGenerics(t *testing.T) {
	s := newServer(t, server.WithSource(ownSource))
	s.Tool(GetISBN)
	s.Tool(shelf{"on "}.Label)
	s.Tool(First[int])
	s.Tool(func(someWord string) string { return someWord }, server.Name("echo"))
	s.Tool(GetISBN, server.Name("given"), server.Params("ID", "Edition", "Tags"), server.Description("Given."))
	c := direct.connect(t, s)
	tools, err := client.Collect(c.Tools(t.Context()))
	check(t, err)
	var got []string
	for _, tool := range tools {
		got = append(got, tool.Name+": "+tool.Description)
	}
	equal(t, strings.Join(got, "|"), "echo: |first: Returns the first item.|get_isbn: Finds a book's number.|given: Given.|label: Writes a label.")
	equal(t, string(tools[2].InputSchema), `{"type":"object","properties":{"book_id":{"type":"integer"},"edition":{"type":"integer"},`+
		`"tags":{"type":"array","items":{"type":"string"}}},"required":["book_id"],"additionalProperties":false}`)
	equal(t, say(t, c, "get_isbn", `{"book_id":7}`), "7 true [] true")
	equal(t, say(t, c, "given", `{"ID":7,"Edition":2,"Tags":["a","b"]}`), "7 false [a b] true")
	equal(t, say(t, c, "label", `{"text":"top"}`), "on top")
	equal(t, say(t, c, "first", `{"items":[4,5]}`), `{"result":4}`)
	equal(t, say(t, c, "echo", `{"some_word":"hi"}`), "hi")
	mentions(t, say(t, c, "get_isbn", `{"book_id":7,"ctx":{}}`), "isError", "ctx: unknown key")
}

func TestRegistrationErrorsNameTheCauseAndTheFix(t *testing.T) {
	s := newServer(t)
	named, text := server.Name("x"), func() string { return "" }
	type smuggler struct{ Inner struct{ DB server.Dep[int] } }
	for want, err := range map[string]error{
		"got string|pass the func itself":                s.AddTool("GetISBN"),
		"got func()|not nil":                             s.AddTool((func())(nil)),
		"func literal at register_test.go|server.Name":   s.AddTool(text),
		"GetISBN|argument 1 (int)|WithSource|Params":     s.AddTool(GetISBN),
		"GetISBN|gives 1 names|3 arguments":              s.AddTool(GetISBN, server.Params("a")),
		`two arguments are named "a"`:                    s.AddTool(GetISBN, server.Params("a", "a", "b")),
		"T, (T, error), error or nothing":                s.AddTool(func() (int, int) { return 0, 0 }, named),
		"declare that result as error":                   s.AddTool(func() *protocol.Error { return nil }, named),
		"sql.DB|Dep":                                     s.AddTool(func(*sql.DB) {}, named),
		"smuggler.Inner.DB|never fill":                   s.AddTool(func(smuggler) {}, named),
		"is a server.Context|*server.Context":            s.AddTool(func(server.Context) {}, named),
		"chan":                                           s.AddTool(func(struct{ C chan int }) {}, named),
		"a tool cannot return *protocol.GetPromptResult": s.AddTool(func() *protocol.GetPromptResult { return nil }, named),
		`"two words"|128 ASCII`:                          s.AddTool(text, server.Name("two words")),
		"MIMEType does not apply to a tool":              s.AddTool(text, named, server.MIMEType("text/html")),
		"Timeout needs more than 0":                      s.AddTool(text, named, server.Timeout(0)),
		"func()":                                         s.AddTool(text, named, server.Meta(protocol.Meta{"k": func() {}})),
		"prompt|returns int|return a string":             s.AddPrompt(func() int { return 0 }, named),
		`Complete names "z"`:                             s.AddPrompt(text, named, server.Complete("z", text)),
		"completing name|[]string":                       s.AddPrompt(func(Name) string { return "" }, named, server.Complete("name", text)),
		"resource|returns no value":                      s.AddResource("a://b", func() {}),
		`variable "id"`:                                  s.AddResource("a://{id}", text),
		`nothing in a://b fills the argument "name"`:     s.AddResource("a://b", func(Name) string { return "" }),
		"bool could mean|ErrNotFound":                    s.AddTool(func() (string, bool) { return "", false }, server.Name("a")),
		"PathError|declare that result as error":         s.AddTool(func() (string, *fs.PathError) { return "", nil }, server.Name("a")),
		"parameter report|ReportProgress":                s.AddTool(func(func(int)) {}, server.Name("a"), server.Params("report")),
		"may leave out|pointer":                          s.AddResource("a://b{?name}", func(Name) string { return "" }),
		"list of segments|slice":                         s.AddResource("a://b{/name*}", func(Name) string { return "" }),
		`"/issues" has no scheme`:                        s.AddResource("/issues", text),
		"a://{name":                                      s.AddResource("a://{name", func(Name) string { return "" }),
		`scope of private or public`:                     s.AddResource("a://b", text, server.Cache(0, "shared")),
	} {
		mentions(t, fmt.Sprint(err), strings.Split(want, "|")...)
	}
}

func panicOf(f func()) (text string) {
	defer func() { text = fmt.Sprint(recover()) }()
	f()
	return
}

func TestStartUpMistakesPanic(t *testing.T) {
	s, started := newServer(t), newServer(t)
	check(t, started.Start(t.Context()))
	text := func() string { return "" }
	s.Tool(text, server.Name("x"))
	s.Provide(text)
	for want, mistake := range map[string]func(){
		`"x" is taken`:                  func() { s.Tool(text, server.Name("x")) },
		"provides string already":       func() { s.Lifespan(text) },
		"it must return T":              func() { s.Provide(func() {}) },
		"runs before any request":       func() { s.Lifespan(func(*server.Context) int { return 0 }) },
		`"tools/list" is not free`:      func() { s.Method("tools/list", text) },
		"com.example/search":            func() { s.Extension("search", nil) },
		"Use must be called before":     func() { started.Use(nil) },
		"Provide must be called before": func() { started.Provide(text) },
		"key 1 has 5 bytes":             func() { server.New("x", server.WithStateKeys([]byte("short"))) },
		"WithLimits: Requests is negat": func() { server.New("x", server.WithLimits(server.Limits{Requests: -1})) },
		"WithSource":                    func() { server.New("x", server.WithSource(fstest.MapFS{})) },
	} {
		mentions(t, panicOf(mistake), want)
	}
}

func TestUnportableArgumentsAreLoggedOnce(t *testing.T) {
	var log logbook
	s := newServer(t, log.setting())
	s.Tool(func(struct{ A, B any }) {}, server.Name("loose"))
	s.Tool(func(Point) {}, server.Name("tight"))
	equal(t, strings.Count(log.String(), "\n"), 1)
	mentions(t, &log, "tool=loose")
}

func TestAFuncOutsideTheSourceIsLogged(t *testing.T) {
	var log logbook
	s := newServer(t, server.WithSource(ownSource), log.setting())
	s.Tool(GetISBN)
	s.Tool(greet)
	mentions(t, &log, "not in the embedded source", "greet", "!GetISBN")
}
