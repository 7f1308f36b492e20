package docs

import (
	"context"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

//go:embed manual_test.go database_test.go
var source embed.FS

func newServer() *server.Server { return server.New("Manual", server.WithSource(source)) }

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want %s", got, want)
	}
}

// ConvertPrice converts a price in euros to another currency.
func ConvertPrice(
	euros float64,
	currency *string, // An ISO 4217 code. The default is USD.
) (string, error) {
	if currency != nil && *currency != "USD" {
		return "", server.Errorf("There is no rate for %q; try USD.", *currency)
	}
	return fmt.Sprintf("$%.2f", euros*1.1), nil
}

type Query struct {
	Text  string `json:"text"`                                     // Words to look for.
	Limit int    `json:"limit" jsonschema:"maximum=50,default=10"` // The most titles to return.
}

type Matches struct {
	Titles []string `json:"titles"`
}

// Search finds books, best match first.
func Search(q Query) Matches { return Matches{Titles: []string{q.Text}} }

func TestTools(t *testing.T) {
	s := newServer()
	s.Tool(ConvertPrice, server.ReadOnly())
	s.Tool(Search, server.Title("Search the catalog"), server.Timeout(5*time.Second))

	s.Tool(strings.ToUpper, server.Name("shout"), server.Params("text"), server.Description("Shouts."))

	c := servertest.Connect(t, s)
	expect(t, c.Call("convert_price", servertest.Args{"euros": 10}), "$11.00")
	expect(t, c.CallError("convert_price", servertest.Args{"euros": 10, "currency": "XYZ"}), "no rate")
	expect(t, c.Call("search", Query{Text: "Dune"}), `{"titles":["Dune"]}`)
	expect(t, c.Call("shout", servertest.Args{"text": "hi"}), "HI")
}

// Chapter returns the text of a chapter.
func Chapter(isbn string, number int, lang *string) (string, error) {
	if number > 48 {
		return "", server.ErrNotFound
	}
	return fmt.Sprintf("Chapter %d of %s", number, isbn), nil
}

func TestResources(t *testing.T) {
	s := newServer()
	s.Resource("shop://hours", func() string { return "9 to 5" }, server.Cache(time.Hour, protocol.CachePublic))
	s.Resource("books://{isbn}/chapters/{number}{?lang}", Chapter, server.MIMEType("text/markdown"))

	c := servertest.Connect(t, s)
	expect(t, c.Read("shop://hours"), "9 to 5")
	expect(t, c.Read("books://1/chapters/2?lang=fr"), "Chapter 2 of 1")
}

type Tone string

func (Tone) Enum() []Tone { return []Tone{"kind", "frank"} }

// Critique asks for a critique of a book.
func Critique(title string, tone Tone) string {
	return fmt.Sprintf("Write a %s critique of %s.", tone, title)
}

func titlesLike(typed string) []string { return Search(Query{Text: typed}).Titles }

func TestPrompts(t *testing.T) {
	s := newServer()
	s.Prompt(Critique, server.Complete("title", titlesLike))

	c := servertest.Connect(t, s)
	expect(t, c.Prompt("critique", map[string]string{"title": "Dune", "tone": "kind"}), "a kind critique of Dune")
	expect(t, c.Suggest("critique", "tone", "f"), "[frank]")
	expect(t, c.Suggest("critique", "title", "Du"), "[Du]")
}

// ImportShelves reads every shelf into the catalog.
func ImportShelves(shelves []string, ctx *server.Context) error {
	for i, shelf := range shelves {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		ctx.ReportProgress(float64(i+1), float64(len(shelves)), "Read "+shelf)
	}
	ctx.NotifyResourceUpdated("catalog://all")
	return nil
}

func TestContext(t *testing.T) {
	s := newServer()
	s.Tool(ImportShelves)
	c := servertest.Connect(t, s)
	c.Call("import_shelves", servertest.Args{"shelves": []string{"A", "B"}})
	expect(t, c.Progress(), "Read B")
}

type Wrapping struct {
	Paper string `json:"paper" jsonschema:"title=Paper,enum=plain,enum=gold"`
	Note  string `json:"note,omitempty"` // A few words for the card.
}

