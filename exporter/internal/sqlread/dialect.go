package sqlread

import (
	"fmt"
	"strings"
	"time"
)

// A Dialect writes the pieces of SQL in which databases differ. It serves one transaction.
type Dialect struct {
	// now is the present as the application stores it. instant is the same, but with
	// its time zone if the database has such a type, and unix is in seconds since 1970.
	now, instant, unix string
	// local is the present in the application's time zone, if the database does not know that zone.
	local time.Time

	// The following are formats.
	add       string // Of a time and seconds: the time that is so much later.
	between   string // Of two times: the seconds from the first to the second.
	greatest  string // Of a list of values: the greatest.
	text      string // Of a value: that as text.
	exact     string // Of a queue's name: that, compared by its bytes.
	deviation string // Of a number: the standard deviation within a group.
	rows      string // Of results, a query, names for its columns, and further clauses: see over.
	distinct  string // Of a table, an indexed column and a limit: a query for the column's values.
	caseless  string // Of a table and a column: a query for whether its collation ignores case. Optional.

	// findSystems is a query that describes each job system in the database.
	findSystems string
	// beforeRead and beforeLookAhead are statements that steer the planner.
	beforeRead, beforeLookAhead []statement
	// postgres says that it has lateral joins, and a greatest that passes over NULL.
	postgres bool
	// sortsToGroup says that GROUP BY takes memory or temporary files for every row.
	sortsToGroup bool
}

// namedRows is Dialect.rows where only a WITH can name the columns of a query.
const namedRows = `WITH spillway_rows (%[3]s) AS (%[2]s) SELECT %[1]s FROM spillway_rows %[4]s`

// Now returns SQL for the present, to compare with the application's times.
func (d Dialect) Now() string { return d.now }

// Ago returns SQL for the time so long before the present.
func (d Dialect) Ago(age time.Duration) string { return d.Add(d.now, -age) }

// Add returns SQL for the time that is so much later than another.
func (d Dialect) Add(sql string, later time.Duration) string {
	return fmt.Sprintf(d.add, sql, later.Seconds())
}

// Latest returns SQL for the latest of those times that are not NULL.
func (d Dialect) Latest(times ...string) string {
	all := strings.Join(times, ", ")
	if d.postgres {
		return fmt.Sprintf(d.greatest, all)
	}
	filled := make([]string, len(times))
	for i, sql := range times {
		filled[i] = `coalesce(` + sql + `, ` + all + `)`
	}
	return fmt.Sprintf(d.greatest, strings.Join(filled, ", "))
}

// over returns a query for results from the rows of another, whose columns it names.
func (d Dialect) over(results, query, columns, clauses string) string {
	return fmt.Sprintf(d.rows, results, query, columns, clauses)
}

// withUnixTimes returns the dialect for a system that stores seconds since 1970.
func (d Dialect) withUnixTimes() Dialect {
	d.now, d.instant, d.add, d.between = d.unix, d.unix, `(%s + %.3f)`, `(%[2]s - %[1]s)`
	return d
}

// at returns the dialect for a moment, which it writes into each query in the
// given format. So all of them use the same, as they would in PostgreSQL.
func (d Dialect) at(local time.Time, literal string) Dialect {
	d.local, d.now = local, fmt.Sprintf(literal, local.Format("2006-01-02 15:04:05.000000"))
	d.instant, d.unix = d.now, fmt.Sprintf("%.6f", float64(local.UnixMicro())/1e6)
	return d
}

// age converts the seconds between a stored time and the present. The clocks may have been changed in between.
func (d Dialect) age(seconds float64) time.Duration {
	age := Seconds(seconds)
	_, now := d.local.Zone()
	_, then := d.local.Add(-age).Zone()
	return max(0, age-time.Duration(now-then)*time.Second)
}
