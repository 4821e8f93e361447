package rq_test

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"syscall"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/rq"
	"github.com/spillway/spillway/internal/testenv"
)

// python returns an interpreter that has RQ.
func python(t *testing.T) string {
	testenv.Slow(t, "Python with RQ")
	for _, name := range []string{"/usr/bin/python3", "python3"} {
		if exec.Command(name, "-c", "import rq").Run() == nil {
			return name
		}
	}
	testenv.Missing(t, "Python with RQ (python3-rq)")
	return ""
}

func start(t *testing.T) (*redistest.Client, redistest.Kind) {
	client := redistest.StartClient(t, exec.Command(python(t), "testdata/client.py"))
	kind := redistest.Kind{Trips: 4, New: func(url string, insecure bool) (exporter.Source, error) {
		return rq.New(rq.Config{URL: url, InsecureSkipVerify: insecure})
	}}
	kind.Jobs = func(t *testing.T, r *testenv.Redis) sourcetest.Harness {
		h := client.Harness(t, r)
		h.PausesAll = true
		h.Unstamped = func(queue string) {
			client.Do(t, r, redistest.Request{Action: "add", Queue: queue, Options: `{"job_id":"odd"}`})
			redistest.Do(t, r, "HDEL", "rq:job:odd", "enqueued_at")
		}
		h.Unlist = func(queue string) { redistest.Do(t, r, "SREM", "rq:queues", "rq:queue:"+queue) }
		h.Abandon = func(queue string) { redistest.Do(t, r, "ZADD", "rq:wip:"+queue, time.Now().Unix()-10, "lost") }
		h.IncompleteWorker = func() { addWorker(t, r, "revived", 0, "state", "busy") }
		h.ManyQueues = func(n int) { redistest.Fill(t, r, "rq:queues", "rq:queue:", n) }
		h.WrongKind = func() (exporter.Source, string) {
			testenv.Sidekiq{URL: r.URL}.Push(t, 1, 0)
			return kind.Open(t, r.URL, false), "kind: sidekiq with no namespace"
		}
		return h
	}
	return client, kind
}

func TestContract(t *testing.T) {
	_, kind := start(t)
	kind.Contract(t)
}

func TestScales(t *testing.T) {
	_, kind := start(t)
	jobs := kind.Jobs
	kind.Jobs = func(t *testing.T, r *testenv.Redis) sourcetest.Harness {
		addWorker(t, r, "a", 0, "queues", "mail", "state", "busy")
		return jobs(t, r)
	}
	kind.Scales(t, "rq")
}

func TestConnections(t *testing.T) {
	_, kind := start(t)
	kind.Connections(t)
}

func TestOddQueues(t *testing.T) {
	client, kind := start(t)
	r := testenv.StartRedis(t)
	began := time.Now()
	add := func(queue string, age time.Duration, options string) {
		client.Do(t, r, redistest.Request{Action: "add", Queue: queue, Ago: age, Options: options})
	}

	add("jumped", time.Hour, "")
	add("jumped", time.Minute, "")
	add("jumped", time.Second, `{"at_front":true}`)

	add("expired", time.Hour, `{"job_id":"a"}`)
	add("expired", time.Minute, "")
	add("all expired", time.Hour, `{"job_id":"b"}`)
	redistest.Do(t, r, "DEL", "rq:job:a", "rq:job:b")

	for i := range 20 { // As when workers take the head of a long queue during the read.
		add("moving", time.Hour-time.Duration(i)*time.Minute, fmt.Sprintf(`{"job_id":"m%d"}`, i))
		if i < 10 {
			redistest.Do(t, r, "DEL", fmt.Sprint("rq:job:m", i))
		}
	}

	add("old format", 0, `{"job_id":"c"}`)
	redistest.Do(t, r, "HSET", "rq:job:c", "enqueued_at", time.Now().UTC().Add(-time.Minute).Format("2006-01-02T15:04:05Z"))

	add("wrong type", 0, "")
	redistest.Do(t, r, "SET", "rq:queue:wrong type", "x")

	add("lost worker", time.Minute, "")
	redistest.Do(t, r, "ZADD", "rq:wip:lost worker", time.Now().Unix()-10, "d")
	redistest.Do(t, r, "ZADD", "rq:ready:lost worker", time.Now().Unix()-10, "e")
	redistest.Do(t, r, "SADD", "rq:workers", "rq:worker:expired")

	snap := sourcetest.Read(t, kind.Open(t, r.URL, false))
	for _, want := range []exporter.Queue{
		{Name: "jumped", Jobs: 3, Latency: time.Hour},
		{Name: "expired", Jobs: 2, Latency: time.Minute},
		{Name: "all expired"},
		{Name: "moving", Jobs: 20, Latency: 44 * time.Minute},
		{Name: "old format", Jobs: 1, Latency: time.Minute},
		{Name: "wrong type", LatencyUnknown: true},
		{Name: "lost worker", OverdueJobs: 2, Jobs: 1, Latency: time.Minute},
	} {
		sourcetest.Expect(t, began, sourcetest.Queue(snap, want.Name), want)
	}
	if !snap.WorkersKnown || len(snap.Workers) != 0 {
		t.Errorf("got the workers %+v", snap.Workers)
	}
}

