package servertest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
	"github.com/mcpfunc/mcpfunc/subscriptions"
)

func Greet(name string) string { return "Hello, " + name }

func Erase(ctx *server.Context) (string, error) {
	var check struct {
		Sure bool `json:"sure"`
	}
	if err := ctx.Elicit("Erase the notes?", &check); err != nil || !check.Sure {
		return "Kept.", err
	}
	ctx.ReportProgress(1, 1, "Erasing")
	ctx.NotifyResourceUpdated("notes://all")
	return "Erased.", nil
}

func newServer() *server.Server {
	s := server.New("Notes")
	s.Tool(Greet, server.Params("name"))
	s.Tool(Erase)
	s.Resource("notes://all", func() string { return "Buy milk." })
	return s
}

func Example() {
	asTest(func(t testing.TB) {
		c := servertest.Connect(t, newServer())
		fmt.Println(c.Call("greet", servertest.Args{"name": "Ada"}))
		fmt.Println(c.Read("notes://all"))
	})
	// Output:
	// Hello, Ada
	// Buy milk.
}

func ExampleClient_Answer() {
	asTest(func(t testing.TB) {
		c := servertest.Connect(t, newServer(), client.WithRevision(protocol.Revision20250618))
		c.Answer(servertest.Args{"sure": true}, server.ErrDeclined)
		fmt.Println(c.Call("erase", nil))
		fmt.Println(c.CallError("erase", nil))
		fmt.Println(c.Questions()[0].Message)
	})
	// Output:
	// Erased.
	// The user declined.
	// Erase the notes?
}

func ExampleClient_Context() {
	asTest(func(t testing.TB) {
		c := servertest.Connect(t, newServer())
		c.Answer(servertest.Args{"sure": true})
		fmt.Println(Erase(c.Context()))
		fmt.Println(c.Progress()[0].Message)
	})
	// Output:
	// Erased. <nil>
	// Erasing
}

// The manual quotes the tests below.

func TestGreet(t *testing.T) {
	servertest.EachRevision(t, newServer, func(t *testing.T, c *servertest.Client) {
		if got := c.Call("greet", servertest.Args{"name": "Ada"}); got != "Hello, Ada" {
			t.Errorf("greet = %q", got)
		}
		if got := c.CallError("greet", nil); !strings.Contains(got, "name") {
			t.Errorf("the model is not told what is missing: %q", got)
		}
	})
}

func TestEraseTellsSubscribers(t *testing.T) {
	c := servertest.Connect(t, newServer())
	c.Watch("notes://all")
	c.Answer(servertest.Args{"sure": true})
	c.Call("erase", nil)
	c.WaitFor(subscriptions.ResourceUpdated, "notes://all")
}

func TestEraseDeclined(t *testing.T) {
	c := servertest.Connect(t, newServer())
	c.Answer(server.ErrDeclined)
	if _, err := Erase(c.Context()); !errors.Is(err, server.ErrDeclined) {
		t.Errorf("Erase returned %v", err)
	}
}
