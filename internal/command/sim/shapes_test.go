package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/testenv"
	"github.com/spillway/spillway/scaler"
)

// A shape turns what Sidekiq would show into what another kind of source does.
type shape struct {
	name string
	// refresh is how often the system renews its counts.
	refresh time.Duration
	show    func(tr *trial, q exporter.Queue, processed int64) (shown exporter.Queue, runningKnown bool)
}

func headOnly(tr *trial, q exporter.Queue, _ int64) (exporter.Queue, bool) {
	shown := exporter.Queue{Jobs: q.Jobs, EstimateLatency: true}
	if q.Jobs > 0 {
		shown.Head = fmt.Sprint(tr.m.Now() - q.Latency)
	}
	return shown, false
}

// fetching returns a broker whose workers each hold so many jobs beyond those that they run.
func fetching(prefetch int, counts bool) func(*trial, exporter.Queue, int64) (exporter.Queue, bool) {
	return func(tr *trial, q exporter.Queue, processed int64) (exporter.Queue, bool) {
		held := min(q.Jobs, int64(prefetch*tr.m.Ready()))
		shown := exporter.Queue{Jobs: q.Jobs - held, RunningJobs: q.RunningJobs + held, EstimateLatency: true}
		if counts {
			shown.Processed, shown.ProcessedKnown = processed, true
		}
		return shown, true
	}
}

// partitioned returns a topic, in which some consumer has always been about to commit for four seconds.
func partitioned(partitions int) func(*trial, exporter.Queue, int64) (exporter.Queue, bool) {
	return func(_ *trial, q exporter.Queue, processed int64) (exporter.Queue, bool) {
		shown := exporter.Queue{Jobs: q.Jobs + 3*q.RunningJobs, Processed: processed, ProcessedKnown: true, MaxConsumers: partitions}
		if shown.Jobs > 0 {
			shown.Latency = q.Latency + 4*second
		}
		return shown, false
	}
}

func shapes() []shape {
	return []shape{
		{"Celery on Redis", 0, headOnly},
		{"RabbitMQ", 5 * second, fetching(15, true)},
		{"RabbitMQ with no prefetch", 5 * second, fetching(0, true)},
		{"SQS", 0, fetching(0, false)},
		{"SQS with prefetch and slow counts", 20 * second, fetching(10, false)},
		{"Kafka", 0, partitioned(32)},
		{"PromQL", 15 * second, func(_ *trial, q exporter.Queue, _ int64) (exporter.Queue, bool) {
			// The flag on an empty queue makes the source coarse, as its kind would.
			return exporter.Queue{Jobs: q.Jobs, Latency: q.Latency, EstimateLatency: q.Jobs == 0}, false
		}},
	}
}

// as makes the trial's source one of that shape.
func (tr *trial) as(sh shape) *trial {
	tr.world.Heartbeat = 250 * time.Millisecond
	var shown exporter.Snapshot
	period := time.Duration(-1)
	tr.distort = func(now time.Duration, s *exporter.Snapshot) error {
		if p := now / max(sh.refresh, 1); p != period {
			q, runningKnown := sh.show(tr, s.Queues[0], s.Processed)
			q.Name = s.Queues[0].Name
			shown, period = exporter.Snapshot{Queues: []exporter.Queue{q}, RunningKnown: runningKnown}, p
		}
		*s = shown
		return nil
	}
	return tr
}

// longestWait returns the highest true latency from one time to another.
func (o outcome) longestWait(from, to time.Duration) (longest time.Duration) {
	for _, s := range o.Timeline {
		if s.End > from && s.End <= to {
			longest = max(longest, s.Latency)
		}
	}
	return longest
}

func (o outcome) changes(from, to time.Duration) (n int) {
	for _, a := range o.Actions {
		if a.At > from && a.At <= to {
			n++
		}
	}
	return n
}

func TestEachShapeOfSource(t *testing.T) {
	testenv.Slow(t, "hours of simulated jobs")
	for _, sh := range shapes() {
		// Six workers are 93% busy with this load, and five are too few.
		t.Run(sh.name+"/rate", func(t *testing.T) {
			t.Parallel()
			o := newTrial(1, phase{50 * minute, 28}, phase{80 * minute, 0}).as(sh).run(t)
			if wait := o.longestWait(10*minute, 12*minute); wait > 10*second {
				t.Errorf("after ten minutes a job still waited %s", wait)
			}
			o.stays(t, 20*minute, 50*minute, 5, 12)
			if n := o.changes(20*minute, 50*minute); n > 8 {
				t.Errorf("a steady load made %d changes in half an hour", n)
			}
			o.stays(t, 80*minute, 80*minute, 1, 1)
		})
		t.Run(sh.name+"/step", func(t *testing.T) {
			t.Parallel()
			tr := newTrial(1, phase{3 * minute, 3}, phase{3*minute + second, 1500}, phase{12 * minute, 3}).as(sh)
			tr.policy = scaler.DefaultPolicy(Step)
			tr.policy.AlertInterval, tr.policy.RestoredThreshold = minute, 6*second
			o := tr.run(t)
			o.stays(t, 0, 3*minute, 1, 1)
			o.stays(t, 5*minute, 5*minute, 3, 3)
			o.stays(t, 8*minute, 12*minute, 1, 1)
		})
	}
}

func TestPartitionsCapThePool(t *testing.T) {
	testenv.Slow(t, "minutes of simulated jobs")
	for _, policy := range []string{Step, Rate} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(1, phase{8 * minute, 40}).as(shape{show: partitioned(3)})
			tr.policy, tr.alerts = scaler.DefaultPolicy(policy), true
			if tr.policy.MaxWorkers = 20; policy == Step {
				tr.policy.MaxAdditionalWorkers, tr.policy.AlertInterval = 19, 30*second
			}
			o := tr.run(t)
			o.stays(t, 0, 3*minute, 1, 3)
			o.stays(t, 3*minute, 8*minute, 3, 3)
			if _, fired := tr.fired["SpillwayScalingIneffective"]; !fired {
				t.Errorf("nobody was told: only %v fired", tr.fired)
			}
		})
	}
}
