package main

import (
	"fmt"
	"strings"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

const passage = `The shop opened at nine, though the owner had been in since seven, moving boxes from the
back room to the pavement and most of them back again. A regular came by for the atlas that
she had ordered in March. "It hasn't come," he said, "but I have something better," and he
climbed the ladder to a shelf that nobody else could reach.

What he brought down was a guide to the cafés of Zürich, printed in 1931 and priced, in pencil,
at €12. Half of its pages were still uncut — a good sign, he thought, or at least an honest one.
She read the first paragraph standing up and the second sitting on the stairs. By noon the rain
had set in, and the ledger showed two sales, one return and a note: "ask about the 東京 maps".

`

// prose returns size bytes of text, or a few less, with a document's share of
// newlines, quotes and non-ASCII letters.
func prose(size int) string {
	return strings.ToValidUTF8(strings.Repeat(passage, size/len(passage)+1)[:size], "")
}

// sampleOrder is about 2 KB as JSON.
func sampleOrder() workload.Order {
	titles := []string{
		"Dune", "Les Misérables", "The Left Hand of Darkness", "Cien años de soledad",
		"Middlemarch", "Die Verwandlung", "\"Surely You're Joking, Mr. Feynman!\"", "雪国",
		"Things Fall Apart", "The Name of the Rose", "À la recherche du temps perdu", "Beloved",
	}
	order := workload.Order{
		Reference: "PO-2026-0417",
		Shipping:  "express",
		Customer: workload.Customer{
			Name:    "Zoë O'Brien",
			Email:   "zoe@example.com",
			Address: workload.Address{Street: "Münstergasse 14", City: "Zürich", Postcode: "8001", Country: "CH"},
		},
		Note: "Ring twice.\nIf nobody answers, leave it at the café marked \"Odeon\".",
	}
	for i, title := range titles {
		order.Lines = append(order.Lines, workload.Line{
			ISBN:      fmt.Sprintf("978-0-14-%06d-%d", 44913+731*i, i%10),
			Title:     title,
			Quantity:  1 + i%4,
			UnitPrice: 7.25 + 1.5*float64(i),
			Gift:      i%3 == 0,
			Tags:      []string{"classics", "paperback"},
		})
	}
	return order
}
