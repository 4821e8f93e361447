package exporter_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/spillway/spillway/exporter"
)

func TestAQueueInWhichOnlySomeJobsHaveATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var snapshot exporter.Snapshot
		e := newExporter(map[string]exporter.Source{"jobs": fixed(&snapshot)})
		read := func(q exporter.Queue, want ...string) {
			t.Helper()
			time.Sleep(2 * time.Second)
			q.Name, snapshot.Queues = "mail", nil
			snapshot.Queues = append(snapshot.Queues, q)
			expect(t.Context(), t, e, want...)
		}
		const latency, estimated = "queue_latency_seconds mail jobs", "queue_latency_estimated mail jobs"
		read(exporter.Queue{Jobs: 103, Latency: time.Minute, Head: "a"}, latency+" = 60", estimated+" absent")
		read(exporter.Queue{Jobs: 102, EstimateLatency: true, Head: "b"}, latency+" absent", estimated+" = 1")
		read(exporter.Queue{Jobs: 101, Latency: 100 * time.Second, Head: "c"}, latency+" = 100", estimated+" absent")
		// The next job is taken to have come a hundredth of that time later.
		read(exporter.Queue{Jobs: 100, EstimateLatency: true, Head: "d"}, latency+" = 101", estimated+" = 1")
		read(exporter.Queue{Jobs: 100, EstimateLatency: true, Head: "d", Latency: time.Hour}, latency+" = 3600")
		read(exporter.Queue{}, latency+" = 0", estimated+" absent")
	})
}
