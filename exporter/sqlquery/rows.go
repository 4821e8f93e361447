package sqlquery

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/exporter/internal/sqlread"
	"github.com/spillway/spillway/exporter/internal/upcoming"
	"github.com/spillway/spillway/internal/base/glob"
)

const wantColumns = "want queue, jobs and latency, and optionally overdue_jobs, overdue, running_jobs, longest_running, paused, " +
	"upcoming_jobs, upcoming_in and upcoming_over"

// readQueues refuses whatever is not plainly a measurement. Its errors give a
// row's number and no value, as a mistaken query may have selected a payload.
func readQueues(result sqlread.Result, limit int, watched *glob.Selector) (exporter.Snapshot, error) {
	// The columns are checked even with no row, or a wrong query would read as idle.
	columns, err := findColumns(result.Columns)
	if err != nil {
		return exporter.Snapshot{}, err
	}
	queues := queueset.New(watched)
	rowOf := map[string]int{}
	var batches []exporter.Upcoming
	for n := 1; ; n++ {
		values, err := result.Next()
		if err != nil {
			return exporter.Snapshot{}, err
		}
		if values == nil {
			break
		}
		if n > limit {
			return exporter.Snapshot{}, exporter.ErrTooManyQueues
		}
		r := row{columns: columns, values: values}
		batch := r.upcoming()
		q, err := r.queue()
		if err != nil {
			return exporter.Snapshot{}, fmt.Errorf("row %d: %w", n, err)
		}
		if first := rowOf[q.Name]; first > 0 {
			return exporter.Snapshot{}, fmt.Errorf("rows %d and %d are duplicates of one queue: GROUP BY the queue alone", first, n)
		}
		*queues.Get(q.Name) = q
		if queues.Find(q.Name) != nil {
			rowOf[q.Name] = n
			if batch.Jobs > 0 && !q.Paused {
				batches = append(batches, batch)
			}
		}
	}
	_, runningKnown := columns["running_jobs"]
	sorted, err := queues.Sorted()
	// The set drops the unwatched queues once there are too many.
	batches = slices.DeleteFunc(batches, func(batch exporter.Upcoming) bool { return queues.Find(batch.Queue) == nil })
	return exporter.Snapshot{Queues: sorted, RunningKnown: runningKnown, Upcoming: batches}, err
}

type column struct {
	index    int
	interval bool
}

func findColumns(fields []sqlread.Column) (map[string]column, error) {
	columns := map[string]column{}
	for i, f := range fields {
		name := strings.ToLower(f.Name)
		if _, twice := columns[name]; twice {
			return nil, fmt.Errorf("it returns the column %s twice", name)
		}
		if err := checkType(name, f.Type); err != nil {
			return nil, err
		}
		columns[name] = column{i, f.Type == sqlread.Duration}
	}
	required := []string{"queue", "jobs", "latency"}
	if slices.ContainsFunc(slices.Collect(maps.Keys(columns)), func(name string) bool { return strings.HasPrefix(name, "upcoming_") }) {
		required = append(required, "upcoming_jobs", "upcoming_in") // Neither means anything alone.
	}
	for _, name := range required {
		if _, ok := columns[name]; !ok {
			return nil, fmt.Errorf("it returns no column %s: %s", name, wantColumns)
		}
	}
	return columns, nil
}

func checkType(name string, t sqlread.Type) error {
	number := t == sqlread.Number || t == sqlread.Flag
	var ok bool
	var want string
	switch name {
	case "queue": // An enum or an id makes a good name too.
		ok, want = t != sqlread.Document, "text"
	case "jobs", "overdue_jobs", "running_jobs", "upcoming_jobs":
		ok, want = number, "a number"
	case "latency", "overdue", "longest_running", "upcoming_in", "upcoming_over":
		ok, want = number || t == sqlread.Duration, "a number of seconds, or an interval"
	case "paused":
		ok, want = t == sqlread.Boolean || t == sqlread.Flag, "a boolean"
	default:
		return fmt.Errorf("it returns the unknown column %q: %s (name them with AS)", name, wantColumns)
	}
	if !ok && t != sqlread.Untyped {
		return fmt.Errorf("the column %s has the wrong type: want %s", name, want)
	}
	return nil
}

// A row holds values as text, and the first fault found in them.
type row struct {
	columns map[string]column
	values  [][]byte
	err     error
}

func (r *row) queue() (exporter.Queue, error) {
	q := exporter.Queue{
		Name:        r.text("queue"),
		Jobs:        r.count("jobs"),
		OverdueJobs: r.count("overdue_jobs"),
		RunningJobs: r.count("running_jobs"),
		Paused:      r.flag("paused"),
	}
	q.Latency = r.age("latency", "jobs")
	q.Overdue = r.age("overdue", "overdue_jobs")
	q.LongestRunning = r.age("longest_running", "running_jobs")
	if r.err == nil && q.Name == "" {
		return q, errors.New("queue is empty: want a name")
	}
	return q, r.err
}

// upcoming returns those of the row's scheduled jobs that fall due within the
// horizon, which may be none. A fault in them is left for queue to return.
func (r *row) upcoming() exporter.Upcoming {
	u := exporter.Upcoming{Queue: r.text("queue"), Jobs: r.count("upcoming_jobs")}
	u.In, u.Over = r.age("upcoming_in", "upcoming_jobs"), r.age("upcoming_over", "upcoming_jobs")
	switch left := upcoming.Horizon - u.In; {
	case left < 0:
		u.Jobs = 0
	case u.Over > left:
		u.Jobs, u.Over = int64(math.Round(float64(u.Jobs)*left.Seconds()/u.Over.Seconds())), left
	}
	return u
}

func (r *row) fail(name, fault string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s is %s", name, fault)
	}
}

// text returns "" for a column that the query leaves out.
func (r *row) text(name string) string {
	c, ok := r.columns[name]
	if !ok {
		return ""
	}
	if r.values[c.index] == nil {
		r.fail(name, "NULL: give it a value, as with coalesce")
	}
	return string(r.values[c.index])
}

func (r *row) flag(name string) bool {
	if _, ok := r.columns[name]; !ok {
		return false
	}
	set, err := strconv.ParseBool(r.text(name))
	if err != nil {
		r.fail(name, "not a boolean: want true, false, 1 or 0")
	}
	return set
}

func (r *row) number(name string) float64 {
	c, ok := r.columns[name]
	if !ok {
		return 0
	}
	n, err := parseNumber(r.text(name), c.interval)
	switch {
	case err != nil, math.IsNaN(n), n > 1<<53:
		r.fail(name, "not a finite number, or too large")
	case n < 0:
		r.fail(name, "negative: leave out jobs that are not due yet, or use greatest")
	}
	return n
}

func parseNumber(text string, interval bool) (float64, error) {
	if !interval {
		return strconv.ParseFloat(text, 64)
	}
	var v pgtype.Interval
	err := v.Scan(text)
	return (float64(v.Months)*30+float64(v.Days))*86400 + float64(v.Microseconds)/1e6, err
}

func (r *row) count(name string) int64 {
	n := r.number(name)
	if n != math.Trunc(n) {
		r.fail(name, "not a whole number")
	}
	return int64(n)
}

// age accepts NULL only where the row counts no such job, as min() of no rows gives that.
func (r *row) age(name, counted string) time.Duration {
	if c, ok := r.columns[name]; ok && r.values[c.index] == nil && r.text(counted) == "0" {
		return 0
	}
	return sqlread.Seconds(r.number(name))
}
