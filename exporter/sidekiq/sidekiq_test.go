package sidekiq_test

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/sidekiq"
	"github.com/spillway/spillway/internal/testenv"
)

// All the payloads share one Redis, so this also shows that none spoils another.
func TestOldestJob(t *testing.T) {
	const age, unknown = 45 * time.Second, time.Duration(-1)
	began := time.Now()
	s, src := newStore(t, sidekiq7())
	then := began.Add(-age)
	fill := strings.NewReplacer(
		"$s", fmt.Sprintf("%f", ago(age)), "$whole", strconv.FormatInt(then.Unix(), 10),
		"$ms", strconv.FormatInt(then.UnixMilli(), 10), "$ns", strconv.FormatInt(then.UnixNano(), 10),
		"$text", then.In(time.FixedZone("", 5*3600)).Format(time.RFC3339Nano),
		"$old", fmt.Sprintf("%f", ago(10*time.Hour)), "$ahead", fmt.Sprintf("%f", ago(-time.Hour)),
		"$huge", strings.Repeat(`\"enqueued_at\":1,`, 1<<16), "$deep", strings.Repeat("[", 50_000)+strings.Repeat("]", 50_000))
	cases := map[string]time.Duration{
		`{"enqueued_at":$s}`:                                       age,
		`{"enqueued_at":$whole}`:                                   age,
		`{"enqueued_at":$ms}`:                                      age,
		`{"enqueued_at":$ms.0}`:                                    age,
		`{"enqueued_at":"$s"}`:                                     age,
		`{"enqueued_at":"$text"}`:                                  age,
		` { "enqueued_at" : $s }`:                                  age,
		`{"created_at":$s}`:                                        age,
		`{"enqueued_at":null,"created_at":$ms}`:                    age,
		`{"created_at":$old,"enqueued_at":$s}`:                     age,
		`{"args":[{"enqueued_at":$old}],"enqueued_at":$s}`:         age,
		`{"args":["$huge"],"enqueued_at":$s}`:                      age,
		`{"args":$deep,"enqueued_at":$s}`:                          age,
		`{"args":["` + "\xff" + `"],"enqueued_at":$s}`:             age,
		`{"args":["$huge"],"enqueued_at":"$text"}`:                 age,
		`{"enqueued_at":$ms,"args":["$huge"]}`:                     age,
		`{"tags":[],"enqueued_at":$s,"args":["$huge"]}`:            age,
		`{"args":["$huge",{"enqueued_at":$old}],"created_at":$ms}`: age,
		`{"args":[{"enqueued_at":$old,"a":"$huge"}]}`:              unknown,
		`{"args":["$huge"],"enqueued_at":1e999}`:                   unknown,
		`not JSON $huge`:                                           unknown,
		`{"enqueued_at":$ahead}`:                                   0,
		`{"args":[{"enqueued_at":"$text"}]}`:                       unknown,
		`{"enqueued_at":"yesterday","created_at":$old}`:            unknown,
		`{"enqueued_at":0}`:                                        unknown,
		`{"enqueued_at":-$s}`:                                      unknown,
		`{"enqueued_at":$ns}`:                                      unknown,
		`{"enqueued_at":1e999}`:                                    unknown,
		`{"enqueued_at":"NaN"}`:                                    unknown,
		`{"enqueued_at":179`:                                       unknown,
		`[$s]`:                                                     unknown,
		`not JSON`:                                                 unknown,
		``:                                                         unknown,
	}
	name := strconv.QuoteToASCII
	for payload := range cases {
		s.push(name(payload), fill.Replace(payload))
	}
	for _, scripts := range []string{"+@scripting", "-@scripting"} {
		redistest.Do(t, s.r, "ACL", "SETUSER", "default", scripts)
		snap := sourcetest.Read(t, src)
		for payload, latency := range cases {
			want := exporter.Queue{Name: name(payload), Jobs: 1, Latency: max(0, latency), LatencyUnknown: latency == unknown}
			sourcetest.Expect(t, began, sourcetest.Queue(snap, want.Name), want)
		}
	}
}

func TestKeysOfTheWrongType(t *testing.T) {
	began := time.Now()
	s, src := newStore(t, sidekiq7())
	s.harness().Ready("mail", time.Minute)
	s.do("SADD", "queues", "broken", "idle")
	for _, key := range []string{"queue:broken", "schedule", "retry", "paused", "processes", "stat:processed"} {
		s.do("HSET", key, "belongs to", "the application")
	}
	snap := sourcetest.Read(t, src)
	if len(snap.Queues) != 3 || snap.WorkersKnown || snap.ProcessedKnown {
		t.Fatalf("got %+v", snap)
	}
	sourcetest.Expect(t, began, snap.Queues[0], exporter.Queue{Name: "broken", LatencyUnknown: true})
	sourcetest.Expect(t, began, snap.Queues[1], exporter.Queue{Name: "idle"})
	sourcetest.Expect(t, began, snap.Queues[2], exporter.Queue{Name: "mail", Jobs: 1, Latency: time.Minute})

	s.do("SET", "queues", sourcetest.Payload)
	sourcetest.Fails(t, src, `"queues" is not a set`)
}