// WrapGift wraps a book as the customer likes.
func WrapGift(ctx *server.Context) (string, error) {
	wrapping := Wrapping{Paper: "plain"}
	err := ctx.Elicit("How shall we wrap it?", &wrapping)
	if err != nil && !errors.Is(err, server.ErrUnsupported) {
		return "", err
	}
	return "Wrapped in " + wrapping.Paper + " paper.", nil
}

// Pay sends the customer to the payment page.
func Pay(ctx *server.Context) error {
	order := ctx.Request().CallID()
	return ctx.ElicitURL("Pay for your order.", "https://shop.example/pay/"+order, func(ctx context.Context) error {
		return waitUntilPaid(ctx, order)
	})
}

func waitUntilPaid(context.Context, string) error { return nil }

// WrapByHand drives its own rounds.
func WrapByHand(ctx *server.Context) (string, error) {
	var wrapping Wrapping
	err := ctx.Request().Answer("wrapping", &wrapping)
	if !errors.Is(err, server.ErrNoAnswer) {
		return wrapping.Paper, err
	}
	form, err := ctx.Request().Form("How shall we wrap it?", &wrapping)
	if err != nil {
		return "", err
	}
	return "", server.NeedInput(protocol.Questions{"wrapping": form}, nil)
}

func TestQuestions(t *testing.T) {
	s := newServer()
	s.Tool(WrapGift)
	s.Tool(WrapByHand)
	s.Tool(Pay, server.Replayable())

	c := servertest.Connect(t, s)
	c.Answer(Wrapping{Paper: "gold"}, Wrapping{Paper: "plain"}, nil)
	expect(t, c.Call("wrap_gift", nil), "gold paper")
	expect(t, c.Call("wrap_by_hand", nil), "plain")
	c.Call("pay", nil)
}

func logRequests(ctx *server.Context, next server.Next) (protocol.Result, error) {
	start := time.Now()
	result, err := next(ctx)
	slog.Debug("Served", "method", ctx.Request().Method(), "name", ctx.Request().Name(), "took", time.Since(start), "error", err)
	return result, err
}

func TestMiddlewareAndMethods(t *testing.T) {
	s := newServer()
	s.Use(logRequests)

	s.Extension("com.example/search", nil)
	s.Method("example/search", Search)

	var found Matches
	err := servertest.Connect(t, s).Do(t.Context(), "example/search", Query{Text: "Dune"}, &found)
	expect(t, fmt.Sprint(found, err), "{[Dune]} <nil>")
}

// checkPassword stands for a real store of users.
func checkPassword(user, password string) bool { return user == "ada" && password == "secret" }

func signIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if !checkPassword(user, password) {
			http.Error(w, "Sign in first.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r.WithContext(server.Authenticated(r.Context(), &server.Principal{Subject: user})))
	})
}

type User string

func currentUser(ctx *server.Context) (User, error) {
	caller := ctx.Principal()
	if caller == nil {
		return "", server.Errorf("Sign in first.")
	}
	return User(caller.Subject), nil
}

func TestOwnAuthentication(t *testing.T) {
	s := server.New("Shop", server.WithHTTPMiddleware(signIn))
	s.Provide(currentUser)
	s.Tool(func(user server.Dep[User]) string { return string(user.Value) }, server.Name("whoami"))
	expect(t, servertest.Connect(t, s).CallError("whoami", nil), "Sign in first.")

	web := httptest.NewServer(s.Handler())
	defer web.Close()
	_, err := client.Connect(t.Context(), client.HTTP{URL: web.URL})
	expect(t, err, "401")

	ada := http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte("ada:secret"))}}
	c, err := client.Connect(t.Context(), client.HTTP{URL: web.URL, Header: ada})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	user, err := client.Call[string](t.Context(), c, "whoami", nil)
	expect(t, fmt.Sprintln(user, err), "ada <nil>")
}

func TestLimits(t *testing.T) {
	s := server.New("Shop", server.WithLimits(server.Limits{MessageBytes: 1 << 20, Question: time.Minute}))

	s.Tool(Search)
	_, err := servertest.Connect(t, s).CallTool(t.Context(), "search", Query{Text: strings.Repeat("x", 1<<20)})
	expect(t, err, "limit of 1048576 bytes")
}
