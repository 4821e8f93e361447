// Package pgboss measures pg-boss, the job queue for Node.js, from version 9.
package pgboss

import (
	"cmp"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqlread"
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
	return sqlread.New(sqlread.System{
		Kind: "pg_boss", URL: cfg.URL, Schema: cmp.Or(cfg.Schema, "pgboss"), StatementTimeout: cfg.StatementTimeout,
		Needs: []sqlread.Need{
			{Table: jobsTable, Columns: []string{"name", "state", "priority", "data"}},
			{Table: queuesTable, Columns: []string{"name"}, Optional: true},
		},
		Plan: plan,
	})
}

func plan(tables map[string]sqlread.Table) sqlread.Plan {
	jobs := tables[jobsTable]
	due, created, started := "start_after", "created_on", "started_on"
	if jobs.Has("startafter") {
		due, created, started = "startafter", "createdon", "startedon"
	}
	// The terms on state and blocked are those of the partial indexes.
	waiting := `state < 'active'`
	if jobs.Has("blocked") {
		waiting += ` AND NOT blocked`
	}
	if jobs.Has("policy") {
		waiting += ` AND ` + keyIsFree(jobs)
	}
	p := sqlread.Plan{
		Jobs: []string{
			`SELECT name, ` + sqlread.Ready + `, greatest(` + due + `, ` + created + `) FROM ` + jobs.String() + ` WHERE ` + due + ` <= now() AND ` + waiting,
			`SELECT name, ` + sqlread.RunningUnless(expired(jobs, started)) + `, ` + started + ` FROM ` + jobs.String() + ` WHERE state = 'active'`,
		},
		Scheduled: sqlread.Schedule{Table: jobs, Queue: "name", Due: due, Zoned: true, Where: waiting},
		// Its own maintenance, and the completion notices of version 9.
		Hidden: []string{"__pgboss__", "__state__"},
	}
	if queues := tables[queuesTable]; queues.Exists() {
		p.Queues = []string{`SELECT name, false FROM ` + queues.String()}
		p.Scheduled.Leading, p.Scheduled.Values = []string{"name"}, `SELECT name FROM `+queues.String()
		if queues.Has("dead_letter") {
			p.DeadLetter = `SELECT dead_letter FROM ` + queues.String() + ` WHERE dead_letter <> name`
		}
	}
	return p
}

// expired is true of an active job that pg-boss's next maintenance will retry or fail.
func expired(jobs sqlread.Table, started string) string {
	limit := `expire_seconds * interval '1 second'`
	switch {
	case jobs.Has("expirein"): // Version 9.
		limit = `expirein`
	case jobs.Has("expire_in"): // Version 10.
		limit = `expire_in`
	}
	sql := started + ` + ` + limit + ` < now()`
	if jobs.Has("heartbeat_seconds") {
		sql += ` OR heartbeat_on + heartbeat_seconds * interval '1 second' < now()`
	}
	return sql
}

// keyIsFree is false for a job that its queue's policy holds back behind another
// with the same key. No further worker could take it.
//
// The holders of keys are looked up in a JSON object, which the server builds
// once, and only for a policy in use. A correlated subquery would be planned
// for every pair of partitions.
func keyIsFree(jobs sqlread.Table) string {
	const key = `name || chr(1) || coalesce(singleton_key, '')`
	holder := func(policy, holds string) string {
		return ` WHEN '` + policy + `' THEN (SELECT jsonb_object_agg(` + key + `, id) FROM ` + jobs.String() + `
			WHERE policy = '` + policy + `' AND ` + holds + `) ->> (` + key + `)`
	}
	return `(CASE policy` +
		holder("singleton", `state = 'active'`) +
		holder("stately", `state = 'active'`) +
		holder("key_strict_fifo", `state IN ('active', 'retry', 'failed')`) +
		` END::uuid = id) IS NOT FALSE`
}
