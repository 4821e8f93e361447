package bullmq_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/bullmq"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/internal/testenv"
)

type request = redistest.Request

func start(t *testing.T, version string) (*redistest.Client, redistest.Kind) {
	if _, err := os.Stat("testdata/node_modules/" + version); err != nil {
		testenv.Missing(t, "BullMQ (npm ci in exporter/bullmq/testdata)")
	}
	client := redistest.StartClient(t, exec.Command(testenv.Need(t, "node"), "testdata/client.js", version))
	kind := redistest.Kind{Trips: 3, New: func(url string, insecure bool) (exporter.Source, error) {
		return bullmq.New(bullmq.Config{URL: url, InsecureSkipVerify: insecure})
	}}
	kind.Jobs = func(t *testing.T, r *testenv.Redis) sourcetest.Harness {
		h := client.Harness(t, r)
		h.Unstamped = func(queue string) {
			client.Do(t, r, request{Action: "add", Queue: queue, Options: `{"jobId":"odd"}`})
			redistest.Do(t, r, "HDEL", "bull:"+queue+":odd", "timestamp")
		}
		h.Unlist = func(queue string) { redistest.Do(t, r, "DEL", "bull:"+queue+":meta", "bull:"+queue+":id") }
		h.Abandon = func(queue string) { client.Do(t, r, request{Action: "stall", Queue: queue, Ago: 2 * time.Hour}) }
		h.ManyQueues = func(n int) {
			redistest.Do(t, r, "EVAL", "for i = 1, ARGV[1] do redis.call('HSET', 'bull:' .. i .. ':meta', 'version', 1) end return 1", 0, n)
		}
		h.WrongKind = func() (exporter.Source, string) {
			testenv.Sidekiq{URL: r.URL, Namespace: "shop"}.Push(t, 1, 0)
			return kind.Open(t, r.URL, false), `kind: sidekiq with namespace: "shop"`
		}
		return h
	}
	return client, kind
}

func eachVersion(t *testing.T, test func(*testing.T, *redistest.Client, redistest.Kind)) {
	for _, version := range []string{"bullmq5", "bullmq6"} {
		t.Run(version, func(t *testing.T) {
			client, kind := start(t, version)
			test(t, client, kind)
		})
	}
}

func TestContract(t *testing.T) {
	eachVersion(t, func(t *testing.T, _ *redistest.Client, kind redistest.Kind) { kind.Contract(t) })
}

func TestScales(t *testing.T) {
	_, kind := start(t, "bullmq6")
	kind.Scales(t, "bullmq")
}

func TestConnections(t *testing.T) {
	_, kind := start(t, "bullmq6")
	kind.Connections(t)
}

// prioritized returns a job for each priority, of which one is an hour old.
func prioritized(oldest int, priorities ...int) (jobs []request) {
	for _, p := range priorities {
		job := request{Action: "add", Ago: time.Second, Options: fmt.Sprintf(`{"priority":%d}`, p)}
		if p == oldest {
			job.Ago, oldest = time.Hour, 0
		}
		jobs = append(jobs, job)
	}
	return jobs
}

