package resque_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

// An app writes the keys that Resque 3.0 and resque-scheduler 5.0 do, since neither can be installed.
type app struct {
	t         testing.TB
	r         *testenv.Redis
	namespace string
	activeJob bool
	serial    int
}

func newApp(t testing.TB, r *testenv.Redis, activeJob bool) *app {
	return &app{t: t, r: r, namespace: "resque", activeJob: activeJob}
}

func (a *app) do(command, key string, args ...any) {
	a.t.Helper()
	redistest.Do(a.t, a.r, append([]any{command, a.namespace + ":" + key}, args...)...)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func stamp(at time.Time) string { return quote(at.UTC().Format("2006-01-02T15:04:05.000000000Z")) }

// activeJob returns a payload with some more fields for Active Job.
func activeJob(id int, fields string) string {
	return fmt.Sprintf(`{"class":"ActiveJob::QueueAdapters::ResqueAdapter::JobWrapper","args":[{"job_class":"Mail","job_id":"id-%d","arguments":[%q],%s}]}`,
		id, sourcetest.Payload, fields)
}

// job returns a payload. A zero due time means at once.
func (a *app) job(enqueued, due time.Time) string {
	a.serial++
	if !a.activeJob {
		return fmt.Sprintf(`{"class":"Mail","args":[%q,%d]}`, sourcetest.Payload, a.serial)
	}
	scheduled := "null"
	if !due.IsZero() {
		scheduled = stamp(due)
	}
	return activeJob(a.serial, `"enqueued_at":`+stamp(enqueued)+`,"scheduled_at":`+scheduled)
}

func (a *app) push(queue, payload string) {
	a.do("SADD", "queues", queue)
	a.do("RPUSH", "queue:"+queue, payload)
}

// repeat appends n copies of a payload to a list.
func (a *app) repeat(list, payload string, n int) {
	for ; n > 0; n -= 10_000 {
		redistest.Do(a.t, a.r, "EVAL", "for i = 1, ARGV[2] do redis.call('RPUSH', KEYS[1], ARGV[1]) end return 1", 1, a.namespace+":"+list, payload, min(n, 10_000))
	}
}

func forQueue(payload, queue string) string {
	return payload[:len(payload)-1] + `,"queue":` + quote(queue) + "}"
}

// schedule delays n jobs, which fall due evenly over a time. It leaves out the sets
// "timestamps:…", by which resque-scheduler finds a job to remove it.
func (a *app) schedule(queue string, n int, first time.Time, over time.Duration) {
	bySecond := map[int64]int{}
	for i := range n {
		bySecond[first.Add(over/time.Duration(n)*time.Duration(i)).Unix()]++
	}
	var seconds []redis.Z
	for second, jobs := range bySecond {
		a.repeat(fmt.Sprint("delayed:", second), forQueue(a.job(first.Add(-time.Hour), time.Unix(second, 0)), queue), jobs)
		seconds = append(seconds, redis.Z{Score: float64(second), Member: second})
	}
	if err := a.r.Client.ZAdd(a.t.Context(), a.namespace+":delayed_queue_schedule", seconds...).Err(); n > 0 && err != nil {
		a.t.Fatal(err)
	}
}

// register adds a worker that started an hour ago, and has had no heartbeat yet.
func (a *app) register(id string) {
	a.do("SADD", "workers", id)
	a.do("SET", "worker:"+id+":started", time.Now().Add(-time.Hour).Format("2006-01-02 15:04:05 -0700"))
}

func (a *app) addWorker(id string, silence time.Duration) {
	a.register(id)
	a.do("HSET", "workers:heartbeat", id, time.Now().Add(-silence).In(time.FixedZone("", -5*60*60)).Format(time.RFC3339))
}

func (a *app) work(id, queue string, age time.Duration) {
	since := time.Now().Add(-age)
	a.do("SET", "worker:"+id, fmt.Sprintf(`{"queue":%s,"run_at":%q,"payload":%s}`, quote(queue), since.UTC().Format(time.RFC3339), a.job(since, time.Time{})))
}

func (a *app) harness() sourcetest.Harness {
	ago := func(age time.Duration) time.Time { return time.Now().Add(-age) }
	later := func(queue string, wait time.Duration) { a.schedule(queue, 1, ago(-wait), 0) }
	h := sourcetest.Harness{
		NoEnqueueTime: !a.activeJob, ShowsHead: !a.activeJob, CountsProcessed: true, PausesAll: true,

		Ready: func(queue string, age time.Duration) { a.push(queue, a.job(ago(age), time.Time{})) },
		Take: func(queue string) {
			a.do("LPOP", "queue:"+queue)
			a.do("INCR", "stat:processed")
		},
		Overdue:  func(queue string, late time.Duration) { later(queue, -late) },
		Future:   later,
		Retry:    later,
		Schedule: a.schedule,
		Running: func(queue string, age time.Duration) {
			a.serial++
			id := fmt.Sprintf("host:%d:%s", a.serial, queue)
			a.addWorker(id, time.Minute)
			a.work(id, queue, age)
		},
		IncompleteWorker: func() { a.register("old:1:mail") },
		Unlist:           func(queue string) { a.do("SREM", "queues", queue) },
		Discarded: func(queue string) {
			a.do("SADD", "queues", queue)
			a.do("RPUSH", "failed", forQueue(`{"payload":`+a.job(ago(time.Hour), time.Time{})+"}", queue))
		},
		Pause:      func(string) { a.do("SET", "pause-all-workers", "true") },
		ManyQueues: func(n int) { redistest.Fill(a.t, a.r, a.namespace+":queues", "queue", n) },
	}
	if a.activeJob {
		h.Promoted = func(queue string, created, age time.Duration) { a.push(queue, a.job(ago(created), ago(age))) }
		h.Backdated = h.Promoted
	}
	return h
}
