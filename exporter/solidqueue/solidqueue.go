// Package solidqueue measures Solid Queue, the default job queue of Rails.
package solidqueue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqlread"
)

// Config is the settings of a source of kind solid_queue.
type Config struct {
	// URL is that of the queue database, which is often not the application's
	// main one. It may be PostgreSQL, MySQL or SQLite.
	URL string `yaml:"url"`
	// Schema holds the tables. The default is the role's search_path, or the database in the URL.
	Schema string `yaml:"schema"`
	// ProcessAliveThreshold is how long after its last heartbeat a worker counts.
	// The default is 150 seconds, by when it has missed two.
	ProcessAliveThreshold time.Duration `yaml:"process_alive_threshold"`
	// TimeZone is for an application that stores local times. The default is UTC.
	TimeZone string `yaml:"time_zone"`
	// StatementTimeout bounds each query. The default is 5 seconds or, for most reads of SQLite, none.
	StatementTimeout time.Duration `yaml:"statement_timeout"`
}

const (
	jobsTable       = "solid_queue_jobs"
	readyTable      = "solid_queue_ready_executions"
	scheduledTable  = "solid_queue_scheduled_executions"
	claimedTable    = "solid_queue_claimed_executions"
	pausesTable     = "solid_queue_pauses"
	processesTable  = "solid_queue_processes"
	blockedTable    = "solid_queue_blocked_executions"
	semaphoresTable = "solid_queue_semaphores"
)

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	alive := cmp.Or(cfg.ProcessAliveThreshold, 150*time.Second)
	if alive < time.Second {
		return nil, fmt.Errorf("process_alive_threshold is %s: want 1s or more", alive)
	}
	return sqlread.New(sqlread.System{
		Kind: "solid_queue", Portable: true,
		URL: cfg.URL, Schema: cfg.Schema, TimeZone: cfg.TimeZone, StatementTimeout: cfg.StatementTimeout,
		Needs: []sqlread.Need{
			{Table: readyTable, Columns: []string{"queue_name", "created_at"}},
			{Table: scheduledTable, Columns: []string{"queue_name", "scheduled_at", "created_at"}},
			{Table: claimedTable, Columns: []string{"job_id", "process_id", "created_at"}},
			{Table: jobsTable, Columns: []string{"id", "queue_name"}},
			{Table: pausesTable, Columns: []string{"queue_name"}},
			{Table: processesTable, Columns: []string{"id", "kind", "last_heartbeat_at", "metadata"}},
			{Table: blockedTable, Columns: []string{"queue_name", "concurrency_key", "expires_at"}, Extra: true},
			{Table: semaphoresTable, Columns: []string{"key", "value", "expires_at"}, Extra: true},
		},
		Plan: func(tables map[string]sqlread.Table) sqlread.Plan { return plan(tables, alive) },
	})
}

func plan(tables map[string]sqlread.Table, alive time.Duration) sqlread.Plan {
	jobs, processes, claimed := tables[jobsTable], tables[processesTable], tables[claimedTable].String()
	sql := jobs.SQL
	live := processes.String() + ` process WHERE kind = 'Worker' AND last_heartbeat_at > ` + sql.Ago(alive)
	p := sqlread.Plan{
		Waiting: &sqlread.Waiting{Table: tables[readyTable], Queue: "queue_name", Since: "created_at"},
		Jobs: []string{
			`SELECT queue_name, ` + sqlread.Overdue + `, ` + sql.Latest("scheduled_at", "created_at") + `
				FROM ` + tables[scheduledTable].String() + ` WHERE scheduled_at <= ` + sql.Now(),
			// The jobs of a dead worker stay claimed until a supervisor fails them.
			`SELECT (SELECT queue_name FROM ` + jobs.String() + ` WHERE id = claim.job_id), ` +
				sqlread.RunningUnless(`(process_id IN (SELECT id FROM `+live+`)) IS NOT TRUE`) + `, created_at FROM ` + claimed + ` claim`,
		},
		Scheduled: sqlread.Schedule{Table: tables[scheduledTable], Queue: "queue_name", Due: "scheduled_at"},
		Queues:    []string{`SELECT queue_name, true FROM ` + tables[pausesTable].String()},
		AllQueues: jobs.Distinct("queue_name"),
		Workers: `SELECT ` + processes.Text("hostname") + `, ` + processes.Text("pid") + `, ` + processes.Text("metadata") + `,
			(SELECT count(*) FROM ` + claimed + ` WHERE process_id = process.id) FROM ` + live,
		Pools: pools,
	}
	// A job that its concurrency key no longer holds back waits for a dispatcher to release it.
	if blocked, semaphores := tables[blockedTable], tables[semaphoresTable]; blocked.Exists() && semaphores.Exists() {
		p.Jobs = append(p.Jobs, `SELECT queue_name, `+sqlread.Abandoned+`, expires_at FROM `+blocked.String()+` blocked
			WHERE expires_at < `+sql.Now()+` AND NOT EXISTS (SELECT 1 FROM `+semaphores.String()+` semaphore
				WHERE semaphore.key = blocked.concurrency_key AND value <= 0 AND semaphore.expires_at >= `+sql.Now()+`)`)
	}
	return p
}

func pools(metadata []byte) ([]sqlread.Pool, bool) {
	var worker struct {
		Queues  *string `json:"queues"`
		Size    int     `json:"pool_size"` // Threads or fibers, after 1.5.
		Threads int     `json:"thread_pool_size"`
	}
	if json.Unmarshal(metadata, &worker) != nil || worker.Queues == nil {
		return nil, false
	}
	return []sqlread.Pool{{Queues: *worker.Queues, Prefixes: true, Threads: cmp.Or(worker.Size, worker.Threads)}}, true
}