func addWorker(t *testing.T, r *testenv.Redis, name string, silence time.Duration, fields ...any) {
	beat := time.Now().UTC().Add(-silence).Format(time.RFC3339Nano)
	redistest.Do(t, r, "SADD", "rq:workers", "rq:worker:"+name)
	redistest.Do(t, r, append([]any{"HSET", "rq:worker:" + name, "hostname", name, "last_heartbeat", beat}, fields...)...)
}

func TestExecutions(t *testing.T) { // The layout after 2.10.
	_, kind := start(t)
	r := testenv.StartRedis(t)
	began := time.Now()
	addWorker(t, r, "a", 0, "queues", "mail", "state", "idle")
	redistest.Do(t, r, "SADD", "rq:queues", "rq:queue:mail")
	for id, age := range map[string]time.Duration{"b": time.Minute, "c:d": time.Hour} {
		redistest.Do(t, r, "HSET", "rq:job:"+id, "origin", "mail", "started_at", began.UTC().Add(-age).Format(time.RFC3339Nano))
		redistest.Do(t, r, "ZADD", "rq:wip:mail", "+inf", id+":run")
		redistest.Do(t, r, "SADD", "rq:worker:a:executions", id+":run")
	}
	snap := sourcetest.Read(t, kind.Open(t, r.URL, false))
	sourcetest.Expect(t, began, sourcetest.Queue(snap, "mail"), exporter.Queue{Name: "mail", RunningJobs: 2, LongestRunning: time.Hour})
	if want := []exporter.Worker{{Name: "a", Queues: []string{"mail"}, Slots: 2, Busy: 2}}; !reflect.DeepEqual(snap.Workers, want) {
		t.Errorf("got %+v, want %+v", snap.Workers, want)
	}
}

func TestAnIdleWorkerThatLeavesJobsWaitingIsDead(t *testing.T) {
	client, kind := start(t)
	r := testenv.StartRedis(t)
	client.Do(t, r, redistest.Request{Action: "add", Queue: "mail", Ago: time.Minute})
	addWorker(t, r, "killed", 5*time.Minute, "queues", "reports,mail", "state", "idle")
	addWorker(t, r, "between jobs", 0, "queues", "mail", "state", "idle")
	addWorker(t, r, "nothing to do", 5*time.Minute, "queues", "reports", "state", "idle")
	workers := sourcetest.Read(t, kind.Open(t, r.URL, false)).Workers
	if len(workers) != 2 || workers[0].Name == "killed" || workers[1].Name == "killed" {
		t.Errorf("got %+v", workers)
	}
}

func TestRealWorker(t *testing.T) {
	client, kind := start(t)
	r := testenv.StartRedis(t)
	src := kind.Open(t, r.URL, false)
	const script = "import redis, rq, sys; rq.Worker(sys.argv[2:], connection=redis.from_url(sys.argv[1])).work()"
	worker := testenv.Start(t, exec.Command(python(t), "-c", script, r.URL, "mail", "reports"))
	await := func(what string, running int64, want exporter.Worker) {
		want.Name, _ = os.Hostname()
		want.PID = worker.Pid()
		testenv.Eventually(t, time.Minute, what, func() bool {
			snap := sourcetest.Read(t, src)
			mail := sourcetest.Queue(snap, "mail")
			return reflect.DeepEqual(snap.Workers, []exporter.Worker{want}) && mail.RunningJobs == running && (mail.LongestRunning > 0) == (running > 0)
		})
	}
	queues := []string{"mail", "reports"}
	await("an idle worker", 0, exporter.Worker{Queues: queues, Slots: 1})
	client.Do(t, r, redistest.Request{Action: "sleep", Queue: "mail", Delay: 2 * time.Minute})
	await("a busy worker", 1, exporter.Worker{Queues: queues, Slots: 1, Busy: 1})
	worker.Signal(syscall.SIGTERM)
	await("a quiet worker", 1, exporter.Worker{Queues: queues, Slots: 1, Busy: 1, Quiet: true})
	testenv.Eventually(t, time.Minute, "the worker to leave", func() bool {
		worker.Signal(syscall.SIGTERM) // A second one ends the job too.
		time.Sleep(time.Second)
		return len(sourcetest.Read(t, src).Workers) == 0
	})
}
