package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

type Book struct {
	Title string        `json:"title"`
	Loan  time.Duration `json:"loan"`
}

type delivery struct {
	City string `json:"city" header:"City"`
}

func newShop() *server.Server {
	s := server.New("Bookshop", server.WithLogger(quiet))
	s.Tool(func(query string) []Book { return []Book{{"Dune", time.Hour}, {"Dune Messiah", time.Hour}} },
		server.Name("search_books"), server.Params("query"))
	s.Tool(func(ctx *server.Context) (string, error) {
		var reader struct {
			Name string `json:"name"`
		}
		ctx.ReportProgress(1, 2, "Asking")
		if err := ctx.Elicit("Whose order is it?", &reader); err != nil {
			return "", err
		}
		ctx.ReportProgress(2, 2, "Packing")
		return "Ordered for " + reader.Name, nil
	}, server.Name("order"))
	s.Tool(func(ctx *server.Context) string {
		ctx.ClientLog().Info("restocked")
		ctx.NotifyResourceUpdated("catalog://genres")
		return "done"
	}, server.Name("restock"))
	s.Tool(func(text string) string { return text }, server.Name("echo"), server.Params("text"))
	s.Tool(func(d delivery) string { return d.City }, server.Name("deliver"))
	s.Tool(func() error { return server.Errorf("Out of stock.") }, server.Name("reserve"))
	stopped := make(chan struct{}, 1)
	s.Tool(func(ctx *server.Context) {
		ctx.ReportProgress(1, 0, "")
		<-ctx.Done()
		stopped <- struct{}{}
	}, server.Name("wait"))
	s.Tool(func() string { <-stopped; return "done" }, server.Name("await_stop"))
	s.Resource("catalog://genres", func() string { return "fiction, poetry" })
	s.Resource("book://{id}", func(id int) string { return fmt.Sprint("book ", id) }, server.Params("id"))
	s.Prompt(func(title string) string { return "Review " + title }, server.Name("review"), server.Params("title"))
	return s
}

func TestAgainstTheServer(t *testing.T) {
	s := newShop()
	site := httptest.NewServer(s.Handler())
	t.Cleanup(func() {
		equal(t, s.Shutdown(context.Background()), nil)
		site.Close()
	})
	for name, transport := range map[string]client.Transport{
		"memory": client.InMemory(s),
		"stdio":  child("shop"),
		"HTTP":   client.HTTP{URL: site.URL + "/mcp"},
		"SSE":    client.SSE{URL: site.URL + "/sse"},
		"found":  client.HTTP{URL: site.URL + "/sse"},
	} {
		for _, revision := range append(protocol.Revisions(), "") {
			if name == "found" && revision.Modern() {
				continue
			}
			t.Run(name+"/"+string(revision), func(t *testing.T) {
				var logged record
				c := connect(t, transport, client.WithRevision(revision), client.WithTimeout(20*time.Second),
					client.WithCallbacks(client.Callbacks{Elicit: accept, Log: func(p protocol.LogParams) { logged.add(string(p.Data)) }}))
				switch {
				case revision != "":
					equal(t, c.Server().Revision, revision)
				case name != "SSE" && name != "found":
					equal(t, c.Server().Revision, protocol.Latest)
				}
				equal(t, c.Server().Name, "Bookshop")
				equal(t, c.Ping(t.Context()), nil)
				useTools(t, c)
				useCatalog(t, c)
				useStreams(t, c)
				equal(t, logged.all(), []string{`"restocked"`})
				equal(t, c.Close(), nil)
			})
		}
	}
}

func useTools(t *testing.T, c *client.Client) {
	ctx := t.Context()
	city, err := client.Call[string](ctx, c, "deliver", delivery{"Tromsø"})
	equal(t, []any{city, err}, []any{"Tromsø", nil})
	books, err := client.Call[[]Book](ctx, c, "search_books", args{"query": "dune"})
	equal(t, []any{books, err}, []any{[]Book{{"Dune", time.Hour}, {"Dune Messiah", time.Hour}}, nil})
	_, err = client.Call[string](ctx, c, "reserve", nil)
	wantError(t, err, "Out of stock.", client.ErrTool)
	equal(t, wantError(t, work(t, c), "Unknown tool: work").Code, protocol.CodeInvalidParams)

	var callers sync.WaitGroup
	for n := range 8 {
		callers.Go(func() {
			text := strings.Repeat(fmt.Sprint(n, "é\n"), 1<<(2*n))
			if got, err := client.Call[string](ctx, c, "echo", args{"text": text}); got != text {
				t.Errorf("echo of %d bytes: got %d, %v", len(text), len(got), err)
			}
		})
	}
	callers.Wait()
}

func useCatalog(t *testing.T, c *client.Client) {
	ctx := t.Context()
	tools, err1 := client.Collect(c.Tools(ctx))
	resources, err2 := client.Collect(c.Resources(ctx))
	templates, err3 := client.Collect(c.ResourceTemplates(ctx))
	prompts, err4 := client.Collect(c.Prompts(ctx))
	book, err5 := c.ReadResource(ctx, "book://7")
	review, err6 := c.GetPrompt(ctx, "review", map[string]string{"title": "Dune"})
	completion, err7 := c.Complete(ctx, protocol.CompleteParams{
		Ref: protocol.CompleteRef{Type: protocol.RefPrompt, Name: "review"}, Argument: protocol.CompleteArgument{Name: "title"},
	})
	if err := errors.Join(err1, err2, err3, err4, err5, err6, err7); err != nil {
		t.Fatal(err)
	}
	equal(t, []int{len(tools), len(resources), len(templates), len(prompts), len(completion.Completion.Values)}, []int{8, 1, 1, 1, 0})
	equal(t, book.Contents[0].Text, "book 7")
	equal[protocol.Content](t, review.Messages[0].Content, protocol.TextContent{Text: "Review Dune"})
}

func useStreams(t *testing.T, c *client.Client) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if c.Server().Revision >= protocol.Revision20250618 {
		steps := ""
		got, err := client.Call[string](ctx, c, "order", nil, client.OnProgress(func(p protocol.ProgressParams) { steps += p.Message }))
		equal(t, []any{got, steps, err}, []any{"Ordered for Ada", "AskingPacking", nil})
	}

	events, err := c.Listen(ctx, protocol.Filter{URIs: []string{"catalog://genres"}})
	if err != nil {
		t.Fatal(err)
	}
	_, err = c.CallTool(ctx, "restock", nil)
	equal(t, []any{<-events, err}, []any{subscriptions.Event{Kind: subscriptions.ResourceUpdated, Key: "catalog://genres"}, nil})

	_, err = c.CallTool(ctx, "wait", nil, client.OnProgress(func(protocol.ProgressParams) { cancel() }))
	wantError(t, err, "tools/call wait", context.Canceled)
	_, err = c.CallTool(t.Context(), "await_stop", nil)
	equal(t, err, nil)
}

func TestARefusedAnswerFailsItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, expired := server.New("shop", server.WithLogger(quiet)), new(atomic.Bool)
		defer s.Shutdown(t.Context()) //nolint:errcheck // the call may still be paused
		s.Tool(func(ctx *server.Context) error { expired.Store(true); return ctx.Elicit("Sure?", nil) }, server.Name("work"))
		c := connect(t, web(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if expired.Load() {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			s.Handler().ServeHTTP(w, r)
		})), client.WithRevision(protocol.LatestHandshake), eliciting(accept))
		began, err := time.Now(), work(t, c)
		equal(t, wantError(t, err, "401").Status, http.StatusUnauthorized)
		equal(t, time.Since(began), 0)
	})
}
