package auth_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/auth"
)

func OrderBook(ctx *server.Context) string { return "Ordered for " + ctx.Principal().Subject }
func Refund() string                       { return "Refunded" }
func Ledger() string                       { return "All paid" }
func Orders(user string) string            { return "The orders of " + user }

// knock prints how a handler answers a request that may have a token.
func knock(h http.Handler, method, url, token string) {
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, url, nil)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	h.ServeHTTP(w, r)
	if challenge := w.Header().Get("WWW-Authenticate"); challenge != "" {
		fmt.Println(w.Code, challenge)
		return
	}
	fmt.Println(w.Code, w.Body)
}

// try calls a tool as a caller who is verified already.
func try(s *server.Server, caller *server.Principal, tool string) {
	ctx := context.Background()
	c, err := client.Connect(ctx, client.InMemory(as{s, caller}), client.WithName("shop"))
	if err != nil {
		panic(err)
	}
	defer c.Close()
	if text, err := client.Call[string](ctx, c, tool, nil); err != nil {
		fmt.Println(err)
	} else {
		fmt.Println(text)
	}
}

type as struct {
	*server.Server
	caller *server.Principal
}

func (s as) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	return s.Server.Serve(server.Authenticated(ctx, s.caller), in, out)
}

func Example() {
	s := server.New("Bookshop", auth.Require(auth.Config{
		Resource: "https://books.example.com/mcp",
		Issuer:   "https://login.example.com",
		Scopes:   []string{"books:read"},
	}))
	s.Tool(OrderBook, auth.Scope("orders:write"))

	knock(s.Handler(), "POST", "https://books.example.com/mcp", "")
	// Output:
	// 401 Bearer scope="books:read", resource_metadata="https://books.example.com/.well-known/oauth-protected-resource/mcp"
}

func ExampleRequire_mounted() {
	s := server.New("Bookshop", auth.Require(auth.Config{Resource: "https://example.com/books/mcp", Issuer: "https://login.example.com"}))

	mux := http.NewServeMux()
	mux.Handle("/books/mcp", s.Handler())
	mux.Handle("/.well-known/oauth-protected-resource/", s.Handler())

	knock(mux, "GET", "https://example.com/.well-known/oauth-protected-resource/books/mcp", "")
	// Output:
	// 200 {"resource":"https://example.com/books/mcp","authorization_servers":["https://login.example.com"],"bearer_methods_supported":["header"]}
}

func ExampleJWT() {
	s := server.New("Bookshop", auth.Require(auth.Config{
		Resource: "https://books.example.com/mcp",
		Issuer:   "https://login.example.com",
		Implies:  map[string][]string{"admin": {"orders:write"}, "orders:write": {"books:read"}},
		Verifier: &auth.JWT{Issuer: "https://login.example.com", Audience: "bookshop-api"},
	}))

	knock(s.Handler(), "POST", "https://books.example.com/mcp", "guess")
	// Output:
	// 401 Bearer error="invalid_token", resource_metadata="https://books.example.com/.well-known/oauth-protected-resource/mcp", error_description="the token is not a JWT with an accepted signature algorithm"
}

func ExampleVerifierFunc() {
	owners := map[[32]byte]string{sha256.Sum256([]byte("key-of-the-till")): "till"}

	apiKeys := auth.VerifierFunc(func(_ context.Context, token string) (*server.Principal, error) {
		owner, ok := owners[sha256.Sum256([]byte(token))]
		if !ok {
			return nil, auth.ErrInvalidToken
		}
		return &server.Principal{ClientID: owner, Scopes: []string{"books:read"}}, nil
	})

	caller, _ := apiKeys.Verify(context.Background(), "key-of-the-till")
	_, err := apiKeys.Verify(context.Background(), "guess")
	fmt.Printf("%s; %v\n", caller.ClientID, err)
	// Output: till; the token is invalid
}

func ExampleHasScope() {
	s := server.New("Bookshop")
	s.Tool(Ledger, server.VisibleIf(auth.HasScope("staff")))

	try(s, &server.Principal{Subject: "ada", Scopes: []string{"staff"}}, "ledger")
	try(s, &server.Principal{Subject: "eve"}, "ledger")
	// Output:
	// All paid
	// MCP server "shop": tools/call ledger: Unknown tool: ledger (code -32602)
}

func Example_visibleIf() {
	s := server.New("Bookshop")
	s.Resource("orders://{user}", Orders, server.Params("user"), server.VisibleIf(func(ctx *server.Context) bool {
		caller := ctx.Principal()
		user, reading := ctx.Request().Variable("user")
		return caller != nil && (!reading || user == caller.Subject)
	}))

	ctx := context.Background()
	c, err := client.Connect(ctx, client.InMemory(as{s, &server.Principal{Subject: "ada"}}), client.WithName("shop"))
	if err != nil {
		panic(err)
	}
	defer c.Close()
	for _, uri := range []string{"orders://ada", "orders://eve"} {
		_, err := c.ReadResource(ctx, uri)
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// MCP server "shop": resources/read orders://eve: Resource not found: orders://eve (code -32602)
}

func Example_guard() {
	s := server.New("Bookshop")
	s.Tool(Refund, server.Guard(func(ctx *server.Context) error {
		if caller := ctx.Principal(); caller == nil || caller.Claims["role"] != "manager" {
			return server.Errorf("Only a manager can refund.")
		}
		return nil
	}))

	try(s, &server.Principal{Subject: "ada", Claims: map[string]any{"role": "manager"}}, "refund")
	try(s, nil, "refund")
	// Output:
	// Refunded
	// MCP server "shop": tools/call refund: the tool failed: Only a manager can refund.
}

func ExampleCheck() {
	s := server.New("Bookshop")
	s.Tool(func(ctx *server.Context, amount *int) (string, error) {
		if amount == nil || *amount > 100 {
			if err := auth.Check(ctx, "refunds:large"); err != nil {
				return "", err
			}
		}
		return Refund(), nil
	}, server.Name("refund"), server.Params("amount"))

	try(s, &server.Principal{Subject: "ada"}, "refund")
	// Output: MCP server "shop": tools/call refund: Forbidden: this needs the scope refunds:large (code 403)
}
