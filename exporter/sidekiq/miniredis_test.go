package sidekiq_test

import (
	"fmt"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/sidekiq"
)

// The demo runs on miniredis, whose clock can also be stopped for exact values.
func TestMiniredis(t *testing.T) {
	const now = 1_800_000_000
	m := miniredis.RunT(t)
	m.SetTime(time.Unix(now, 0))
	src, err := sidekiq.New(sidekiq.Config{URL: "redis://" + m.Addr()})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = src.(io.Closer).Close() }()
	want := exporter.Snapshot{WorkersKnown: true, RunningKnown: true, ProcessedKnown: true}
	if got, err := src.Read(t.Context()); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("before any job: %+v, %v", got, err)
	}

	_, _ = m.SAdd("queues", "default")
	_, _ = m.Lpush("queue:default", fmt.Sprintf(`{"enqueued_at":%d.5}`, now-8))
	_, _ = m.Lpush("queue:default", fmt.Sprintf(`{"enqueued_at":%d}`, now-1))
	_, _ = m.ZAdd("retry", now-4, `{"queue":"default"}`)
	_, _ = m.SAdd("processes", "host:1")
	m.HSet("host:1", "info", `{"concurrency":5,"queues":["default"]}`, "busy", "1", "beat", fmt.Sprint(now-2))
	m.HSet("host:1:work", "a", fmt.Sprintf(`{"queue":"default","run_at":%d}`, now-60))
	_ = m.Set("stat:processed", "12")

	want.Processed = 12
	want.Workers = []exporter.Worker{{Queues: []string{"default"}, Slots: 5, Busy: 1}}
	want.Queues = []exporter.Queue{{
		Name: "default", Jobs: 2, Latency: 7500 * time.Millisecond,
		OverdueJobs: 1, Overdue: 4 * time.Second, RunningJobs: 1, LongestRunning: time.Minute,
	}}
	if got, err := src.Read(t.Context()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}
