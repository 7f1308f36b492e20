package servertest_test

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/protocol"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

type Colour int

const (
	Red Colour = iota + 1
	Blue
)

func (c Colour) String() string { return [...]string{Red: "red", Blue: "blue"}[c] }

// Cents travels as "12.50". Its bare number would be read as a hundred times the sum.
type Cents int

func (c Cents) String() string { return fmt.Sprintf("%d.%02d", c/100, c%100) }

func parseCents(text string) (Cents, error) {
	sum, err := strconv.ParseFloat(text, 64)
	return Cents(math.Round(sum * 100)), err
}

type Finish interface{ finish() }

type (
	Paint struct {
		Colour Colour `json:"colour"`
		Coats  int    `json:"coats,omitempty" jsonschema:"default=2"`
	}
	Wax struct{}
)

func (Paint) finish() {}
func (Wax) finish()   {}

type Job struct {
	Price    Cents                   `json:"price"`
	Deposit  *Cents                  `json:"deposit"`
	Finishes []Finish                `json:"finishes"`
	Tins     map[Colour]int          `json:"tins"`
	Note     string                  `json:"-" jsonschema:"-"`
	Trim     server.Nullable[Colour] `json:"trim,omitzero"`
}

func newPaintShop() *server.Server {
	s := server.New("Paint", server.WithEnum(Red, Blue), server.WithType(Cents.String, parseCents), server.WithUnion[Finish]("kind", Paint{}, Wax{}))
	s.Tool(func(job Job) Job { return job }, server.Name("echo"))
	s.Tool(func(price Cents) Cents { return 2 * price }, server.Name("double"), server.Params("price"))
	s.Tool(func() Finish { return Paint{Colour: Blue} }, server.Name("primer"))
	s.Tool(func(ctx *server.Context) (Paint, error) {
		var choice Paint
		err := ctx.Elicit("Which?", &choice)
		return choice, err
	}, server.Name("ask"))
	return s
}

func TestValuesTravelAsTheServersSettingsSay(t *testing.T) {
	servertest.EachRevision(t, newPaintShop, func(t *testing.T, c *servertest.Client) {
		for _, job := range []Job{
			{Price: 1250, Deposit: new(Cents(5)), Finishes: []Finish{Paint{Red, 3}, Wax{}}, Tins: map[Colour]int{Blue: 1}, Trim: server.Nullable[Colour]{Value: Red, Set: true}},
			{Finishes: []Finish{}, Tins: map[Colour]int{}, Trim: server.Nullable[Colour]{Set: true, Null: true}},
		} {
			equal(t, servertest.Call[Job](c, "echo", job), job)
		}
		equal(t, servertest.Call[Cents](c, "double", servertest.Args{"price": Cents(1250)}), 2500)
		equal(t, servertest.Call[Cents](c, "double", servertest.Args{"price": "12.50"}), 2500)
		equal(t, servertest.Call[Finish](c, "primer", nil), Finish(Paint{Colour: Blue})) // with no default added
		equal(t, servertest.Call[struct{ Colour Colour }](c, "primer", nil).Colour, Blue)
	})
}

func TestEachToolHasTheTypesOfItsOwnServer(t *testing.T) {
	for _, revision := range []protocol.Revision{protocol.Latest, protocol.LatestHandshake} {
		plain, outer := server.New("Plain"), server.New("Outer", server.WithType(func(c Cents) int { return int(-c) }, func(n int) (Cents, error) { return Cents(-n), nil }))
		for _, s := range []*server.Server{plain, outer} {
			s.Tool(func(price Cents) Cents { return price + 1 }, server.Name("raise"), server.Params("price"))
		}
		outer.Mount("plain", plain)
		outer.Mount("paint", newPaintShop())
		c := servertest.Connect(t, outer, client.WithRevision(revision))
		for tool, want := range map[string]Cents{"raise": 1251, "plain_raise": 1251, "paint_double": 2500} {
			equal(t, servertest.Call[Cents](c, tool, servertest.Args{"price": Cents(1250)}), want)
		}
		c.Answer(Paint{Colour: Blue}, servertest.Args{"colour": Red, "coats": 1})
		equal(t, servertest.Call[Paint](c, "paint_ask", nil), Paint{Blue, 2})
		equal(t, servertest.Call[Paint](c, "paint_ask", nil), Paint{Red, 1})
	}
}

func TestAnUnsetFieldClearsNothing(t *testing.T) {
	type patch struct {
		ID   string          `json:"id,omitempty" jsonschema:"oneof_required=id"`
		Slug string          `json:"slug,omitempty" jsonschema:"oneof_required=slug"`
		Note *sql.NullString `json:"note"`
	}
	s := server.New("Notes")
	s.Tool(func(p patch) string { return fmt.Sprint("clears: ", p.Note != nil) }, server.Name("patch"))
	s.Tool(func(ctx *server.Context) (*protocol.CallToolResult, error) {
		return ctx.CallTool("patch", patch{ID: "1"})
	}, server.Name("nested"))
	c := servertest.Connect(t, s)
	equal(t, c.Call("patch", patch{ID: "1"}), "clears: false")
	equal(t, c.Call("nested", nil), "clears: false")
	equal(t, c.Call("patch", patch{ID: "1", Note: new(sql.NullString)}), "clears: true")
}

func TestAFieldThatWouldBeLostIsAnError(t *testing.T) {
	_, err := servertest.Connect(t, newPaintShop()).CallTool(t.Context(), "double", struct {
		Price Cents `json:"price" jsonschema:"-"`
	}{})
	if !errors.Is(err, client.ErrNotRun) || !strings.Contains(err.Error(), `tagged jsonschema:"-"`) {
		t.Error(err)
	}
}
