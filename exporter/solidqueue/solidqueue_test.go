package solidqueue_test

import (
	_ "embed"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/exporter/solidqueue"
)

//go:embed testdata/layout.sql
var layout string

func kind() sqltest.Kind {
	return sqltest.Kind{
		New: func(url, schema string) (exporter.Source, error) {
			return solidqueue.New(solidqueue.Config{URL: url, Schema: schema})
		},
		Layout: layout,
		Table:  "solid_queue_ready_executions",
		// A ready row is made when its job is enqueued or dispatched. A retry is a new job.
		Load: `INSERT INTO solid_queue_jobs (id, queue_name, arguments, created_at, scheduled_at, finished_at)
				SELECT n, queue, payload, created, due, CASE state WHEN 'finished' THEN due END FROM seed;
			INSERT INTO solid_queue_ready_executions (job_id, queue_name, created_at)
				SELECT n, queue, CASE WHEN due > created THEN due ELSE created END FROM seed WHERE state = 'ready';
			INSERT INTO solid_queue_scheduled_executions (job_id, queue_name, created_at, scheduled_at)
				SELECT n, queue, created, due FROM seed WHERE state IN ('scheduled', 'retry');
			INSERT INTO solid_queue_claimed_executions (job_id, process_id, created_at)
				SELECT n, 1, started FROM seed WHERE state = 'running';
			INSERT INTO solid_queue_processes
				SELECT 1, 'Worker', ago(0), '{"queues": "*", "thread_pool_size": 3}', NULL, NULL FROM seed
				WHERE state = 'running' AND NOT EXISTS (SELECT 1 FROM solid_queue_processes WHERE id = 1) LIMIT 1`,
		Pause: `INSERT INTO solid_queue_pauses VALUES ($1)`,
		Abandon: `UPDATE solid_queue_processes SET id = 9, last_heartbeat_at = ago(155);
			UPDATE solid_queue_claimed_executions SET process_id = 9`,
		IncompleteWorker: `INSERT INTO solid_queue_processes (id, kind, last_heartbeat_at, metadata) VALUES (2, 'Worker', ago(0), '{"pool_size": 3}')`,
		Stages:           true, ListsIdle: true,
	}
}

func TestSolidQueue(t *testing.T) { sqltest.Everywhere(t, kind(), test) }

func test(t *testing.T, server *sqltest.Server) {
	server.Contract(t)
	if server.InPostgres() {
		server.Run(t, "a flood hides no earlier batch", sqltest.Flood(-30*time.Second))
	} else {
		t.Run("the binary scales a pool", func(t *testing.T) {
			server.Scales(t, "kind: solid_queue", `DELETE FROM solid_queue_ready_executions; DELETE FROM solid_queue_claimed_executions`)
		})
	}
	if server.Engine.String() == "MySQL" {
		server.Run(t, "a worker serves every spelling of its queues", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
			db.Add("Mail", "running", time.Minute, time.Minute)
			db.Add("REPORTS_eu", "ready", time.Minute, time.Minute)
			db.Exec(`UPDATE solid_queue_processes SET metadata = '{"queues": "mail,reports*", "thread_pool_size": 3}'`)
			if got, want := db.Want(src).Workers[0].Queues, []string{"mail", "Mail", "REPORTS_eu"}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
	server.Run(t, "workers", workers)

	server.Run(t, "a blocked job is overdue once its key is free", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Exec(`INSERT INTO solid_queue_blocked_executions VALUES
				('early', 'a', ago(-60)), ('held', 'b', ago(60)),
				('expired', 'c', ago(60)), ('free', 'd', ago(60));
			INSERT INTO solid_queue_semaphores VALUES ('b', 0, ago(-60)), ('c', 0, ago(60))`)
		db.Want(src, exporter.Queue{Name: "early"}, exporter.Queue{Name: "held"},
			exporter.Queue{Name: "expired", OverdueJobs: 1}, exporter.Queue{Name: "free", OverdueJobs: 1})
	})
	server.Run(t, "a dead worker runs nothing", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("mail", "running", time.Hour, time.Hour)
		db.Exec(`UPDATE solid_queue_processes SET last_heartbeat_at = ago(360)`)
		if snap := db.Want(src, exporter.Queue{Name: "mail", OverdueJobs: 1}); !snap.WorkersKnown || len(snap.Workers) != 0 {
			t.Errorf("got %+v, want no workers", snap)
		}
		patient, err := solidqueue.New(solidqueue.Config{URL: db.URL, ProcessAliveThreshold: time.Hour})
		if err != nil {
			t.Fatal(err)
		}
		db.Want(sourcetest.Closing(t, patient), exporter.Queue{Name: "mail", RunningJobs: 1, LongestRunning: time.Hour})
	})
}

func workers(t *testing.T, db *sqltest.DB, src exporter.Source) {
	for _, queue := range []string{"mail", "mail_bulk", "reports"} {
		db.Add(queue, "running", time.Minute, time.Minute)
	}
	db.Exec(`INSERT INTO solid_queue_processes (id, kind, last_heartbeat_at, metadata) VALUES
		(2, 'Worker', ago(0), '{"queues": "sms,mail*", "thread_pool_size": 5}');
		UPDATE solid_queue_processes SET hostname = 'jobs-7', pid = 12 WHERE id = 2;
		INSERT INTO solid_queue_processes (id, kind, last_heartbeat_at, metadata) VALUES
		(3, 'Worker', ago(0), '{"queues": "none*", "pool_type": "fiber", "pool_size": 1}'),
		(4, 'Dispatcher', ago(0), '{"batch_size": 500}')`)
	want := []exporter.Worker{
		{Slots: 3, Busy: 3},
		{Name: "jobs-7", PID: 12, Queues: []string{"sms", "mail", "mail_bulk"}, Slots: 5},
		{Queues: []string{""}, Slots: 1},
	}
	if snap := db.Want(src); !snap.WorkersKnown || !reflect.DeepEqual(snap.Workers, want) {
		t.Errorf("got %+v (known: %t), want %+v", snap.Workers, snap.WorkersKnown, want)
	}

	snap := db.Want(sourcetest.Watching(src, "none_yet"))
	if got := snap.Workers[2].Queues; !slices.Equal(got, []string{"none_yet"}) {
		t.Errorf("a wildcard serves %q, want the named queue that has had no job", got)
	}

	for _, metadata := range []string{`NULL`, `'--- yaml'`, `'{"queues": "*"}'`} {
		db.Exec(`UPDATE solid_queue_processes SET metadata = ` + metadata + ` WHERE id = 2`)
		if db.Want(src, exporter.Queue{Name: "mail", RunningJobs: 1, LongestRunning: time.Minute}).WorkersKnown {
			t.Errorf("workers are known with the metadata %s", metadata)
		}
	}
}

func TestBadThreshold(t *testing.T) {
	_, err := solidqueue.New(solidqueue.Config{URL: "postgres://127.0.0.1/db", ProcessAliveThreshold: -time.Minute})
	if err == nil || !strings.Contains(err.Error(), "process_alive_threshold is -1m0s") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkRead(b *testing.B) { sqltest.Benchmark(b, kind(), "finished") }

func BenchmarkUpcoming(b *testing.B) { sqltest.BenchmarkUpcoming(b, kind()) }

func BenchmarkBacklog(b *testing.B) { sqltest.BenchmarkBacklog(b, kind()) }
