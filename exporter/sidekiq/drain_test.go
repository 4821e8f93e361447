package sidekiq_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter/internal/redistest"
	"github.com/spillway/spillway/internal/base/drain"
)

func TestListsProcessesForADrain(t *testing.T) {
	s, src := newStore(t, namespaced())
	s.beat("busy", 4*time.Second, "info", `{"hostname":"worker.1","pid":7,"concurrency":5,"queues":["mail"]}`, "busy", 2, "quiet", "true")
	s.do("HSET", "busy:workers", "thread", fmt.Sprintf(`{"queue":"mail","payload":"{}","run_at":%.0f}`, ago(250*time.Second)))
	s.beat("late", 50*time.Second, "info", `{"hostname":"worker.2","pid":8,"concurrency":5,"queues":["mail"],"embedded":true}`, "busy", "many")
	s.do("SADD", "processes", "expired")

	got, err := src.(drain.Source).DrainSystem().Processes(t.Context())
	slices.SortFunc(got, func(a, b drain.Process) int { return a.PID - b.PID })
	for i, p := range got {
		got[i].Oldest, got[i].ReportAge = p.Oldest.Truncate(time.Minute), p.ReportAge.Truncate(30*time.Second)
	}
	want := []drain.Process{
		{ID: "busy", Host: "worker.1", PID: 7, Queues: []string{"mail"}, Jobs: 2, Oldest: 4 * time.Minute, Quiet: true},
		// It ignores signals, and a count that cannot be read is not idle.
		{Host: "worker.2", PID: 8, Queues: []string{"mail"}, Jobs: 1, ReportAge: 30 * time.Second},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestSignalsAreSentOnceAndLapse(t *testing.T) {
	s, _ := newStore(t, namespaced())
	// These are the rights that docs/sources/sidekiq.md names.
	redistest.Do(t, s.r, "ACL", "SETUSER", "spillway", "on", ">pw", "~*", "+@read", "+time", "+select", "+multi", "+exec", "+lpush", "+lrem", "+expire")
	src := s.kind().Open(t, strings.Replace(s.r.URL, "://", "://spillway:pw@", 1), false)
	stopper, ids, key := src.(drain.Source).DrainSystem().(drain.Stopper), []string{"host:1:abc"}, "shop:host:1:abc-signals"
	want := func(err error, signals ...string) {
		t.Helper()
		if got := s.r.Client.LRange(t.Context(), key, 0, -1).Val(); err != nil || !slices.Equal(got, signals) {
			t.Fatalf("got %v, %v; want %v", got, err, signals)
		}
	}
	want(stopper.Quiet(t.Context(), ids), "TSTP")
	want(stopper.Quiet(t.Context(), ids), "TSTP")
	if ttl := s.r.Client.TTL(t.Context(), key).Val(); ttl <= 0 || ttl > drain.RequestLifetime {
		t.Errorf("the request lasts %s", ttl)
	}
	want(stopper.Stop(t.Context(), ids), "TERM", "TSTP")
	want(stopper.Resume(t.Context(), ids), "TERM")
}
