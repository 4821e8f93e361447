package sqlquery_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/exporter/sqlquery"
	"github.com/spillway/spillway/internal/testenv"
)

// query is the example in the docs.
const query = `
SELECT queue,
       count(*) FILTER (WHERE started_at IS NULL) AS jobs,
       now() - min(greatest(run_at, created_at)) FILTER (WHERE started_at IS NULL) AS latency,
       count(started_at) AS running_jobs,
       now() - min(started_at) AS longest_running
FROM tasks
WHERE finished_at IS NULL AND run_at <= now()
GROUP BY queue`

func kind() sqltest.Kind {
	return sqltest.Kind{
		New: func(url, _ string) (exporter.Source, error) {
			return sqlquery.New(sqlquery.Config{URL: url, Query: query})
		},
		Layout: `
			CREATE TABLE tasks (queue text, args jsonb, created_at timestamptz, run_at timestamptz, started_at timestamptz, finished_at timestamptz);
			CREATE INDEX ON tasks (run_at) WHERE finished_at IS NULL`,
		Table: "tasks",
		Load: `INSERT INTO tasks
			SELECT queue, payload, created, due, started, CASE WHEN state IN ('finished', 'discarded') THEN due END FROM seed`,
		OwnQuery: true,
	}
}

func open(t *testing.T, cfg sqlquery.Config) exporter.Source {
	t.Helper()
	src, err := sqlquery.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}

func TestSQL(t *testing.T) {
	server := sqltest.Install(t, testenv.StartPostgres(t), kind())
	server.Contract(t)
	t.Run("the binary scales a pool", func(t *testing.T) { server.Scales(t, "kind: sql, query: "+strconv.Quote(query), `DELETE FROM tasks`) })
	server.Run(t, "a standby", sqltest.Standby)
	server.Run(t, "good queries", goodQueries)
	server.Run(t, "upcoming jobs", upcomingJobs)
	server.Run(t, "bad queries", badQueries)
	server.Run(t, "a locked table runs into the timeout", lockedTable)
	server.Run(t, "at most two connections", twoConnections)

	server.Run(t, "a huge result is refused early", func(t *testing.T, db *sqltest.DB, _ exporter.Source) {
		src := open(t, sqlquery.Config{URL: db.URL, Query: `SELECT generate_series(1, 1e12::bigint) AS queue, 1 AS jobs, 1 AS latency`})
		if _, err := src.Read(t.Context()); !errors.Is(err, exporter.ErrTooManyQueues) {
			t.Errorf("got %v, want ErrTooManyQueues", err)
		}
	})
}

func goodQueries(t *testing.T, db *sqltest.DB, _ exporter.Source) {
	db.Exec(`ALTER DATABASE ` + db.Text("current_database()") + ` SET IntervalStyle = iso_8601`)
	one := []exporter.Queue{{Name: "a", Jobs: 2, Latency: 1500 * time.Millisecond}}
	for query, want := range map[string][]exporter.Queue{
		`SELECT 'a' AS queue, 2 AS jobs, 1.5 AS latency`:                                     one,
		"-- Mail\r\nselect 1.5::float4 \"Latency\", 2.0 JOBS, 'a'::varchar queue; -- $1\r\n": one,
		`WITH q AS (SELECT 'a' queue) SELECT *, 2 jobs, interval '1.5s' latency FROM q;`:     one,
		`SELECT 7 queue, 1 jobs, interval '1 day 1 hour' latency`:                            {{Name: "7", Jobs: 1, Latency: 25 * time.Hour}},
		`SELECT 'a' queue, count(*) jobs, now() - min(run_at) latency FROM tasks`:            {{Name: "a"}},
		`SELECT queue, 1 jobs, 1 latency FROM tasks`:                                         nil,
		`SELECT 'a' queue, 0 jobs, 0 latency, 1 overdue_jobs, 2 overdue, true paused`: {
			{Name: "a", OverdueJobs: 1, Overdue: 2 * time.Second, Paused: true},
		},
	} {
		t.Run("", func(t *testing.T) {
			got := sourcetest.Read(t, open(t, sqlquery.Config{URL: db.URL, Query: query}))
			if got.RunningKnown || !slices.Equal(got.Queues, want) { // None of them returns running_jobs.
				t.Errorf("%s\n got %+v\nwant %+v", query, got, want)
			}
		})
	}
}

