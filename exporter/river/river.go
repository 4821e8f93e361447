// Package river measures River, the job queue for Go.
package river

import (
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqlread"
)

// Config is the settings of a source of kind river.
type Config struct {
	// URL is the database's postgres:// URL.
	URL string `yaml:"url"`
	// Schema holds the tables. The default is the role's search_path.
	Schema string `yaml:"schema"`
	// RescueAfter is the client's RescueStuckJobsAfter, or the longest job's
	// timeout if that is more: how long a job can count as running. The default is 1 hour.
	RescueAfter time.Duration `yaml:"rescue_after"`
	// StatementTimeout bounds each query. The default is 5 seconds.
	StatementTimeout time.Duration `yaml:"statement_timeout"`
}

const (
	jobsTable   = "river_job"
	queuesTable = "river_queue"
	leaderTable = "river_leader"
)

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	rescueAfter, err := sqlread.RescueAfter(cfg.RescueAfter)
	if err != nil {
		return nil, err
	}
	return sqlread.New(sqlread.System{
		Kind: "river", URL: cfg.URL, Schema: cfg.Schema, StatementTimeout: cfg.StatementTimeout,
		Needs: []sqlread.Need{
			{Table: jobsTable, Columns: []string{"queue", "state", "created_at", "scheduled_at", "attempted_at"}},
			{Table: queuesTable, Columns: []string{"name", "paused_at"}, Optional: true},
			{Table: leaderTable, Columns: []string{"expires_at"}, Extra: true},
		},
		Plan: func(tables map[string]sqlread.Table) sqlread.Plan { return plan(tables, rescueAfter) },
	})
}

func plan(tables map[string]sqlread.Table, rescueAfter time.Duration) sqlread.Plan {
	jobs := tables[jobsTable]
	// A short retry is stored as available, with a time in the future.
	due := `, greatest(scheduled_at, created_at) FROM ` + jobs.String() + ` WHERE scheduled_at <= now()`
	started := sqlread.RunningUnless(sqlread.AwaitsRescue("attempted_at", rescueAfter, tables[leaderTable]))
	p := sqlread.Plan{
		Jobs: []string{
			`SELECT queue, ` + sqlread.Ready + due + ` AND state = 'available'`,
			`SELECT queue, ` + sqlread.Overdue + due + ` AND state IN ('scheduled', 'retryable')`,
			`SELECT queue, ` + started + `, attempted_at FROM ` + jobs.String() + ` WHERE state = 'running'`,
		},
		Scheduled: sqlread.Schedule{
			Table: jobs, Queue: "queue", Due: "scheduled_at", Zoned: true,
			Where: `state IN ('available', 'scheduled', 'retryable')`, Leading: []string{"state", "queue", "priority"},
		},
		// The registry has only queues that a worker has served.
		AllQueues: jobs.Distinct("state", "queue"),
	}
	if queues := tables[queuesTable]; queues.Exists() {
		p.Queues = append(p.Queues, `SELECT name, paused_at IS NOT NULL FROM `+queues.String())
	}
	return p
}
