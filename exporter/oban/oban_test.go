package oban_test

import (
	_ "embed"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/exporter/oban"
	"github.com/spillway/spillway/internal/testenv"
)

//go:embed testdata/layout.sql
var layout string

func kind() sqltest.Kind {
	return sqltest.Kind{
		New: func(url, schema string) (exporter.Source, error) {
			return oban.New(oban.Config{URL: url, Schema: schema})
		},
		Layout: layout,
		Table:  "oban_jobs",
		Load: `INSERT INTO oban_jobs (queue, state, args, attempt, inserted_at, scheduled_at, attempted_at)
			SELECT queue, CASE state WHEN 'ready' THEN 'available' WHEN 'retry' THEN 'retryable' WHEN 'running' THEN 'executing'
				WHEN 'finished' THEN 'completed' ELSE state END::oban_job_state,
				payload, (state IN ('retry', 'running', 'finished'))::int, created, due, started FROM seed`,
		Abandon: `DELETE FROM oban_peers`,
		Stages:  true, ListsIdle: true,
	}
}

func TestOban(t *testing.T) {
	server := sqltest.Install(t, testenv.StartPostgres(t), kind())
	server.Contract(t)
	t.Run("the binary scales a pool", func(t *testing.T) { server.Scales(t, "kind: oban", `DELETE FROM oban_jobs`) })
	server.Run(t, "a standby", sqltest.Standby)
	server.Run(t, "a drain pauses and resumes nodes", pausesAndResumesNodes)
	server.Run(t, "a flood hides no later batch of another queue", sqltest.Flood(30*time.Second))

	server.Run(t, "as many queues as the limit allows", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Exec(`INSERT INTO oban_jobs (queue, state, args, inserted_at, scheduled_at)
			SELECT 'q' || i, 'available', '{}', now(), now() FROM generate_series(1, $1::int) i`, exporter.MaxQueues)
		if got := len(db.Want(src).Queues); got != exporter.MaxQueues {
			t.Errorf("got %d queues, want %d", got, exporter.MaxQueues)
		}
	})
	running, orphan := exporter.Queue{Name: "mail", RunningJobs: 1, LongestRunning: 10 * time.Minute}, exporter.Queue{Name: "mail", OverdueJobs: 1}
	server.Run(t, "no node has renewed the leader's lease", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("mail", "running", time.Hour, 10*time.Minute)
		db.Exec(`INSERT INTO oban_peers VALUES ('Oban', 'worker.1', now() - interval '1 day', now() - interval '20 seconds')`)
		db.Want(src, running) // The next election is still to come.
		db.Exec(`UPDATE oban_peers SET expires_at = now() - interval '11 minutes'`)
		db.Want(src, running) // Its node takes no part in elections.
		db.Exec(`UPDATE oban_peers SET expires_at = now() - interval '65 seconds'`)
		db.Want(src, orphan)
		db.Exec(`GRANT SELECT ON oban_jobs TO reader`)
		db.Want(db.Open(db.Reader(), ""), running) // The leases are an extra.
	})
	server.Run(t, "the heartbeats of Oban Pro", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("mail", "running", time.Hour, 10*time.Minute)
		db.Exec(`CREATE TABLE oban_producers (uuid uuid, updated_at timestamp)`)
		db.Want(src, running)
		db.Exec(`INSERT INTO oban_producers VALUES (gen_random_uuid(), now());
			UPDATE oban_jobs SET attempted_by = ARRAY['worker.1', (SELECT uuid::text FROM oban_producers)], attempted_at = now() - interval '2 hours'`)
		db.Want(src, exporter.Queue{Name: "mail", RunningJobs: 1, LongestRunning: 2 * time.Hour})
		db.Exec(`UPDATE oban_producers SET updated_at = now() - interval '95 seconds'; UPDATE oban_jobs SET attempted_at = now()`)
		db.Want(src, orphan)
	})
	server.Run(t, "rescue_after", func(t *testing.T, db *sqltest.DB, _ exporter.Source) {
		db.Add("mail", "running", time.Hour, 10*time.Minute)
		src, err := oban.New(oban.Config{URL: db.URL, RescueAfter: 5 * time.Minute})
		if err != nil {
			t.Fatal(err)
		}
		db.Want(sourcetest.Closing(t, src), orphan)
		if _, err := oban.New(oban.Config{URL: db.URL, RescueAfter: -time.Second}); err == nil {
			t.Error("a negative rescue_after was accepted")
		}
	})
	server.Run(t, "only what Oban would fetch is ready", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("suspended", "suspended", time.Hour, time.Hour)
		db.Add("cancelled", "cancelled", time.Hour, time.Hour)
		db.Add("spent", "ready", time.Hour, time.Hour)
		for queue, state := range map[string]string{"suspended": "suspended", "spent": "retry", "skewed": "ready", "mail": "retry"} {
			db.Add(queue, state, -time.Hour, -8*time.Minute)
		}
		db.Exec(`UPDATE oban_jobs SET attempt = max_attempts WHERE queue = 'spent'`)
		db.Add("skewed", "ready", -time.Hour, -time.Hour)
		db.Want(src, exporter.Queue{Name: "suspended"}, exporter.Queue{Name: "cancelled"},
			exporter.Queue{Name: "spent"}, exporter.Queue{Name: "skewed", Jobs: 2})
		db.WantUpcoming(src, "mail")
	})
}

func BenchmarkRead(b *testing.B) { sqltest.Benchmark(b, kind(), "finished") }

func BenchmarkUpcoming(b *testing.B) { sqltest.BenchmarkUpcoming(b, kind()) }
