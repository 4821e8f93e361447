package sqlread

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/spillway/spillway/internal/base/dburl"
)

// sqliteFile is a SQLite database. Each read opens it anew, so one that was replaced
// or deleted is noticed, and nothing is held between reads.
type sqliteFile struct {
	path string
	// lockTimeout is the timeout of a read for which writers must wait.
	lockTimeout time.Duration
}

func openSQLite(url string, lockTimeout time.Duration) (engine, error) {
	path, err := dburl.SQLite(url)
	// With the usual locks, closing the file for one read would drop the lock of another. Only Linux has these.
	_, _ = sqlite.OFDLocking(true)
	return sqliteFile{path, lockTimeout}, err
}

func (sqliteFile) Close() error { return nil }

func (sqliteFile) check(system System) error {
	if system.Schema != "" {
		return errors.New("schema is set, but SQLite has no schemas: leave it out")
	}
	_, err := loadZone(system.TimeZone)
	return errors.Join(err, checkNames(system, "SQLite", 255))
}

// unlockedTries is how often a file at rest is read before SQLite's own locking is relied on.
const unlockedTries = 3

// view reads a file that is at rest as it stands, and then checks that it has not changed.
// An ordinary reader would create a write-ahead log beside it, which may then not
// be the application's to write. Without such a log, it would make writers wait.
func (f sqliteFile) view(ctx context.Context, timeout time.Duration, read func(session) error) error {
	for try := 0; ; try++ {
		before, err := statFile(f.path)
		if err != nil {
			return err
		}
		if !before.atRest || try == unlockedTries {
			if !before.hasLog {
				timeout = f.lockTimeout
			}
			return f.read(ctx, before.path, "mode=ro", timeout, read)
		}
		err = f.read(ctx, before.path, "mode=ro&immutable=1", timeout, read)
		if errors.Is(err, context.DeadlineExceeded) || before.unchanged() {
			return err
		}
	}
}

func (f sqliteFile) read(ctx context.Context, path, options string, timeout time.Duration, read func(session) error) error {
	timeout = within(ctx, timeout)
	// Without _dqs=0, SQLite takes a quoted name that it does not know for a string.
	options += fmt.Sprintf("&_dqs=0&_error_rc=1&_pragma=temp_store(memory)&_busy_timeout=%d", timeout.Milliseconds())
	connector, err := sqlite.NewConnector((&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer func() { _ = db.Close() }()
	tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err == nil {
		defer func() { _ = tx.Rollback() }()
		err = read(plainSession{flavor: f, tx: tx, now: time.Now(), timeout: timeout})
	}
	return f.explain(err, timeout)
}

// dialect takes times to be text as Rails writes it, which sorts by time.
func (sqliteFile) dialect(local time.Time) Dialect {
	return Dialect{
		sortsToGroup: true,
		add:          `datetime(%s, '%+.3f seconds', 'subsec')`,
		between:      `(unixepoch(%[2]s, 'subsec') - unixepoch(%[1]s, 'subsec'))`,
		greatest:     `max(%s)`,
		text:         `CAST(%s AS TEXT)`,
		exact:        `%s COLLATE BINARY`,
		deviation:    `sqrt(max(0, avg(%[1]s * %[1]s) - avg(%[1]s) * avg(%[1]s)))`,
		rows:         namedRows,
		distinct: `WITH RECURSIVE hop (found) AS (SELECT min(%[2]s) FROM %[1]s
			UNION ALL SELECT (SELECT min(%[2]s) FROM %[1]s WHERE %[2]s > found) FROM hop WHERE found IS NOT NULL LIMIT %[3]d)
			SELECT found, false FROM hop`,
		findSystems: `SELECT 'kind ' || kind FROM (` + portableSystems + `) JOIN pragma_table_info(tab) ON name = col ORDER BY 1`,
	}.at(local, `'%s'`)
}

func (sqliteFile) quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (sqliteFile) indexes(tables int) string {
	return `SELECT t.name, group_concat(coalesce(c.name, ''), ', ' ORDER BY c.seqno)
		FROM sqlite_schema t, pragma_index_list(t.name) i, pragma_index_info(i.name) c
		WHERE ? = '' AND t.name IN (` + placeholders(tables) + `) AND NOT i.partial GROUP BY i.name`
}

// bounded has all the work done before the first row, as only that can be interrupted.
func (sqliteFile) bounded() string {
	return `WITH spillway_rows AS MATERIALIZED (SELECT * FROM (%s) LIMIT %d) SELECT * FROM spillway_rows`
}

func (sqliteFile) typeOf(*sql.ColumnType) Type { return Untyped }

func (sqliteFile) missing(err error) bool {
	return err != nil && strings.Contains(err.Error(), "no such table")
}

func (sqliteFile) denied(error) bool { return false }

// aboutStatement matches the errors of SQLite that speak of the statement, not of data.
var aboutStatement = regexp.MustCompile(`SQL logic error: (no such |near "|incomplete input|unrecognized token|ambiguous column|` +
	`misuse of|wrong number of arguments|aggregate functions|malformed JSON|integer overflow)`)

// explain adds the fix to an error, and withholds any message that may quote a row.
func (f sqliteFile) explain(err error, timeout time.Duration) error {
	var code int
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff // The rest is detail.
	}
	switch {
	case code == codes.SQLITE_BUSY, code == codes.SQLITE_INTERRUPT, errors.Is(err, context.DeadlineExceeded):
		return timedOut(err, timeout)
	case code == codes.SQLITE_CANTOPEN, code == codes.SQLITE_READONLY:
		return fmt.Errorf("read %s: %w: this user must be able to read that file, and those beside it that end in -wal and -shm", f.path, err)
	case code == codes.SQLITE_ERROR && !aboutStatement.MatchString(err.Error()):
		return errors.New("the query failed with a message that may quote a job; run it in sqlite3 to see that")
	case code > codes.SQLITE_ERROR:
		return fmt.Errorf("read %s: %w", f.path, err)
	}
	return err
}
