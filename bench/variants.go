package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"time"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// variants is how many inputs a wide row takes in turn.
const variants = 16

// varied makes a step for each variant, the same ones for every server and run.
func varied(create func(dice) step) []step {
	steps := make([]step, variants)
	for i := range steps {
		steps[i] = create(newDice(i))
	}
	return steps
}

// dice make up arguments.
type dice struct{ *rand.Rand }

func newDice(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 0))} }

func (d dice) between(least, most int) int { return least + d.IntN(most-least+1) }

func (d dice) title() string { return workload.Titles[d.IntN(len(workload.Titles))] }

func (d dice) terms() workload.AddArgs { return workload.AddArgs{A: d.IntN(1e6), B: -d.IntN(1e3)} }

func (d dice) lines() []workload.Line {
	lines := sampleOrder().Lines[:d.between(1, 6)]
	for i := range lines {
		lines[i].Title, lines[i].Quantity = d.title(), d.between(1, 999)
	}
	return lines
}

func boxed[Contents any](d dice, inside Contents) workload.Box[Contents] {
	return workload.Box[Contents]{Label: d.title(), Grams: d.IntN(20_000), Inside: inside}
}

func (d dice) parcel(lines []workload.Line) workload.Parcel {
	return boxed(d, boxed(d, boxed(d, boxed(d, boxed(d, boxed(d, boxed(d, boxed(d, lines))))))))
}

func (d dice) category(depth int) workload.Category {
	category := workload.Category{Name: d.title(), Books: d.IntN(500), Children: []workload.Category{}}
	if depth > 0 {
		for range d.between(1, 3) {
			category.Children = append(category.Children, d.category(depth-1))
		}
	}
	return category
}

func (d dice) stock() workload.Stock {
	stock := workload.Stock{Branches: map[string]map[string]int{}}
	for _, branch := range workload.Branches {
		stock.Branches[branch] = map[string]int{}
		for range d.between(5, 40) {
			stock.Branches[branch][fmt.Sprint(d.title(), ", vol. ", d.IntN(9))] = d.IntN(100)
		}
	}
	return stock
}

func (d dice) loans() workload.Loans {
	loans := make([]workload.Loan, d.between(5, 30))
	for i := range loans {
		loans[i] = workload.Loan{
			Due:   time.Unix(1.8e9+d.Int64N(1e7), 0).UTC(),
			Kiosk: netip.AddrFrom4([4]byte{192, 0, 2, byte(d.IntN(256))}),
			Fee:   workload.Cents(d.IntN(5000)),
		}
	}
	return workload.Loans{Loans: loans}
}

func (d dice) payment() workload.Payment {
	digits, cents := fmt.Sprintf("%016d", d.Int64N(1e16)), d.between(1, 90_000)
	if d.IntN(2) == 0 {
		return workload.Payment{Method: "card", Cents: cents, Card: digits}
	}
	return workload.Payment{Method: "transfer", Cents: cents, IBAN: "CH93" + digits}
}

// asModelsWrite returns an order with its numbers and bools in strings, and its customer as JSON in one.
func asModelsWrite(order workload.Order) map[string]any {
	customer, _ := json.Marshal(order.Customer) // strings always encode
	lines := make([]map[string]any, len(order.Lines))
	for i, line := range order.Lines {
		lines[i] = map[string]any{
			"isbn": line.ISBN, "title": line.Title, "tags": line.Tags, "quantity": strconv.Itoa(line.Quantity),
			"unit_price": fmt.Sprint(line.UnitPrice), "gift": strconv.FormatBool(line.Gift),
		}
	}
	return map[string]any{"reference": order.Reference, "shipping": order.Shipping, "customer": string(customer), "lines": lines}
}

// batchOf returns between 5 and 30 items.
func batchOf[T any](d dice, create func() T) workload.Batch[T] {
	items := make([]T, d.between(5, 30))
	for i := range items {
		items[i] = create()
	}
	return workload.Batch[T]{Items: items}
}

func (d dice) changes() workload.Batch[workload.Change] {
	return batchOf(d, func() workload.Change {
		if d.IntN(2) == 0 {
			return workload.Change{Kind: "move", Title: d.title(), Shelf: fmt.Sprint("B", d.IntN(40))}
		}
		return workload.Change{Kind: "discard", Title: d.title(), Copies: d.between(1, 9)}
	})
}

func (d dice) links() workload.Batch[string] {
	return batchOf(d, func() string { return fmt.Sprintf("http://books.example/%d/cover?size=%d", d.IntN(1e6), d.IntN(900)) })
}

func (d dice) api() workload.API {
	return workload.API{Name: "books.Shop", Methods: batchOf(d, func() workload.Method {
		name := fmt.Sprint("Get", d.IntN(1e4))
		url := "type.googleapis.com/books." + name
		return workload.Method{Name: name, RequestTypeURL: url + "Request", ResponseTypeURL: url + "Response", ResponseStreaming: d.IntN(2) == 0, Syntax: "SYNTAX_PROTO3"}
	}).Items}
}
