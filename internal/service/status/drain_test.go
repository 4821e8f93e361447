package status_test

import (
	"errors"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/service/app"
	"github.com/spillway/spillway/internal/service/status"
)

func TestDrainSentences(t *testing.T) {
	scenario(t, "a source that names no worker", func(t *testing.T, w *world) {
		w.setLatency(time.Minute)
		w.start(run(app.Embedded), `
poll_interval: 1s
sources: {jobs: {kind: fake}}
targets: {worker: {drain_timeout: 10m, provider: {kind: fake}, policy: {alert_interval: 5s, max_additional_workers: 1}}}`)
		pass(2)
		running := exporter.Queue{Name: "default", RunningJobs: 2, LongestRunning: 250 * time.Second}
		w.setQueues(running)
		pass(63)
		w.expect(status.OK, status.Draining, "Going from 2 to 1 once the whole pool is idle, because the source does not say which worker runs a job: "+
			"2 jobs, the oldest 4 min. It goes ahead in 9 min at the latest, and no job is waiting.")

		// The pool is at its maximum, and new load must cancel the drain all the same.
		w.setQueues(running, exporter.Queue{Name: "mail", Jobs: 9, Latency: time.Minute})
		pass(2)
		if got := w.report().Targets[0]; got.Drain != nil || got.Events[0].Kind != "drain_cancelled" || *got.Workers != 2 {
			t.Errorf("after new load: %+v", got)
		}

		w.setQueues(running)
		pass(10)
		w.change(func() { w.readErr = errors.New("no route") })
		pass(3)
		if got := w.report().Targets[0]; got.Health == status.OK || got.Drain.Error != "list the workers: no route" {
			t.Errorf("while the source is away: %+v", got)
		}
		w.change(func() { w.readErr, w.snapshot.Queues = nil, nil })
		pass(6)
		w.expect(status.OK, status.Steady, "Steady at 1: no job is waiting.")
		w.tells("scale_up 1 to 2", "drain_started 2 to 1", "drain_cancelled 2", `"mail" waited 1 min of 10 s`, "drain_started 2 to 1", "scale_down 2 to 1")
	})
}
