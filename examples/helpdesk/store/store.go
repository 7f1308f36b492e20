// Package store keeps tickets in SQLite.
package store

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcpfunc/mcpfunc/examples/helpdesk/domain"
	_ "modernc.org/sqlite" // the driver
)

//go:embed seed.sql
var seed string

// A Store is the ticket service.
type Store struct{ DB *sql.DB }

// Open returns a store in memory, with a few sample tickets.
func Open() (*Store, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // Each connection would have its own database.
	if _, err := db.Exec(seed); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{db}, nil
}

// ListTickets lists the open tickets, most urgent first.
func (s *Store) ListTickets(ctx context.Context) ([]domain.Ticket, error) {
	return s.query(ctx, "resolution IS NULL ORDER BY priority DESC, id")
}

// GetTicket returns a ticket, open or closed.
func (s *Store) GetTicket(ctx context.Context, id domain.ID) (domain.Ticket, error) {
	tickets, err := s.query(ctx, "id = ?", id)
	if err != nil {
		return domain.Ticket{}, err
	}
	if len(tickets) == 0 {
		return domain.Ticket{}, fmt.Errorf("%v: %w", id, domain.ErrNoTicket)
	}
	return tickets[0], nil
}

// CreateTicket opens a ticket.
func (s *Store) CreateTicket(ctx context.Context, title string, priority domain.Priority) (domain.Ticket, error) {
	var id domain.ID
	err := s.DB.QueryRowContext(ctx, "INSERT INTO tickets (title, priority) VALUES (?, ?) RETURNING id", title, priority).Scan(&id)
	if err != nil {
		return domain.Ticket{}, err
	}
	return s.GetTicket(ctx, id)
}

// UpdateTicket changes the given fields of an open ticket, and keeps the rest.
func (s *Store) UpdateTicket(ctx context.Context, p domain.Patch) (domain.Ticket, error) {
	return s.update(ctx, p.ID, "priority = coalesce(?, priority), due = iif(?, ?, due)", p.Priority, p.Due != nil, p.Due)
}

// ActOnTicket assigns, closes or comments on an open ticket.
func (s *Store) ActOnTicket(ctx context.Context, id domain.ID, action domain.Action) (domain.Ticket, error) {
	switch a := action.(type) {
	case domain.Assign:
		return s.update(ctx, id, "team = ?", a.Team)
	case domain.Close:
		return s.update(ctx, id, "resolution = ?", a.Resolution)
	case domain.Comment:
		return s.update(ctx, id, "comments = json_insert(comments, '$[#]', ?)", a.Text)
	}
	return domain.Ticket{}, fmt.Errorf("unknown action %T", action)
}

func (s *Store) update(ctx context.Context, id domain.ID, set string, args ...any) (domain.Ticket, error) {
	result, err := s.DB.ExecContext(ctx, "UPDATE tickets SET "+set+" WHERE id = ? AND resolution IS NULL", append(args, id)...)
	if err != nil {
		return domain.Ticket{}, err
	}
	ticket, err := s.GetTicket(ctx, id)
	if changed, _ := result.RowsAffected(); changed == 0 && err == nil {
		return domain.Ticket{}, fmt.Errorf("%v: %w", id, domain.ErrClosed)
	}
	return ticket, err
}

func (s *Store) query(ctx context.Context, where string, args ...any) ([]domain.Ticket, error) {
	rows, err := s.DB.QueryContext(ctx, "SELECT id, title, priority, team, due, resolution, comments FROM tickets WHERE "+where, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var tickets []domain.Ticket
	for rows.Next() {
		var t domain.Ticket
		var comments []byte
		if err := rows.Scan(&t.ID, &t.Title, &t.Priority, &t.Team, &t.Due, &t.Resolution, &comments); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(comments, &t.Comments); err != nil {
			return nil, err
		}
		tickets = append(tickets, t)
	}
	return tickets, rows.Err()
}
