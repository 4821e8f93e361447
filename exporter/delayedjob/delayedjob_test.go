package delayedjob_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/delayedjob"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/internal/testenv"
)

func kind(t testing.TB) sqltest.Kind {
	if exec.Command(testenv.Need(t, "ruby"), "-e", `%w[delayed_job_active_record pg mysql2 sqlite3].each { gem _1 }`).Run() != nil {
		testenv.Missing(t, "the gems delayed_job_active_record, pg, mysql2 and sqlite3")
	}
	return sqltest.Kind{
		New: func(url, schema string) (exporter.Source, error) {
			return delayedjob.New(delayedjob.Config{URL: url, Schema: schema})
		},
		Install: func(t testing.TB, url string) { sqltest.Command(t, "ruby", "testdata/client.rb", "migrate", url) },
		Abandon: `UPDATE delayed_jobs SET locked_at = ago(241 * 60)`,
		Table:   "delayed_jobs",
		Load: `INSERT INTO delayed_jobs (queue, handler, attempts, created_at, run_at, locked_at, failed_at)
			SELECT queue, payload, CASE state WHEN 'retry' THEN 1 ELSE 0 END, created, due, started, CASE state WHEN 'discarded' THEN due END FROM seed;
			DELETE FROM delayed_jobs WHERE EXISTS (SELECT 1 FROM seed WHERE state = 'finished') AND locked_at IS NOT NULL`,
	}
}

func TestDelayedJob(t *testing.T) { sqltest.Everywhere(t, kind(t), test) }

func test(t *testing.T, server *sqltest.Server) {
	server.Contract(t)
	t.Run("the binary scales a pool", func(t *testing.T) { server.Scales(t, "kind: delayed_job", `DELETE FROM delayed_jobs`) })

	server.Run(t, "the real gem", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		sqltest.StartClient(t, "ruby", "testdata/client.rb", "work", db.URL)
		db.Want(src,
			exporter.Queue{Name: "mail", Jobs: 2, Latency: sqltest.Moments},
			exporter.Queue{Name: "backdated", Jobs: 1, Latency: sqltest.Moments},
			exporter.Queue{Name: "default", Jobs: 1, Latency: sqltest.Moments},
			exporter.Queue{Name: "hang", RunningJobs: 1, LongestRunning: sqltest.Moments},
			exporter.Queue{Name: "retry"}, exporter.Queue{Name: "dead"})
		db.WantUpcoming(src, "mail")
	})
	server.Run(t, "a job is ready again once its lock has expired", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("mail", "running", 6*time.Hour, 5*time.Hour)
		db.Want(src, exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Hour})
		db.Want(open(t, delayedjob.Config{URL: db.URL, MaxRunTime: 6 * time.Hour}),
			exporter.Queue{Name: "mail", RunningJobs: 1, LongestRunning: 5 * time.Hour})
	})
	server.Run(t, "jobs without a queue join default", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("default", "ready", time.Minute, time.Minute)
		db.Add("", "ready", time.Minute, time.Minute)
		db.Exec(`INSERT INTO delayed_jobs (handler, run_at) VALUES ('', ago(3600))`)
		db.Want(src, exporter.Queue{Name: "default", Jobs: 3, Latency: time.Hour})
	})
	server.Run(t, "a table's name stays text", func(t *testing.T, db *sqltest.DB, _ exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		db.Exec(`ALTER TABLE delayed_jobs RENAME TO "App.""jobs""; --"`)
		db.Want(open(t, delayedjob.Config{URL: db.URL, Table: `App."jobs"; --`}), exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute})
	})
	server.Run(t, "an application that stores local times", func(t *testing.T, db *sqltest.DB, _ exporter.Source) {
		const tokyo = 9 * time.Hour
		db.Add("mail", "ready", time.Minute-tokyo, time.Minute-tokyo)
		due := time.Now().Add(8 * time.Minute)
		db.Schedule("mail", 5, due.Add(tokyo), 0)
		local := open(t, delayedjob.Config{URL: db.URL, TimeZone: "Asia/Tokyo"})
		db.Want(local, exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute})
		sourcetest.ReadAhead(t, local).WantBatch(t, "mail", 5, due)
	})
	if !server.InPostgres() {
		return
	}
	server.Run(t, "times in other zones and types", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		want := exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute}
		db.Exec(`SET TimeZone = 'Asia/Tokyo'`)
		db.Add("mail", "ready", time.Minute, time.Minute)
		due := time.Now().Add(8 * time.Minute)
		db.Schedule("mail", 5, due, 0)
		local := open(t, delayedjob.Config{URL: db.URL, TimeZone: "Asia/Tokyo"})
		db.Want(local, want)
		sourcetest.ReadAhead(t, local).WantBatch(t, "mail", 5, due)
		sourcetest.Fails(t, open(t, delayedjob.Config{URL: db.URL, TimeZone: "Tokyo'"}), `time_zone "Tokyo'" is unknown`)
		db.Exec(`ALTER TABLE delayed_jobs ALTER run_at TYPE timestamptz, ALTER created_at TYPE timestamptz, ALTER locked_at TYPE timestamptz`)
		db.Want(src, want)
		sourcetest.ReadAhead(t, src).WantBatch(t, "mail", 5, due)
	})
}

func open(t *testing.T, cfg delayedjob.Config) exporter.Source {
	t.Helper()
	src, err := delayedjob.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}

func TestBadSettings(t *testing.T) {
	const url = "postgres://127.0.0.1/db"
	for want, cfg := range map[string]delayedjob.Config{
		"url is not that of a database": {URL: "redis://127.0.0.1"},
		"SQLite has no schemas":         {URL: "sqlite3:jobs.db", Schema: "public"},
		`time_zone "Tokyo" is unknown`:  {URL: "mysql://127.0.0.1/db", TimeZone: "Tokyo"},
		"url is required":               {},
		"max_run_time is -1s":           {URL: url, MaxRunTime: -time.Second},
		"statement_timeout is 5ns":      {URL: url, StatementTimeout: 5},
		`schema "a\x00"`:                {URL: url, Schema: "a\x00"},
		"at most 63 bytes":              {URL: url, Table: strings.Repeat("t", 64)},
	} {
		if _, err := delayedjob.New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The gem deletes a job that has run, but may be told to keep those that failed.
func BenchmarkRead(b *testing.B) {
	b.Run("deleted", func(b *testing.B) { sqltest.Benchmark(b, kind(b), "finished") })
	b.Run("failed", func(b *testing.B) { sqltest.Benchmark(b, kind(b), "discarded") })
	b.Run("failed_indexed", func(b *testing.B) {
		indexed := kind(b)
		indexed.Load = `CREATE INDEX IF NOT EXISTS unfailed ON delayed_jobs (run_at) WHERE failed_at IS NULL;` + indexed.Load
		sqltest.Benchmark(b, indexed, "discarded")
	})
}

func BenchmarkUpcoming(b *testing.B) { sqltest.BenchmarkUpcoming(b, kind(b)) }

func BenchmarkBacklog(b *testing.B) { sqltest.BenchmarkBacklog(b, kind(b)) }
