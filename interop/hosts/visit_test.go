package hosts

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/mcpfunc/mcpfunc/interop/internal/rig"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A plan is what each SDK's client does in the bookshop once it has enabled recommendations.
type plan struct {
	ISBN   string     `json:"isbn"`
	Orders [][]answer `json:"orders"` // for each call of order_book, the answers to its questions
}

type answer struct {
	Action  string         `json:"action"`
	Content map[string]any `json:"content,omitempty"`
}

// A visit is what a client saw as it followed the plan.
type visit struct {
	Revision       protocol.Revision
	ToolsBefore    []string
	ToolsAfter     []string // listed once the notification had come
	Recommendation string
	Stock          int // before any order
	Orders         []order
}

type order struct {
	Questions []string
	Text      string
	IsError   bool
	Stock     int // afterwards
}

var (
	twoCopies = answer{"accept", map[string]any{"quantity": 2}}
	confirm   = answer{"accept", map[string]any{"confirm": true}}
	decline   = answer{Action: "decline"}

	duneQuestions = []string{"How many copies of 'Dune'?", "Order 2 of 'Dune'?"}
	duneOrders    = []struct {
		name    string
		answers []answer
		text    string
		sold    int
	}{
		{"the order declined at once", []answer{decline}, "declined", 0},
		{"the completed order", []answer{twoCopies, confirm}, "Ordered 2 of 'Dune'", 2},
		{"the order declined at the end", []answer{twoCopies, decline}, "declined", 0},
	}
)

func dunePlan() plan {
	p := plan{ISBN: "9780441172719"}
	for _, o := range duneOrders {
		p.Orders = append(p.Orders, o.answers)
	}
	return p
}

// A visitor follows a plan with one SDK's client.
type visitor func(t *testing.T, via transport, target, era string, p plan) visit

func typeScript(file string) visitor {
	return func(t *testing.T, via transport, target, era string, p plan) visit {
		encoded, err := json.Marshal(p)
		if err != nil {
			t.Fatal(err)
		}
		return rig.RunJSON[visit](t, script(t, file, string(via), target, era, string(encoded)))
	}
}

func TestSDKClients(t *testing.T) {
	bookshop := rig.Build(t, rig.Bookshop)
	for _, client := range []struct {
		name, era string
		visit     visitor
	}{
		{"typescript-v1", "legacy", typeScript("visit-v1.js")},
		{"typescript-v2", "legacy", typeScript("visit-v2.js")},
		{"typescript-v2", "modern", typeScript("visit-v2.js")},
		{"go-sdk", "legacy", visitWithGoSDK},
		{"go-sdk", "modern", visitWithGoSDK},
	} {
		for _, via := range []transport{stdio, streamable} {
			t.Run(client.name+"/"+client.era+"/"+string(via), func(t *testing.T) {
				seen := client.visit(t, via, via.target(t, bookshop), client.era, dunePlan())
				if want := eras[client.era]; seen.Revision != want {
					t.Errorf("the client spoke %q, want %s", seen.Revision, want)
				}
				judgeNewTool(t, seen)
				judgeOrders(t, seen)
			})
		}
	}
}

func judgeNewTool(t *testing.T, seen visit) {
	wantBookshopTools(t, seen.ToolsBefore)
	if slices.Contains(seen.ToolsBefore, "recommend_book") || !slices.Contains(seen.ToolsAfter, "recommend_book") {
		t.Errorf("the tools went from %q to %q, want recommend_book to appear", seen.ToolsBefore, seen.ToolsAfter)
	}
	wantText(t, "the recommendation", seen.Recommendation, "In poetry, try")
}

func judgeOrders(t *testing.T, seen visit) {
	if len(seen.Orders) != len(duneOrders) {
		t.Fatalf("the client made the orders %+v, want %d", seen.Orders, len(duneOrders))
	}
	stock := seen.Stock
	for i, want := range duneOrders {
		got := seen.Orders[i]
		wantText(t, want.name, got.Text, want.text)
		if questions := duneQuestions[:len(want.answers)]; !slices.Equal(got.Questions, questions) {
			t.Errorf("%s asked %q, want %q", want.name, got.Questions, questions)
		}
		if got.IsError != (want.sold == 0) {
			t.Errorf("%s has isError %t", want.name, got.IsError)
		}
		if stock -= want.sold; got.Stock != stock {
			t.Errorf("%s left %d in stock, want %d", want.name, got.Stock, stock)
		}
	}
}
