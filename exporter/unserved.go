package exporter

import (
	"slices"
	"time"
)

const (
	// Where a queue has slots of its own, one that does not move has no worker. That is
	// plain after stalledBesideOthers if other queues ran jobs meanwhile. Otherwise the
	// pool may be booting.
	stalledBesideOthers = 15 * time.Second
	stalledAlone        = 5 * time.Minute
	// unlistedMoving is how long a queue that no worker lists counts as served after it has moved.
	unlistedMoving = time.Minute
)

// A progress follows whether a queue's jobs are being taken.
type progress struct {
	// head is when its oldest job became ready, and waitingSince when that job was first seen.
	head, waitingSince time.Time
	// movedAt is when a job was last seen to run, or to have left.
	movedAt time.Time
	// processed is its counter, if counted, and finished what that rose by in the last read.
	processed, finished int64
	counted             bool
}

func (p *progress) follow(q *Queue, now time.Time) {
	const readJitter = time.Second
	var head time.Time
	if q.Jobs > 0 && !q.LatencyUnknown {
		head = now.Add(-q.Latency)
	}
	left := !p.head.IsZero() && (head.IsZero() || head.Sub(p.head) > readJitter)
	if p.finished = 0; p.counted && q.ProcessedKnown {
		p.finished = max(q.Processed-p.processed, 0) // It may have been reset.
	}
	p.processed, p.counted = q.Processed, q.ProcessedKnown
	if left || q.RunningJobs > 0 || p.finished > 0 {
		p.movedAt = now
	}
	if p.head.IsZero() || p.movedAt.Equal(now) {
		p.head, p.waitingSince = head, now
	}
}

// sortQueues returns the watched queues that size the pool, and those others that a
// person should hear of. More workers cannot help a queue that the pool does not serve.
func (p *pool) sortQueues(s *survey) (served, stranded []*Queue) {
	var lastMove time.Time
	for _, q := range s.watched {
		if q.progress.movedAt.After(lastMove) {
			lastMove = q.progress.movedAt
		}
	}
	unserved := map[string]int64{}
	for _, q := range s.watched {
		jobs := q.Jobs + q.OverdueJobs
		serves, sure := p.serves(s, q, lastMove)
		if !sure {
			// As its workers last did. A new job is worth a try, though: it wakes a pool at 0.
			had, known := p.unserved[q.Name]
			serves = !known || jobs > had && (s.WorkersKnown || p.asleep())
		}
		if serves {
			served = append(served, q.Queue)
			continue
		}
		servedElsewhere := s.workers.processes(q.Name) > 0
		if servedElsewhere {
			unserved[q.Name] = anyNumber
		} else if jobs > 0 {
			unserved[q.Name] = jobs
		}
		late := q.Jobs > 0 && !q.Paused && (q.LatencyUnknown || q.Latency.Seconds() > p.threshold(q.Name))
		if anothersConcern := servedElsewhere && len(s.watchers(q.Name)) > 1; late && !anothersConcern && s.workers.private[q.Name] == 0 {
			stranded = append(stranded, q.Queue)
		}
	}
	p.unserved = unserved
	return served, stranded
}

// anyNumber stands for the jobs of a queue that another pool serves, in which a new job is no news.
const anyNumber = 1 << 53

// serves says whether the pool's workers take a queue's jobs, and whether this snapshot shows it.
func (p *pool) serves(s *survey, q watchedQueue, lastMove time.Time) (serves, sure bool) {
	switch own := s.own(); {
	case !p.sized:
		return true, true
	case s.workers.private[q.Name] > 0:
		return false, true // No new worker could serve it.
	case s.WorkersKnown && len(s.workers.serving(q.Name)) == 0 && s.now.Sub(q.progress.movedAt) < unlistedMoving:
		return true, true // Someone takes its jobs without listing it, as with dynamic queues.
	case s.WorkersKnown:
		// Without a name or a count, the workers that seem to be a sleeping pool's may be another's.
		if len(own) == 0 || p.sizing.MaySleep && !p.byName && !p.countKnown {
			return false, false
		}
		return slices.ContainsFunc(own, func(cr *crew) bool { return cr.queues.has(q.Name) }), true
	case !s.slotsPerQueue || !s.busyKnown || q.progress.head.IsZero() || q.progress.movedAt.Equal(s.now):
		return true, true
	case p.asleep() || p.sizing.MaySleep && !p.countKnown:
		return false, false
	}
	since := q.progress.waitingSince
	if p.awakeAt.After(since) {
		since = p.awakeAt
	}
	stalled := s.now.Sub(since)
	return false, stalled >= stalledAlone || stalled >= stalledBesideOthers && lastMove.Sub(since) >= stalledBesideOthers/2
}
