package sqlread

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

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

// run sends all queries in one round trip, and measures into set. If that keeps
// only the watched queues, no limit applies to the others, which pass by unkept.
func (p Plan) run(ctx context.Context, tx pgx.Tx, set *queueset.Set) (exporter.Snapshot, error) {
	var (
		batch     pgx.Batch
		processes []process
		queues    = collector{set, p.Hidden}
	)
	limit, lists := fmt.Sprint(maxGroups), append([]string{p.AllQueues}, p.Queues...)
	if set.Partial() {
		limit, lists = "ALL", p.Queues
	}
	// The planner takes a computed state for one of many, and would sort the backlog on disk.
	batch.Queue("SET LOCAL enable_sort = off")
	for _, sql := range lists {
		if sql != "" {
			batch.Queue(fmt.Sprintf(`
				SELECT name::text, bool_or(paused) FROM (%s) queues (name, paused)
				WHERE name <> '' GROUP BY name LIMIT %s`, sql, limit)).Query(queues.addNames)
		}
	}
	if p.DeadLetter != "" {
		batch.Queue(fmt.Sprintf(`
			SELECT name::text FROM (%s) queues (name) WHERE name <> '' GROUP BY name LIMIT %s`, p.DeadLetter, limit)).Query(queues.addDeadLetter)
	}
	for _, sql := range p.Jobs {
		// Jobs without a queue are in "default". Naming them after the grouping is cheaper.
		batch.Queue(fmt.Sprintf(`
			SELECT coalesce(nullif(queue, ''), 'default'), state::text, count(*), extract(epoch FROM now() - min(since))::float8
			FROM (%s) jobs (queue, state, since) GROUP BY queue, state LIMIT %s`, sql, limit)).Query(queues.addJobs)
	}
	if p.Workers != "" {
		batch.Queue(`
			SELECT coalesce(host, ''), coalesce(pid, ''), account, held
			FROM (` + p.Workers + `) processes (host, pid, account, held)`).Query(func(rows pgx.Rows) (err error) {
			processes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[process])
			return err
		})
	}
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return exporter.Snapshot{}, err
	}

	sorted, err := set.Sorted()
	s := exporter.Snapshot{Queues: sorted, RunningKnown: true}
	if p.Workers != "" {
		s.Workers, s.WorkersKnown = p.workers(processes, set.Names())
	}
	return s, err
}

// A collector adds rows to the queues that are not hidden.
type collector struct {
	set    *queueset.Set
	hidden []string
}

func isHidden(queue string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(queue, prefix) })
}

// each scans every row into a queue's name and dest, and calls add with the queue.
func (c collector) each(rows pgx.Rows, add func(*exporter.Queue), dest ...any) error {
	var name string
	_, err := pgx.ForEachRow(rows, append([]any{&name}, dest...), func() error {
		if !isHidden(name, c.hidden) {
			add(c.set.Get(name))
		}
		return c.set.Err()
	})
	return err
}

func (c collector) addDeadLetter(rows pgx.Rows) error {
	return c.each(rows, func(q *exporter.Queue) { q.DeadLetter = true })
}

func (c collector) addNames(rows pgx.Rows) error {
	var paused bool
	return c.each(rows, func(q *exporter.Queue) { q.Paused = q.Paused || paused }, &paused)
}

func (c collector) addJobs(rows pgx.Rows) error {
	var (
		state   string
		jobs    int64
		seconds *float64
	)
	return c.each(rows, func(q *exporter.Queue) {
		var age time.Duration
		if seconds != nil {
			age = Seconds(*seconds)
		}
		switch state {
		case Ready:
			q.Jobs, q.Latency = q.Jobs+jobs, max(q.Latency, age)
			q.LatencyUnknown = q.LatencyUnknown || seconds == nil
		case Overdue:
			q.OverdueJobs, q.Overdue = q.OverdueJobs+jobs, max(q.Overdue, age)
		case Abandoned:
			q.OverdueJobs += jobs
		case Running:
			q.RunningJobs, q.LongestRunning = q.RunningJobs+jobs, max(q.LongestRunning, age)
		}
	}, &state, &jobs, &seconds)
}

// Seconds converts an age, and stops short of the 292 years at which a Duration overflows.
func Seconds(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, 0), 9e9) * float64(time.Second))
}
