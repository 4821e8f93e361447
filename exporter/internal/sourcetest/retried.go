package sourcetest

import (
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
)

// RetriedKeepsItsTime is for a system in which a failed job that a person retries
// comes back with its first time. That must not read as a wait.
func (h Harness) RetriedKeepsItsTime(t *testing.T, src exporter.Source) {
	const failed = 24 * time.Hour
	began := time.Now()
	want := func(jobs int64, latency time.Duration) {
		t.Helper()
		got := Queue(Read(t, src), "mail")
		if got.Jobs != jobs || got.Latency < latency || got.Latency > latency+time.Since(began)+time.Second {
			t.Fatalf("got %+v, want %d jobs and a latency of %s", got, jobs, latency)
		}
	}
	h.Ready("mail", 10*time.Minute)
	h.Ready("mail", failed)
	h.Ready("mail", time.Minute)
	want(3, 10*time.Minute)
	h.Take("mail")
	want(2, 10*time.Minute) // A true backlog stays one.
	h.Take("mail")
	want(1, time.Minute)
	h.Take("mail")
	want(0, 0)
	h.Ready("mail", failed)
	want(1, 0)
	want(1, 0)

	// A job that was overdue keeps that wait once it has been moved.
	h.Take("mail")
	h.Overdue("mail", time.Hour)
	want(0, 0)
	h.Ready("mail", time.Hour)
	want(1, time.Hour)
}
