package sqlquery_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/exporter/sqlquery"
	"github.com/spillway/spillway/internal/testenv"
)

// These are the example in the docs, with the ages that the docs give for each database.
const (
	mysqlQuery = `
SELECT queue,
       sum(started_at IS NULL) AS jobs,
       timestampdiff(MICROSECOND, min(if(started_at IS NULL, greatest(run_at, created_at), NULL)), utc_timestamp(6)) / 1e6 AS latency,
       count(started_at) AS running_jobs,
       timestampdiff(MICROSECOND, min(started_at), utc_timestamp(6)) / 1e6 AS longest_running
FROM tasks
WHERE finished_at IS NULL AND run_at <= utc_timestamp(6)
GROUP BY queue`
	sqliteQuery = `
SELECT queue,
       count(*) FILTER (WHERE started_at IS NULL) AS jobs,
       unixepoch('subsec') - unixepoch(min(max(run_at, created_at)) FILTER (WHERE started_at IS NULL), 'subsec') AS latency,
       count(started_at) AS running_jobs,
       unixepoch('subsec') - unixepoch(min(started_at), 'subsec') AS longest_running
FROM tasks
WHERE finished_at IS NULL AND run_at <= datetime('now', 'subsec')
GROUP BY queue`
)

func install(t *testing.T, engine sqltest.Engine, query string) *sqltest.Server {
	k := kind()
	k.New = func(url, _ string) (exporter.Source, error) {
		return sqlquery.New(sqlquery.Config{URL: url, Query: query})
	}
	k.Layout, _, _ = strings.Cut(k.Layout, ";") // MySQL has no partial index.
	server := sqltest.InstallOn(t, engine, k)
	server.Contract(t)
	server.Run(t, "queries", portableQueries)
	return server
}

func TestMySQL(t *testing.T) {
	engine := sqltest.StartMySQL(t, "--log-bin=log", "--binlog-format=ROW")
	server := install(t, engine, mysqlQuery)
	server.Run(t, "a replica", engine.Replica)
	server.Run(t, "its own types and errors", func(t *testing.T, db *sqltest.DB, _ exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		db.Want(open(t, sqlquery.Config{URL: db.URL, Query: `SELECT 'a' queue, 1 jobs, TIME '25:00:00' latency # A day`}),
			exporter.Queue{Name: "a", Jobs: 1, Latency: 25 * time.Hour})
		db.Exec(`CREATE FUNCTION shout(job text) RETURNS int DETERMINISTIC BEGIN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = job; RETURN 1; END`)
		failing(t, db, map[string]string{
			`SELECT queue, 1 jobs, run_at latency FROM tasks`:       "latency has the wrong type",
			`SELECT queue, shout(args) jobs, 0 latency FROM tasks`:  "SQLSTATE 45000",
			`SELECT queue, 1 jobs, 0 latency FROM tasks FOR UPDATE`: "READ ONLY",
		})
	})
	server.Run(t, "timeouts", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		slow := `SELECT 'a' queue, count(*) jobs, 0 latency FROM information_schema.collations a, information_schema.collations b,
			information_schema.collations c, information_schema.collations d WHERE a.id + b.id + c.id + d.id > 5`
		sourcetest.Fails(t, open(t, sqlquery.Config{URL: db.URL, Query: slow, StatementTimeout: 100 * time.Millisecond}), "it had 100ms")
		db.Exec(`LOCK TABLES tasks WRITE`)
		sourcetest.Fails(t, open(t, sqlquery.Config{URL: db.URL, Query: mysqlQuery, StatementTimeout: 200 * time.Millisecond}), "it had 200ms")
		db.Exec(`UNLOCK TABLES`)
		db.Want(src)
	})
}

