package sqlread

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
)

// The states of a job, as SQL. A job that is Idle only makes its queue known.
const (
	Idle    = "0"
	Ready   = "1"
	Overdue = "2"
	Running = "3"
	// An Abandoned job waits for some worker's maintenance to recover it. It counts
	// as overdue, so that a pool at zero wakes. It adds no lateness, as more
	// workers would not recover it sooner.
	Abandoned = "4"
)

// maxGroups bounds the rows of one query. No system has ten states, so a query
// that reaches it has seen more than exporter.MaxQueues queues.
const maxGroups = 10 * exporter.MaxQueues

// A Plan is the queries that measure a system. Empty ones are skipped.
type Plan struct {
	// Jobs return a row for each job: its queue, its state, and the time at
	// which it entered that state.
	Jobs []string
	// Waiting is for a system that keeps its ready jobs in a table of their own.
	Waiting *Waiting
	// Scheduled finds the jobs that are not due yet. It is required.
	Scheduled Schedule
	// Queues return the name of a queue, and whether it is paused.
	Queues []string
	// AllQueues is like Queues, but only serves to list idle queues, at a cost for
	// each. It is skipped where there are too many.
	AllQueues string
	// DeadLetter returns the names of the queues that keep failed jobs.
	DeadLetter string
	// Hidden lists prefixes of queues that are not the application's.
	Hidden []string
	// Workers returns a row for each live process: its host and its process id
	// as text, its own account of itself as JSON, and the number of jobs it holds.
	Workers string
	// Pools reads that account, or reports that it cannot.
	Pools func(account []byte) (pools []Pool, ok bool)
}

// Waiting is a table in which each row is a ready job.
type Waiting struct {
	Table Table
	// Queue and Since are columns.
	Queue, Since string
}

// count is like Dialect.countJobs. An index on the queue groups the rows without a sort.
func (w Waiting) count(limit string) string {
	d := w.Table.SQL
	if !d.sortsToGroup || !w.Table.indexed([]string{w.Queue}) {
		return d.countJobs(`SELECT `+w.Queue+`, `+Ready+`, `+w.Since+` FROM `+w.Table.String(), limit)
	}
	return `SELECT ` + w.Queue + `, ` + Ready + `, count(*), ` + fmt.Sprintf(d.between, `min(`+w.Since+`)`, d.instant) +
		` FROM ` + w.Table.String() + ` GROUP BY ` + fmt.Sprintf(d.exact, w.Queue) + limit
}

func (p Plan) dialect() Dialect { return p.Scheduled.Table.SQL }

// run sends all queries together, and measures into set. If that keeps
// only the watched queues, no limit applies to the others, which pass by unkept.
func (p Plan) run(ctx context.Context, tx session, names naming, set *queueset.Set) (exporter.Snapshot, error) {
	var (
		d          = p.dialect()
		statements = slices.Clone(d.beforeRead)
		processes  []process
		queues     = collector{set, p.Hidden, names, d}
	)
	limit, lists := fmt.Sprint(` LIMIT `, maxGroups), append([]string{p.AllQueues}, p.Queues...)
	if set.Partial() {
		limit, lists = "", p.Queues
	}
	name := fmt.Sprintf(d.exact, "name")
	eachName := `WHERE name <> '' GROUP BY ` + name + limit
	for _, query := range lists {
		if query != "" {
			statements = append(statements, statement{d.over(name+`, count(CASE WHEN paused THEN 1 END)`, query, `name, paused`, eachName), queues.addName})
		}
	}
	if p.DeadLetter != "" {
		statements = append(statements, statement{d.over(name, p.DeadLetter, `name`, eachName), queues.addDeadLetter})
	}
	if p.Waiting != nil {
		statements = append(statements, statement{p.Waiting.count(limit), queues.addJobs})
	}
	for _, query := range p.Jobs {
		statements = append(statements, statement{d.countJobs(query, limit), queues.addJobs})
	}
	if p.Workers != "" {
		query := d.over(`coalesce(host, ''), coalesce(pid, ''), account, held`, p.Workers, `host, pid, account, held`, "")
		statements = append(statements, statement{query, func(row scanner) error {
			var proc process
			err := row.Scan(&proc.Host, &proc.PID, &proc.Account, &proc.Held)
			processes = append(processes, proc)
			return err
		}})
	}
	if err := tx.run(ctx, statements...); err != nil {
		return exporter.Snapshot{}, err
	}

	sorted, err := set.Sorted()
	s := exporter.Snapshot{Queues: sorted, RunningKnown: true}
	if p.Workers != "" {
		s.Workers, s.WorkersKnown = p.workers(processes, set.Names(), names)
	}
	return s, err
}

// countJobs returns a query whose rows have a queue, a state, a number of jobs, and the age of the oldest.
func (d Dialect) countJobs(jobs, limit string) string {
	const columns = `queue, state, since`
	if d.sortsToGroup { // The collector adds them up, in constant memory.
		return d.over(`queue, state, 1, `+fmt.Sprintf(d.between, "since", d.instant), jobs, columns, "")
	}
	queue := fmt.Sprintf(d.exact, "queue")
	results := queue + `, ` + fmt.Sprintf(d.text, "state") + `, count(*), ` + fmt.Sprintf(d.between, "min(since)", d.instant)
	return d.over(results, jobs, columns, `GROUP BY `+queue+`, state`+limit)
}

// A collector adds rows to the queues that are not hidden.
type collector struct {
	set     *queueset.Set
	hidden  []string
	names   naming
	dialect Dialect
}

func isHidden(queue string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(queue, prefix) })
}

// queue returns the named queue. What is written to a hidden one is dropped.
func (c collector) queue(name string) *exporter.Queue {
	if isHidden(name, c.hidden) {
		return &exporter.Queue{}
	}
	return c.set.Get(name)
}

func (c collector) addDeadLetter(row scanner) error {
	var name string
	if err := row.Scan(&name); err != nil {
		return err
	}
	c.queue(name).DeadLetter = true
	return c.set.Err()
}

func (c collector) addName(row scanner) error {
	var (
		name   string
		pauses int64
	)
	if err := row.Scan(&name, &pauses); err != nil {
		return err
	}
	q := c.queue(name)
	q.Paused = q.Paused || pauses > 0
	return c.set.Err()
}

func (c collector) addJobs(row scanner) error {
	var (
		name    sql.NullString
		state   string
		jobs    int64
		seconds sql.NullFloat64
	)
	if err := row.Scan(&name, &state, &jobs, &seconds); err != nil {
		return err
	}
	q, age := c.queue(c.names.of(name.String)), c.dialect.age(seconds.Float64)
	switch state {
	case Ready:
		q.Jobs, q.Latency = q.Jobs+jobs, max(q.Latency, age)
		q.LatencyUnknown = q.LatencyUnknown || !seconds.Valid
	case Overdue:
		q.OverdueJobs, q.Overdue = q.OverdueJobs+jobs, max(q.Overdue, age)
	case Abandoned:
		q.OverdueJobs += jobs
	case Running:
		q.RunningJobs, q.LongestRunning = q.RunningJobs+jobs, max(q.LongestRunning, age)
	}
	return c.set.Err()
}

// Seconds converts an age, and stops short of the 292 years at which a Duration overflows.
func Seconds(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, 0), 9e9) * float64(time.Second))
}
