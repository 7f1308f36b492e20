package docs

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"
	"testing"

	"github.com/mcpfunc/mcpfunc/server"
	"github.com/mcpfunc/mcpfunc/server/servertest"
)

func openDB() (*sql.DB, func(error) error, error) {
	db, err := sql.Open(driverName, dataSource)
	return db, func(error) error { return db.Close() }, err
}

func beginTx(ctx context.Context, db server.Dep[*sql.DB]) (*sql.Tx, func(error) error, error) {
	tx, err := db.Value.BeginTx(ctx, nil)
	return tx, func(outcome error) error {
		if outcome != nil {
			_ = tx.Rollback()
			return nil
		}
		return tx.Commit()
	}, err
}

func DeleteBook(ctx context.Context, isbn string, tx server.Dep[*sql.Tx]) error {
	_, err := tx.Value.ExecContext(ctx, "DELETE FROM books WHERE isbn = ?", isbn)
	return err
}

func TestATransactionForEachCall(t *testing.T) {
	s := server.New("Shop")
	s.Lifespan(openDB)
	s.Provide(beginTx)
	s.Tool(DeleteBook, server.Params("isbn"))

	sql.Register(driverName, recorder{new(strings.Builder)})
	servertest.Connect(t, s).Call("delete_book", servertest.Args{"isbn": "1"})
	db, _ := sql.Open(driverName, dataSource)
	defer db.Close()
	expect(t, db.Driver(), "begin DELETE FROM books WHERE isbn = ? commit")
}

const driverName, dataSource = "recorder", ""

// A recorder is a database that writes down what it is told.
type recorder struct{ *strings.Builder }

func (r recorder) note(text string) error { _, err := r.WriteString(text + " "); return err }

func (r recorder) Open(string) (driver.Conn, error)    { return r, nil }
func (r recorder) Prepare(string) (driver.Stmt, error) { return nil, driver.ErrSkip }
func (r recorder) Close() error                        { return nil }
func (r recorder) Begin() (driver.Tx, error)           { return r, r.note("begin") }
func (r recorder) Commit() error                       { return r.note("commit") }
func (r recorder) Rollback() error                     { return r.note("rollback") }

func (r recorder) ExecContext(_ context.Context, query string, _ []driver.NamedValue) (driver.Result, error) {
	return driver.RowsAffected(1), r.note(query)
}
