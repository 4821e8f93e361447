// Package oban measures Oban, the job queue for Elixir.
package oban

import (
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqlread"
	"github.com/spillway/spillway/internal/base/drain"
)

// Config is the settings of a source of kind oban.
type Config struct {
	// URL is the database's postgres:// URL.
	URL string `yaml:"url"`
	// Schema is Oban's prefix. The default is the role's search_path.
	Schema string `yaml:"schema"`
	// RescueAfter is the Lifeline plugin's setting of that name: how long a job
	// can count as running. The default is 1 hour.
	RescueAfter time.Duration `yaml:"rescue_after"`
	// StatementTimeout bounds each query. The default is 5 seconds.
	StatementTimeout time.Duration `yaml:"statement_timeout"`
}

const (
	jobsTable      = "oban_jobs"
	peersTable     = "oban_peers"
	producersTable = "oban_producers" // Of Oban Pro.
)

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	rescueAfter, err := sqlread.RescueAfter(cfg.RescueAfter)
	if err != nil {
		return nil, err
	}
	return sqlread.New(sqlread.System{
		Kind: "oban", URL: cfg.URL, Schema: cfg.Schema, StatementTimeout: cfg.StatementTimeout,
		Needs: []sqlread.Need{
			{Table: jobsTable, Columns: []string{"queue", "state", "attempt", "max_attempts", "inserted_at", "scheduled_at", "attempted_at"}},
			{Table: peersTable, Columns: []string{"expires_at"}, Extra: true},
			{Table: producersTable, Columns: []string{"uuid", "updated_at"}, Extra: true},
		},
		Plan:  func(tables map[string]sqlread.Table) sqlread.Plan { return plan(tables, rescueAfter) },
		Drain: func(db sqlread.Database) drain.System { return drainer{db, rescueAfter} },
	})
}

func plan(tables map[string]sqlread.Table, rescueAfter time.Duration) sqlread.Plan {
	jobs := tables[jobsTable]
	waiting := `, greatest(scheduled_at, inserted_at) FROM ` + jobs.String() + ` WHERE attempt < max_attempts`
	return sqlread.Plan{
		Jobs: []string{
			// Oban takes an available job whatever its scheduled_at.
			`SELECT queue, ` + sqlread.Ready + waiting + ` AND state = 'available'`,
			`SELECT queue, ` + sqlread.Overdue + waiting + ` AND state IN ('scheduled', 'retryable') AND scheduled_at <= localtimestamp`,
			`SELECT queue, ` + sqlread.RunningUnless(orphaned(tables, rescueAfter)) + `, attempted_at FROM ` + jobs.String() + ` WHERE state = 'executing'`,
		},
		Scheduled: sqlread.Schedule{
			Table: jobs, Queue: "queue", Due: "scheduled_at",
			Where: `state IN ('scheduled', 'retryable') AND attempt < max_attempts`, Leading: []string{"state", "queue", "priority"},
		},
		AllQueues: jobs.Distinct("state", "queue"),
	}
}

// orphaned is true of an executing job whose node is gone. Oban Pro gives each
// node's queue a heartbeat, which settles that however long the job has run.
func orphaned(tables map[string]sqlread.Table, rescueAfter time.Duration) string {
	otherwise := sqlread.AwaitsRescue("attempted_at", rescueAfter, tables[peersTable])
	producers := tables[producersTable]
	if !producers.Exists() || !tables[jobsTable].Has("attempted_by") {
		return otherwise
	}
	return `CASE WHEN EXISTS (SELECT FROM ` + producers.String() + `)
		THEN NOT attempted_by::text[] && ARRAY(SELECT uuid::text FROM ` + producers.String() + ` WHERE updated_at > localtimestamp - interval '90 seconds')
		ELSE ` + otherwise + ` END`
}
