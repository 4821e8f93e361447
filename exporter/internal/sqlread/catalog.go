package sqlread

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A Need is a table that a system reads, and the columns that all its versions have.
type Need struct {
	Table   string
	Columns []string
	// Optional tables are absent from some versions.
	Optional bool
	// An Extra table only refines a reading. It counts as absent if it lacks a
	// column, or if the role may not read all of it.
	Extra bool
}

// A Table is a table as the database has it now. One that is absent has no columns.
type Table struct {
	quoted  string
	columns []string
	indexes []string // The columns of each complete B-tree index, as "a, b, ".
}

// String returns the table's name, quoted for SQL.
func (t Table) String() string { return t.quoted }

// Exists reports whether the table is there.
func (t Table) Exists() bool { return len(t.columns) > 0 }

// Has reports whether the table has the column.
func (t Table) Has(column string) bool { return slices.Contains(t.columns, column) }

func (t Table) lacks(columns []string) []string {
	return slices.DeleteFunc(slices.Clone(columns), t.Has)
}

// Text returns SQL for the column as text, which is NULL if the table lacks it.
func (t Table) Text(column string) string {
	if !t.Has(column) {
		return "NULL::text"
	}
	return column + "::text"
}

// Distinct returns a Plan.AllQueues query for every queue that has a row in the
// table. The queue is the last of the columns. It hops along an index that
// starts with them, one probe a value. Without such an index it returns "".
func (t Table) Distinct(columns ...string) string {
	if !t.indexed(columns) {
		return ""
	}
	return `SELECT ` + columns[len(columns)-1] + `, false FROM (` + t.hops(columns) + `) hops`
}

// indexed reports whether an index starts with the columns.
func (t Table) indexed(columns []string) bool {
	return slices.ContainsFunc(t.indexes, func(index string) bool { return strings.HasPrefix(index, strings.Join(columns, ", ")+", ") })
}

// hops returns a query for the distinct values of columns that are indexed.
func (t Table) hops(columns []string) string {
	return fmt.Sprintf(`
		WITH RECURSIVE hop AS (
			(SELECT %[2]s FROM %[1]s ORDER BY %[2]s LIMIT 1)
			UNION ALL
			SELECT next.* FROM hop, LATERAL (
				SELECT %[2]s FROM %[1]s WHERE (%[2]s) > (hop.%[3]s) ORDER BY %[2]s LIMIT 1) next)
		SELECT * FROM hop LIMIT %[4]d`,
		t, strings.Join(columns, ", "), strings.Join(columns, ", hop."), maxGroups)
}

const describeTable = `
	SELECT
		ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped),
		ARRAY(SELECT (SELECT string_agg(pg_get_indexdef(indexrelid, n, true) || ', ', '' ORDER BY n)
		              FROM generate_series(1, indnkeyatts::int) n)
		      FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
		      WHERE indrelid = to_regclass($1) AND indisvalid AND indpred IS NULL AND amname = 'btree'),
		coalesce(has_table_privilege(to_regclass($1), 'SELECT') AND NOT row_security_active(to_regclass($1)), false)`

// describe looks the tables up on every read, as a deploy may migrate them.
func (s *source) describe(ctx context.Context, tx pgx.Tx) (map[string]Table, error) {
	tables := make(map[string]Table, len(s.Needs))
	var batch pgx.Batch
	batch.Queue("SELECT set_config('TimeZone', $1, true)", s.TimeZone)
	for _, need := range s.Needs {
		t := Table{quoted: pgx.Identifier{need.Table}.Sanitize()}
		if s.Schema != "" {
			t.quoted = pgx.Identifier{s.Schema, need.Table}.Sanitize()
		}
		batch.Queue(describeTable, t.quoted).QueryRow(func(row pgx.Row) error {
			var readable bool
			err := row.Scan(&t.columns, &t.indexes, &readable)
			if need.Extra && (!readable || len(t.lacks(need.Columns)) > 0) {
				t.columns = nil
			}
			tables[need.Table] = t
			return err
		})
	}
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		if state, ok := errors.AsType[sqlState](err); ok && state.SQLState() == "22023" {
			return nil, fmt.Errorf("time_zone %q is unknown to the server: want a name such as Europe/Berlin", s.TimeZone)
		}
		return nil, err
	}

	for _, need := range s.Needs {
		t := tables[need.Table]
		missing := t.lacks(need.Columns)
		switch {
		case !t.Exists() && !need.Optional && !need.Extra:
			return nil, fmt.Errorf("the table %s does not exist; %s", t, s.advice(ctx, tx))
		case t.Exists() && len(missing) > 0:
			return nil, fmt.Errorf("the table %s is not one of kind %s, as it has no column %s; %s",
				t, s.Kind, strings.Join(missing, ", "), s.advice(ctx, tx))
		}
	}
	return tables, nil
}

type sqlState interface {
	error
	SQLState() string
}

const findSystems = `
	SELECT format('kind %s in schema "%s"', kind, nspname)
	FROM (VALUES
		('delayed_job', 'delayed_jobs', 'run_at'), ('good_job', 'good_jobs', 'performed_at'),
		('oban', 'oban_jobs', 'inserted_at'), ('pg_boss', 'job', 'start_after'), ('pg_boss', 'job', 'startafter'),
		('river', 'river_job', 'finalized_at'), ('solid_queue', 'solid_queue_ready_executions', 'job_id')
	) known (kind, tab, col)
	JOIN pg_class ON relname = tab
	JOIN pg_namespace ON pg_namespace.oid = relnamespace
	JOIN pg_attribute ON attrelid = pg_class.oid AND attname = col
	ORDER BY 1 LIMIT 5`

// advice says what the database holds in place of the configured system.
func (s *source) advice(ctx context.Context, tx pgx.Tx) string {
	rows, _ := tx.Query(ctx, findSystems) // CollectRows returns the error.
	found, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(found) == 0 {
		return "check kind, schema and the database in url, and that the migrations of " + s.Kind + " have run"
	}
	return "this database has jobs of " + strings.Join(found, " and of ") +
		": check kind and schema, that this role has USAGE on the schema, and that all migrations have run"
}
