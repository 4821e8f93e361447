package status

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spillway/spillway/internal/model"
)

// load says how the target's queues or limiter fare, whatever its workers do.
func (s situation) load() verdict {
	c := s.config
	switch {
	case !s.measuredHere():
		return verdict{Unknown, NotMeasured, "whether its jobs are late is not known here"}
	case s.Reading.sourceErrs[c.Source] != nil:
		return verdict{Critical, NoData, fmt.Sprintf("the source %s cannot be read", c.Source)}
	case s.Reading.readSeconds[c.Source] == nil:
		return verdict{Warning, NoData, fmt.Sprintf("the source %s has not answered yet", c.Source)}
	case c.Limiter != "" && s.limiter == nil:
		return verdict{Critical, NoData, fmt.Sprintf("no replica of the limiter %s reports", c.Limiter)}
	case c.Limiter != "" && s.limiter.overloaded():
		return verdict{Warning, Late, "the limiter " + s.limiter.doing()}
	case c.Limiter != "":
		return verdict{OK, Steady, "the limiter " + s.limiter.doing()}
	}
	return s.measured.lateness(c.Policy.LatencyThreshold.Seconds())
}

// lateness takes the threshold of the queues that have none of their own.
func (m measured) lateness(threshold float64) verdict {
	subject, latency := "latency", value(m.latency)
	if name, q := m.worstQueue(); q != nil {
		subject, latency, threshold = "the latency of "+quoted(name), q.latency, q.threshold
	}
	is := "is"
	if m.estimated {
		is = "is an estimated"
	}
	switch late := value(m.ratio) > 1; {
	case late && latency > threshold:
		return verdict{Warning, Late, fmt.Sprintf("%s %s %s, above the threshold of %s", subject, is, seconds(latency), seconds(threshold))}
	case late:
		return verdict{Warning, Late, fmt.Sprintf("%s, by up to %s", are(int(m.overdueJobs), "scheduled job", "overdue"), seconds(m.overdue))}
	case m.latency == nil && m.estimated:
		return verdict{Warning, NoData, "the waiting jobs have no time, and their wait has not been estimated yet"}
	case m.latency == nil:
		return verdict{Warning, NoData, "the age of the waiting jobs is not known"}
	case latency == 0 && value(m.jobs) == 0 && len(m.unserved) > 0:
		return verdict{OK, Steady, "no job that it can run is waiting"}
	case latency == 0 && value(m.jobs) == 0:
		return verdict{OK, Steady, "no job is waiting"}
	}
	return verdict{OK, Steady, fmt.Sprintf("%s %s %s, within the threshold of %s", subject, is, seconds(latency), seconds(threshold))}
}

// worstQueue returns the queue that is nearest to its own threshold, or furthest beyond it.
func (m measured) worstQueue() (name string, worst *objective) {
	for _, candidate := range slices.Sorted(maps.Keys(m.objectives)) {
		if q := m.objectives[candidate]; q.latency > 0 && (worst == nil || q.latency*worst.threshold > worst.latency*q.threshold) {
			name, worst = candidate, q
		}
	}
	return name, worst
}

// cautions names what the model found that needs a person, under any policy.
func (m measured) cautions() (found []string) {
	if len(m.unserved) > 0 {
		var names []string
		for _, name := range slices.Sorted(maps.Keys(m.unserved)) {
			names = append(names, quoted(name))
		}
		found = append(found, "late jobs wait in "+Some(names)+", which none of its workers serves")
	}
	if text := map[model.Basis]string{
		model.Throttled:      "jobs wait beside free slots, so a rate limit or a lock holds them, and more workers would not help",
		model.Saturated:      "more workers brought no more throughput, so the jobs wait for something that they share",
		model.MissingWorkers: "half or more of the workers that were asked for are not alive, or are not recognised by their names",
		model.QuietWorkers:   "some of its workers are quiet, and take no jobs",
	}[m.basis]; text != "" && (m.basis != model.Throttled || value(m.ratio) > 1) {
		found = append(found, text)
	}
	if m.promise.Limit == string(model.MaxWorkers) {
		found = append(found, m.promise.broken())
	}
	return found
}

// sizing says what the model's estimate rests on, or is empty if there is no more to say.
func (m measured) sizing(mayShrink bool) string {
	switch {
	case m.basis == model.Learning && mayShrink:
		return "no worker goes until the load has been seen for a minute"
	case m.basis == model.NoCount:
		return "the exporter does not know the count, so latency alone sizes it"
	case m.needed == nil, m.basis == model.Idle:
		return ""
	}
	needs := "it needs " + Count(int(*m.needed), "worker")
	switch {
	case m.basis == model.Latency:
		return needs + ", going by latency alone"
	case m.basis == model.Throughput:
		return needs + ", going by what a worker finished while jobs waited"
	case m.basis == model.Shortfall:
		return needs + ", since jobs waited when it last had fewer"
	case m.basis == model.MaxConsumers:
		return "its queues can keep no more than " + Count(int(*m.needed), "worker") + " busy"
	case m.basis == model.Deadline:
		return needs + " to start the waiting jobs in time"
	case m.basis == model.UnwatchedWork:
		return needs + " for the queues that it watches, though its workers are also busy with others"
	case m.basis == model.Backlog:
		return needs + " for the load and the backlog"
	case m.basis == model.Load && value(m.arrivals) > 0 && m.jobSeconds != nil:
		rate := strconv.FormatFloat(*m.arrivals, 'f', 1, 64)
		return fmt.Sprintf("%s for %s jobs a second, of %s each", needs, rate, seconds(*m.jobSeconds))
	}
	return needs + m.promise.headroom(m.basis)
}

// advice says what would mend a broken promise, where the pool's size is not at fault.
func (m measured) advice() []string {
	if text := m.promise.broken(); text != "" && m.promise.Limit != string(model.MaxWorkers) {
		return []string{text}
	}
	return nil
}

func quoted(queue string) string { return fmt.Sprintf("%.80q", queue) }

// are is as in "2 jobs are overdue".
func are(n int, noun, adjective string) string {
	if n == 1 {
		return Count(n, noun) + " is " + adjective
	}
	return Count(n, noun) + " are " + adjective
}
