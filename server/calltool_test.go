package server_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/tasks"
)

// nested returns what a nested call says, as say does for a client's.
func nested(ctx *server.Context, tool string, arguments any) string {
	result, err := ctx.CallTool(tool, arguments)
	switch {
	case err != nil:
		return "error: " + err.Error()
	case result.IsError:
		return "isError: " + client.Text(result)
	}
	return client.Text(result)
}

func TestCallToolGoesWhereTheCallerWould(t *testing.T) {
	everywhere(t, withForms, func(t *testing.T, r route) {
		s, child := newServer(t), named(t, "Child")
		log := new(logbook)
		s.Use(func(ctx *server.Context, next server.Next) (protocol.Result, error) {
			if ctx.Request().Nested() {
				fmt.Fprint(log, ctx.Request().Name(), " ")
			}
			return next(ctx)
		})
		s.Tool(func(p Point) string { return fmt.Sprint(p.X + p.Y) }, server.Name("add"))
		s.Tool(func() error { return errors.New("password") }, server.Name("fail"))
		s.Tool(ownName, server.Name("hidden"), server.VisibleIf(isAda))
		s.Tool(func(ctx *server.Context) (string, error) { return ask(ctx, "asked") }, server.Name("ask"), tasks.Required())
		s.Tool(func(ctx *server.Context) (*protocol.CallToolResult, error) { return ctx.CallTool("loop", nil) }, server.Name("loop"))
		child.Tool(ownName, server.Name("who"))
		child.Tool(func(ctx *server.Context) string {
			return strings.Join([]string{
				nested(ctx, "who", nil), nested(ctx, "add", Point{X: 1, Y: 2}), nested(ctx, "add", map[string]any{"x": "3", "y": 4}),
				nested(ctx, "ask", nil), nested(ctx, "hidden", nil), nested(ctx, "add", 5), nested(ctx, "add", nil), nested(ctx, "fail", nil),
			}, "|")
		}, server.Name("all"))
		s.Mount("c", child, server.For("who", server.Name("me")))
		c := r.connect(t, s, parrot)
		mentions(t, say(t, c, "c_all", `{}`), "I am who|3|7|asked|error: Unknown tool: hidden|", "a JSON object", "|isError: Invalid arguments", "|isError: Internal error", "!password")
		equal(t, log.String(), "c_me add add ask hidden add fail ")
		mentions(t, say(t, c, "loop", `{}`), "isError: Internal error")
	})
}

func TestANestedToolSharesOnlyTheDepsThatItsCallerHas(t *testing.T) {
	var ledger []string
	s := newServer(t)
	s.Provide(func() (*[]string, func(error) error, error) {
		var pending []string
		return &pending, func(outcome error) error {
			if outcome == nil {
				ledger = append(ledger, strings.Join(pending, "+"))
			}
			return nil
		}, nil
	})
	s.Tool(func(n Name, tx server.Dep[*[]string]) error {
		if *tx.Value = append(*tx.Value, n.Name); n.Name == "bad" {
			return server.Errorf("Half done.")
		}
		return nil
	}, server.Name("write"))
	each := func(ctx *server.Context, n Name) (string, error) {
		for name := range strings.SplitSeq(n.Name, " ") {
			if name == "quit" {
				return "", server.Errorf("Quit.")
			}
			nested(ctx, "write", Name{name})
		}
		return "done", nil
	}
	s.Tool(each, server.Name("apart"))
	s.Tool(func(ctx *server.Context, n Name, _ server.Dep[*[]string]) (string, error) { return each(ctx, n) }, server.Name("together"))
	c := direct.connect(t, s)
	for _, row := range [][4]string{
		{"apart", "a bad b", "done", "[a b]"},
		{"apart", "a quit", "isError: Quit. The call may have taken effect.", "[a]"},
		{"together", "a b", "done", "[a+b]"},
		{"together", "a quit", "isError: Quit.", "[]"},
		{"together", "a bad b", "isError: A tool that this one called failed while they shared their work, so that work was not committed.", "[]"},
	} {
		ledger = nil
		equal(t, say(t, c, row[0], fmt.Sprintf(`{"name":%q}`, row[1]))+" "+fmt.Sprint(ledger), row[2]+" "+row[3])
	}
}

func TestARefusedReadDoesNotRepeatItsCaller(t *testing.T) {
	s, orders := newServer(t), new(atomic.Int32)
	s.Resource("shop://receipt", func() (string, error) {
		return "", server.Refuse(protocol.Errorf(protocol.CodeInternalError, "Busy."), http.StatusServiceUnavailable, http.Header{"Retry-After": {"0"}})
	})
	s.Tool(func(ctx *server.Context) ([]protocol.ResourceContents, error) {
		orders.Add(1)
		return ctx.ReadResource("shop://receipt")
	}, server.Name("order"))
	c, err := client.Connect(t.Context(), client.HTTP{URL: serveHTTP(t, s)})
	check(t, err)
	defer c.Close()
	mentions(t, say(t, c, "order", "{}"), "isError", "Busy.")
	equal(t, orders.Load(), 1)
}

func TestABroaderTemplateDoesNotPassTheCheckOfAHiddenResource(t *testing.T) {
	s := newServer(t)
	s.Resource("pay://roll", returning("secret"), server.VisibleIf(func(*server.Context) bool { return false }))
	s.Resource("pay://{+rest}", func(string) string { return "" }, server.Params("rest"))
	s.Tool(func(ctx *server.Context, uri string) error { return ctx.CheckResource(uri) }, server.Name("check"), server.Params("uri"))
	c := direct.connect(t, s)
	mentions(t, say(t, c, "check", `{"uri":"pay://roll"}`), "isError", "not found")
	equal(t, say(t, c, "check", `{"uri":"pay://day"}`), "")
}

func TestUncertainIsSaidOnce(t *testing.T) {
	s := newServer(t)
	s.Tool(func(ctx context.Context) error {
		<-ctx.Done()
		return server.Uncertain(fmt.Errorf("POST /pay: %w", ctx.Err()))
	}, server.Name("late"), server.Timeout(time.Millisecond))
	s.Tool(func() error { return server.Errorf("Paying: %w", server.Uncertain(server.Errorf("no reply."))) }, server.Name("wrapped"))
	c := direct.connect(t, s)
	equal(t, say(t, c, "late", "{}"), "isError: Timed out after 1ms. The call may have taken effect.")
	equal(t, say(t, c, "wrapped", "{}"), "isError: Paying: no reply. The call may have taken effect.")
}
