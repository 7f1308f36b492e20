package client_test

import (
	"testing"

	"github.com/mcpfunc/mcpfunc/client"
)

func BenchmarkCallTool(b *testing.B) {
	c, err := client.Connect(b.Context(), child("shop"))
	if err != nil {
		b.Fatal(err)
	}
	defer c.Close()
	arguments := struct {
		Text string `json:"text"`
	}{"dune"}
	b.ReportAllocs()
	for b.Loop() {
		if result, err := c.CallTool(b.Context(), "echo", &arguments); err != nil || result.IsError {
			b.Fatal(result, err)
		}
	}
}
