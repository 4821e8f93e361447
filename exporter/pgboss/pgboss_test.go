package pgboss_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/exporter/pgboss"
	"github.com/spillway/spillway/internal/testenv"
)

func client(t testing.TB, major int, command, url string) {
	t.Helper()
	if _, err := os.Stat("testdata/node_modules/pg-boss-" + strconv.Itoa(major)); err != nil {
		testenv.Missing(t, "pg-boss (npm ci in exporter/pgboss/testdata)")
	}
	sqltest.Command(t, testenv.Need(t, "node"), "testdata/client.js", strconv.Itoa(major), command, url)
}

func kind(major int) sqltest.Kind {
	register, columns := ``, `createdon, startafter, startedon`
	if major >= 10 {
		columns = `created_on, start_after, started_on`
		register = `SELECT pgboss.create_queue(queue, '{"policy": "standard"}') FROM (SELECT DISTINCT queue FROM seed) names;`
	}
	expiry := map[int]string{9: `expirein = '1 hour'`, 10: `expire_in = '1 hour'`, 11: `expire_seconds = 3600`}[min(major, 11)]
	if major == 10 {
		// It gives each queue a partition, which takes minutes for thousands.
		register = strings.Replace(register, "FROM seed", "FROM seed LIMIT 10", 1) + `
			INSERT INTO pgboss.queue (name) SELECT DISTINCT queue FROM seed ON CONFLICT DO NOTHING;
			DELETE FROM seed WHERE queue IN (SELECT name FROM pgboss.queue WHERE partition_name IS NULL);`
	}
	return sqltest.Kind{
		New: func(url, schema string) (exporter.Source, error) {
			return pgboss.New(pgboss.Config{URL: url, Schema: schema})
		},
		Install: func(t testing.TB, url string) { client(t, major, "migrate", url) },
		Schema:  "pgboss", Table: "job",
		Load: register + `INSERT INTO pgboss.job (name, data, ` + columns + `, state)
			SELECT queue, payload, created, due, started, CASE state WHEN 'retry' THEN 'retry' WHEN 'running' THEN 'active'
				WHEN 'finished' THEN 'completed' WHEN 'discarded' THEN 'cancelled' ELSE 'created' END::pgboss.job_state FROM seed;
			UPDATE pgboss.job SET ` + expiry + ` WHERE state = 'active'`,
		Abandon:   `UPDATE pgboss.job SET ` + expiry,
		ListsIdle: major >= 10,
	}
}

func TestPgBoss(t *testing.T) {
	pg := testenv.StartPostgres(t)
	for major := 9; major <= 12; major++ {
		t.Run(strconv.Itoa(major), func(t *testing.T) {
			t.Parallel()
			testVersion(t, sqltest.Install(t, pg, kind(major)), major)
		})
	}
}

func testVersion(t *testing.T, server *sqltest.Server, major int) {
	server.Contract(t)
	if major == 12 {
		t.Run("the binary scales a pool", func(t *testing.T) { server.Scales(t, "kind: pg_boss", `DELETE FROM pgboss.job`) })
	}
	server.Run(t, "the real client", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		client(t, major, "work", db.URL)
		snap := db.Want(src,
			exporter.Queue{Name: "mail", Jobs: 2, Latency: sqltest.Moments},
			exporter.Queue{Name: "apart", Jobs: 1, Latency: sqltest.Moments},
			exporter.Queue{Name: "served", RunningJobs: 1, LongestRunning: sqltest.Moments})
		want := []string{"apart", "idle", "mail", "served"} // And none of pg-boss's own.
		if major == 9 {
			want = slices.Delete(want, 1, 2)
		}
		if !slices.EqualFunc(snap.Queues, want, func(q exporter.Queue, name string) bool { return q.Name == name }) {
			t.Errorf("got %+v, want the queues %q", snap.Queues, want)
		}
		db.WantUpcoming(src, "mail")
	})
	if major >= 10 {
		server.Run(t, "a job that a policy holds back is not ready", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
			client(t, major, "policies", db.URL)
			policies := []string{"singleton", "stately"}
			if major >= 12 {
				policies = append(policies, "key_strict_fifo")
			}
			for _, name := range policies {
				db.Want(src, exporter.Queue{Name: name, Jobs: 1, Latency: sqltest.Moments, RunningJobs: 1, LongestRunning: sqltest.Moments})
			}
		})
	}
	if major >= 10 {
		server.Run(t, "a dead-letter queue is flagged", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
			client(t, major, "deadLetter", db.URL)
			db.Want(src, exporter.Queue{Name: "mail"}, exporter.Queue{Name: "failed", Jobs: 1, Latency: sqltest.Moments, DeadLetter: true})
		})
	}
	if major >= 12 {
		server.Run(t, "a job whose heartbeats have stopped is overdue", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
			db.Add("mail", "running", time.Hour, 10*time.Minute)
			db.Exec(`UPDATE pgboss.job SET heartbeat_seconds = 30, heartbeat_on = now()`)
			db.Want(src, exporter.Queue{Name: "mail", RunningJobs: 1, LongestRunning: 10 * time.Minute})
			db.Exec(`UPDATE pgboss.job SET heartbeat_on = now() - interval '40 seconds'`)
			db.Want(src, exporter.Queue{Name: "mail", OverdueJobs: 1})
		})
		server.Run(t, "in strict order a retry is ready, and a failed job blocks", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
			db.Add("mail", "ready", time.Hour, time.Hour)
			db.Add("mail", "retry", time.Hour, time.Minute)
			db.Exec(`UPDATE pgboss.job SET policy = 'key_strict_fifo', singleton_key = 'a'`)
			db.Want(src, exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute})
			db.Exec(`UPDATE pgboss.job SET state = 'failed' WHERE state = 'retry'`)
			db.Want(src, exporter.Queue{Name: "mail"})
		})
		server.Run(t, "a job that waits for another is not ready", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
			db.Add("mail", "ready", time.Hour, time.Hour)
			db.Add("mail", "scheduled", time.Hour, -8*time.Minute)
			db.Exec(`UPDATE pgboss.job SET blocked = true`)
			db.Add("free", "scheduled", time.Hour, -8*time.Minute)
			db.Want(src, exporter.Queue{Name: "mail"})
			db.WantUpcoming(src, "free")
		})
	}
}

// Up to version 11 no index finds running jobs, so the docs suggest one.
func BenchmarkRead(b *testing.B) {
	b.Run("11_indexed", func(b *testing.B) {
		indexed := kind(11)
		indexed.Install = func(t testing.TB, url string) {
			client(t, 11, "migrate", url)
			sqltest.Exec(t, url, `CREATE INDEX ON pgboss.job (name) WHERE state = 'active'`)
		}
		sqltest.Benchmark(b, indexed, "finished")
	})
	for major := 9; major <= 12; major++ {
		b.Run(strconv.Itoa(major), func(b *testing.B) { sqltest.Benchmark(b, kind(major), "finished") })
	}
}

func BenchmarkUpcoming(b *testing.B) { sqltest.BenchmarkUpcoming(b, kind(12)) }
