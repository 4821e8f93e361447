package scaler

import "time"

// A watch is what this process has itself seen of the workers that a drain waits for. The
// stored state cannot prove that a process has stayed away: a look that found it may not
// have been stored, and between two looks it may have come and gone.
type watch struct {
	// answeredAt is when the job system answered the last look.
	answeredAt time.Time
	// workers has those that the look was for. The whole pool has the empty name.
	workers map[string]sighting
}

// A sighting is how many of a worker's processes are listed, and for how long that has been seen not to fall.
type sighting struct {
	listed int
	steady time.Duration
}

// watchWorker records the present look at a worker, and returns for how long look after look has
// missed the processes that are missing now. A gap between two looks counts for no more than
// freshReport, so it takes three to reach reportsWithin, however slow or rare they are.
func (p *drainPlan) watchWorker(name string) time.Duration {
	s := sighting{listed: len(p.pool.ByWorker[name])}
	if name == "" {
		s.listed = min(len(p.pool.Own), 1) // Some systems list a process only while it runs a job.
	}
	if last, watched := p.lastWatch.workers[name]; watched && s.listed >= last.listed {
		s.steady = last.steady + min(p.readAt.Sub(p.lastWatch.answeredAt), freshReport)
	}
	p.view.watch.workers[name] = s
	return s.steady
}
