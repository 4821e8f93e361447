package sim

import (
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

func TestDrainingCutsOffNoJob(t *testing.T) {
	testenv.Slow(t, "seconds for its ticks")
	t.Parallel()
	// Jobs of two minutes keep 60 threads busy, then 12.
	l := newTrial(0, phase{15 * minute, 0.5}, phase{30 * minute, 0.1}).load
	o := DefaultOptions()
	o.JobDuration, o.LatencyThreshold, o.Tick = 2*minute, minute, 10*second
	if without := run(t, Rate, o, l).Total; without.Interrupted == 0 || without.DrainHours > 0 {
		t.Errorf("without a drain, %d jobs are cut off, and %v hours go to draining", without.Interrupted, without.DrainHours)
	}

	o.DrainTimeout = 30 * minute
	with := run(t, Rate, o, l).Total
	if with.Interrupted > 0 || with.DrainHours == 0 || with.DrainHours > with.WorkerHours/4 {
		t.Errorf("%d jobs are cut off, and %v of %v hours go to draining", with.Interrupted, with.DrainHours, with.WorkerHours)
	}
	// Were quiet workers replaced, the pool would never come down.
	outcome{Outcome: with}.stays(t, 35*minute, 45*minute, 2, 7)
}
