package servertest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

type Point struct{ X, Y int }

func Work(ctx *server.Context) string {
	ctx.ReportProgress(1, 2, "half")
	ctx.ReportProgress(2, 2, "done")
	ctx.ClientLog().Debug("unasked for")
	ctx.ClientLog().Warn("careful")
	return "worked"
}

// Interview asks each kind of question.
func Interview(ctx *server.Context) (string, error) {
	var form struct {
		Size int `json:"size" jsonschema:"default=7"`
	}
	formErr := ctx.Elicit("Size?", &form)
	pageErr := ctx.ElicitURL("Sign in.", "https://example.com/", func(context.Context) error { return nil })
	reply, sampleErr := ctx.Sample(protocol.CreateMessageParams{MaxTokens: 5})
	roots, rootsErr := ctx.Roots()
	if err := errors.Join(formErr, sampleErr, rootsErr); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d|%v|%s|%s", form.Size, pageErr, reply.Content[0].(protocol.TextContent).Text, roots[0].URI), nil
}

func newWorkshop() *server.Server {
	s := newServer()
	s.Tool(Work)
	s.Tool(Interview)
	s.Tool(func(p Point) Point { return Point{p.Y, p.X} }, server.Name("flip"))
	colours := server.Complete("name", func(typed string) []string { return []string{typed + "ed"} })
	s.Resource("paint://{name}", func(name string) []byte { return []byte(name) }, server.Params("name"), colours)
	s.Prompt(Greet, server.Params("name"), colours)
	return s
}

// ways calls a handler over the wire and directly, which must look the same to a test.
func ways(tool string, handler func(*server.Context) (string, error)) map[string]func(*servertest.Client) string {
	return map[string]func(*servertest.Client) string{
		"wire": func(c *servertest.Client) string { return c.Call(tool, nil) },
		"direct": func(c *servertest.Client) string {
			text, err := handler(c.Context())
			if err != nil {
				return err.Error()
			}
			return text
		},
	}
}

func TestRequestsOnEachRevision(t *testing.T) {
	var seen []protocol.Revision
	servertest.EachRevision(t, newWorkshop, func(t *testing.T, c *servertest.Client) {
		seen = append(seen, c.Server().Revision)
		equal(t, c.Context().Request().Revision(), c.Server().Revision)
		equal(t, servertest.Call[Point](c, "flip", Point{1, 2}), Point{2, 1})
		equal(t, c.Read("paint://red"), "red")
		equal(t, c.Prompt("greet", map[string]string{"name": "Ada"}), "Hello, Ada")
		equal(t, c.Suggest("greet", "name", "r"), []string{"red"})
		equal(t, c.Suggest("paint://{name}", "name", "r"), []string{"red"})
	})
	equal(t, seen, protocol.Revisions())
}

func TestProgressAndLogsAreRecorded(t *testing.T) {
	for way, work := range ways("work", func(ctx *server.Context) (string, error) { return Work(ctx), nil }) {
		t.Run(way, func(t *testing.T) {
			servertest.EachRevision(t, newWorkshop, func(t *testing.T, c *servertest.Client) {
				equal(t, work(c), "worked")
				equal(t, len(c.Progress()), 2)
				if c.Server().Revision > protocol.Revision20241105 { // which has no messages
					equal(t, c.Progress()[0], protocol.ProgressParams{Progress: 1, Total: 2, Message: "half"})
				}
				equal(t, c.Logs(), []protocol.LogParams{{Level: protocol.LogWarning, Data: []byte(`"careful"`)}})
				equal(t, c.Notifications()[2].Method, protocol.NotificationLog)
			})
		})
	}
}

func TestEachKindOfAnswer(t *testing.T) {
	for way, interview := range ways("interview", Interview) {
		for _, revision := range []protocol.Revision{protocol.Latest, protocol.LatestHandshake} {
			t.Run(way+"/"+string(revision), func(t *testing.T) {
				c := servertest.Connect(t, newWorkshop(), client.WithRevision(revision))
				roots := []protocol.Root{{URI: "file:///a"}}
				c.Answer(nil, nil, "hi", roots)
				equal(t, interview(c), "7|<nil>|hi|file:///a")
				reply := &protocol.CreateMessageResult{Role: protocol.RoleAssistant, Content: protocol.Blocks{protocol.TextContent{Text: "ho"}}}
				c.Answer(servertest.Args{"size": 3}, server.ErrCancelled, reply, roots)
				equal(t, interview(c), "3|The user dismissed the question.|ho|file:///a")
				equal(t, len(c.Questions()), 4)
				equal(t, c.Questions()[1].URL, "https://example.com/")
			})
		}
	}
}

