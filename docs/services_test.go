package docs

import (
	"fmt"
	"testing"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

type Filter struct {
	Team  string `json:"team" jsonschema:"required"`
	Limit int    `json:"limit"`
}

func TestRequiredByTag(t *testing.T) {
	s := server.New("Helpdesk", server.WithRequiredByTag())
	s.Tool(func(f Filter) string { return fmt.Sprint(f) }, server.Name("find"))

	c := servertest.Connect(t, s)
	expect(t, c.Call("find", servertest.Args{"team": "network"}), "{network 0}")
	expect(t, c.CallError("find", servertest.Args{"limit": 1}), "team: required")
}