func TestWorkers(t *testing.T) {
	mail, all := []string{"mail"}, []string{"low", "mail", "pdf"}
	divided := func(first, second int) []exporter.Capsule {
		return []exporter.Capsule{{Queues: all[:2], Slots: first}, {Queues: all[2:], Slots: second}}
	}
	capsules := `{"capsules":{"default":{"concurrency":5,"weights":{"mail":1,"low":2}},"solo":{"concurrency":1,"weights":{"pdf":0}}}}`
	for name, tc := range map[string]struct {
		layout layout
		age    time.Duration
		fields []any
		want   []exporter.Worker
	}{
		"6":              {sidekiq6(), 0, []any{"busy", 3}, []exporter.Worker{{Queues: mail, Slots: 10, Busy: 3}}},
		"7":              {sidekiq7(), 0, []any{"busy", 3}, []exporter.Worker{{Queues: mail, Slots: 10, Busy: 3}}},
		"8":              {sidekiq8(), 0, []any{"concurrency", 12}, []exporter.Worker{{Queues: mail, Slots: 12}}},
		"capsules alone": {sidekiq7(), 0, []any{"info", capsules}, []exporter.Worker{{Queues: all, Slots: 6, Capsules: divided(5, 1)}}},
		"capsules of 7.0.3 to 8.0.8": {sidekiq7(), 0, []any{"info", `{"concurrency":6,"queues":["mail","low","pdf"],"weights":[{"mail":1,"low":2},{"pdf":0}]}`},
			[]exporter.Worker{{Queues: all, Slots: 6, Capsules: divided(0, 0)}}},
		"the weights of 7.0.2": {sidekiq7(), 0, []any{"info", `{"concurrency":6,"queues":["mail","low","pdf"],"weights":{"mail":1,"low":2,"pdf":1}}`},
			[]exporter.Worker{{Queues: all, Slots: 6}}},
		"a dyno": {sidekiq7(), 0, []any{"info", `{"hostname":"worker.3","pid":4,"concurrency":10,"queues":["mail"]}`},
			[]exporter.Worker{{Name: "worker.3", PID: 4, Queues: mail, Slots: 10}}},
		"quiet":         {sidekiq7(), 0, []any{"busy", 1, "quiet", "true"}, []exporter.Worker{{Queues: mail, Slots: 10, Busy: 1, Quiet: true}}},
		"a clock ahead": {sidekiq7(), -time.Hour, nil, []exporter.Worker{{Queues: mail, Slots: 10}}},
		"killed":        {sidekiq7(), 45 * time.Second, []any{"busy", 3}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s, src := newStore(t, tc.layout)
			s.do("SADD", "processes", "expired", "wrong type")
			s.do("SET", "wrong type", "x")
			s.beat("host:1", tc.age, tc.fields...)
			if snap := sourcetest.Read(t, src); !snap.WorkersKnown || !reflect.DeepEqual(snap.Workers, tc.want) {
				t.Errorf("got %+v, want %+v", snap.Workers, tc.want)
			}
		})
	}
}

func TestIncompleteWorkers(t *testing.T) {
	s, src := newStore(t, sidekiq7())
	for _, damage := range [][2]string{
		{"info", "{"}, {"info", `{"queues":["mail"]}`}, {"info", `{"concurrency":5}`}, {"info", ""}, {"busy", ""}, {"busy", "-1"}, {"beat", ""},
	} {
		s.beat("host", 0, "busy", 0, damage[0], damage[1])
		if snap := sourcetest.Read(t, src); snap.WorkersKnown {
			t.Errorf("with %q, got the workers %+v", damage, snap.Workers)
		}
	}
}

