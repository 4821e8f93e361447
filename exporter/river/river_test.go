package river_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/exporter/river"
	"github.com/spillway/spillway/internal/testenv"
)

// buildClient uses only modules that are downloaded already.
func buildClient(t testing.TB) string {
	client := filepath.Join(t.TempDir(), "client")
	build := exec.Command(testenv.Need(t, "go"), "build", "-C", "testdata/client", "-buildvcs=false", "-o", client)
	build.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	if out, err := build.CombinedOutput(); strings.Contains(string(out), "GOPROXY=off") {
		testenv.Missing(t, "River (go -C exporter/river/testdata/client mod download)")
	} else if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return client
}

func kind(client string) sqltest.Kind {
	return sqltest.Kind{
		New: func(url, schema string) (exporter.Source, error) {
			return river.New(river.Config{URL: url, Schema: schema})
		},
		Install: func(t testing.TB, url string) { sqltest.Command(t, client, "migrate", url) },
		Table:   "river_job",
		Load: `INSERT INTO river_job (queue, kind, args, max_attempts, created_at, scheduled_at, attempted_at, finalized_at, state)
			SELECT queue, 'test', payload, 25, created, due, started, CASE WHEN state IN ('finished', 'discarded') THEN due END,
				CASE state WHEN 'ready' THEN 'available' WHEN 'retry' THEN 'retryable' WHEN 'finished' THEN 'completed'
				ELSE state END::river_job_state FROM seed`,
		Pause:   `INSERT INTO river_queue (name, paused_at, updated_at) VALUES ($1, now(), now())`,
		Abandon: `DELETE FROM river_leader`,
		Stages:  true, ListsIdle: true,
	}
}

func TestRiver(t *testing.T) {
	client := buildClient(t)
	server := sqltest.Install(t, testenv.StartPostgres(t), kind(client))
	server.Contract(t)
	t.Run("the binary scales a pool", func(t *testing.T) { server.Scales(t, "kind: river", `DELETE FROM river_job`) })

	server.Run(t, "the real client", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		sqltest.StartClient(t, client, "work", db.URL)
		snap := db.Want(src,
			exporter.Queue{Name: "mail", Jobs: 2, Latency: sqltest.Moments},
			exporter.Queue{Name: "served", RunningJobs: 1, LongestRunning: sqltest.Moments, Paused: true})
		if !slices.Contains(snap.Queues, exporter.Queue{Name: "idle"}) {
			t.Errorf("the queue that never had a job is not among %+v", snap.Queues)
		}
		db.WantUpcoming(src, "mail")
	})
	server.Run(t, "no client has renewed the leader's lease", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("mail", "running", time.Hour, 10*time.Minute)
		db.Exec(`INSERT INTO river_leader (leader_id, elected_at, expires_at) VALUES ('a', now() - interval '1 day', now() - interval '65 seconds')`)
		db.Want(src, exporter.Queue{Name: "mail", OverdueJobs: 1})
	})
	server.Run(t, "a short retry waits as available", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("mail", "ready", time.Hour, -9*time.Minute)
		db.Want(src, exporter.Queue{Name: "mail"})
		db.WantUpcoming(src, "mail")
	})
	server.Run(t, "before the registry of queues", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Exec(`DROP TABLE river_queue`)
		db.Add("mail", "ready", time.Minute, time.Minute)
		db.Want(src, exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute})
	})
}

func BenchmarkRead(b *testing.B) { sqltest.Benchmark(b, kind(buildClient(b)), "finished") }

func BenchmarkUpcoming(b *testing.B) { sqltest.BenchmarkUpcoming(b, kind(buildClient(b))) }
