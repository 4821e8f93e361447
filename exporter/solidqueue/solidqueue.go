// Package solidqueue measures Solid Queue, the default job queue of Rails.
package solidqueue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/pgread"
)

// Config is the settings of a source of kind solid_queue.
type Config struct {
	// URL is the postgres:// URL of the queue database, which is often not the
	// application's main one.
	URL string `yaml:"url"`
	// Schema holds the tables. The default is the role's search_path.
	Schema string `yaml:"schema"`
	// ProcessAliveThreshold is the application's setting of that name: how long
	// after its last heartbeat a worker counts. The default is 5 minutes.
	ProcessAliveThreshold time.Duration `yaml:"process_alive_threshold"`
	// TimeZone is for an application that stores local times. The default is UTC.
	TimeZone string `yaml:"time_zone"`
	// StatementTimeout bounds each query. The default is 5 seconds.
	StatementTimeout time.Duration `yaml:"statement_timeout"`
}

const (
	jobsTable      = "solid_queue_jobs"
	readyTable     = "solid_queue_ready_executions"
	scheduledTable = "solid_queue_scheduled_executions"
	claimedTable   = "solid_queue_claimed_executions"
	pausesTable    = "solid_queue_pauses"
	processesTable = "solid_queue_processes"
)

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	alive := cmp.Or(cfg.ProcessAliveThreshold, 5*time.Minute)
	if alive < time.Second {
		return nil, fmt.Errorf("process_alive_threshold is %s: want 1s or more", alive)
	}
	return pgread.New(pgread.System{
		Kind: "solid_queue", URL: cfg.URL, Schema: cfg.Schema, TimeZone: cfg.TimeZone, StatementTimeout: cfg.StatementTimeout,
		Needs: []pgread.Need{
			{Table: readyTable, Columns: []string{"queue_name", "created_at"}},
			{Table: scheduledTable, Columns: []string{"queue_name", "scheduled_at", "created_at"}},
			{Table: claimedTable, Columns: []string{"job_id", "process_id", "created_at"}},
			{Table: jobsTable, Columns: []string{"id", "queue_name"}},
			{Table: pausesTable, Columns: []string{"queue_name"}},
			{Table: processesTable, Columns: []string{"id", "kind", "last_heartbeat_at", "metadata"}},
		},
		Plan: func(tables map[string]pgread.Table) pgread.Plan { return plan(tables, alive) },
	})
}

func plan(tables map[string]pgread.Table, alive time.Duration) pgread.Plan {
	jobs, processes, claimed := tables[jobsTable], tables[processesTable], tables[claimedTable].String()
	live := fmt.Sprintf(`%s process WHERE kind = 'Worker' AND last_heartbeat_at > localtimestamp - interval '%d milliseconds'`,
		processes, alive.Milliseconds())
	return pgread.Plan{
		Jobs: []string{
			`SELECT queue_name, ` + pgread.Ready + `, created_at FROM ` + tables[readyTable].String(),
			`SELECT queue_name, ` + pgread.Overdue + `, greatest(scheduled_at, created_at)
				FROM ` + tables[scheduledTable].String() + ` WHERE scheduled_at <= localtimestamp`,
			// Solid Queue fails the jobs of a dead worker, so they are in no state.
			`SELECT (SELECT queue_name FROM ` + jobs.String() + ` WHERE id = claim.job_id), ` + pgread.Running + `, created_at
				FROM ` + claimed + ` claim WHERE process_id IN (SELECT id FROM ` + live + `)`,
		},
		Queues: []string{jobs.Distinct("queue_name"), `SELECT queue_name, true FROM ` + tables[pausesTable].String()},
		Workers: `SELECT ` + processes.Text("hostname") + `, ` + processes.Text("pid") + `, metadata::text,
			(SELECT count(*) FROM ` + claimed + ` WHERE process_id = process.id) FROM ` + live,
		Pools: pools,
	}
}

func pools(metadata []byte) ([]pgread.Pool, bool) {
	var worker struct {
		Queues  string `json:"queues"`
		Size    int    `json:"pool_size"` // Threads or fibers, after 1.5.
		Threads int    `json:"thread_pool_size"`
	}
	err := json.Unmarshal(metadata, &worker)
	threads := cmp.Or(worker.Size, worker.Threads)
	return []pgread.Pool{{Queues: worker.Queues, Prefixes: true, Threads: threads}}, err == nil && threads > 0
}
