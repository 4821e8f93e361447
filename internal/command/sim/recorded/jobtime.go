package recorded

import (
	"math"
	"slices"

	"github.com/spillway/spillway/internal/service/journal"
)

// A basis says what a queue's job time rests on.
type basis int

const (
	// measured is by a counter that has only this queue's jobs, or nearly so.
	measured basis = iota
	// estimated is from how its backlog moved, how old its running jobs were, or what the other queues leave of a counter.
	estimated
	// pooled is the mean of several queues, which the source counts as one.
	pooled
	// guessed has only the work to go by.
	guessed
	// neverRan leaves the time to the simulation's default.
	neverRan
)

// guessedSeconds is the time of jobs of which only the work is known.
const guessedSeconds = 1

// note returns a format with a place for the queues, or nothing if there is no cause for doubt.
func (b basis) note() string {
	return map[basis]string{
		estimated: "The job time of %s is a rough estimate, and so is the number of jobs. The work is measured.",
		pooled:    "The source counts the jobs of %s together, so they are given one job time. The work of each is measured.",
		guessed:   "Nothing showed the job time of %s, so their measured work is replayed as jobs of at most a second.",
		neverRan:  "No job of %s was seen to run, so each is taken to last --job-duration.",
	}[b]
}

// timeJobs gives each queue its job time, from the best evidence that there is.
func timeJobs(queues []*queue, steps []journal.Step) {
	var finished, counted, all float64
	for _, s := range steps {
		if all += seconds(s); s.Counted {
			finished, counted = finished+float64(s.Finished), counted+seconds(s)
		}
	}
	if counted > 0 {
		finished *= all / counted
	}
	reported := slices.ContainsFunc(steps, func(s journal.Step) bool { return s.Reported })

	var untimed []*queue
	unexplained, untimedWork := finished, 0.0
	for _, q := range queues {
		work := sum(q.work)
		if q.jobSeconds, q.basis = q.ownJobTime(reported); q.basis == guessed {
			untimed, untimedWork = append(untimed, q), untimedWork+work
		} else if q.jobSeconds > 0 {
			unexplained -= work / q.jobSeconds
		}
	}
	if finished == 0 {
		return
	}
	for _, q := range untimed {
		const leastShare = 0.02 // The other queues' times may be too short.
		q.jobSeconds, q.basis = min(untimedWork/max(unexplained, leastShare*finished), q.longestJobTime()), pooled
		if len(untimed) == 1 {
			q.basis = estimated
		}
	}
	// The jobs of a lone queue of short ones are fitted to the counter, whatever was estimated here.
	if short := slices.DeleteFunc(slices.Clone(queues), func(q *queue) bool { return !q.sharesCounter() }); len(short) == 1 {
		short[0].basis = measured
	}
}

// longestJobTime allows for no fewer jobs than were seen to start.
func (q *queue) longestJobTime() float64 { return sum(q.work) / max(sum(q.rises), 1) }

func (q *queue) ownJobTime(reported bool) (float64, basis) {
	// A heartbeat can be staleSeconds old, so even a quick job seems to have run for that long.
	const staleSeconds, fewestBacklogTimes = 15, 3
	work := sum(q.work)
	switch {
	case work == 0:
		return 0, neverRan
	case sum(q.counts) > 0:
		return work / sum(q.counts), measured
	case len(q.backlogTimes) >= fewestBacklogTimes:
		return min(median(q.backlogTimes), q.longestJobTime()), estimated
	case len(q.ages) > 0 && (!reported || median(q.ages) > staleSeconds):
		return min(q.jobTimeByAge(reported), q.longestJobTime()), estimated
	}
	return min(guessedSeconds, q.longestJobTime()), guessed
}

// jobTimeByAge holds for the usual spread of job times. A lone job is seen when it is about
// two thirds as old as the mean job gets, and the oldest of twenty when it is nearly twice.
func (q *queue) jobTimeByAge(reported bool) float64 {
	const stepSeconds, meanStaleness = 10, 3
	age := sum(q.ages) / float64(len(q.ages))
	if reported {
		age -= meanStaleness
	}
	running := max(sum(q.work)/stepSeconds/float64(len(q.ages)), 1)
	return age / (0.64 + 0.38*math.Log(running))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
