// Package pgboss measures pg-boss, the job queue for Node.js, from version 9.
package pgboss

import (
	"cmp"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/pgread"
)

// Config is the settings of a source of kind pg_boss.
type Config struct {
	// URL is the database's postgres:// URL.
	URL string `yaml:"url"`
	// Schema holds the tables. The default is pgboss.
	Schema string `yaml:"schema"`
	// StatementTimeout bounds each query. The default is 5 seconds.
	StatementTimeout time.Duration `yaml:"statement_timeout"`
}

const (
	jobsTable   = "job"
	queuesTable = "queue"
)

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	return pgread.New(pgread.System{
		Kind: "pg_boss", URL: cfg.URL, Schema: cmp.Or(cfg.Schema, "pgboss"), StatementTimeout: cfg.StatementTimeout,
		Needs: []pgread.Need{
			{Table: jobsTable, Columns: []string{"name", "state", "priority", "data"}},
			{Table: queuesTable, Columns: []string{"name"}, Optional: true},
		},
		Plan: plan,
	})
}

func plan(tables map[string]pgread.Table) pgread.Plan {
	jobs := tables[jobsTable]
	due, created, started := "start_after", "created_on", "started_on"
	if jobs.Has("startafter") {
		due, created, started = "startafter", "createdon", "startedon"
	}
	// The terms on state and blocked are those of the partial indexes.
	ready := `state < 'active' AND ` + due + ` <= (SELECT now())`
	if jobs.Has("blocked") {
		ready += ` AND NOT blocked`
	}
	if jobs.Has("policy") {
		ready += ` AND ` + keyIsFree(jobs)
	}
	p := pgread.Plan{
		Jobs: []string{
			`SELECT name, ` + pgread.Ready + `, greatest(` + due + `, ` + created + `) FROM ` + jobs.String() + ` job WHERE ` + ready,
			`SELECT name, ` + pgread.Running + `, ` + started + ` FROM ` + jobs.String() + ` WHERE state = 'active'`,
		},
		// Its own maintenance, and the completion notices of version 9.
		Hidden: []string{"__pgboss__", "__state__"},
	}
	if queues := tables[queuesTable]; queues.Exists() {
		p.Queues = []string{`SELECT name, false FROM ` + queues.String()}
	}
	return p
}

// keyIsFree is false for a job that its queue's policy holds back behind another
// with the same key. No further worker could take it.
func keyIsFree(jobs pgread.Table) string {
	none := func(policy, holds string) string {
		return ` WHEN '` + policy + `' THEN NOT EXISTS (SELECT FROM ` + jobs.String() + ` other
			WHERE other.policy = '` + policy + `' AND other.name = job.name AND ` + holds + `)`
	}
	const active = `other.state = 'active' AND coalesce(other.singleton_key, '') = coalesce(job.singleton_key, '')`
	const unsettled = `other.state IN ('active', 'retry', 'failed') AND other.singleton_key = job.singleton_key AND other.id <> job.id`
	return `CASE policy` + none("singleton", active) + none("stately", active) + none("key_strict_fifo", unsettled) + ` ELSE true END`
}
