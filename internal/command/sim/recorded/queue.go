package recorded

import (
	"maps"
	"slices"
	"sort"

	"github.com/spillway/spillway/internal/service/journal"
)

const (
	// Jobs of over longJobSeconds are seen one by one, since they outlast several heartbeats.
	longJobSeconds = 30
	// owedShare of the jobs that a step comes out short of is taken from the next. The
	// workers' reports lag behind the backlog. The rest is put down to jobs that were deleted.
	owedShare = 0.8
)

// A queue is what is known and estimated of one. Each slice has an entry for each of the source's steps.
type queue struct {
	name                           string
	waiting, growth, rises, counts []float64
	// work is the seconds that threads were seen to spend on it.
	work []float64
	// counted says that it has a counter of its own, which counts holds.
	counted bool
	// backlogTimes and ages are the steps' JobTime and Age, in seconds, where there was one.
	backlogTimes, ages []float64

	// jobSeconds is its mean job time, or 0.
	jobSeconds float64
	basis      basis
	started    []float64
}

// estimate returns a source's queues in the order of their names, with the jobs that started in each step.
func estimate(steps []journal.Step) []*queue {
	byName := map[string]*queue{}
	column := func() []float64 { return make([]float64, len(steps)) }
	for i, s := range steps {
		for _, seen := range s.Queues {
			q := byName[seen.Name]
			if q == nil {
				q = &queue{name: seen.Name, waiting: column(), growth: column(), rises: column(), counts: column(), work: column()}
				byName[seen.Name] = q
			}
			q.waiting[i], q.growth[i], q.rises[i], q.counts[i] = float64(seen.Waiting), float64(seen.Growth), float64(seen.Rises), float64(seen.Finished)
			q.work[i], q.counted = float64(seen.Running)/100*seconds(s), q.counted || seen.Counted
			if seen.JobTime > 0 {
				q.backlogTimes = append(q.backlogTimes, float64(seen.JobTime)/1000)
			}
			if seen.Age > 0 {
				q.ages = append(q.ages, float64(seen.Age)/1000)
			}
		}
	}
	var queues []*queue
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		queues = append(queues, byName[name])
	}
	timeJobs(queues, steps)
	for _, q := range queues {
		q.started = q.startsByWork(steps)
	}
	fitToCounter(queues, steps)
	return queues
}

// startsByWork returns the jobs that started in each step, by the queue's own numbers.
func (q *queue) startsByWork(steps []journal.Step) []float64 {
	if q.counted {
		return q.counts
	}
	started, work := make([]float64, len(steps)), q.work
	if q.jobSeconds == 0 {
		return started
	}
	// A rise of the running jobs shows just when long ones started. The others follow the work.
	byRises := min(sum(q.rises)/(sum(work)/q.jobSeconds), 1)
	if q.jobSeconds <= longJobSeconds {
		work, byRises = q.smoothWork(steps), 0
	}
	for i := range started {
		if started[i] = (1 - byRises) * work[i] / q.jobSeconds; byRises > 0 {
			started[i] += q.rises[i]
		}
	}
	return started
}

// sharesCounter says whether its jobs are best told by the source's counter, if there is one.
func (q *queue) sharesCounter() bool {
	return !q.counted && q.jobSeconds > 0 && q.jobSeconds <= longJobSeconds
}

// fitToCounter divides the jobs that the source counted in each step among the queues of short
// jobs, by their work. The counter is exact, whereas a worker's running jobs are only a sample.
func fitToCounter(queues []*queue, steps []journal.Step) {
	var short, others []*queue
	var totals []float64
	for _, q := range queues {
		if q.sharesCounter() {
			short, totals = append(short, q), append(totals, sum(q.started))
		} else {
			others = append(others, q)
		}
	}
	// If none was seen at work, the jobs are divided as they are over all steps.
	trace := 1e-3 / sum(totals)
	for i, s := range steps {
		if !s.Counted {
			continue
		}
		jobs, expected := float64(s.Finished), 0.0
		for _, q := range others {
			if q.counted {
				jobs -= q.counts[i]
			} else if q.jobSeconds > 0 {
				jobs -= q.work[i] / q.jobSeconds
			}
		}
		for j, q := range short {
			expected += q.started[i] + trace*totals[j]
		}
		for j, q := range short {
			q.started[i] = max(jobs, 0) * (q.started[i] + trace*totals[j]) / expected
		}
	}
}

// arrivals returns the jobs that arrived in each step.
func (q *queue) arrivals(steps []journal.Step) []float64 {
	jobs, owed := make([]float64, len(steps)), 0.0
	for i := range jobs {
		net := q.started[i] + q.growth[i] - owed
		// A backlog that falls by far more than was started has been deleted.
		jobs[i], owed = max(net, 0), owedShare*min(max(-net, 0), q.started[i]+owed)
	}
	return jobs
}

// takes returns the mean time of the jobs that arrived in each step, which may have run much later.
func (q *queue) takes(arrivals []float64) []float64 {
	takes := make([]float64, len(arrivals))
	work, started := runningSum(q.work), runningSum(q.started)
	last := len(arrivals)
	if work[last] == 0 || started[last] == 0 {
		return takes
	}
	// Job time may change in the course of a day. It is taken from the minutes around, and
	// from all the time to the extent that those hold little work.
	const around, trustedWork = 15, 300
	mean := work[last] / started[last]
	for i := range takes {
		if takes[i] = mean; mean > longJobSeconds {
			continue
		}
		ran := min(sort.SearchFloat64s(started, started[i+1]+q.waiting[i]-arrivals[i]/2), last)
		from, to := max(ran-around, 0), min(ran+around, last)
		takes[i] = (work[to] - work[from] + trustedWork) / (started[to] - started[from] + trustedWork/mean)
	}
	return takes
}

// runningSum returns the sums of none of the values, of the first, and so on up to all.
func runningSum(values []float64) []float64 {
	sums := make([]float64, len(values)+1)
	for i, v := range values {
		sums[i+1] = sums[i] + v
	}
	return sums
}
