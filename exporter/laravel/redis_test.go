package laravel_test

import (
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/laravel"
	"github.com/spillway/spillway/internal/testenv"
)

// These are the defaults for an application named Shop. testdata/client.php uses the first.
const prefix, horizon = "shop_database_", "shop_horizon:"

// onRedis drives the real framework. Its jobs have Laravel 12's stamps only if stamped.
func onRedis(t *testing.T, stamped bool) (*redistest.Client, redistest.Kind) {
	client := redistest.StartClient(t, exec.Command(php(t), "testdata/client.php", fmt.Sprint(stamped)))
	kind := redistest.Kind{Trips: 3, New: func(url string, insecure bool) (exporter.Source, error) {
		return laravel.New(laravel.Config{URL: url, InsecureSkipVerify: insecure, Prefix: new(prefix), RetryAfter: time.Hour})
	}}
	kind.Jobs = func(t *testing.T, r *testenv.Redis) sourcetest.Harness {
		h := client.Harness(t, r)
		h.Pause, h.NoEnqueueTime, h.ShowsHead = nil, !stamped, true
		h.Take = func(queue string) { client.Do(t, r, redistest.Request{Action: "take", Queue: queue}) }
		h.Abandon = func(queue string) { h.Running(queue, 2*time.Hour) }
		h.WrongKind = func() (exporter.Source, string) {
			testenv.Sidekiq{URL: r.URL}.Push(t, 1, 0)
			return kind.Open(t, r.URL, false), "kind: sidekiq with no namespace"
		}
		if stamped { // It is the slowest case, and has nothing to do with stamps.
			h.ManyQueues = func(n int) {
				redistest.Do(t, r, "EVAL", `for i = 1, ARGV[2] do redis.call('RPUSH', ARGV[1] .. i, '{}') end return 1`, 0, prefix+"queues:q", n)
			}
		}
		return h
	}
	return client, kind
}

func TestRedis(t *testing.T) {
	t.Run("Laravel 8", func(t *testing.T) {
		_, kind := onRedis(t, false)
		kind.Contract(t)
		t.Run("the binary scales a pool", func(t *testing.T) { kind.Scales(t, "laravel") })
	})
	t.Run("with the stamps of Laravel 12", func(t *testing.T) {
		_, kind := onRedis(t, true)
		kind.Contract(t)
		kind.Connections(t)
	})
}

func TestPrefix(t *testing.T) {
	client, _ := onRedis(t, true)
	r := testenv.StartRedis(t)
	add := func(queue, prefix string) {
		client.Do(t, r, redistest.Request{Action: "add", Queue: queue, Options: fmt.Sprintf(`{"prefix":%q}`, prefix)})
	}
	jobs := func(src exporter.Source, queue string) int64 {
		return sourcetest.Queue(sourcetest.Read(t, src), queue).Jobs
	}
	const odd = `my [*] app\:`
	redistest.Do(t, r, "SET", "cache:illuminate:queues:paused", "b:1;")
	redistest.Do(t, r, "RPUSH", "films:queues:7", `{"job":"director"}`)
	add("mail", odd)

	found := open(t, laravel.Config{URL: r.URL})
	if got := jobs(found, "mail"); got != 1 {
		t.Errorf("without a prefix, got %d jobs", got)
	}
	add("default", odd)
	if got := jobs(found, "default"); got != 1 {
		t.Errorf("the queue default has %d jobs before the next search", got)
	}
	sourcetest.Fails(t, open(t, laravel.Config{URL: r.URL, Prefix: new("")}), fmt.Sprintf("has some under [%q]", odd))

	add("mail", "")
	add("mail", "")
	sourcetest.Fails(t, open(t, laravel.Config{URL: r.URL}), "set prefix")
	own := open(t, laravel.Config{URL: r.URL, Prefix: new("")})
	if got := jobs(own, "mail"); got != 2 {
		t.Errorf("with an empty prefix, got %d jobs", got)
	}
	redistest.Do(t, r, "DEL", "queues:mail", "queues:mail:notify")
	if got := jobs(own, "mail"); got != 0 {
		t.Errorf("beside another application, an empty queue has %d jobs", got)
	}
	testenv.Eventually(t, time.Minute, "the second application to be noticed", func() bool {
		add("mail", "")
		_, err := found.Read(t.Context())
		return err != nil && strings.Contains(err.Error(), "set prefix")
	})
}

// The payloads and keys below are written from the source of Laravel 13 and Horizon 5.