func TestRunningJobs(t *testing.T) {
	began := time.Now()
	s, src := newStore(t, sidekiq7())
	s.run("live", "mail", time.Minute)
	s.run("live", "reports", time.Hour)
	s.do("HSET", "live:work", "damaged", "{")
	s.run("killed", "mail", 2*time.Hour)
	s.beat("killed", 45*time.Second)
	snap := sourcetest.Read(t, src)
	if len(snap.Queues) != 2 {
		t.Fatalf("got %+v", snap.Queues)
	}
	sourcetest.Expect(t, began, snap.Queues[0], exporter.Queue{Name: "mail", RunningJobs: 1, LongestRunning: time.Minute})
	sourcetest.Expect(t, began, snap.Queues[1], exporter.Queue{Name: "reports", RunningJobs: 1, LongestRunning: time.Hour})

	s.do("HSET", "live", "beat", ago(0))
	redistest.Do(t, s.r, "ACL", "SETUSER", "default", "-hvals")
	sourcetest.Fails(t, src, "hvals")
	snap = sourcetest.Read(t, open(t, sidekiq.Config{URL: s.r.URL, SkipRunningJobs: true}))
	if snap.RunningKnown || len(snap.Queues) != 0 || len(snap.Workers) != 1 || snap.Workers[0].Busy != 2 {
		t.Errorf("with skip_running_jobs, got %+v", snap)
	}
}

func TestManyOverdueJobs(t *testing.T) {
	testenv.Slow(t, "a second to fill Redis")
	for name, tc := range map[string]struct{ flood, others, payloadSize, slack int }{
		"all fit the batch": {997, 3, 10, 0},
		"a flood":           {40_000, 10_000, 10, 5000},
		"huge payloads":     {100, 100, 300_000, 20},
	} {
		t.Run(name, func(t *testing.T) {
			s, src := newStore(t, sidekiq7())
			began := time.Now()
			schedule := func(queue string, n int, late time.Duration) {
				redistest.Do(t, s.r, "EVAL", `for i = 1, ARGV[2] do
					redis.call('ZADD', 'schedule', ARGV[3], '{"args":["' .. string.rep('x', ARGV[4]) .. i .. '"],"queue":"' .. ARGV[1] .. '"}')
				end return 1`, 0, queue, n, ago(late), tc.payloadSize)
			}
			schedule("flood", tc.flood, time.Hour)
			schedule("others", tc.others, time.Minute)
			schedule("tomorrow", 5, -24*time.Hour)

			before := redistest.BytesSent(t, s.r)
			snap := sourcetest.Read(t, src)
			if sent := redistest.BytesSent(t, s.r) - before; sent > 8<<20 {
				t.Errorf("Redis sent %d bytes", sent)
			}
			if len(snap.Queues) != 2 {
				t.Fatalf("got %+v", snap.Queues)
			}
			flood := snap.Queues[0].OverdueJobs
			if off := int(flood) - tc.flood; max(off, -off) > tc.slack {
				t.Errorf("counted %d of the flood's %d jobs", flood, tc.flood)
			}
			sourcetest.Expect(t, began, snap.Queues[0], exporter.Queue{Name: "flood", OverdueJobs: flood, Overdue: time.Hour})
			sourcetest.Expect(t, began, snap.Queues[1], exporter.Queue{Name: "others", OverdueJobs: int64(tc.flood+tc.others) - flood, Overdue: time.Minute})
		})
	}
}

func TestAHugeRegistryIsRefusedUnread(t *testing.T) {
	s, src := newStore(t, sidekiq7())
	redistest.Fill(t, s.r, "queues", "q", 20*exporter.MaxQueues)
	before := redistest.BytesSent(t, s.r)
	sourcetest.Fails(t, src, exporter.ErrTooManyQueues.Error())
	if sent := redistest.BytesSent(t, s.r) - before; sent > 20*exporter.MaxQueues {
		t.Errorf("Redis sent %d bytes", sent)
	}
}

func TestNamespace(t *testing.T) {
	s, _ := newStore(t, namespaced())
	s.harness().Ready("mail", time.Minute)
	redistest.Do(t, s.r, "EVAL", "for i = 1, 30000 do redis.call('SET', 'cache:' .. i, 1) end return 1", 0)
	for _, wrong := range []string{"", "shpo"} {
		sourcetest.Fails(t, open(t, sidekiq.Config{URL: s.r.URL, Namespace: wrong}), `kind: sidekiq with namespace: "shop"`)
	}
	for _, right := range []string{"shop", "shop:", " shop "} {
		snap := sourcetest.Read(t, open(t, sidekiq.Config{URL: s.r.URL, Namespace: right}))
		if !slices.ContainsFunc(snap.Queues, func(q exporter.Queue) bool { return q.Jobs == 1 }) {
			t.Errorf("the namespace %q gave %+v", right, snap.Queues)
		}
	}

	// The search for other data is a courtesy, which a user without SCAN goes without.
	redistest.Do(t, s.r, "ACL", "SETUSER", "default", "-scan")
	if snap := sourcetest.Read(t, open(t, sidekiq.Config{URL: s.r.URL, Namespace: "new"})); len(snap.Queues) > 0 {
		t.Errorf("got %+v", snap.Queues)
	}
}

func open(t testing.TB, cfg sidekiq.Config) exporter.Source {
	t.Helper()
	src, err := sidekiq.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return sourcetest.Closing(t, src)
}
