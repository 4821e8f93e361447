package report

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/overload"
	"github.com/spillway/spillway/internal/testenv"
)

func newReporter(t *testing.T, c ReporterConfig, inFlight int) *Reporter {
	t.Helper()
	l, err := overload.New(overload.Config{Name: "api", TargetLatency: time.Second})
	if err != nil {
		t.Fatal(err)
	}
	for range inFlight {
		l.Admit(overload.Normal)
	}
	r, err := NewReporter(c, l)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.client.Close() })
	return r
}

func run(t *testing.T, r *Reporter) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.Run(ctx)
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}

// read returns two of the published families, or else the error's text.
func read(t *testing.T, url string) string {
	t.Helper()
	s, err := New(Config{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.(io.Closer).Close() }()
	snapshot, err := s.Read(t.Context())
	if err != nil {
		return "error: " + err.Error()
	}
	text, err := testutil.CollectAndFormat(prometheus.CollectorFunc(func(ch chan<- prometheus.Metric) {
		for _, m := range snapshot.Metrics {
			ch <- m
		}
	}), expfmt.TypeTextPlain, "spillway_overload_in_flight_requests", "spillway_overload_queue_time_p90_seconds", "spillway_overload_requests_total")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func waitFor(t *testing.T, url, want string) {
	t.Helper()
	testenv.Eventually(t, time.Minute, want, func() bool { return strings.Contains(read(t, url), want) })
}

func TestReplicasArePublishedUntilTheyStop(t *testing.T) {
	server := testenv.StartRedis(t)
	if got := read(t, server.URL); got != "" {
		t.Errorf("with no replica: %s", got)
	}
	stop := run(t, newReporter(t, ReporterConfig{URL: server.URL, Replica: "web.1"}, 3))
	run(t, newReporter(t, ReporterConfig{URL: server.URL, Replica: `odd "name"`}, 5))
	waitFor(t, server.URL, `spillway_overload_in_flight_requests{limiter="api",replica="web.1"} 3`)
	waitFor(t, server.URL, `{limiter="api",outcome="admitted",priority="normal",replica="odd \"name\""} 5`)
	waitFor(t, server.URL, "# TYPE spillway_overload_requests_total counter")
	waitFor(t, server.URL, `spillway_overload_queue_time_p90_seconds{limiter="api",replica="web.1"} 0`)
	stop()
	if got := read(t, server.URL); strings.Contains(got, "web.1") {
		t.Errorf("a stopped replica is published:\n%s", got)
	}
}

func TestADeadReplicaExpires(t *testing.T) {
	server, ctx := testenv.StartRedis(t), t.Context()
	t.Setenv("DYNO", "web.1")
	dead, alive := newReporter(t, ReporterConfig{URL: server.URL}, 1), newReporter(t, ReporterConfig{URL: server.URL}, 1)
	if dead.replica == alive.replica || !strings.HasPrefix(dead.replica, "web.1-") {
		t.Fatalf("two processes of one dyno are %s and %s", dead.replica, alive.replica)
	}
	if err := dead.write(ctx); err != nil {
		t.Fatal(err)
	}
	server.Client.ZIncrBy(ctx, seenKey, -lifetime.Seconds(), dead.replica)
	if got := read(t, server.URL); got != "" {
		t.Errorf("a dead replica is published:\n%s", got)
	}
	if err := alive.write(ctx); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{reportsKey, seenKey} {
		if ttl := server.Client.TTL(ctx, key).Val(); ttl <= 0 {
			t.Errorf("%s never expires", key)
		}
	}
	if got := server.Client.HKeys(ctx, reportsKey).Val(); len(got) != 1 || got[0] != alive.replica {
		t.Errorf("Redis holds %v, want only %s", got, alive.replica)
	}
}

func TestReportsResumeAfterAnOutage(t *testing.T) {
	testenv.Slow(t, "a second for Redis to be tried again")
	server := testenv.StartRedis(t)
	var log testenv.Buffer
	server.Kill()
	run(t, newReporter(t, ReporterConfig{URL: server.URL, Replica: "web.1", Logger: slog.New(slog.NewTextHandler(&log, nil))}, 1))
	testenv.Eventually(t, time.Minute, "a warning", func() bool { return strings.Contains(log.String(), "Cannot report") })
	waitFor(t, server.URL, "error: read the replicas' reports")
	server.Restart(t)
	waitFor(t, server.URL, `replica="web.1"`)
	if n := strings.Count(log.String(), "Cannot report"); n != 1 {
		t.Errorf("%d warnings, want 1", n)
	}
}

func TestOddReports(t *testing.T) {
	server, ctx := testenv.StartRedis(t), t.Context()
	store := func(replica, text string) {
		server.Client.HSet(ctx, reportsKey, replica, text)
		server.Client.ZAdd(ctx, seenKey, redis.Z{Score: float64(time.Now().Add(time.Hour).Unix()), Member: replica})
	}
	for _, version := range []string{"old", "new"} {
		store(version, fmt.Sprintf("# HELP %[1]s %[2]s\n# TYPE %[1]s gauge\n%[1]s 2\n", "spillway_overload_in_flight_requests", version))
	}
	if got := read(t, server.URL); strings.Count(got, "} 2\n") != 2 {
		t.Errorf("with two versions of the help text:\n%s", got)
	}

	store("broken", "private { words")
	if got := read(t, server.URL); !strings.Contains(got, `replica "broken"`) || strings.Contains(got, "private") {
		t.Errorf("with a broken report: %s", got)
	}
	for i := range maxReplicas {
		store(fmt.Sprint(i), "")
	}
	waitFor(t, server.URL, "which is the limit")
}

func TestBadSettingsAreRefusedWithoutThePassword(t *testing.T) {
	if _, err := New(Config{URL: "http://:hunter2@127.0.0.1"}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
	if _, err := NewReporter(ReporterConfig{URL: "redis://127.0.0.1"}); err == nil {
		t.Error("a reporter with no limiter was accepted")
	}
}
