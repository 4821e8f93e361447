// Package delayedjob measures Delayed Job with its Active Record backend.
package delayedjob

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqlread"
)

// Config is the settings of a source of kind delayed_job.
type Config struct {
	// URL is that of the database: PostgreSQL, MySQL or SQLite.
	URL string `yaml:"url"`
	// Schema holds the tables. The default is the role's search_path, or the database in the URL.
	Schema string `yaml:"schema"`
	// Table holds the jobs. The default is delayed_jobs.
	Table string `yaml:"table"`
	// MaxRunTime is the application's Delayed::Worker.max_run_time, after which
	// a locked job is ready again. The default is 4 hours.
	MaxRunTime time.Duration `yaml:"max_run_time"`
	// TimeZone is for an application that stores local times. The default is UTC.
	TimeZone string `yaml:"time_zone"`
	// StatementTimeout bounds each query. The default is 5 seconds or, for most reads of SQLite, none.
	StatementTimeout time.Duration `yaml:"statement_timeout"`
}

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	table := cmp.Or(cfg.Table, "delayed_jobs")
	maxRunTime := cmp.Or(cfg.MaxRunTime, 4*time.Hour)
	if maxRunTime < time.Second {
		return nil, fmt.Errorf("max_run_time is %s: want 1s or more", maxRunTime)
	}
	return sqlread.New(sqlread.System{
		Kind: "delayed_job", Portable: true,
		URL: cfg.URL, Schema: cfg.Schema, TimeZone: cfg.TimeZone, StatementTimeout: cfg.StatementTimeout,
		Needs: []sqlread.Need{{Table: table, Columns: []string{"queue", "created_at", "run_at", "locked_at", "failed_at"}}},
		Plan:  func(tables map[string]sqlread.Table) sqlread.Plan { return plan(tables[table], maxRunTime) },
	})
}

// plan reads the table once, as the gem's one index helps only with the jobs that are not due yet.
func plan(jobs sqlread.Table, maxRunTime time.Duration) sqlread.Plan {
	return sqlread.Lease{
		Table: jobs, Queue: "queue", Created: "created_at", Due: "run_at", Taken: "locked_at", For: maxRunTime,
		Where: `failed_at IS NULL`, Leading: []string{"priority"},
	}.Plan()
}
