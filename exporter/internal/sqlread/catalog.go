package sqlread

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/base/kind"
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
	// SQL is the dialect of its database.
	SQL Dialect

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
		column = "NULL"
	}
	return fmt.Sprintf(t.SQL.text, column)
}

// Distinct returns a Plan.AllQueues query for every queue that has a row in the
// table. The queue is the last of the columns. It hops along an index that
// starts with them, one probe a value. Without such an index it returns "".
// Only PostgreSQL can hop along several columns.
func (t Table) Distinct(columns ...string) string {
	if !t.indexed(columns) {
		return ""
	}
	queue := columns[len(columns)-1]
	if t.SQL.postgres {
		return `SELECT ` + queue + `, false FROM (` + t.hops(columns) + `) hops`
	}
	return fmt.Sprintf(t.SQL.distinct, t, queue, maxGroups)
}

// indexed reports whether an index starts with the columns.
func (t Table) indexed(columns []string) bool {
	return slices.ContainsFunc(t.indexes, func(index string) bool { return strings.HasPrefix(index, strings.Join(columns, ", ")+", ") })
}

// describe looks the tables up on every read, as a deploy may migrate them.
func (s *source) describe(ctx context.Context, tx session) (map[string]Table, error) {
	tables, err := tx.describe(ctx, s.System)
	if err != nil {
		return nil, err
	}
	for _, need := range s.Needs {
		t := tables[need.Table]
		if s.UnixTimes {
			t.SQL = t.SQL.withUnixTimes()
		}
		missing := t.lacks(need.Columns)
		switch {
		case need.Extra && len(missing) > 0:
			t.columns = nil
		case !t.Exists() && !need.Optional:
			return nil, s.absent(ctx, tx, t.SQL, fmt.Sprintf("the table %s does not exist", t))
		case t.Exists() && len(missing) > 0:
			return nil, s.absent(ctx, tx, t.SQL, fmt.Sprintf("the table %s is not one of kind %s, as it has no column %s", t, s.Kind, strings.Join(missing, ", ")))
		}
		tables[need.Table] = t
	}
	return tables, nil
}

// absent adds to a fault what the database holds in place of the configured system.
func (s *source) absent(ctx context.Context, tx session, d Dialect, fault string) error {
	var found []string
	err := tx.run(ctx, statement{d.findSystems, func(row scanner) error {
		found = append(found, "")
		return row.Scan(&found[len(found)-1])
	}})
	if err != nil {
		found = nil
	}
	absent := &kind.AbsentError{Err: errors.New(fault + "; " + s.advice(found, d))}
	for _, system := range found {
		if schema, own := strings.CutPrefix(system, "kind "+s.Kind+` in schema "`); own && d.postgres {
			absent.Instead = append(absent.Instead, kind.Literal("schema", strings.TrimSuffix(schema, `"`)))
		}
	}
	return absent
}

func (s *source) advice(found []string, d Dialect) string {
	if len(found) == 0 {
		return "check kind, schema and the database in url, and that the migrations of " + s.Kind + " have run"
	}
	has := "this database has jobs of " + strings.Join(found, " and of ")
	if !d.postgres {
		return has + ": check kind and the database in url, and that all migrations have run"
	}
	return has + ": check kind and schema, that this role has USAGE on the schema, and that all migrations have run"
}

// portableSystems is a query for the kind, a table and a column of each system that runs on any database.
const portableSystems = `SELECT 'delayed_job' AS kind, 'delayed_jobs' AS tab, 'run_at' AS col
	UNION ALL SELECT 'laravel', 'jobs', 'available_at'
	UNION ALL SELECT 'solid_queue', 'solid_queue_ready_executions', 'job_id'`

func checkNames(system System, database string, longest int) error {
	names := map[string]string{system.Schema: "schema"}
	for _, need := range system.Needs {
		names[need.Table] = "table"
	}
	for name, key := range names {
		if len(name) > longest || strings.ContainsRune(name, 0) {
			return fmt.Errorf("%s %q is no %s name: want at most %d bytes, none of them NUL", key, name, database, longest)
		}
	}
	return nil
}
