package sqltest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

const benchReady = 100_000

// Benchmark reads ten queues with a million jobs in the state done, then
// 100,000 ready and 50 running ones. As in a backlog that has just built up,
// vacuum has seen the first and not the others.
//
// It reports the median read, and its ratio to one pass over a million rows
// that is timed in turn with it, and that a busy machine slows as much. With -v it
// also prints the query plans.
func Benchmark(b *testing.B, kind Kind, done string) {
	pg := testenv.StartPostgres(b)
	db := Install(b, pg, kind).NewDB(b)
	db.Exec(`ALTER SYSTEM SET autovacuum = off`)
	db.Exec(`SELECT pg_reload_conf(); CREATE UNLOGGED TABLE yardstick AS SELECT i FROM generate_series(1, 1000000) i`)
	db.add(spread(1_000_000, done, day, 50_000*time.Second))
	db.Exec("VACUUM")
	db.add(batch{jobs: 50, queue: "q", queues: 10, state: "running", created: time.Now().Add(-time.Hour), due: time.Now()})
	db.add(spread(benchReady, "ready", time.Hour, 1000*time.Second))
	db.Exec("ANALYZE")
	db.Exec("CHECKPOINT; SET max_parallel_workers_per_gather = 0; SET jit = off")

	src := db.Open(db.URL, "")
	sourcetest.Read(b, src)
	var reads, passes []time.Duration
	var snap exporter.Snapshot
	for b.Loop() {
		start := time.Now()
		snap = sourcetest.Read(b, src)
		reads = append(reads, time.Since(start))
		db.Text("SELECT count(*) FROM yardstick")
		passes = append(passes, time.Since(start)-reads[len(reads)-1])
	}
	var jobs int64
	for _, q := range snap.Queues {
		jobs += q.Jobs
	}
	if jobs != benchReady {
		b.Fatalf("read %d ready jobs, want %d", jobs, benchReady)
	}
	if testing.Verbose() {
		logPlans(db, pg)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(reads)*1000, "ms/read")
	b.ReportMetric(median(reads)/median(passes), "passes/read")
}

// spread returns jobs in ten queues, of which the first has the given age.
func spread(jobs int, state string, age, over time.Duration) batch {
	first := time.Now().Add(-age)
	return batch{jobs: jobs, queue: "q", queues: 10, state: state, created: first, due: first, over: over}
}

// BenchmarkBacklog times a read of ten waiting jobs and one of a million, in MySQL and in SQLite.
func BenchmarkBacklog(b *testing.B, kind Kind) {
	run := func(b *testing.B, engine Engine) {
		db := InstallOn(b, engine, kind).NewDB(b)
		for _, jobs := range []int{10, 100_000, 1_000_000} {
			db.add(spread(jobs-db.jobs, "ready", time.Hour, time.Minute))
			engine.analyze(db)
			b.Run(fmt.Sprint(jobs), func(b *testing.B) {
				src := db.Open(db.URL, "")
				for b.Loop() {
					if got := sourcetest.Queue(sourcetest.Read(b, src), "q0").Jobs; got != int64(jobs/10) {
						b.Fatalf("read %d jobs in one of ten queues", got)
					}
				}
			})
		}
	}
	b.Run("MySQL", func(b *testing.B) { run(b, StartMySQL(b)) })
	b.Run("SQLite", func(b *testing.B) { run(b, SQLite{}) })
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds()
}

func logPlans(db *DB, pg *testenv.Postgres) {
	for _, setting := range []string{"session_preload_libraries = auto_explain", "auto_explain.log_min_duration = 0",
		"auto_explain.log_analyze = on", "auto_explain.log_timing = off"} {
		db.Exec("ALTER ROLE postgres SET " + setting)
	}
	from := len(pg.Output())
	sourcetest.Read(db.t, db.Open(db.URL, ""))
	db.Exec(`DO $$ BEGIN RAISE LOG 'end of plans'; END $$`)
	testenv.Eventually(db.t, time.Minute, "the server's log", func() bool { return strings.Contains(pg.Output(), "end of plans") })
	db.t.Log(pg.Output()[from:])
}