func TestStamps(t *testing.T) {
	r, began := testenv.StartRedis(t), time.Now()
	ago := func(d time.Duration) int64 { return began.Add(-d).Unix() }
	push := func(queue, fields string, args ...any) {
		redistest.Do(t, r, "RPUSH", prefix+"queues:"+queue, fmt.Sprintf(`{"job":"Handler@call",`+fields+`}`, args...))
	}
	const delayed = `"data":{"command":"O:4:\"Mail\":1:{s:5:\"delay\";i:3000;}"}`
	push("pushed", `"attempts":0,"uuid":"a","pushedAt":"%d.0001"`, ago(time.Minute))
	push("delay unknown", `"attempts":0,"uuid":"b","pushedAt":"%d",`+delayed, ago(time.Hour))
	push("delay known", `"attempts":0,"createdAt":%d,"delay":3000,`+delayed, ago(time.Hour))
	push("retried by hand", `"attempts":0,"createdAt":%d,"delay":5,"pushedAt":"%d"`, ago(time.Hour), ago(time.Minute))
	push("released", `"attempts":1,"createdAt":%d`, ago(time.Hour))
	push("released", `"attempts":0,"createdAt":%d`, ago(time.Minute))
	push("recorded", `"attempts":2,"uuid":"c","pushedAt":"%d"`, ago(time.Hour))
	redistest.Do(t, r, "HSET", horizon+"c", "status", "pending", "updated_at", fmt.Sprint(ago(time.Minute), ".0001"))
	push("stamp in its data", `"attempts":0,"data":{"createdAt":%d}`, ago(time.Hour))
	push("absurd", `"attempts":0,"createdAt":5`)
	push("{tagged}:high", `"attempts":0,"createdAt":%d`, ago(time.Minute))
	redistest.Do(t, r, "SET", prefix+"queues:wrong type", "x")

	snap := sourcetest.Read(t, open(t, laravel.Config{URL: r.URL}))
	for _, want := range []exporter.Queue{
		{Name: "pushed", Jobs: 1, Latency: time.Minute},
		{Name: "delay unknown", Jobs: 1, EstimateLatency: true},
		{Name: "delay known", Jobs: 1, Latency: 10 * time.Minute},
		{Name: "retried by hand", Jobs: 1, Latency: time.Minute},
		{Name: "released", Jobs: 2, Latency: time.Minute, EstimateLatency: true},
		{Name: "recorded", Jobs: 1, Latency: time.Minute},
		{Name: "stamp in its data", Jobs: 1, EstimateLatency: true},
		{Name: "absurd", Jobs: 1, EstimateLatency: true},
		{Name: "{tagged}:high", Jobs: 1, Latency: time.Minute},
		{Name: "wrong type", LatencyUnknown: true},
	} {
		sourcetest.Expect(t, began, sourcetest.Queue(snap, want.Name), want)
	}
	if snap.WorkersKnown {
		t.Error("workers are known without Horizon")
	}
}

func TestAnUpgradeThatChangesThePrefix(t *testing.T) {
	r := testenv.StartRedis(t)
	redistest.Do(t, r, "ZADD", horizon+"supervisors", 1, "main") // Horizon's prefix stays the same.
	redistest.Do(t, r, "HSET", horizon+"supervisor:main", "master", "jobs", "options", `{"queue":"mail","maxProcesses":1}`)
	redistest.Do(t, r, "RPUSH", prefix+"queues:mail", `{"job":"Handler@call","attempts":0}`)
	running := open(t, laravel.Config{URL: r.URL, Prefix: new(prefix)})
	sourcetest.Read(t, running)
	redistest.Do(t, r, "RENAME", prefix+"queues:mail", "shop-database-queues:mail")
	sourcetest.Fails(t, running, "correct prefix")
	sourcetest.Fails(t, open(t, laravel.Config{URL: r.URL, Prefix: new(prefix)}), "correct prefix")
}

