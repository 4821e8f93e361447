package scaler_test

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// expectGauge takes -1 for a gauge that is absent.
func (f *drainFixture) expectGauge(name string, want float64) {
	f.t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(f.Scaler)
	families, err := registry.Gather()
	got := -1.0
	for _, family := range families {
		if family.GetName() == "spillway_target_"+name {
			got = family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	if got != want || err != nil {
		f.t.Errorf("%s is %v (%v), want %v", name, got, err, want)
	}
}

func TestLeavingWorkersThatAreAliveAreCounted(t *testing.T) {
	for name, c := range map[string]struct {
		tweaks []tweak
		want   float64
	}{
		"quieted":             {nil, 2},
		"unquieted":           {[]tweak{onlyListed}, 2},
		"in an unknown order": {[]tweak{func(f *drainFixture) { f.target.Provider = f.pool }}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newDrainFixture(t, c.tweaks...)
			f.give("worker.4", time.Hour)
			f.pass(heartbeat)
			f.drainTo(1)
			f.fleet.worker("worker.3").processes[0].silent = true
			f.pass(2 * time.Minute)
			f.expectGauge("draining_workers", 3)
			f.expectGauge("draining_alive_workers", c.want)
		})
	}
}

func TestQuietWorkersAreCountedAsLeavingWhileTheirOrderIsUnknown(t *testing.T) {
	f := newDrainFixture(t)
	f.give("worker.4", time.Hour)
	f.drainTo(2)
	f.pass(time.Minute)
	f.target.Provider = f.pool
	f.restart()
	f.expectGauge("draining_alive_workers", 2)
}

func TestJobsThatATimeoutCutsOffArePublished(t *testing.T) {
	for name, meanwhile := range map[string]func(*drainFixture){
		"by a removal": func(*drainFixture) {},
		"by a restart": func(f *drainFixture) { f.send(f.alert(scaleUp), workers(4), "applied", 5) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newDrainFixture(t)
			f.give("worker.4", time.Hour)
			f.drainTo(3)
			f.pass(10 * time.Minute)
			meanwhile(f)
			f.expectGauge("drain_cut_off_jobs", -1)
			at := f.now.Add(fleetTick)
			f.pass(time.Minute)
			f.restart()
			f.expectEvent("drain_timeout", "1 job running")
			f.expectGauge("drain_cut_off_jobs", 1)
			f.expectGauge("drain_cut_off_timestamp_seconds", float64(at.Unix()))
		})
	}
}

func TestATimeoutWithNoJobRunningCutsNoneOff(t *testing.T) {
	f := newDrainFixture(t, func(f *drainFixture) { f.target.Drain.Timeout = fleetTick })
	f.fleet.worker("worker.4").processes[0].silent = true
	f.drainTo(3)
	f.pass(time.Minute)
	f.expectEvent("drain_timeout", "0 jobs running")
	f.expectGauge("drain_cut_off_jobs", -1)
}
