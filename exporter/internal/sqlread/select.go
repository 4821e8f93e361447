package sqlread

import (
	"context"
	"fmt"
)

// A Type is what a column of a Result holds.
type Type int

// The types of a column. In SQLite each value has a type of its own, so all columns are Untyped.
const (
	Other Type = iota
	Untyped
	Number
	// Flag is a whole number in a database that also uses those for true and false.
	Flag
	Boolean
	// Duration is written as PostgreSQL writes an interval, such as "1 day 02:00:00".
	Duration
	// Document is JSON or binary data.
	Document
)

// A Column is one column of a Result.
type Column struct {
	Name string
	Type Type
}

// A Result is the rows of a user's own query.
type Result struct {
	Columns []Column
	// Next returns the values of the next row as text, in which nil is NULL. After the last row it returns nil.
	Next func() ([][]byte, error)
}

// Select runs a user's query, which must be a single SELECT, and hands read at
// most limit of its rows. It may call read again, and then only the last call counts.
func (db *DB) Select(ctx context.Context, query string, limit int, read func(Result) error) error {
	return db.view(ctx, func(s session) error { return s.selectRows(ctx, query, limit, read) })
}

func notASelect(err error) error { return fmt.Errorf("query, which must be a single SELECT: %w", err) }

func inQuery(err error) error {
	if err != nil {
		return fmt.Errorf("query: %w", err)
	}
	return nil
}
