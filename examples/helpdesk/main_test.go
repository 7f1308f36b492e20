package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/examples/helpdesk/store"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

func connect(t *testing.T) (*servertest.Client, *store.Store) {
	tickets, err := store.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tickets.DB.Close() })
	return servertest.Connect(t, newHelpdesk(tickets)), tickets
}

func selectText(t *testing.T, tickets *store.Store, query string) (text string) {
	t.Helper()
	if err := tickets.DB.QueryRow(query).Scan(&text); err != nil {
		t.Fatal(err)
	}
	return text
}

func TestWrites(t *testing.T) {
	for _, test := range []struct{ tool, args, columns, want string }{
		{"create_ticket", `{"title":"No sound","priority":"normal"}`, "max(id), title, priority", `[4,"No sound",1]`},
		{"update_ticket", `{"id":"HD-1","priority":"low"}`, "priority, due", `[0,"2030-03-01"]`},
		{"update_ticket", `{"id":"HD-1","due":null}`, "priority, due", `[2,null]`},
		{"update_ticket", `{"id":"HD-1","due":"2030-04-01"}`, "priority, due", `[2,"2030-04-01"]`},
		{"act_on_ticket", `{"id":"HD-1","action":{"kind":"assign","team":"security"}}`, "team", `["security"]`},
		{"act_on_ticket", `{"id":"HD-1","action":{"kind":"close","resolution":"Fixed."}}`, "resolution", `["Fixed."]`},
		{"act_on_ticket", `{"id":"HD-1","action":{"kind":"comment","text":"Again."}}`, "json(comments)", `[["Again."]]`},
	} {
		c, tickets := connect(t)
		c.Call(test.tool, json.RawMessage(test.args))
		if got := selectText(t, tickets, "SELECT json_array("+test.columns+") FROM tickets ORDER BY id"); got != test.want {
			t.Errorf("%s %s stored %s, want %s", test.tool, test.args, got, test.want)
		}
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	c, tickets := connect(t)
	const countChanges = "SELECT total_changes()"
	before := selectText(t, tickets, countChanges)
	for _, test := range []struct{ tool, args, want string }{
		{"update_ticket", `{"id":"HD-9","due":null}`, "HD-9: there is no such ticket"},
		{"update_ticket", `{"id":"HD-3","priority":"low"}`, "HD-3: the ticket is closed"},
		{"update_ticket", `{"id":"1","due":null}`, `id: "1" is not valid: an ID looks like HD-12`},
		{"update_ticket", `{"id":"HD-1","priority":"soon"}`, `"low", "normal", "urgent"`},
		{"update_ticket", `{"id":"HD-1","due":"Friday"}`, "due: expected"},
		{"update_ticket", `{"id":"HD-1"}`, "give priority, due or both"},
		{"act_on_ticket", `{"id":"HD-1","action":{"kind":"delete"}}`, "action.kind: expected one of"},
	} {
		if got := c.CallError(test.tool, json.RawMessage(test.args)); !strings.Contains(got, test.want) {
			t.Errorf("%s %s = %q, want %q", test.tool, test.args, got, test.want)
		}
	}
	if after := selectText(t, tickets, countChanges); after != before {
		t.Errorf("the count of changed rows went from %s to %s", before, after)
	}
}

func TestList(t *testing.T) {
	c, _ := connect(t)
	const want = `{"id":"HD-2","title":"The printer jams","priority":"low","team":null,"due":null,"resolution":null,"comments":[]}]`
	if got := c.Call("list_tickets", nil); !strings.Contains(got, want) {
		t.Errorf("got %s, want it to end with %s", got, want)
	}
}

func TestDatabaseErrorsStayHidden(t *testing.T) {
	c, tickets := connect(t)
	tickets.DB.Close()
	if got := c.CallError("list_tickets", nil); !strings.HasPrefix(got, "Internal error") {
		t.Errorf("got %q", got)
	}
}
