package types

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/go-playground/validator/v10"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

type Contact struct {
	Email string `json:"contact_email" validate:"email"`
}

type Line struct {
	SKU string `json:"sku" validate:"len=4"`
}

type Order struct {
	Contact
	Lines  []Line            `json:"lines" validate:"min=1,dive"`
	Labels map[string]string `json:"labels,omitempty" validate:"dive,lowercase"`
}

func TestAValidatorsRefusalHasTheFieldsPath(t *testing.T) {
	s := server.New("Shop", server.WithValidator(validator.New().Struct))
	s.Tool(func(Order) string { return "Placed." }, server.Name("whole"))
	s.Tool(func(bool, *Order) string { return "Placed." }, server.Name("parts"), server.Params("rush", "order"))
	c := servertest.Connect(t, s)
	const bad = `{"contact_email":"nobody","lines":[{"sku":"abcd"},{"sku":"a"}],"labels":{"team":"X"}}`
	const want = "Invalid arguments: @contact_email: breaks the rule email\n@lines[1].sku: breaks the rule len=4\n@labels.team: breaks the rule lowercase"
	if got := c.CallError("whole", json.RawMessage(bad)); got != strings.ReplaceAll(want, "@", "") {
		t.Errorf("got %q", got)
	}
	if got := c.CallError("parts", json.RawMessage(`{"rush":true,"order":`+bad+`}`)); got != strings.ReplaceAll(want, "@", "order.") {
		t.Errorf("got %q", got)
	}
	c.Call("whole", json.RawMessage(`{"contact_email":"a@example.com","lines":[{"sku":"abcd"}]}`))
	c.Call("parts", servertest.Args{"rush": true})
}

func TestAnotherLibrarysHandlerIsRefusedWithItsCure(t *testing.T) {
	s := server.New("Shop", server.WithErrorDetails())
	for _, fn := range []any{
		func() (*mcp.CallToolResult, error) { return nil, nil },
		func(context.Context, *mcp.CallToolRequest) error { return nil },
		func(context.Context, *mcp.CallToolRequest, Line) (*mcp.CallToolResult, Line, error) {
			return nil, Line{}, nil
		},
	} {
		if err := s.AddTool(fn, server.Name("a")); err == nil || !strings.Contains(err.Error(), "another MCP library") {
			t.Errorf("%T: %v", fn, err)
		}
	}
	s.Tool(func() any { return &mcp.CallToolResult{IsError: true} }, server.Name("hidden"))
	if got := servertest.Connect(t, s).CallError("hidden", nil); !strings.Contains(got, "another MCP library") {
		t.Errorf("got %q", got)
	}
}
