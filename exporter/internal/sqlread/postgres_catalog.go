package sqlread

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

func postgresDialect() Dialect {
	// The planner takes a computed state for one of many, and would sort the backlog on disk.
	noSort := statement{sql: "SET LOCAL enable_sort = off"}
	return Dialect{
		postgres: true,
		now:      `localtimestamp`, instant: `now()`, unix: `(SELECT date_part('epoch', now()))`,
		add:         `(%s + interval '%.3f seconds')`,
		between:     `date_part('epoch', %[2]s - %[1]s)`,
		greatest:    `greatest(%s)`,
		text:        `%s::text`,
		exact:       `%s`,
		deviation:   `stddev_pop(%s)`,
		rows:        `SELECT %s FROM (%s) spillway_rows (%s) %s`,
		findSystems: postgresSystems,
		beforeRead:  []statement{noSort},
		// Only a plain index scan stops at its limit, and at the horizon, whatever the statistics say.
		beforeLookAhead: []statement{noSort, {sql: "SET LOCAL enable_seqscan = off"}, {sql: "SET LOCAL enable_bitmapscan = off"}},
	}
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

func (s postgresSession) describe(ctx context.Context, system System) (map[string]Table, error) {
	tables := make(map[string]Table, len(system.Needs))
	var batch pgx.Batch
	batch.Queue("SELECT set_config('TimeZone', $1, true)", system.TimeZone)
	for _, need := range system.Needs {
		t := Table{SQL: postgresDialect(), quoted: pgx.Identifier{need.Table}.Sanitize()}
		if system.Schema != "" {
			t.quoted = pgx.Identifier{system.Schema, need.Table}.Sanitize()
		}
		batch.Queue(describeTable, t.quoted).QueryRow(func(row pgx.Row) error {
			var readable bool
			err := row.Scan(&t.columns, &t.indexes, &readable)
			if need.Extra && !readable {
				t.columns = nil
			}
			tables[need.Table] = t
			return err
		})
	}
	err := s.tx.SendBatch(ctx, &batch).Close()
	if state, ok := errors.AsType[sqlState](err); ok && state.SQLState() == "22023" {
		return nil, fmt.Errorf("time_zone %q is unknown to the server: want a name such as Europe/Berlin", system.TimeZone)
	}
	return tables, err
}

type sqlState interface {
	error
	SQLState() string
}

const postgresSystems = `
	SELECT format('kind %s in schema "%s"', kind, nspname)
	FROM (` + portableSystems + ` UNION ALL VALUES
		('good_job', 'good_jobs', 'performed_at'), ('oban', 'oban_jobs', 'inserted_at'),
		('pg_boss', 'job', 'start_after'), ('pg_boss', 'job', 'startafter'), ('river', 'river_job', 'finalized_at')
	) known
	JOIN pg_class ON relname = tab
	JOIN pg_namespace ON pg_namespace.oid = relnamespace
	JOIN pg_attribute ON attrelid = pg_class.oid AND attname = col
	ORDER BY 1 LIMIT 5`
