package exporter

import (
	"time"

	"github.com/spillway/spillway/internal/base/sizing"
	"github.com/spillway/spillway/internal/model"
)

// pollerAllowance is the longest that a healthy job system leaves a scheduled job
// overdue. Beyond it, the job is waiting like any other.
const pollerAllowance = time.Minute

// A pool is a Target, and what its census knows of it.
type pool struct {
	Target
	// sizing is set if sized.
	sizing sizing.Target
	sized  bool

	// These are from the latest snapshot. count is the provider's, and byName says that
	// the pool's workers were told by their names.
	count              int
	countKnown, byName bool
	watches            int
	// awakeAt is since when the count has not been 0, and lastAwake when it last was not.
	awakeAt, lastAwake time.Time
	strangers          strangers
	// unserved holds the watched queues that its workers do not serve, with their jobs.
	unserved map[string]int64
	// finished adds up the rises of its queues' own counters.
	finished int64
}

func (p *pool) follow(count func(string) (int, bool), watches int, now time.Time) {
	p.count, p.countKnown = count(p.Name)
	p.watches = watches
	if p.asleep() || p.awakeAt.IsZero() {
		p.awakeAt = now
	}
	if !p.asleep() {
		p.lastAwake = now
	}
	p.strangers.expire(now)
}

func (p *pool) asleep() bool { return p.countKnown && p.count == 0 && !p.sizing.DryRun }

// A survey is what the view of one pool is made from.
type survey struct {
	*Snapshot
	*tally
	now                   time.Time
	slotsPerQueue, coarse bool
	// index is the pool's, and watched are its queues.
	index    int
	watched  []watchedQueue
	watchers func(queue string) []int
}

type watchedQueue struct {
	*Queue
	progress *progress
}

func (s *survey) own() []*crew { return s.workers.byPool[s.index] }

// A poolView is one snapshot as it concerns one pool: its queues, and its workers.
type poolView struct {
	*pool
	// served are the watched queues that size the pool, and sum is their sum or highest.
	served  []*Queue
	sum     Queue
	unknown int
	// maxConsumers is the most workers that they can keep busy, or 0 for any number.
	maxConsumers int
	// ratio is the worst queue's wait over its threshold.
	ratio float64
	// stranded are late, and the pool's workers do not serve them.
	stranded []*Queue

	slots, busy, processes, alive int
	ownsCounter                   bool
	observation                   model.Observation
}

func (p *pool) view(s *survey) poolView {
	v := poolView{pool: p, ownsCounter: s.ProcessedKnown && len(s.watched) == len(s.queues)}
	v.served, v.stranded = p.sortQueues(s)
	v.maxConsumers = s.maxConsumers()
	for _, q := range v.served {
		v.addQueue(q)
	}
	for _, cr := range s.own() {
		v.slots += cr.slots + cr.quietBusy // A quiet worker offers no free ones.
		v.busy += cr.busy
		v.processes += cr.processes
	}
	if !s.WorkersKnown {
		v.busy = int(v.sum.RunningJobs)
	}
	if p.sized {
		v.observation = v.observe(s)
	}
	v.alive = v.aliveWorkers(s.own())
	return v
}

func (v *poolView) addQueue(q *Queue) {
	v.sum.RunningJobs += q.RunningJobs
	v.sum.LongestRunning = max(v.sum.LongestRunning, q.LongestRunning)
	if q.Paused {
		return
	}
	v.sum.Jobs += q.Jobs
	v.sum.EstimateLatency = v.sum.EstimateLatency || q.estimated()
	v.sum.OverdueJobs += q.OverdueJobs
	v.sum.Overdue = max(v.sum.Overdue, q.Overdue)
	wait := q.Overdue - pollerAllowance
	if q.LatencyUnknown {
		v.unknown++
	} else {
		v.sum.Latency, wait = max(v.sum.Latency, q.Latency), max(wait, q.Latency)
	}
	if wait > 0 {
		v.ratio = max(v.ratio, wait.Seconds()/v.threshold(q.Name))
	}
}

func (q *Queue) estimated() bool { return q.EstimateLatency && q.Jobs > 0 }

// threshold is in seconds. The step policy allows 0, which nothing can be divided by.
func (p *pool) threshold(queue string) float64 {
	return max(p.sizing.Thresholds.Of(queue), time.Microsecond).Seconds()
}
