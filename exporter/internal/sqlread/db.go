// Package sqlread measures job systems that live in PostgreSQL, MySQL or SQLite.
// A system says which tables it has and which rows are jobs; this package does the rest.
package sqlread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/dburl"
	"github.com/spillway/spillway/internal/base/pgconn"
)

const (
	defaultTimeout = 5 * time.Second
	maxTimeout     = time.Hour

	wantURL = "want postgres://user:password@host:port/database, the same with mysql://, or sqlite3:PATH"
)

// An engine reaches one kind of database.
type engine interface {
	// view calls read within a read-only transaction, whose statements all see the same
	// moment. It may call read again, and then only the last call counts.
	view(ctx context.Context, timeout time.Duration, read func(session) error) error
	// check refuses settings that cannot work on this kind of database.
	check(System) error
	io.Closer
}

// A session is a read-only transaction.
type session interface {
	// describe looks up the tables that a system needs, whether they exist or not.
	describe(context.Context, System) (map[string]Table, error)
	// run runs the statements in order, and stops at the first that fails.
	run(context.Context, ...statement) error
	// selectRows is DB.Select.
	selectRows(ctx context.Context, query string, limit int, read func(Result) error) error
}

// A statement has a function that scans each of its rows, unless it returns none.
type statement struct {
	sql  string
	each func(scanner) error
}

type scanner interface{ Scan(dest ...any) error }

// A DB is a database that is only ever read.
type DB struct {
	engine  engine
	timeout time.Duration
}

// IsURL says whether text begins like the URL of a database that Open knows.
func IsURL(text string) bool {
	return pgconn.IsURL(text) || dburl.IsMySQL(text) || dburl.IsSQLite(text)
}

// Open checks the settings url and statement_timeout. It does not connect.
func Open(url string, timeout time.Duration) (*DB, error) { return open(url, timeout, true) }

func open(url string, timeout time.Duration, portable bool) (_ *DB, err error) {
	db := &DB{timeout: cmp.Or(timeout, defaultTimeout)}
	switch {
	case db.timeout < time.Millisecond || db.timeout > maxTimeout:
		err = fmt.Errorf("statement_timeout is %s: want 1ms to 1h", db.timeout)
	case !portable || pgconn.IsURL(url):
		db.engine, err = openPostgres(url)
	case dburl.IsMySQL(url):
		db.engine, err = openMySQL(url, db.timeout)
	case dburl.IsSQLite(url):
		db.engine, err = openSQLite(url, db.timeout)
		db.timeout = cmp.Or(timeout, maxTimeout) // There is no server to spare, so the read's own timeout governs.
	case strings.TrimSpace(url) == "":
		err = errors.New("url is required: " + wantURL)
	default:
		err = errors.New("url is not that of a database: " + wantURL)
	}
	if err != nil {
		return nil, err
	}
	return db, nil
}

// Close closes the connections.
func (db *DB) Close() error { return db.engine.Close() }

func (db *DB) view(ctx context.Context, read func(session) error) error {
	return db.engine.view(ctx, db.timeout, read)
}

// within shortens a timeout so that the database gives up first, and no query outlives its scrape.
func within(ctx context.Context, timeout time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return max(min(timeout, time.Until(deadline)*9/10), time.Millisecond)
	}
	return timeout
}

func timedOut(err error, timeout time.Duration) error {
	return fmt.Errorf("%w: it had %s, by statement_timeout or read_timeout; a lock or a large table may hold it up", err, timeout.Round(time.Millisecond))
}

type rowSet interface {
	scanner
	Next() bool
	Err() error
}

func eachRow(rows rowSet, each func(scanner) error) error {
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
