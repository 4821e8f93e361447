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
	"github.com/spillway/spillway/internal/testenv"
)

//go:embed testdata/layout.sql
var layout string

func kind() sqltest.Kind {
	return sqltest.Kind{
		New: func(url, schema string) (exporter.Source, error) {
			return solidqueue.New(solidqueue.Config{URL: url, Schema: schema})
		},
		Install: sqltest.Script(layout),
		Table:   "solid_queue_ready_executions",
		// A ready row is made when its job is enqueued or dispatched. A retry is a new job.
		Load: `INSERT INTO solid_queue_jobs (id, queue_name, arguments, created_at, scheduled_at, finished_at)
				SELECT n, queue, payload, created, due, CASE state WHEN 'finished' THEN due END FROM seed;
			INSERT INTO solid_queue_ready_executions (job_id, queue_name, created_at)
				SELECT n, queue, greatest(created, due) FROM seed WHERE state = 'ready';
			INSERT INTO solid_queue_scheduled_executions (job_id, queue_name, created_at, scheduled_at)
				SELECT n, queue, created, due FROM seed WHERE state IN ('scheduled', 'retry');
			INSERT INTO solid_queue_claimed_executions (job_id, process_id, created_at)
				SELECT n, 1, started FROM seed WHERE state = 'running';
			INSERT INTO solid_queue_processes
				SELECT 1, 'Worker', now(), '{"queues": "*", "thread_pool_size": 3}' FROM seed WHERE state = 'running' ON CONFLICT DO NOTHING`,
		Pause: `INSERT INTO solid_queue_pauses VALUES ($1)`,
		Abandon: `UPDATE solid_queue_processes SET id = 9, last_heartbeat_at = now() - interval '155 seconds';
			UPDATE solid_queue_claimed_executions SET process_id = 9`,
		IncompleteWorker: `INSERT INTO solid_queue_processes VALUES (2, 'Worker', now(), '{"pool_size": 3}')`,
		Stages:           true, ListsIdle: true,
	}
}

func TestSolidQueue(t *testing.T) {
	server := sqltest.Install(t, testenv.StartPostgres(t), kind())
	server.Contract(t)
	server.Run(t, "a flood hides no earlier batch", sqltest.Flood(-30*time.Second))
	server.Run(t, "workers", workers)

	server.Run(t, "a blocked job is overdue once its key is free", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Exec(`INSERT INTO solid_queue_blocked_executions VALUES
				('early', 'a', now() + interval '1 minute'), ('held', 'b', now() - interval '1 minute'),
				('expired', 'c', now() - interval '1 minute'), ('free', 'd', now() - interval '1 minute');
			INSERT INTO solid_queue_semaphores VALUES ('b', 0, now() + interval '1 minute'), ('c', 0, now() - interval '1 minute')`)
		db.Want(src, exporter.Queue{Name: "early"}, exporter.Queue{Name: "held"},
			exporter.Queue{Name: "expired", OverdueJobs: 1}, exporter.Queue{Name: "free", OverdueJobs: 1})
	})
	server.Run(t, "a dead worker runs nothing", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("mail", "running", time.Hour, time.Hour)
		db.Exec(`UPDATE solid_queue_processes SET last_heartbeat_at = now() - interval '6 minutes'`)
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
	db.Exec(`INSERT INTO solid_queue_processes VALUES
		(2, 'Worker', now(), '{"queues": "sms,mail*", "thread_pool_size": 5}'),
		(3, 'Worker', now(), '{"queues": "none*", "pool_type": "fiber", "pool_size": 1}'),
		(4, 'Dispatcher', now(), '{"batch_size": 500}');
		UPDATE solid_queue_processes SET hostname = 'jobs-7', pid = 12 WHERE id = 2`)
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
