// Command helpdesk serves a ticket service whose own packages know nothing of MCP.
package main

import (
	"embed"
	"errors"
	"log"

	"github.com/mcpfunc/mcpfunc/examples/helpdesk/domain"
	"github.com/mcpfunc/mcpfunc/examples/helpdesk/store"
	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/cli"
)

//go:embed main.go domain/domain.go store/store.go
var source embed.FS

func newHelpdesk(tickets *store.Store) *server.Server {
	s := server.New("Helpdesk",
		server.WithSource(source),
		server.WithEnum(domain.Low, domain.Normal, domain.Urgent),
		server.WithUnion[domain.Action]("kind", domain.Assign{}, domain.Close{}, domain.Comment{}),
		server.WithType(domain.ID.String, domain.ParseID),
		server.WithValidator(validate),
		server.WithErrors(showError),
	)
	s.Tool(tickets.ListTickets, server.ReadOnly())
	s.Tool(tickets.GetTicket, server.ReadOnly())
	s.Tool(tickets.CreateTicket, server.Destructive(false))
	s.Tool(tickets.UpdateTicket, server.Idempotent())
	s.Tool(tickets.ActOnTicket)
	return s
}

func validate(arguments any) error {
	if v, ok := arguments.(interface{ Validate() error }); ok {
		return v.Validate()
	}
	return nil
}

func showError(err error) error {
	if errors.Is(err, domain.ErrNoTicket) || errors.Is(err, domain.ErrClosed) {
		return server.Errorf("%v", err)
	}
	return nil
}

func main() {
	tickets, err := store.Open()
	if err != nil {
		log.Fatal(err)
	}
	s := newHelpdesk(tickets)
	cli.Main(s)
}