func TestLatency(t *testing.T) {
	const justNow = time.Millisecond
	add := func(age time.Duration, options string) request {
		return request{Action: "add", Ago: age, Options: options}
	}
	retried := request{Action: "retryAndMove", Ago: time.Hour, Delay: 59 * time.Minute}
	cases := []struct {
		name     string
		requests []request
		trimmed  bool // The event stream no longer holds the job's move.
		want     exporter.Queue
	}{
		{"last in first out", []request{add(time.Hour, `{"lifo":true}`), add(time.Second, `{"lifo":true}`)}, false, exporter.Queue{Jobs: 2, Latency: time.Hour}},
		{"one jumped the queue", []request{add(time.Hour, ""), add(time.Minute, ""), add(time.Second, `{"lifo":true}`)}, false, exporter.Queue{Jobs: 3, Latency: time.Hour}},
		{"a priority starves behind plain jobs", append(prioritized(5, 5), add(time.Second, "")), false, exporter.Queue{Jobs: 2, Latency: time.Hour}},
		{"a middle priority is oldest", prioritized(3, 1, 2, 3, 3, 4, 9), false, exporter.Queue{Jobs: 6, Latency: time.Hour}},
		{"sparse priorities", prioritized(10_000, 1, 100, 1000, 10_000, 10_000, 2_000_000), false, exporter.Queue{Jobs: 6, Latency: time.Hour}},
		{"more priorities than hops", prioritized(900, 100, 200, 300, 400, 500, 600, 700, 800, 900, 900), false, exporter.Queue{Jobs: 10, Latency: time.Hour}},
		{"added while paused", []request{{Action: "pause"}, add(time.Minute, "")}, false, exporter.Queue{Jobs: 1, Latency: time.Minute, Paused: true}},
		{"retried", []request{retried}, false, exporter.Queue{Jobs: 1, Latency: justNow}},
		{"retried long ago", []request{retried}, true, exporter.Queue{Jobs: 1, LatencyUnknown: true}},
		{"retried by hand", []request{{Action: "retryByHand", Ago: time.Hour}}, false, exporter.Queue{Jobs: 1, Latency: justNow}},
		{"promoted early", []request{{Action: "promoteEarly", Ago: time.Hour, Delay: 5 * time.Hour}}, false, exporter.Queue{Jobs: 1, Latency: justNow}},
		{"promoted early long ago", []request{{Action: "promoteEarly", Delay: time.Hour}}, true, exporter.Queue{Jobs: 1, LatencyUnknown: true}},
		{"a parent waits for its child", []request{{Action: "flow", Ago: time.Hour}}, false, exporter.Queue{Jobs: 1, Latency: time.Hour}},
		{"a parent is released", []request{{Action: "flow", Ago: time.Hour}, {Action: "finishChild"}}, false, exporter.Queue{Jobs: 1, Latency: justNow}},
	}
	eachVersion(t, func(t *testing.T, client *redistest.Client, kind redistest.Kind) {
		r := testenv.StartRedis(t)
		began := time.Now()
		for _, tc := range cases {
			for _, req := range tc.requests {
				req.Queue = tc.name
				client.Do(t, r, req)
			}
			if tc.trimmed {
				redistest.Do(t, r, "XTRIM", "bull:"+tc.name+":events", "MAXLEN", 0)
			}
		}
		snap := sourcetest.Read(t, kind.Open(t, r.URL, false))
		for _, tc := range cases {
			tc.want.Name = tc.name
			sourcetest.Expect(t, began, sourcetest.Queue(snap, tc.name), tc.want)
		}
	})
}

func TestSettings(t *testing.T) {
	client, _ := start(t, "bullmq6")
	r := testenv.StartRedis(t)
	began := time.Now()
	for _, queue := range []string{"mail", "reports", "broken"} {
		client.Do(t, r, request{Action: "add", Queue: queue, Ago: time.Minute, Options: `{"prefix":"{shop}[1]"}`})
	}
	redistest.Do(t, r, "SET", "{shop}[1]:broken:wait", "x")
	open := func(cfg bullmq.Config) exporter.Source {
		cfg.URL = r.URL
		src, err := bullmq.New(cfg)
		if err != nil {
			t.Fatal(err)
		}
		return sourcetest.Closing(t, src)
	}
	mail := exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute}

	sourcetest.Fails(t, open(bullmq.Config{}), `prefix: "{shop}[1]"`)
	sourcetest.Fails(t, open(bullmq.Config{Queues: []string{"mail"}}), `prefix: "{shop}[1]"`)

	snap := sourcetest.Read(t, open(bullmq.Config{Prefix: "{shop}[1]:"}))
	sourcetest.Expect(t, began, sourcetest.Queue(snap, "mail"), mail)
	sourcetest.Expect(t, began, sourcetest.Queue(snap, "broken"), exporter.Queue{Name: "broken", LatencyUnknown: true})

	redistest.Do(t, r, "ACL", "SETUSER", "default", "-scan")
	sourcetest.Fails(t, open(bullmq.Config{Prefix: "{shop}[1]"}), "SCAN")
	snap = sourcetest.Read(t, open(bullmq.Config{Prefix: "{shop}[1]", Queues: []string{"mail", "mail "}}))
	if len(snap.Queues) != 1 {
		t.Fatalf("got %+v, want only mail", snap.Queues)
	}
	sourcetest.Expect(t, began, snap.Queues[0], mail)

	if _, err := bullmq.New(bullmq.Config{URL: r.URL, Queues: []string{"*"}}); err == nil || !strings.Contains(err.Error(), "exact names") {
		t.Errorf("a pattern in queues gave %v", err)
	}
}

func BenchmarkUpcoming(b *testing.B) {
	kind := redistest.Kind{New: func(url string, _ bool) (exporter.Source, error) { return bullmq.New(bullmq.Config{URL: url}) }}
	kind.BenchmarkUpcoming(b, func(t testing.TB, r *testenv.Redis, queue string, n int, first time.Time, over time.Duration) {
		redistest.Do(t, r, "SET", "bull:"+queue+":id", n)
		redistest.FillSchedule(t, r, "bull:"+queue+":delayed", "", "", n, first, over, 1000*4096)
	})
}