func TestSQLite(t *testing.T) {
	server := install(t, sqltest.SQLite{}, sqliteQuery)
	server.Run(t, "its own types and errors", func(t *testing.T, db *sqltest.DB, _ exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		failing(t, db, map[string]string{
			`SELECT queue, 1 jobs, run_at latency FROM tasks`:                   "latency is not a finite number",
			`SELECT queue, '' jobs, 0 latency FROM tasks`:                       "jobs is not a finite number",
			`SELECT "kind" queue, 1 jobs, 0 latency FROM tasks`:                 "no such column",
			`SELECT queue, json_extract(args, args) jobs, 0 latency FROM tasks`: "may quote a job",
		})
	})
	server.Run(t, "a read ends in time", func(t *testing.T, db *sqltest.DB, _ exporter.Source) {
		// Its first row comes at once, and its second after days.
		const slow = `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e12) SELECT i queue, 1 jobs, 1 latency FROM n WHERE i IN (1, 1e12)`
		sourcetest.Fails(t, open(t, sqlquery.Config{URL: db.URL, Query: slow, StatementTimeout: 100 * time.Millisecond}), "it had 100ms")
		ctx, cancel := context.WithCancel(t.Context())
		defer time.AfterFunc(100*time.Millisecond, cancel).Stop()
		if _, err := open(t, sqlquery.Config{URL: db.URL, Query: slow, StatementTimeout: time.Hour}).Read(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
	for _, mode := range []string{"wal", "delete"} {
		server.Run(t, "a live writer in the mode "+mode, func(t *testing.T, db *sqltest.DB, src exporter.Source) { liveWriter(t, db, src, mode) })
	}
}

// liveWriter has another process move jobs between two queues, so only a read of one moment
// finds them all. It checkpoints, and now and then closes the file, as a worker that restarts does.
func liveWriter(t *testing.T, db *sqltest.DB, src exporter.Source, mode string) {
	const jobs = 500
	for i := range jobs {
		db.Add([]string{"a", "b"}[i%2], "ready", time.Minute, time.Minute)
	}
	db.Exec("PRAGMA journal_mode = " + mode)
	db.Disconnect()
	round := fmt.Sprintf(`.open %s
.timeout 60000
PRAGMA synchronous = off;
PRAGMA wal_autocheckpoint = 20;
%s.open :memory:
.shell sleep 0.01
`, sqltest.File(db.URL), strings.Repeat(`BEGIN IMMEDIATE; INSERT INTO tasks SELECT 'b', args, created_at, run_at, NULL, NULL FROM tasks LIMIT 1;
DELETE FROM tasks WHERE rowid = (SELECT min(rowid) FROM tasks); COMMIT;
`, 10))
	cmd := exec.Command(testenv.Need(t, "sqlite3"), "-bail")
	cmd.Stdin = strings.NewReader(strings.Repeat(round, jobs/10) + "SELECT 'done';\n")
	writer := testenv.Start(t, cmd)
	for running := true; running; {
		select {
		case <-writer.Done():
			running = false
		default:
		}
		snap := sourcetest.Read(t, src)
		a, b := sourcetest.Queue(snap, "a").Jobs, sourcetest.Queue(snap, "b").Jobs
		if a+b != jobs || !running && a > 0 {
			t.Fatalf("got %d and %d jobs (the writer runs: %t), want %d in all", a, b, running, jobs)
		}
	}
	if !strings.HasSuffix(writer.Output(), "done\n") {
		t.Error("the writer failed")
	}
}

func portableQueries(t *testing.T, db *sqltest.DB, _ exporter.Source) {
	db.Add("mail", "ready", time.Minute, time.Minute)
	one := []exporter.Queue{{Name: "a", Jobs: 2, Latency: 1500 * time.Millisecond}}
	for query, want := range map[string][]exporter.Queue{
		"-- Mail\r\nselect 1.5 Latency, 2.0 JOBS, 'a' queue; -- ?\r\n":               one,
		`WITH q AS (SELECT 'a' queue) SELECT q.*, 2 jobs, 1.5 latency FROM q -- End`: one,
		`SELECT queue, 1 jobs, 1 latency FROM tasks WHERE queue = '; -- '`:           nil,
		`SELECT 7 queue, 0 jobs, NULL + 0 latency, 1 < 2 paused;`:                    {{Name: "7", Paused: true}},
	} {
		if got := sourcetest.Read(t, open(t, sqlquery.Config{URL: db.URL, Query: query})).Queues; !slices.Equal(got, want) {
			t.Errorf("%s\n got %+v\nwant %+v", query, got, want)
		}
	}
	failing(t, db, map[string]string{
		`SELECT 'a' queue, 1 jobs FROM tasks WHERE false`:                "no column latency",
		`SELECT 'a' queue, NULL + 0 jobs, 0 latency`:                     "jobs is NULL",
		`SELECT '' queue, 1 jobs, 0 latency`:                             "queue is empty",
		`SELECT 'a' queue, 1 jobs, 0 latency, 7 paused`:                  "paused is not a boolean",
		`SELECT queue, 1 jobs, nope latency FROM tasks`:                  "nope",
		`DROP TABLE tasks`:                                               "must be a single SELECT",
		`SELECT 'a' queue, 1 jobs, 0 latency; COMMIT; DELETE FROM tasks`: "must be a single SELECT",
	})
}

// failing requires that each query fails with its cause, and leaves the one job alone.
func failing(t *testing.T, db *sqltest.DB, causes map[string]string) {
	for query, cause := range causes {
		t.Run(cause, func(t *testing.T) { sourcetest.Fails(t, open(t, sqlquery.Config{URL: db.URL, Query: query}), cause) })
	}
	if n := db.Text("SELECT count(*) FROM tasks"); n != "1" {
		t.Errorf("%s jobs are left, want 1", n)
	}
}
