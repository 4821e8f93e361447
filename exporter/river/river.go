// Package river measures River, the job queue for Go.
package river

import (
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/pgread"
)

// Config is the settings of a source of kind river.
type Config struct {
	// URL is the database's postgres:// URL.
	URL string `yaml:"url"`
	// Schema holds the tables. The default is the role's search_path.
	Schema string `yaml:"schema"`
	// StatementTimeout bounds each query. The default is 5 seconds.
	StatementTimeout time.Duration `yaml:"statement_timeout"`
}

const (
	jobsTable   = "river_job"
	queuesTable = "river_queue"
)

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	return pgread.New(pgread.System{
		Kind: "river", URL: cfg.URL, Schema: cfg.Schema, StatementTimeout: cfg.StatementTimeout,
		Needs: []pgread.Need{
			{Table: jobsTable, Columns: []string{"queue", "state", "created_at", "scheduled_at", "attempted_at"}},
			{Table: queuesTable, Columns: []string{"name", "paused_at"}, Optional: true},
		},
		Plan: plan,
	})
}

func plan(tables map[string]pgread.Table) pgread.Plan {
	jobs := tables[jobsTable]
	// A short retry is stored as available, with a time in the future.
	due := `, greatest(scheduled_at, created_at) FROM ` + jobs.String() + ` WHERE scheduled_at <= now()`
	p := pgread.Plan{
		Jobs: []string{
			`SELECT queue, ` + pgread.Ready + due + ` AND state = 'available'`,
			`SELECT queue, ` + pgread.Overdue + due + ` AND state IN ('scheduled', 'retryable')`,
			`SELECT queue, ` + pgread.Running + `, attempted_at FROM ` + jobs.String() + ` WHERE state = 'running'`,
		},
		// The registry has only queues that a worker has served.
		Queues: []string{jobs.Distinct("state", "queue")},
	}
	if queues := tables[queuesTable]; queues.Exists() {
		p.Queues = append(p.Queues, `SELECT name, paused_at IS NOT NULL FROM `+queues.String())
	}
	return p
}
