package resque_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/resque"
	"github.com/spillway/spillway/exporter/sidekiq"
	"github.com/spillway/spillway/internal/testenv"
)

func kind(activeJob bool) redistest.Kind {
	k := redistest.Kind{Trips: 4, New: func(url string, insecure bool) (exporter.Source, error) {
		return resque.New(resque.Config{URL: url, InsecureSkipVerify: insecure})
	}}
	k.Jobs = func(t *testing.T, r *testenv.Redis) sourcetest.Harness {
		h := newApp(t, r, activeJob).harness()
		h.WrongKind = func() (exporter.Source, string) {
			testenv.Sidekiq{URL: r.URL}.Push(t, 1, 0)
			return k.Open(t, r.URL, false), "kind: sidekiq with no namespace"
		}
		return h
	}
	return k
}

func TestContract(t *testing.T) {
	t.Run("plain jobs", kind(false).Contract)
	t.Run("Active Job", kind(true).Contract)
}

func TestConnections(t *testing.T) { kind(false).Connections(t) }

// Plain jobs have no time, so this takes the estimate.
func TestScales(t *testing.T) { kind(false).Scales(t, "resque") }

func open(t testing.TB, r *testenv.Redis, cfg resque.Config) exporter.Source {
	cfg.URL = r.URL
	src, err := resque.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}

func start(t testing.TB) (*app, exporter.Source) {
	r := testenv.StartRedis(t)
	return newApp(t, r, false), open(t, r, resque.Config{})
}

func TestNamespaces(t *testing.T) {
	a, byDefault := start(t)
	a.namespace = "shop"
	a.harness().Ready("mail", 0)
	a.addWorker("host:1:mail", 0)
	for _, typed := range []string{"shop", " shop: ", ":shop"} {
		if got := sourcetest.Queue(sourcetest.Read(t, open(t, a.r, resque.Config{Namespace: typed})), "mail"); got.Jobs != 1 {
			t.Errorf("with the namespace %q, got %+v", typed, got)
		}
	}
	const hint = `has queues for kind: resque with namespace: "shop"`
	sourcetest.Fails(t, byDefault, hint)
	other, err := sidekiq.New(sidekiq.Config{URL: a.r.URL})
	if err != nil {
		t.Fatal(err)
	}
	sourcetest.Fails(t, sourcetest.Closing(t, other), hint)

	a.push("theirs", `{"class":"Mail","args":[],"jid":"b4a577edbccf1d805744efa9"}`)
	sourcetest.Fails(t, open(t, a.r, resque.Config{Namespace: "shop"}), "kind: sidekiq")
}

func TestTimesOfJobs(t *testing.T) {
	a, src := start(t)
	began := time.Now()
	hourAgo, minuteAgo := quote(began.Add(-time.Hour).UTC().Format(time.RFC3339)), began.Add(-time.Minute)
	a.push("Rails 5", activeJob(1, `"locale":"en"`))
	a.push("Rails 6", activeJob(2, `"enqueued_at":`+hourAgo))
	a.push("due in seconds", activeJob(3, fmt.Sprintf(`"enqueued_at":%s,"scheduled_at":%d.5`, hourAgo, minuteAgo.Unix())))
	a.push("bad time", activeJob(4, `"enqueued_at":"soon","scheduled_at":null`))
	a.push("own argument", `{"class":"Mail","args":[{"enqueued_at":`+hourAgo+`}]}`)
	a.push("no JSON", "\x04\b[")
	a.do("SADD", "queues", "wrong type")
	a.do("SET", "queue:wrong type", "x")
	want := func(queues ...exporter.Queue) {
		t.Helper()
		snap := sourcetest.Read(t, src)
		for _, q := range queues {
			sourcetest.Expect(t, began, sourcetest.Queue(snap, q.Name), q)
		}
	}
	estimated := func(name string) exporter.Queue { return exporter.Queue{Name: name, Jobs: 1, EstimateLatency: true} }
	dueInSeconds := exporter.Queue{Name: "due in seconds", Jobs: 1, Latency: time.Minute}
	want(estimated("Rails 5"), estimated("bad time"), estimated("own argument"), estimated("no JSON"), dueInSeconds,
		exporter.Queue{Name: "Rails 6", Jobs: 1, Latency: time.Hour}, exporter.Queue{Name: "wrong type", LatencyUnknown: true})

	// With a scheduler at work, that hour may have been intended.
	a.do("SET", "resque:resque_scheduler_master_lock", "host:7")
	want(estimated("Rails 6"), dueInSeconds)
}

func TestEqualJobsAreToldApart(t *testing.T) {
	a, src := start(t)
	a.push("low", `{"class":"Tick","args":[]}`)
	a.addWorker("host:1:high,low", 0)
	a.addWorker("host:2:other", 0)
	headMovesWith := func(id string) bool {
		before := sourcetest.Queue(sourcetest.Read(t, src), "low").Head
		a.do("INCR", "stat:processed:"+id)
		return sourcetest.Queue(sourcetest.Read(t, src), "low").Head != before
	}
	if !headMovesWith("host:1:high,low") || headMovesWith("host:2:other") {
		t.Error("the head must change with the jobs of the queue's own workers alone")
	}
	if a.work("host:1:high,low", "low", 0); !headMovesWith("host:1:high,low") {
		t.Error("the head stayed while a worker went through the queue")
	}
	if a.work("host:1:high,low", "high", 0); headMovesWith("host:1:high,low") {
		t.Error("the head changed while another queue starved this one")
	}
}

