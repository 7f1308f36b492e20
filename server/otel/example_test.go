package otel_test

import (
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/otel"
)

func ExampleMiddleware() {
	s := server.New("Bookshop")
	s.Use(otel.Middleware(otel.Config{})) // with OpenTelemetry's global providers
}