func TestSupervisors(t *testing.T) {
	r := testenv.StartRedis(t)
	const prefix, horizon = "my-shop-database-", "my_shop_horizon:"
	supervise := func(master, name, status, processes, options string) {
		name = master + ":" + name
		redistest.Do(t, r, "ZADD", horizon+"supervisors", time.Now().Unix(), name)
		redistest.Do(t, r, "HSET", horizon+"supervisor:"+name, "master", master, "status", status, "processes", processes, "options", options)
	}
	run := func(queue string, jobs int) {
		for i := range jobs {
			redistest.Do(t, r, "ZADD", prefix+"queues:"+queue+":reserved", time.Now().Add(time.Hour).Unix(), i)
		}
	}
	const auto = `{"balance":"auto","queue":"mail,sms","maxProcesses":"10"}`
	supervise("jobs-1-aB3d", "main", "running", `{"redis:mail":2,"redis:sms":1}`, auto)
	supervise("jobs-1-aB3d", "slow", "running", `{"redis:pdf":2,"redis:zip":1}`, `{"balance":"simple","queue":"pdf,zip","maxProcesses":3}`)
	supervise("jobs-2-x9Yz", "main", "paused", `{"redis:mail":2,"redis:sms":1}`, auto)
	redistest.Do(t, r, "ZADD", horizon+"supervisors", 1, "expired:main")
	redistest.Do(t, r, "HSET", horizon+"queue:mail", "throughput", 41, "runtime", 2.5)
	run("mail", 4)
	run("pdf", 2)

	src := sourcetest.Watching(open(t, laravel.Config{URL: r.URL, Prefix: new(prefix)}), "*", "other")
	snap := sourcetest.Read(t, src)
	main := exporter.Capsule{Queues: []string{"mail", "sms"}, Slots: 10}
	want := []exporter.Worker{
		{Name: "jobs-1", Queues: []string{"mail", "sms", "pdf", "zip"}, Slots: 13, Busy: 4,
			Capsules: []exporter.Capsule{main, {Queues: []string{"pdf"}, Slots: 2}, {Queues: []string{"zip"}, Slots: 1}}},
		{Name: "jobs-2", Queues: main.Queues, Slots: 10, Busy: 2, Quiet: true, Capsules: []exporter.Capsule{main}},
	}
	if !snap.WorkersKnown || !reflect.DeepEqual(snap.Workers, want) {
		t.Errorf("got %+v (known: %t)\nwant %+v", snap.Workers, snap.WorkersKnown, want)
	}
	sourcetest.Expect(t, time.Now(), sourcetest.Queue(snap, "mail"), exporter.Queue{Name: "mail", RunningJobs: 4, Processed: 41, ProcessedKnown: true})
	sourcetest.Expect(t, time.Now(), sourcetest.Queue(snap, "pdf"), exporter.Queue{Name: "pdf", RunningJobs: 2, ProcessedKnown: true})

	wantKnown := func(what string, known bool) {
		t.Helper()
		if snap := sourcetest.Read(t, src); snap.WorkersKnown != known || len(snap.Workers) > 0 {
			t.Errorf("with %s, got %+v (known: %t)", what, snap.Workers, snap.WorkersKnown)
		}
	}
	run("other", 1)
	wantKnown("a job that no supervisor can have", false)
	redistest.Do(t, r, "FLUSHALL")
	wantKnown("a pool at zero", true)
	supervise("jobs-3-aaaa", "main", "running", `{}`, `{"queue":"mail"}`)
	wantKnown("an incomplete supervisor", false)
}

// BenchmarkRead times a read of ten waiting jobs and one of a million.
func BenchmarkRead(b *testing.B) {
	for _, jobs := range []int{10, 1_000_000} {
		b.Run(fmt.Sprint(jobs), func(b *testing.B) {
			r := testenv.StartRedis(b)
			job := fmt.Sprintf(`{"job":"Handler@call","attempts":0,"createdAt":%d,"data":"%0200d"}`, time.Now().Unix(), 0)
			for range 10 {
				redistest.Do(b, r, "EVAL", `for i = 1, ARGV[2] do redis.call('RPUSH', KEYS[1], ARGV[1]) end return 1`, 1, prefix+"queues:mail", job, jobs/10)
			}
			src := open(b, laravel.Config{URL: r.URL, Prefix: new(prefix)})
			for b.Loop() {
				if got := sourcetest.Queue(sourcetest.Read(b, src), "mail").Jobs; got != int64(jobs) {
					b.Fatalf("read %d jobs", got)
				}
			}
		})
	}
}

// queue:retry pushes a failed job with its first createdAt, and with no attempts.
func TestARetriedJobIsNoOlderThanTheJobsBeforeIt(t *testing.T) {
	_, kind := onRedis(t, true)
	r := testenv.StartRedis(t)
	kind.Jobs(t, r).RetriedKeepsItsTime(t, kind.Open(t, r.URL, false))
}