func upcomingJobs(t *testing.T, db *sqltest.DB, _ exporter.Source) {
	got := sourcetest.Read(t, open(t, sqlquery.Config{URL: db.URL, Query: `
		SELECT *, 0 jobs, 0 latency FROM (VALUES
			('batch', 20000, interval '5 minutes', 0, false), ('long', 600, '9 minutes', 600, false), ('none', 0, NULL, NULL, false),
			('paused', 5, '1 minute', 0, true), ('tomorrow', 5, '1 day', 0, false)
		) q (queue, upcoming_jobs, upcoming_in, upcoming_over, paused)`})).Upcoming
	want := []exporter.Upcoming{{Queue: "batch", Jobs: 20_000, In: 5 * time.Minute}, {Queue: "long", Jobs: 60, In: 9 * time.Minute, Over: time.Minute}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func badQueries(t *testing.T, db *sqltest.DB, _ exporter.Source) {
	db.Add("mail", "ready", time.Minute, time.Minute)
	db.Exec(`CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM tasks RETURNING 1';
		CREATE FUNCTION shout(jsonb) RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE '%', $1; END $$`)
	failing(t, db, map[string]string{
		`SELECT 'a' queue, 1 jobs WHERE false`:                                              "no column latency",
		`SELECT 'a' queue, count(*), 1 latency`:                                             `unknown column "count"`,
		`SELECT 'a' queue, 1 jobs, 1 jobs, 1 latency`:                                       "column jobs twice",
		`SELECT queue, 1 jobs, run_at latency FROM tasks`:                                   "latency has the wrong type",
		`SELECT queue, args->>'card' jobs, 1 latency FROM tasks`:                            "jobs has the wrong type",
		`SELECT args queue, 1 jobs, 1 latency FROM tasks`:                                   "queue has the wrong type",
		`SELECT 'a' queue, 0 jobs, 0 latency, 5 upcoming_jobs`:                              "no column upcoming_in",
		`SELECT 'a' queue, 0 jobs, 0 latency, 5 upcoming_jobs, NULL::int upcoming_in`:       "upcoming_in is NULL",
		`SELECT NULL queue, 1 jobs, 1 latency`:                                              "row 1: queue is NULL",
		`SELECT '' queue, 1 jobs, 1 latency`:                                                "queue is empty",
		`SELECT 'a' queue, NULL::int jobs, 0 latency`:                                       "jobs is NULL",
		`SELECT 'a' queue, 1 jobs, NULL::int latency`:                                       "latency is NULL",
		`SELECT 'a' queue, -1 jobs, 0 latency`:                                              "jobs is negative",
		`SELECT 'a' queue, 1 jobs, interval '-1s' latency`:                                  "latency is negative",
		`SELECT 'a' queue, 1.5 jobs, 0 latency`:                                             "jobs is not a whole number",
		`SELECT 'a' queue, 1e30 jobs, 0 latency`:                                            "too large",
		`SELECT 'a' queue, 1 jobs, 'NaN'::float8 latency`:                                   "latency is not a finite number",
		`SELECT args->>'card' queue, n jobs, 0 latency FROM tasks, generate_series(1, 2) n`: "rows 1 and 2 are duplicates",
		`SELECT queue, (args->>'card')::int jobs, 0 latency FROM tasks`:                     "SQLSTATE 22P02",
		`SELECT queue, shout(args) jobs, 0 latency FROM tasks`:                              "SQLSTATE P0001",
		`SELECT queue, 1 jobs, nope latency FROM tasks`:                                     `column "nope" does not exist`,
		`SELECT 'a' queue, wipe() jobs, 0 latency`:                                          "read-only transaction",
		`SELECT queue, 1 jobs, 0 latency FROM tasks FOR UPDATE`:                             "read-only transaction",
		`DELETE FROM tasks RETURNING queue, 1 jobs, 0 latency`:                              "must be a single SELECT",
		`SELECT 'a' queue, 1 jobs, 0 latency; COMMIT; DELETE FROM tasks`:                    "must be a single SELECT",
	})
}

func lockedTable(t *testing.T, db *sqltest.DB, src exporter.Source) {
	db.Exec(`BEGIN; LOCK tasks`)
	sourcetest.Fails(t, open(t, sqlquery.Config{URL: db.URL, Query: query, StatementTimeout: 200 * time.Millisecond}), "statement timeout")
	db.Exec(`COMMIT`)

	// A scrape's deadline shortens the timeout on the server.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	snap, err := open(t, sqlquery.Config{URL: db.URL, StatementTimeout: time.Hour,
		Query: `SELECT 'a' queue, 1 jobs, current_setting('statement_timeout')::interval latency`}).Read(ctx)
	if got := sourcetest.Queue(snap, "a").Latency; err != nil || got <= 0 || got >= time.Minute {
		t.Errorf("the server's timeout is %s (%v), want less than the minute that is left", got, err)
	}
	db.Want(src)
}

func twoConnections(t *testing.T, db *sqltest.DB, _ exporter.Source) {
	src := open(t, sqlquery.Config{URL: db.URL, Query: `SELECT pg_backend_pid() queue, 0 jobs, 0 latency FROM pg_sleep(0.05)`})
	backends := make([]string, 8)
	var readers sync.WaitGroup
	for i := range backends {
		readers.Go(func() {
			if snap, err := src.Read(t.Context()); err != nil {
				t.Error(err)
			} else {
				backends[i] = snap.Queues[0].Name
			}
		})
	}
	readers.Wait()
	slices.Sort(backends)
	if backends = slices.Compact(backends); len(backends) > 2 {
		t.Errorf("the reads used the backends %v", backends)
	}
}

func TestQueryIsRequired(t *testing.T) {
	_, err := sqlquery.New(sqlquery.Config{URL: "postgres://127.0.0.1/db", Query: " \n"})
	if err == nil || !strings.Contains(err.Error(), "query is required") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkRead(b *testing.B) { sqltest.Benchmark(b, kind(), "finished") }