func TestWorkers(t *testing.T) {
	a, src := start(t)
	began := time.Now()
	a.do("SADD", "queues", "mail", "report/eu", "report:us")
	a.do("SET", "stat:processed", 42)
	a.addWorker("a:1:mail,report:us", 4*time.Minute)
	a.activeJob = true
	a.work("a:1:mail,report:us", "mail", time.Hour)
	a.do("APPEND", "worker:a:1:mail,report:us", strings.Repeat(" ", 1<<20))
	a.addWorker("b:2:mail,*", 0)
	a.addWorker("c:3:rep*,*:us", 0)
	a.addWorker("d:4:none*", 0)
	a.addWorker("killed:5:mail", 6*time.Minute)
	a.work("killed:5:mail", "mail", 2*time.Hour)
	a.do("SADD", "workers", "new:6:mail")
	a.do("SET", "worker:new:6:mail:started", began.UTC().Format("2006-01-02 15:04:05 UTC"))

	before := redistest.BytesSent(t, a.r)
	snap := sourcetest.Read(t, src)
	if sent := redistest.BytesSent(t, a.r) - before; sent > 100<<10 {
		t.Errorf("Redis sent %d bytes, so also a running job's payload", sent)
	}
	want := []exporter.Worker{
		{Name: "a", PID: 1, Queues: []string{"mail", "report:us"}, Slots: 1, Busy: 1},
		{Name: "b", PID: 2, Slots: 1},
		{Name: "c", PID: 3, Queues: []string{"report/eu", "report:us"}, Slots: 1},
		{Name: "d", PID: 4, Queues: []string{"none*"}, Slots: 1},
		{Name: "new", PID: 6, Queues: []string{"mail"}, Slots: 1},
	}
	if !reflect.DeepEqual(snap.Workers, want) || !snap.WorkersKnown {
		t.Errorf("\n got %+v\nwant %+v", snap.Workers, want)
	}
	mail := sourcetest.Queue(snap, "mail")
	sourcetest.Expect(t, began, mail, exporter.Queue{Name: "mail", RunningJobs: 1, LongestRunning: time.Hour})
	if snap.Processed != 42 || !snap.ProcessedKnown || mail.ProcessedKnown {
		t.Errorf("got %d processed, and %+v; want 42 for all queues together", snap.Processed, mail)
	}
	if got := sourcetest.Read(t, open(t, a.r, resque.Config{PruneInterval: time.Hour})).Workers; len(got) != 6 {
		t.Errorf("with a longer prune_interval, got %+v", got)
	}
}

func TestManyOverdueJobs(t *testing.T) {
	a, src := start(t)
	began := time.Now()
	due := began.Add(-time.Hour)
	a.schedule("first", 1, due.Add(-time.Minute), 0)
	a.schedule("large", 3000, due.Add(time.Minute), time.Minute)
	a.do("ZADD", "delayed_queue_schedule", due.Unix(), due.Unix())
	a.do("ZADD", "delayed_queue_schedule", 1e9, int(1e9)) // The scheduler can leave a second without jobs.
	turns := []any{forQueue(`{"class":"A"}`, "even"), forQueue(`{"class":"A"}`, "odd")}
	a.do("RPUSH", fmt.Sprint("delayed:", due.Unix()), slices.Repeat(turns, 3500)[1:]...)

	snap, total := sourcetest.Read(t, src), int64(0)
	for name, want := range map[string]int64{"first": 10, "large": 3000, "even": 3500, "odd": 3500} {
		got := sourcetest.Queue(snap, name).OverdueJobs
		if total += got; got < want*9/10 || got > want*11/10 {
			t.Errorf("%s has %d overdue jobs, want about %d", name, got, want)
		}
	}
	if late := sourcetest.Queue(snap, "first").Overdue; total != 10_000 || late < 61*time.Minute {
		t.Errorf("got %d jobs in all, and the oldest is %s late", total, late)
	}
}

func TestLargeDelayedJobsMakeASmallerSample(t *testing.T) {
	a, src := start(t)
	second := time.Now().Unix() - 60
	a.do("ZADD", "delayed_queue_schedule", second, second)
	a.repeat(fmt.Sprint("delayed:", second), forQueue(`{"args":["`+strings.Repeat("x", 100_000)+`"]}`, "mail"), 200)
	before := redistest.BytesSent(t, a.r)
	got := sourcetest.Queue(sourcetest.Read(t, src), "mail")
	if sent := redistest.BytesSent(t, a.r) - before; sent > 5<<20 || got.OverdueJobs != 200 {
		t.Errorf("Redis sent %d bytes for %+v", sent, got)
	}
}

func BenchmarkQueueLength(b *testing.B) {
	sourcetest.BenchmarkQueueLength(b, func(jobs int) exporter.Source {
		a, src := start(b)
		a.do("SADD", "queues", "mail")
		a.repeat("queue:mail", a.job(time.Now(), time.Time{}), jobs)
		return src
	})
}

func BenchmarkUpcoming(b *testing.B) {
	kind(false).BenchmarkUpcoming(b, func(t testing.TB, r *testenv.Redis, queue string, n int, first time.Time, over time.Duration) {
		newApp(t, r, false).schedule(queue, n, first, over)
	})
}

// A failed job that a person retries is pushed as it was, with its first enqueued_at.
func TestARetriedJobIsNoOlderThanTheJobsBeforeIt(t *testing.T) {
	a, src := start(t)
	a.activeJob = true
	a.harness().RetriedKeepsItsTime(t, src)
}
