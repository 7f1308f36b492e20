package spectest_test

import (
	"testing"

	"github.com/mcpfunc/mcpfunc/internal/testkit/spectest"
	"github.com/mcpfunc/mcpfunc/protocol"
)

// A verdict records what a check did to its test.
type verdict struct {
	testing.TB
	failed, skipped bool
}

func (v *verdict) Error(...any)          { v.failed = true }
func (v *verdict) Errorf(string, ...any) { v.failed = true }
func (v *verdict) Skip(...any)           { v.skipped = true }

func TestVerdicts(t *testing.T) {
	spectest.Require(t)
	const (
		valid, inexact, invalid = "valid", "inexact", "invalid"
		old, batching, modern   = protocol.Revision20241105, protocol.Revision20250326, protocol.Latest
		ping                    = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	)
	result := func(members string) string { return `{"jsonrpc":"2.0","id":1,"result":{` + members + `}}` }
	for _, c := range []struct {
		revision              protocol.Revision
		method, message, want string
	}{
		{old, "", ping, valid},
		{old, "", `{"jsonrpc":"2.0","method":"ping"}`, invalid},
		{old, "", `{"id":1,"method":"ping"}`, invalid},
		{old, "", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{}}`, invalid},
		{old, "", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","_meta":{}}}`, valid},
		{old, "", `{"jsonrpc":"2.0","id":1,"method":"acme/call","params":{"a":1}}`, valid},
		{old, "", `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":""}}`, valid},
		{old, "", `{`, invalid},
		{old, "", `3`, invalid},
		{old, "ping", result(``), valid},
		{old, "tools/list", result(``), invalid},
		{old, "tools/list", result(`"tools":[{"name":"a","title":"A","inputSchema":{"type":"object"}}]`), inexact},
		{old, "", "[" + ping + "]", invalid},
		{batching, "", "[" + ping + "]", valid},
		{batching, "", "[]", invalid},
		{batching, "", "[" + ping + "," + result(``) + "]", invalid},
		{batching, "tools/list", "[" + result(``) + "]", invalid},
		{modern, "", `{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{}}`, invalid},
		{modern, "", `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`, valid},
		{modern, "", `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":""}}`, invalid},
		{modern, "", `{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":""}}`, invalid},
		{modern, "tools/call", result(`"content":[]`), invalid},
		{modern, "tools/call", result(`"resultType":"complete"`), invalid},
		{modern, "tools/call", result(`"resultType":"complete","content":[]`), valid},
		{modern, "tools/call", result(`"resultType":"task","taskId":"a"`), valid},
		{modern, "tools/call", result(`"resultType":"input_required","requestState":"a"`), valid},
		{modern, "tools/call", result(`"resultType":"input_required"`), invalid},
		{modern, "tools/list", result(`"resultType":"input_required","requestState":"a"`), invalid},
		{"1999-01-01", "", ping, invalid},
	} {
		loose, exact := &verdict{TB: t}, &verdict{TB: t}
		spectest.Validate(loose, c.revision, c.method, []byte(c.message))
		spectest.ValidateExact(exact, c.revision, c.method, []byte(c.message))
		if loose.failed != (c.want == invalid) || exact.failed != (c.want != valid) {
			t.Errorf("%s %s: Validate failed: %t, ValidateExact failed: %t; want %s", c.revision, c.message, loose.failed, exact.failed, c.want)
		}
	}
}

func TestWithoutSchemas(t *testing.T) {
	t.Setenv("MCP_SCHEMA_DIR", "")
	for _, ci := range []string{"", "true"} {
		t.Setenv("CI", ci)
		validated, required := &verdict{TB: t}, &verdict{TB: t}
		spectest.Validate(validated, protocol.Latest, "", []byte("{"))
		spectest.Require(required)
		if want := ci != ""; validated.failed != want || required.failed != want || validated.skipped || !required.skipped {
			t.Errorf("CI=%q: Validate gave %+v and Require %+v", ci, validated, required)
		}
	}
}
