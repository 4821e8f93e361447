package oban_test

import (
	_ "embed"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/pgtest"
	"github.com/spillway/spillway/exporter/oban"
	"github.com/spillway/spillway/internal/testenv"
)

//go:embed testdata/layout.sql
var layout string

func kind() pgtest.Kind {
	return pgtest.Kind{
		New: func(url, schema string) (exporter.Source, error) {
			return oban.New(oban.Config{URL: url, Schema: schema})
		},
		Install: pgtest.Script(layout),
		Table:   "oban_jobs",
		Load: `INSERT INTO oban_jobs (queue, state, args, attempt, inserted_at, scheduled_at, attempted_at)
			SELECT queue, CASE state WHEN 'ready' THEN 'available' WHEN 'retry' THEN 'retryable' WHEN 'running' THEN 'executing'
				WHEN 'finished' THEN 'completed' ELSE state END::oban_job_state,
				payload, (state IN ('retry', 'running', 'finished'))::int, created, due, started FROM seed`,
		Stages: true, ListsIdle: true,
	}
}

func TestOban(t *testing.T) {
	server := pgtest.Install(t, testenv.StartPostgres(t), kind())
	server.Contract(t)

	server.Run(t, "as many queues as the limit allows", func(t *testing.T, db *pgtest.DB, src exporter.Source) {
		db.Exec(`INSERT INTO oban_jobs (queue, state, args, inserted_at, scheduled_at)
			SELECT 'q' || i, 'available', '{}', now(), now() FROM generate_series(1, $1::int) i`, exporter.MaxQueues)
		if got := len(db.Want(src).Queues); got != exporter.MaxQueues {
			t.Errorf("got %d queues, want %d", got, exporter.MaxQueues)
		}
	})
	server.Run(t, "only what Oban would fetch is ready", func(_ *testing.T, db *pgtest.DB, src exporter.Source) {
		db.Add("suspended", "suspended", time.Hour, time.Hour)
		db.Add("cancelled", "cancelled", time.Hour, time.Hour)
		db.Add("spent", "ready", time.Hour, time.Hour)
		db.Exec(`UPDATE oban_jobs SET attempt = max_attempts WHERE queue = 'spent'`)
		db.Add("skewed", "ready", -time.Hour, -time.Hour)
		db.Want(src, exporter.Queue{Name: "suspended"}, exporter.Queue{Name: "cancelled"},
			exporter.Queue{Name: "spent"}, exporter.Queue{Name: "skewed", Jobs: 1})
	})
}

func BenchmarkRead(b *testing.B) { pgtest.Benchmark(b, kind(), "finished") }
