// Package oban measures Oban, the job queue for Elixir.
package oban

import (
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/pgread"
)

// Config is the settings of a source of kind oban.
type Config struct {
	// URL is the database's postgres:// URL.
	URL string `yaml:"url"`
	// Schema is Oban's prefix. The default is the role's search_path.
	Schema string `yaml:"schema"`
	// StatementTimeout bounds each query. The default is 5 seconds.
	StatementTimeout time.Duration `yaml:"statement_timeout"`
}

const jobsTable = "oban_jobs"

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	return pgread.New(pgread.System{
		Kind: "oban", URL: cfg.URL, Schema: cfg.Schema, StatementTimeout: cfg.StatementTimeout,
		Needs: []pgread.Need{{Table: jobsTable, Columns: []string{
			"queue", "state", "attempt", "max_attempts", "inserted_at", "scheduled_at", "attempted_at",
		}}},
		Plan: plan,
	})
}

func plan(tables map[string]pgread.Table) pgread.Plan {
	jobs := tables[jobsTable]
	waiting := `, greatest(scheduled_at, inserted_at) FROM ` + jobs.String() + ` WHERE attempt < max_attempts`
	return pgread.Plan{
		Jobs: []string{
			// Oban takes an available job whatever its scheduled_at.
			`SELECT queue, ` + pgread.Ready + waiting + ` AND state = 'available'`,
			`SELECT queue, ` + pgread.Overdue + waiting + ` AND state IN ('scheduled', 'retryable') AND scheduled_at <= localtimestamp`,
			`SELECT queue, ` + pgread.Running + `, attempted_at FROM ` + jobs.String() + ` WHERE state = 'executing'`,
		},
		Queues: []string{jobs.Distinct("state", "queue")},
	}
}
