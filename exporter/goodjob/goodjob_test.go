package goodjob_test

import (
	_ "embed"
	"reflect"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/goodjob"
	"github.com/spillway/spillway/exporter/internal/sqltest"
	"github.com/spillway/spillway/internal/testenv"
)

//go:embed testdata/layout.sql
var layout string

func kind() sqltest.Kind {
	const process = `'00000000-0000-0000-0000-000000000001'::uuid`
	return sqltest.Kind{
		New: func(url, schema string) (exporter.Source, error) {
			return goodjob.New(goodjob.Config{URL: url, Schema: schema})
		},
		Layout: layout,
		Table:  "good_jobs",
		Load: `INSERT INTO good_job_processes
			SELECT ` + process + `, now(), '{"schedulers": [{"queues": "*", "max_threads": 5, "active_threads": 0}]}'
			FROM seed WHERE state = 'running' ON CONFLICT DO NOTHING;
			INSERT INTO good_jobs (queue_name, serialized_params, created_at, scheduled_at, performed_at, finished_at, error, locked_by_id)
			SELECT queue, payload, created, due, started, CASE WHEN state IN ('finished', 'discarded') THEN due END,
				CASE WHEN state IN ('retry', 'discarded') THEN payload END, CASE state WHEN 'running' THEN ` + process + ` END FROM seed`,
		Pause: `INSERT INTO good_job_settings VALUES ('pauses', jsonb_build_object('queues', ARRAY[$1::text]))`,
		Abandon: `UPDATE good_job_processes SET id = gen_random_uuid(), updated_at = now() - interval '95 seconds';
			UPDATE good_jobs SET locked_by_id = (SELECT id FROM good_job_processes)`,
		IncompleteWorker: `INSERT INTO good_job_processes (updated_at, state) VALUES (now(), '{"schedulers": [{"queues": "*"}]}')`,
		ListsIdle:        true,
	}
}

func TestGoodJob(t *testing.T) {
	server := sqltest.Install(t, testenv.StartPostgres(t), kind())
	server.Contract(t)
	t.Run("the binary scales a pool", func(t *testing.T) { server.Scales(t, "kind: good_job", `DELETE FROM good_jobs`) })
	server.Run(t, "workers", workers)

	server.Run(t, "the job of a dead process is overdue", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("mail", "running", time.Hour, 10*time.Minute)
		db.Exec(`UPDATE good_job_processes SET updated_at = now() - interval '70 seconds'`)
		db.Want(src, exporter.Queue{Name: "mail", RunningJobs: 1, LongestRunning: 10 * time.Minute})
		db.Exec(`UPDATE good_job_processes SET updated_at = now() - interval '95 seconds'`)
		if snap := db.Want(src, exporter.Queue{Name: "mail", OverdueJobs: 1, Overdue: 95 * time.Second}); len(snap.Workers) > 0 {
			t.Errorf("got the workers %+v", snap.Workers)
		}
		db.Exec(`DELETE FROM good_job_processes; UPDATE good_jobs SET locked_by_id = NULL`) // GoodJob's cleanup.
		db.Want(src, exporter.Queue{Name: "mail", OverdueJobs: 1, Overdue: 10 * time.Minute})
	})
	server.Run(t, "a process that holds jobs but lists no threads", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("mail", "running", time.Minute, time.Minute)
		db.Exec(`UPDATE good_job_processes SET state = '{"schedulers": []}'`)
		if db.Want(src, exporter.Queue{Name: "mail", RunningJobs: 1, LongestRunning: time.Minute}).WorkersKnown {
			t.Error("the workers are known")
		}
	})
	server.Run(t, "a paused class or label is not ready", func(_ *testing.T, db *sqltest.DB, src exporter.Source) {
		for _, queue := range []string{"class", "label", "other"} {
			db.Add(queue, "ready", time.Minute, time.Minute)
			db.Add(queue, "scheduled", time.Minute, -8*time.Minute)
		}
		db.Exec(`UPDATE good_jobs SET job_class = 'SlowJob' WHERE queue_name = 'class';
			UPDATE good_jobs SET labels = '{a,held}' WHERE queue_name = 'label';
			INSERT INTO good_job_settings VALUES ('pauses', '{"job_classes": ["SlowJob"], "labels": ["held"]}'), ('cron_keys_disabled', '["other"]')`)
		db.Want(src, exporter.Queue{Name: "class"}, exporter.Queue{Name: "label"}, exporter.Queue{Name: "other", Jobs: 1, Latency: time.Minute})
		db.WantUpcoming(src, "other")
	})
	server.Run(t, "early version 3", func(t *testing.T, db *sqltest.DB, src exporter.Source) {
		db.Add("mail", "ready", time.Minute, time.Minute)
		db.Add("mail", "running", time.Hour, 10*time.Minute)
		db.Want(src) // The source must notice a migration.
		db.Exec(`ALTER TABLE good_jobs DROP locked_by_id, DROP locked_at, DROP labels, DROP job_class;
			DROP INDEX by_queue; DROP TABLE good_job_settings; UPDATE good_jobs SET scheduled_at = NULL`)
		snap := db.Want(src, exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute, RunningJobs: 1, LongestRunning: 10 * time.Minute})
		if snap.WorkersKnown {
			t.Error("workers are known, though this version has no heartbeat")
		}
	})
}

func workers(t *testing.T, db *sqltest.DB, src exporter.Source) {
	db.Add("mail", "running", time.Minute, time.Minute)
	db.Add("reports", "finished", time.Minute, time.Minute)
	db.Exec(`INSERT INTO good_job_processes (updated_at, state) VALUES
		(now(), '{"schedulers": [{"queues": "+mail, x*", "max_threads": 2}, {"queues": "sms", "max_threads": 1}]}'),
		(now(), '{"hostname": "jobs-7", "pid": 12, "schedulers": [{"queues": "-mail", "max_threads": 4}]}'),
		(now(), '{"schedulers": [{"queues": "*", "max_threads": 4}, {"queues": "mail", "max_threads": 2}]}'),
		(now(), '{"schedulers": []}'),
		(now() - interval '6 minutes', '{"schedulers": [{"queues": "*", "max_threads": 9}]}')`)
	want := []exporter.Worker{
		{Slots: 5, Busy: 1},
		{Queues: []string{"mail", "x*", "sms"}, Slots: 3, Capsules: []exporter.Capsule{
			{Queues: []string{"mail", "x*"}, Slots: 2}, {Queues: []string{"sms"}, Slots: 1},
		}},
		{Name: "jobs-7", PID: 12, Queues: []string{"reports"}, Slots: 4},
		{Slots: 6, Capsules: []exporter.Capsule{{Slots: 4}, {Queues: []string{"mail"}, Slots: 2}}},
	}
	if snap := db.Want(src); !snap.WorkersKnown || !reflect.DeepEqual(snap.Workers, want) {
		t.Errorf("got %+v (known: %t), want %+v", snap.Workers, snap.WorkersKnown, want)
	}
}

func BenchmarkRead(b *testing.B) { sqltest.Benchmark(b, kind(), "finished") }

func BenchmarkUpcoming(b *testing.B) { sqltest.BenchmarkUpcoming(b, kind()) }
