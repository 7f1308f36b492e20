package otel_test

import (
	"context"
	"log"

	"github.com/mcpfunc/mcpfunc/client"
	"github.com/mcpfunc/mcpfunc/client/otel"
)

func ExampleInterceptor() {
	traced := client.WithInterceptor(otel.Interceptor(otel.Config{})) // with OpenTelemetry's global providers
	c, err := client.Connect(context.Background(), client.Stdio{Command: "./bookshop"}, traced)
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
}
