package main

import (
	"fmt"

	"github.com/mcpfunc/mcpfunc/bench/workload"
)

// sampleOrder is about 2 KB as JSON.
func sampleOrder() workload.Order {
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
	for i, title := range workload.Titles {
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
