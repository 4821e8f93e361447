package sqlread

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // time_zone must work in an image that has no zone files.
)

// A flavor is what sets MySQL and SQLite apart within a transaction.
type flavor interface {
	// dialect returns the dialect at a moment in the application's time zone.
	dialect(local time.Time) Dialect
	quote(name string) string
	// indexes returns a query for the table's name and the columns of each complete
	// index in a schema. Its arguments are the schema and the tables that matter.
	indexes(tables int) string
	// missing and denied say why a table could not be read.
	missing(error) bool
	denied(error) bool
	// bounded is a format of a query and a limit.
	bounded() string
	typeOf(*sql.ColumnType) Type
}

// A plainSession is a transaction of database/sql.
type plainSession struct {
	flavor
	tx  *sql.Tx
	now time.Time
	// timeout is for each statement, where no server enforces it.
	timeout time.Duration
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("time_zone %q is unknown: want a name such as Europe/Berlin", name)
	}
	return zone, nil
}

func (s plainSession) query(ctx context.Context, query string, read func(*sql.Rows) error, args ...any) error {
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	rows, err := s.tx.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	return read(rows)
}

func (s plainSession) run(ctx context.Context, statements ...statement) error {
	for _, st := range statements {
		if err := s.query(ctx, st.sql, func(rows *sql.Rows) error { return eachRow(rows, st.each) }); err != nil {
			return err
		}
	}
	return nil
}

func (s plainSession) describe(ctx context.Context, system System) (map[string]Table, error) {
	zone, err := loadZone(system.TimeZone)
	if err != nil {
		return nil, err
	}
	tables, args := map[string]Table{}, []any{system.Schema}
	for _, need := range system.Needs {
		t := Table{SQL: s.dialect(s.now.In(zone)), quoted: s.quote(need.Table)}
		if system.Schema != "" {
			t.quoted = s.quote(system.Schema) + "." + t.quoted
		}
		// MySQL's catalog would show a table that the user may not read as missing.
		err := s.query(ctx, `SELECT * FROM `+t.quoted+` LIMIT 0`, func(rows *sql.Rows) (err error) {
			t.columns, err = rows.Columns()
			return err
		})
		if absent := s.missing(err) || need.Extra && s.denied(err); err != nil && !absent {
			return nil, err
		}
		tables[need.Table], args = t, append(args, need.Table)
	}
	return tables, s.query(ctx, s.indexes(len(system.Needs)), func(rows *sql.Rows) error {
		return eachRow(rows, func(row scanner) error {
			var name, columns string
			err := row.Scan(&name, &columns)
			t := tables[name]
			t.indexes = append(t.indexes, columns+", ")
			tables[name] = t
			return err
		})
	}, args...)
}

func placeholders(n int) string { return "?" + strings.Repeat(", ?", n-1) }

// endOfQuery matches a last semicolon and the comments after it. With a quote in them, they could be part of a string.
var endOfQuery = regexp.MustCompile(`;(\s|;|(--|#)[^\n'"]*|/\*[^'"*]*\*/)*$`)

// selectRows makes the query a subquery, which only a single SELECT can be.
func (s plainSession) selectRows(ctx context.Context, query string, limit int, read func(Result) error) error {
	began := false
	err := s.query(ctx, fmt.Sprintf(s.bounded(), endOfQuery.ReplaceAllString(query, "")+"\n", limit), func(rows *sql.Rows) error {
		began = true
		types, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		var result Result
		values, dest := make([][]byte, len(types)), make([]any, len(types))
		for i, t := range types {
			result.Columns, dest[i] = append(result.Columns, Column{t.Name(), s.typeOf(t)}), &values[i]
		}
		result.Next = func() ([][]byte, error) {
			if !rows.Next() {
				return nil, rows.Err()
			}
			return values, rows.Scan(dest...)
		}
		return read(result)
	})
	if err != nil && !began {
		return notASelect(err)
	}
	return inQuery(err)
}
