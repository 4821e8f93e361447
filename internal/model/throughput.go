package model

import "math"

const (
	// upSeconds is how long after their expected boot new workers are taken to be at work.
	upSeconds = 10
	// largestStep is the most that one step multiplies a pool by, since workers that are
	// slow to boot make the others look slow.
	largestStep = 4
)

// A throughput learns from a counter how many jobs one worker can finish. That sizes a
// pool whose busy slots are not known, or include jobs that workers have only fetched.
type throughput struct {
	// Finished holds jobs a second, and Growth is how fast the backlog has grown of late.
	Finished loadHistory `json:"finished"`
	Jobs     float64     `json:"jobs"`
	Growth   float64     `json:"growth"`
	// Full is the work of FullSeconds beside a backlog, and Spare the work without one. In
	// both, a slot is a whole worker.
	Full        work    `json:"full"`
	FullSeconds float64 `json:"full_seconds"`
	Spare       work    `json:"spare"`
	// PerWorker is jobs a second, or 0 until a backlog has shown it. Proved is for how long that still counts.
	PerWorker float64 `json:"per_worker"`
	Proved    float64 `json:"proved"`
	// Uncounted is how long the counter has been missing.
	Uncounted float64 `json:"uncounted,omitzero"`
}

func (t throughput) known() bool { return t.PerWorker > 0 && t.Uncounted < counterSeconds }

// step takes the jobs that wait, whether they keep every worker busy, and the workers
// that are up, or 0 if that is not known.
func (t throughput) step(jobs float64, full bool, up float64, dt interval) throughput {
	growth := jobs - t.Jobs
	t.Jobs, t.Proved = jobs, max(t.Proved-dt.seconds, 0)
	if t.Uncounted = lasting(t.Uncounted, dt.seconds, !dt.finishedKnown); !dt.finishedKnown {
		return t
	}
	t.Finished = t.Finished.add(dt.finished/dt.seconds, dt.seconds)
	t.Growth = approach(t.Growth, growth/dt.seconds, dt.seconds, upSeconds)
	if full {
		t.Proved = provedSeconds
	}
	switch done := (work{dt.finished, up * dt.seconds}); {
	case up == 0:
	case full:
		t.Full, t.FullSeconds = t.Full.plus(done), t.FullSeconds+dt.seconds
		if t.FullSeconds >= counterSeconds-0.1 && t.Full.Jobs >= enoughJobs {
			// Half of it stays, as a counter that rises in steps makes one short spell unsure.
			t.PerWorker, t.Full, t.FullSeconds = 1/t.Full.jobSeconds(), work{t.Full.Jobs / 2, t.Full.SlotSeconds / 2}, t.FullSeconds/2
		}
	default:
		if t.Spare = t.Spare.plus(done); t.Spare.Jobs >= 10*enoughJobs && t.Spare.SlotSeconds >= feedbackSeconds*up {
			// They can do at least what they did, unless the counter has merely jumped.
			t.PerWorker, t.Spare = min(max(t.PerWorker, 1/t.Spare.jobSeconds()), 2*t.PerWorker), work{}
		}
	}
	return t
}

// workersUp returns the workers that are at work, or 0 if some may be booting or stopping.
// Beside a backlog, the jobs that they hold show it.
func (g group) workersUp(busy float64, p pool) float64 {
	switch {
	case g.Backlogged && p.runningKnown && busy > 0 && g.Size.Slots > 0:
		return busy / g.Size.Slots
	case p.stopping || p.unchanged < p.boot+upSeconds:
		return 0
	}
	return p.useful()
}

// keep returns the count that the recent load would leave 90% busy, if that is no higher
// than the present one. Once the proof is old, the jobs may have become quicker.
func (t throughput) keep(calm float64, p pool) int {
	workers := min(max(int(math.Ceil(t.Finished.peak(longPeak)/0.9/t.PerWorker)), 1), p.working)
	if t.Proved == 0 {
		return min(workers, shrinkByLatency(calm, p))
	}
	if workers == p.working-1 && t.Finished.peak(longPeak) > 0.8*t.PerWorker*float64(workers) {
		return p.working // The next swing would bring that worker back.
	}
	return workers
}

// grow returns the count for the jobs that arrive, and to clear a backlog in a minute or by its deadline.
func (t throughput) grow(b *backlog, p pool) int {
	// What the last workers brought shows only a while after they are up.
	if p.unchanged < p.boot+upSeconds+counterSeconds || clears(b, t.Growth) {
		return p.working
	}
	arriving := max(p.useful()*t.PerWorker+t.Growth, 0)
	want := (arriving/0.85 + t.Jobs/max(b.timeLeft(), feedbackSeconds)) / t.PerWorker
	return max(int(math.Ceil(min(want, float64(largestStep*p.working)))), p.working, 1)
}

// clears says that a backlog, which grows by so many jobs a second, will be gone in two
// minutes or by its deadline.
func clears(b *backlog, growth float64) bool { return b.Jobs <= -growth*max(b.timeLeft(), 120) }
