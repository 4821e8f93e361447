package model

import "math"

const (
	// reportSeconds is the time between two reports of a worker. Each tells of the time since the last.
	reportSeconds = 10
	// slowestInterval is the longest time between observations that can still show a burst's shape.
	slowestInterval = 30
	// longestInterval allows for such observations being late.
	longestInterval = 50
	// Jobs of up to shortJobSeconds are measured by the counter. The busy slots are
	// only a sample from each report, which says too little about jobs that are shorter than that.
	shortJobSeconds = 5
	// meanJobMemory is long, since a bursty pool is seldom caught at work.
	meanJobMemory = 900
	// batchInterval is the longest time between observations that can tell a batch from a stream.
	batchInterval = 5.5
	// owedShare of a span's negative work is taken from the next. The rest is put down to error.
	owedShare = 0.8
)

// arrivals works out how much work arrived in each span: what the slots got through,
// plus what was added to the backlog. So it does not depend on how large the pool was.
type arrivals struct {
	// Open are the spans that reports can still add to, oldest first. Age is the time
	// since the first began.
	Open [7]span `json:"open"`
	Age  float64 `json:"age"`
	// Done gives the mean time of the jobs that the counter counts.
	Done work `json:"done"`
	// Jobs were waiting at the last observation, if Begun.
	Jobs  float64 `json:"jobs,omitzero"`
	Begun bool    `json:"begun,omitzero"`
	// Waiting is the work that has been added to the backlog, and is not yet in a span.
	Waiting float64 `json:"waiting,omitzero"`
	// Owed is work that has left the backlog, and has not been reported yet.
	Owed float64 `json:"owed,omitzero"`
}

func (a arrivals) step(in intake, jobSeconds, seconds float64) arrivals {
	addedJobs := in.jobs - a.Jobs
	if a.Jobs = in.jobs; !a.Begun {
		a.Begun = true
		return a
	}
	a.Age += seconds
	served, added := in.busy*seconds, addedJobs*jobSeconds
	// The middle of the time that the report is about, and its length.
	middle, length := a.Age-seconds/2, seconds
	if in.reported {
		middle -= reportSeconds / 2
	}
	if in.counted && in.finished+served > 0 {
		a.Done = a.Done.faded(seconds, meanJobMemory).plus(work{in.finished, served})
	}
	now := &a.Open[min(int((a.Age-seconds/2)/spanSeconds), len(a.Open)-1)]
	now.Late += in.lateSlots * seconds

	if mean := a.countedJobSeconds(); in.counted && mean > 0 {
		// With few observations, each has the reports of a longer or shorter time than its own.
		if length = reportSeconds; seconds > reportSeconds/2 {
			length += seconds
		}
		served, added = min(in.finished*mean, 2*in.slots*(seconds+reportSeconds)), addedJobs*mean
	}
	if jobSeconds > shortJobSeconds {
		// A job that waits would have kept a slot busy for as long as it runs, not all at once.
		a.Waiting += added
		added = a.Waiting * (1 - math.Exp(-seconds/jobSeconds))
		a.Waiting -= added
	} else if added > 0 && seconds <= batchInterval {
		// The slots ran some of it meanwhile, though a small rise does not show that all were at work.
		now.Batch = max(now.Batch, added+min(in.slots*seconds, added))
	}
	a.spread(served, middle-length/2, middle+length/2)
	// A backlog that falls faster than the slots could have run it has been deleted.
	a.spread(max(added, -2*in.slots*seconds), a.Age-seconds, a.Age)
	return a
}

// countedJobSeconds returns the mean time of the jobs by the counter, or 0 unless they are short.
func (a arrivals) countedJobSeconds() float64 {
	if mean := a.Done.jobSeconds(); a.Done.SlotSeconds >= counterSeconds && mean <= shortJobSeconds {
		return mean
	}
	return 0
}

// interrupt drops the open spans, after an interval that says nothing about arrivals.
func (a arrivals) interrupt() arrivals { return arrivals{Done: a.Done} }

// spread adds work evenly over a time, which is counted from the start of the first open span.
func (a *arrivals) spread(work, from, to float64) {
	from = max(from, 0)
	to = max(to, from+1e-3)
	for i := range a.Open {
		start := float64(i * spanSeconds)
		overlap := min(to, start+spanSeconds) - max(from, start)
		a.Open[i].Slots += work / spanSeconds * max(overlap, 0) / (to - from)
	}
}

// close returns the oldest span, once every worker has reported on it.
func (a arrivals) close(interval float64) (next arrivals, s span, closed bool) {
	if a.Age < spanSeconds+reportSeconds {
		return a, span{}, false
	}
	s = a.Open[0]
	copy(a.Open[:], a.Open[1:])
	a.Open[len(a.Open)-1], a.Age = span{}, a.Age-spanSeconds

	s.Slots -= a.Owed
	a.Owed, s.Slots = max(-s.Slots, 0)*owedShare, max(s.Slots, 0)
	// Of the most that arrived in one interval, only what an even flow does not explain is a batch.
	share := min(interval/spanSeconds, 0.5)
	s.Batch = max(s.Batch-s.Slots*spanSeconds*share, 0) / (1 - share)
	return a, s, true
}
