package pgread

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spillway/spillway/exporter"
)

// The states of a job, as SQL. A job that is Idle only makes its queue known.
const (
	Idle    = "0"
	Ready   = "1"
	Overdue = "2"
	Running = "3"
)

// maxGroups bounds the rows of one query. No system has ten states, so a query
// that reaches it has seen more than exporter.MaxQueues queues.
const maxGroups = 10 * exporter.MaxQueues

// A Plan is the queries that measure a system. Empty ones are skipped.
type Plan struct {
	// Jobs return a row for each job: its queue, its state, and the time at
	// which it entered that state.
	Jobs []string
	// Queues return the name of a queue, and whether it is paused.
	Queues []string
	// Hidden lists prefixes of queues that are not the application's.
	Hidden []string
	// Workers returns a row for each live process: its host and its process id
	// as text, its own account of itself as JSON, and the number of jobs it holds.
	Workers string
	// Pools reads that account, or reports that it cannot.
	Pools func(account []byte) (pools []Pool, ok bool)
}

// run sends all queries in one round trip.
func (p Plan) run(ctx context.Context, tx pgx.Tx) (exporter.Snapshot, error) {
	var (
		batch     pgx.Batch
		processes []process
		queues    = queueSet{}
	)
	// The planner takes a computed state for one of many, and would sort the backlog on disk.
	batch.Queue("SET LOCAL enable_sort = off")
	for _, sql := range p.Queues {
		if sql != "" {
			batch.Queue(fmt.Sprintf(`
				SELECT name::text, bool_or(paused) FROM (%s) queues (name, paused)
				WHERE name <> '' GROUP BY name LIMIT %d`, sql, exporter.MaxQueues+1)).Query(queues.addNames)
		}
	}
	for _, sql := range p.Jobs {
		// Jobs without a queue are in "default". Naming them after the grouping is cheaper.
		batch.Queue(fmt.Sprintf(`
			SELECT coalesce(nullif(queue, ''), 'default'), state::text, count(*), extract(epoch FROM now() - min(since))::float8
			FROM (%s) jobs (queue, state, since) GROUP BY queue, state LIMIT %d`, sql, maxGroups)).Query(queues.addJobs)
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

	s := exporter.Snapshot{RunningKnown: true}
	names := slices.Sorted(maps.Keys(queues))
	for _, prefix := range p.Hidden {
		names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	for _, name := range names {
		s.Queues = append(s.Queues, *queues[name])
	}
	if p.Workers != "" {
		s.Workers, s.WorkersKnown = p.workers(processes, names)
	}
	return s, nil
}

type queueSet map[string]*exporter.Queue

// each scans every row into a queue's name and dest, and calls add with the queue.
func (s queueSet) each(rows pgx.Rows, add func(*exporter.Queue), dest ...any) error {
	var name string
	_, err := pgx.ForEachRow(rows, append([]any{&name}, dest...), func() error {
		if s[name] == nil {
			if len(s) == exporter.MaxQueues {
				return exporter.ErrTooManyQueues
			}
			s[name] = &exporter.Queue{Name: name}
		}
		add(s[name])
		return nil
	})
	return err
}

func (s queueSet) addNames(rows pgx.Rows) error {
	var paused bool
	return s.each(rows, func(q *exporter.Queue) { q.Paused = q.Paused || paused }, &paused)
}

func (s queueSet) addJobs(rows pgx.Rows) error {
	var (
		state   string
		jobs    int64
		seconds *float64
	)
	return s.each(rows, func(q *exporter.Queue) {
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
		case Running:
			q.RunningJobs, q.LongestRunning = q.RunningJobs+jobs, max(q.LongestRunning, age)
		}
	}, &state, &jobs, &seconds)
}

// Seconds converts an age, and stops short of the 292 years at which a Duration overflows.
func Seconds(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, 0), 9e9) * float64(time.Second))
}
