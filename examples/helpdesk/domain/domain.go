// Package domain says what a ticket is and what can be done to it.
package domain

import (
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// These errors are the caller's to fix.
var (
	ErrNoTicket = errors.New("there is no such ticket")
	ErrClosed   = errors.New("the ticket is closed")
)

// An ID is a ticket's row number. People write it as HD-12.
type ID int64

func (id ID) String() string { return fmt.Sprintf("HD-%d", id) }

// ParseID reads an ID as people write it.
func ParseID(text string) (ID, error) {
	digits, ok := strings.CutPrefix(text, "HD-")
	n, err := strconv.ParseInt(digits, 10, 64)
	if !ok || err != nil {
		return 0, errors.New("an ID looks like HD-12")
	}
	return ID(n), nil
}

// Priority says how soon a ticket needs work.
type Priority int

// The priorities, lowest first.
const (
	Low Priority = iota
	Normal
	Urgent
)

func (p Priority) String() string { return [...]string{"low", "normal", "urgent"}[p] }

// A Ticket is a request for help.
type Ticket struct {
	ID         ID             `json:"id"`
	Title      string         `json:"title"`
	Priority   Priority       `json:"priority"`
	Team       sql.NullString `json:"team"`       // Null until it is assigned.
	Due        sql.NullString `json:"due"`        // Null if there is no deadline.
	Resolution sql.NullString `json:"resolution"` // Null while it is open.
	Comments   []string       `json:"comments"`
}

// A Patch changes the fields that are not nil.
type Patch struct {
	ID       ID              `json:"id"`
	Priority *Priority       `json:"priority"`
	Due      *sql.NullString `json:"due" jsonschema:"format=date"` // Null removes the deadline.
}

// Validate refuses a patch that changes nothing.
func (p Patch) Validate() error {
	if p.Priority == nil && p.Due == nil {
		return errors.New("give priority, due or both")
	}
	return nil
}

// An Action is a step in the work on a ticket.
type Action interface{ action() }

// Assign hands the ticket to a team.
type Assign struct {
	Team string `json:"team"`
}

// Close ends the work on the ticket.
type Close struct {
	Resolution string `json:"resolution"` // What solved the problem.
}

// Comment adds a note to the ticket.
type Comment struct {
	Text string `json:"text"`
}

func (Assign) action()  {}
func (Close) action()   {}
func (Comment) action() {}
