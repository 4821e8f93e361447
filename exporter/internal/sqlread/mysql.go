package sqlread

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/spillway/spillway/internal/base/dburl"
)

// mySQL is MySQL or MariaDB.
type mySQL struct{ *sql.DB }

func openMySQL(url string, timeout time.Duration) (engine, error) {
	cfg, err := dburl.MySQL(url)
	if err != nil {
		return nil, err
	}
	cfg.ParseTime, cfg.InterpolateParams, cfg.Logger = true, true, &mysql.NopLogger{}
	cfg.Timeout, cfg.ConnectionAttributes = 10*time.Second, "program_name:spillway"
	cfg.ReadTimeout = timeout + cfg.Timeout // A server that is silent for longer has gone.
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(2)
	db.SetConnMaxIdleTime(30 * time.Second) // Within wait_timeout.
	db.SetConnMaxLifetime(time.Hour)        // After a failover, the host's name may stand for another server.
	return mySQL{db}, nil
}

func (mySQL) check(system System) error {
	_, err := loadZone(system.TimeZone)
	return errors.Join(err, checkNames(system, "MySQL", 64))
}

// mysqlSettings has each server's own name for the timeout, in a comment that only that
// server runs. wait_timeout keeps a reader that lost its network from holding up a
// migration, and sql_select_limit could otherwise drop rows without a word.
//
// The time zone stays the server's, as it does for Rails, so a TIMESTAMP reads as it was written.
const mysqlSettings = `SET SESSION wait_timeout = 60, sql_select_limit = 18446744073709551615, lock_wait_timeout = %.0f
	/*M! , max_statement_time = %.3f */ /*!50708 , max_execution_time = %d */`

func (m mySQL) view(ctx context.Context, timeout time.Duration, read func(session) error) error {
	tx, err := m.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return fmt.Errorf("connect to MySQL: %w", dburl.ExplainMySQL(err))
	}
	defer func() { go func() { _ = tx.Rollback() }() }() // It heeds no context, so the read must not wait for it.

	timeout = within(ctx, timeout)
	s := plainSession{flavor: m, tx: tx}
	var readOnly string
	_, err = tx.ExecContext(ctx, fmt.Sprintf(mysqlSettings, math.Ceil(timeout.Seconds()), timeout.Seconds(), timeout.Milliseconds()))
	if err == nil {
		err = tx.QueryRowContext(ctx, `SELECT utc_timestamp(6), @@read_only`).Scan(&s.now, &readOnly)
	}
	if err != nil {
		return fmt.Errorf("begin a read-only transaction: %w", err)
	}
	if readOnly != "0" && readOnly != "OFF" {
		if err := checkReplica(ctx, s); err != nil {
			return err
		}
	}
	return m.explain(read(s), timeout)
}

func (mySQL) dialect(local time.Time) Dialect {
	return Dialect{
		add:       `(%s + INTERVAL %.3f SECOND)`,
		between:   `(timestampdiff(MICROSECOND, %s, %s) / 1e6)`,
		greatest:  `greatest(%s)`,
		text:      `CAST(%s AS CHAR)`,
		exact:     `CONVERT(%s USING utf8mb4) COLLATE utf8mb4_bin`,
		deviation: `stddev_pop(%s)`,
		rows:      namedRows,
		distinct:  `SELECT DISTINCT %[2]s, false FROM %[1]s LIMIT %[3]d`, // The server hops by itself.
		caseless:  `SELECT coalesce(max(%[2]s), 'a') = 'A' FROM %[1]s WHERE false`,
		findSystems: `SELECT concat('kind ', kind, ' in schema "', table_schema, '"') FROM (` + portableSystems + `) known
			JOIN information_schema.columns ON table_name = tab AND column_name = col
			WHERE table_schema = database() ORDER BY 1 LIMIT 5`,
	}.at(local, `TIMESTAMP '%s'`)
}

func (mySQL) quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (mySQL) indexes(tables int) string {
	return `SELECT table_name, group_concat(coalesce(column_name, '') ORDER BY seq_in_index SEPARATOR ', ')
		FROM information_schema.statistics
		WHERE table_schema = coalesce(nullif(?, ''), database()) AND table_name IN (` + placeholders(tables) + `)
		GROUP BY table_name, index_name`
}

func (mySQL) bounded() string { return `SELECT * FROM (%s) spillway_rows LIMIT %d` }

func (mySQL) typeOf(column *sql.ColumnType) Type {
	switch name := column.DatabaseTypeName(); {
	case strings.HasSuffix(name, "INT") && name != "POINT":
		return Flag
	case name == "DECIMAL", name == "FLOAT", name == "DOUBLE":
		return Number
	case name == "TIME":
		return Duration
	case name == "JSON", strings.HasSuffix(name, "BLOB"):
		return Document
	}
	return Other
}

func hasNumber(err error, numbers ...uint16) bool {
	server, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, server.Number)
}

func (mySQL) missing(err error) bool { return hasNumber(err, 1146, 1049) } // No such table, or database.

func (mySQL) denied(err error) bool { return hasNumber(err, 1044, 1142, 1143) } // To a database, table or column.

// explain adds the fix to a server's error, and withholds any message that may quote a row.
func (m mySQL) explain(err error, timeout time.Duration) error {
	server, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case !ok:
		return err
	case m.denied(err):
		return fmt.Errorf("%w: grant this user SELECT on the job tables", err)
	case hasNumber(err, 1205, 1969, 3024): // On a lock, in MariaDB, and in MySQL.
		return timedOut(err, timeout)
	case slices.Contains([]string{"08", "0A", "21", "25", "3D", "40", "42", "70"}, string(server.SQLState[:2])),
		hasNumber(err, 1052, 1111, 1267): // An ambiguous column, a misplaced aggregate, and mixed collations.
		return err // These speak of the statement or the server, not of data.
	}
	return fmt.Errorf("the query failed with MySQL's error %d (SQLSTATE %s), whose message may quote a job; run the query by hand to see it",
		server.Number, server.SQLState[:])
}
