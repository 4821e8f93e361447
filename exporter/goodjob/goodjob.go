// Package goodjob measures GoodJob 3 and 4, a job queue for Rails.
package goodjob

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqlread"
)

// Config is the settings of a source of kind good_job.
type Config struct {
	// URL is the database's postgres:// URL.
	URL string `yaml:"url"`
	// Schema holds the tables. The default is the role's search_path.
	Schema string `yaml:"schema"`
	// TimeZone is for an application that stores local times. The default is UTC.
	TimeZone string `yaml:"time_zone"`
	// StatementTimeout bounds each query. The default is 5 seconds.
	StatementTimeout time.Duration `yaml:"statement_timeout"`
}

const (
	jobsTable      = "good_jobs"
	processesTable = "good_job_processes"
	settingsTable  = "good_job_settings"
)

// deadAfter is how long a process counts after its last heartbeat. It writes one
// when the last is 30 s old, and checks that every 30 to 33 s.
const deadAfter = 90 * time.Second

// New returns a Source, which is also an io.Closer. It does not connect.
func New(cfg Config) (exporter.Source, error) {
	return sqlread.New(sqlread.System{
		Kind: "good_job", URL: cfg.URL, Schema: cfg.Schema, TimeZone: cfg.TimeZone, StatementTimeout: cfg.StatementTimeout,
		Needs: []sqlread.Need{
			{Table: jobsTable, Columns: []string{"queue_name", "created_at", "scheduled_at", "performed_at", "finished_at"}},
			{Table: processesTable, Columns: []string{"id", "updated_at", "state"}, Optional: true},
			{Table: settingsTable, Columns: []string{"key", "value"}, Optional: true},
		},
		Plan: plan,
	})
}

func plan(tables map[string]sqlread.Table) sqlread.Plan {
	jobs, settings := tables[jobsTable], tables[settingsTable]
	p := sqlread.Plan{AllQueues: jobs.Distinct("queue_name"), Pools: pools}

	ready := `coalesce(scheduled_at, created_at) <= (SELECT localtimestamp)`
	p.Scheduled = sqlread.Schedule{Table: jobs, Queue: "queue_name", Due: "scheduled_at", Where: `finished_at IS NULL AND performed_at IS NULL`}
	if settings.Exists() {
		paused := func(what string) string {
			return `ARRAY(SELECT jsonb_array_elements_text(value->'` + what + `') FROM ` + settings.String() + ` WHERE key = 'pauses')`
		}
		p.Queues = append(p.Queues, `SELECT unnest(`+paused("queues")+`), true`)
		if jobs.Has("job_class") && jobs.Has("labels") {
			notPaused := ` AND (job_class = ANY (` + paused("job_classes") + `) OR labels && ` + paused("labels") + `) IS NOT TRUE`
			ready += notPaused
			p.Scheduled.Where += notPaused
		}
	}

	started, since := sqlread.Running, `performed_at`
	// Before this column, a job did not name its process, which may have no heartbeat.
	if processes := tables[processesTable]; processes.Exists() && jobs.Has("locked_by_id") {
		live := processes.String() + ` process WHERE updated_at > localtimestamp - ` + sqlread.Interval(deadAfter)
		// The job of a dead process waits for another to take it over, since its last heartbeat.
		started = `CASE WHEN locked_by_id IN (SELECT id FROM ` + live + `) THEN ` + sqlread.Running + ` ELSE ` + sqlread.Overdue + ` END`
		since = `CASE WHEN performed_at IS NOT NULL THEN greatest(performed_at,
			(SELECT updated_at FROM ` + processes.String() + ` dead WHERE id = locked_by_id AND id NOT IN (SELECT id FROM ` + live + `))) END`
		p.Workers = `SELECT state->>'hostname', state->>'pid', (state->'schedulers')::text,
			(SELECT count(*) FROM ` + jobs.String() + ` WHERE locked_by_id = process.id AND finished_at IS NULL) FROM ` + live
	}
	// No index tells started jobs from waiting ones, so one pass reads both.
	p.Jobs = []string{`
		SELECT queue_name,
			CASE WHEN performed_at IS NOT NULL THEN ` + started + ` WHEN ` + ready + ` THEN ` + sqlread.Ready + ` ELSE ` + sqlread.Idle + ` END,
			coalesce(` + since + `, greatest(scheduled_at, created_at))
		FROM ` + jobs.String() + ` WHERE finished_at IS NULL`,
	}
	return p
}

// pools reads the schedulers of a process.
func pools(account []byte) ([]sqlread.Pool, bool) {
	var schedulers []struct {
		Queues  string `json:"queues"`
		Threads int    `json:"max_threads"`
	}
	if json.Unmarshal(account, &schedulers) != nil {
		return nil, false
	}
	pools := make([]sqlread.Pool, len(schedulers))
	for i, s := range schedulers {
		// A leading "+" only orders the queues.
		queues, except := strings.CutPrefix(strings.TrimLeft(s.Queues, " +"), "-")
		pools[i] = sqlread.Pool{Queues: queues, Except: except, Threads: s.Threads}
	}
	return pools, true
}
