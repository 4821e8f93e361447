package sidekiq_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/exporter/internal/sourcetest"
	"github.com/spillway/spillway/exporter/sidekiq"
	"github.com/spillway/spillway/internal/testenv"
)

// A layout is how one version of Sidekiq stores what differs between versions.
type layout struct {
	namespace    string
	milliseconds bool
	workKey      string
	process      []any // The fields that describe ten threads on the queue "mail".
}

func sidekiq6() layout {
	return layout{workKey: ":workers", process: []any{"info", `{"concurrency":10,"queues":["mail"]}`}}
}

func sidekiq7() layout {
	return layout{workKey: ":work", process: []any{"info", `{"concurrency":10,"queues":["mail"],"weights":[{"mail":0}],"version":"7.3.9"}`}}
}

func sidekiq8() layout {
	return layout{milliseconds: true, workKey: ":work", process: []any{
		"info", `{"capsules":{"default":{"concurrency":10,"mode":"strict","weights":{"mail":0}}},"queues":["mail"],"version":"8.1.7"}`,
		"concurrency", 10,
	}}
}

func namespaced() layout {
	l := sidekiq6()
	l.namespace = "shop"
	return l
}

func TestContract(t *testing.T) {
	for name, l := range map[string]layout{"6": sidekiq6(), "6 in a namespace": namespaced(), "7": sidekiq7(), "8": sidekiq8()} {
		t.Run(name, l.kind().Contract)
	}
}

func TestScales(t *testing.T) { sidekiq7().kind().Scales(t, "sidekiq") }

func TestConnections(t *testing.T) {
	testenv.Slow(t, "seconds for TLS and a failover")
	namespaced().kind().Connections(t)
}

func (l layout) kind() redistest.Kind {
	return redistest.Kind{
		New: func(url string, insecure bool) (exporter.Source, error) {
			return sidekiq.New(sidekiq.Config{URL: url, Namespace: l.namespace, InsecureSkipVerify: insecure})
		},
		Jobs:  func(t *testing.T, r *testenv.Redis) sourcetest.Harness { return store{l, t, r}.harness() },
		Trips: 3,
	}
}

// A store writes to Redis as Sidekiq does.
type store struct {
	layout
	t testing.TB
	r *testenv.Redis
}

// newStore starts a Redis, and returns a source that reads it.
func newStore(t testing.TB, l layout) (store, exporter.Source) {
	r := testenv.StartRedis(t)
	return store{l, t, r}, l.kind().Open(t, r.URL, false)
}

func (s store) key(name string) string {
	if s.namespace == "" {
		return name
	}
	return s.namespace + ":" + name
}

func (s store) do(command, key string, args ...any) {
	s.t.Helper()
	redistest.Do(s.t, s.r, append([]any{command, s.key(key)}, args...)...)
}

func ago(d time.Duration) float64 { return float64(time.Now().Add(-d).UnixMicro()) / 1e6 }

func (s store) job(queue string, created, enqueued time.Duration) string {
	stamp := func(d time.Duration) string {
		if s.milliseconds {
			return fmt.Sprintf("%.0f", ago(d)*1000)
		}
		return fmt.Sprintf("%f", ago(d))
	}
	return fmt.Sprintf(`{"retry":true,"queue":%q,"class":"ReceiptJob","args":[%q],"jid":"%024x","created_at":%s,"enqueued_at":%s}`,
		queue, sourcetest.Payload, time.Now().UnixNano(), stamp(created), stamp(enqueued))
}

func (s store) push(queue, payload string) {
	s.do("SADD", "queues", queue)
	s.do("LPUSH", "queue:"+queue, payload)
}

func (s store) beat(identity string, age time.Duration, fields ...any) {
	s.do("SADD", "processes", identity)
	s.do("HSETNX", identity, "busy", 0)
	s.do("HSET", identity, append(append([]any{"beat", ago(age), "quiet", "false"}, s.process...), fields...)...)
}

func (s store) run(identity, queue string, age time.Duration) {
	s.beat(identity, 0)
	s.do("HINCRBY", identity, "busy", 1)
	s.do("HSET", identity+s.workKey, time.Now().UnixNano(),
		fmt.Sprintf(`{"queue":%q,"payload":%q,"run_at":%.0f}`, queue, s.job(queue, age, age), ago(age)))
}

func (s store) harness() sourcetest.Harness {
	// A job in these sets keeps old stamps, which must not be used.
	add := func(set, queue string, due time.Duration) {
		s.do("ZADD", set, ago(-due), s.job(queue, 9*time.Hour, 9*time.Hour))
	}
	return sourcetest.Harness{
		Ready:            func(queue string, age time.Duration) { s.push(queue, s.job(queue, age, age)) },
		Promoted:         func(queue string, created, age time.Duration) { s.push(queue, s.job(queue, created, age)) },
		Unstamped:        func(queue string) { s.push(queue, `{"class":"ReceiptJob","args":[]}`) },
		Overdue:          func(queue string, late time.Duration) { add("schedule", queue, -late) },
		Future:           func(queue string, wait time.Duration) { add("schedule", queue, wait) },
		Schedule:         func(queue string, n int, first time.Time, over time.Duration) { s.schedule(queue, n, first, over, 10) },
		Retry:            func(queue string, wait time.Duration) { add("retry", queue, wait) },
		Discarded:        func(queue string) { add("dead", queue, -time.Hour) },
		Running:          func(queue string, age time.Duration) { s.run("host:1:"+queue, queue, age) },
		Pause:            func(queue string) { s.do("SADD", "paused", queue) },
		ManyQueues:       func(n int) { redistest.Fill(s.t, s.r, s.key("queues"), "q", n) },
		Unlist:           func(queue string) { s.do("SREM", "queues", queue) },
		IncompleteWorker: func() { s.beat("host:2", 0); s.do("HDEL", "host:2", "busy") },
		WrongKind: func() (exporter.Source, string) {
			redistest.Do(s.t, s.r, "SADD", "rq:queues", "rq:queue:default")
			return s.kind().Open(s.t, s.r.URL, false), "kind: rq"
		},
	}
}