func TestChangesAreAwaited(t *testing.T) {
	servertest.EachRevision(t, newWorkshop, func(_ *testing.T, c *servertest.Client) {
		c.Watch("notes://all")
		ctx := c.Context()
		for range 2 {
			ctx.NotifyResourceUpdated("notes://all")
			ctx.Session().SendToolListChanged()
			c.WaitFor(subscriptions.ToolsChanged, "")
			c.WaitFor(subscriptions.ResourceUpdated, "notes://all")
		}
	})
}

func TestContextBelongsToTheServerAndTheCaller(t *testing.T) {
	s := newServer()
	s.Lifespan(func() *Point { return &Point{X: 4} })
	s.Resource("who://me", func(ctx *server.Context) string { return ctx.Principal().Subject })
	var ctx *server.Context
	t.Run("test", func(t *testing.T) {
		c := servertest.ConnectAs(t, s, &server.Principal{Subject: "ada"})
		equal(t, c.Read("who://me"), "ada")
		ctx = c.Context()
		contents, err := ctx.ReadResource("who://me")
		if err != nil || ctx.Err() != nil {
			t.Fatal(err, ctx.Err())
		}
		equal(t, contents[0].Text, "ada")
		var point *Point
		ctx.Request().Lifespan(&point)
		equal(t, point, &Point{X: 4})
		equal(t, servertest.Connect(t, s).Context().Principal(), nil)
	})
	<-ctx.Done()
}

func TestServerLastsUntilItsLastTestEnds(t *testing.T) {
	s, closed := newServer(), 0
	s.Lifespan(func() (int, func(error) error, error) { return 0, func(error) error { closed++; return nil }, nil })
	t.Run("parent", func(t *testing.T) {
		servertest.Connect(t, s)
		for range 2 {
			t.Run("child", func(t *testing.T) { equal(t, servertest.Connect(t, s).Read("notes://all"), "Buy milk.") })
		}
		equal(t, closed, 0)
	})
	equal(t, closed, 1)
	if got := failuresOf(func(t testing.TB) { servertest.Connect(t, s) }); !strings.Contains(got, "shut down with an earlier test") {
		t.Errorf("connecting again: %q", got)
	}
}

func TestMistakesFailTheTest(t *testing.T) {
	for want, mistake := range map[string]func(*servertest.Client){
		"tool greet failed: ":                   func(c *servertest.Client) { c.Call("greet", nil) },
		"should have failed, but returned: wor": func(c *servertest.Client) { c.CallError("work", nil) },
		"Unknown tool: nope":                    func(c *servertest.Client) { c.CallError("nope", nil) },
		"is not a int":                          func(c *servertest.Client) { servertest.Call[int](c, "work", nil) },
		"not found: no://such":                  func(c *servertest.Client) { c.Read("no://such") },
		"prompts/get nope":                      func(c *servertest.Client) { c.Prompt("nope", nil) },
		"completion/complete":                   func(c *servertest.Client) { c.Suggest("nope", "name", "") },
		`"Erase the notes?", but the script`:    func(c *servertest.Client) { c.Call("erase", nil) },
		"yes (string), is not for that kind":    func(c *servertest.Client) { c.Answer("yes"); _, _ = Erase(c.Context()) },
		"true (bool), is not for that kind":     func(c *servertest.Client) { c.Answer(true); c.Call("erase", nil) },
		"oops (*errors.errorString), is not":    func(c *servertest.Client) { c.Answer(errors.New("oops")); c.Call("erase", nil) },
		"never asked for these answers: [42]":   func(c *servertest.Client) { c.Answer(42) },
		`tools/list_changed "" came in 10s`: func(c *servertest.Client) {
			c.Watch()
			c.Context().NotifyToolsChanged()
			c.WaitFor(subscriptions.ToolsChanged, "")
			c.WaitFor(subscriptions.ToolsChanged, "")
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			got := failuresOf(func(t testing.TB) { mistake(servertest.Connect(t, newWorkshop())) })
			if !strings.Contains(got, want) {
				t.Errorf("the failures are %q, want %q among them", got, want)
			}
		})
	}
}

func TestLifespanErrorsFailTheTest(t *testing.T) {
	broken := errors.New("no database")
	for want, lifespan := range map[string]any{
		"starting the server":      func() (int, error) { return 0, broken },
		"shutting the server down": func() (int, func(error) error, error) { return 0, func(error) error { return broken }, nil },
	} {
		s := newServer()
		s.Lifespan(lifespan)
		got := failuresOf(func(t testing.TB) { servertest.Connect(t, s) })
		if !strings.Contains(got, want) || !strings.Contains(got, broken.Error()) {
			t.Errorf("the failures are %q, want %q and the cause", got, want)
		}
	}
}
