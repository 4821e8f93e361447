package exporter

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spillway/spillway/internal/model"
)

// maxGroups bounds the models of one pool. With more queues than this, each with
// slots of its own, they are sized as one.
const maxGroups = 100

// observe returns what the model is to be told, but for the time.
func (v *poolView) observe(s *survey) model.Observation {
	o := model.Observation{
		Count: v.count, CountKnown: v.countKnown && (!v.sizing.DryRun || !s.WorkersKnown),
		ProcessesKnown: s.WorkersKnown, RunningKnown: s.busyKnown, Busy: v.busy,
		OnTime: v.sizing.OnTime, MaxWorkers: v.sizing.MaxWorkers,
		Finished: s.Processed, FinishedKnown: s.ProcessedKnown && v.explainsCounter(s),
		Coarse: s.coarse, MaxConsumers: v.maxConsumers,
	}
	if v.countFinished(s) {
		o.Finished, o.FinishedKnown = v.finished, true
	}
	hosts := map[string]bool{}
	for _, cr := range s.own() {
		o.Processes += cr.processes
		o.QuietProcesses += cr.quiet
		maps.Copy(hosts, cr.names)
	}
	o.Hosts, o.HostsAreWorkers = len(hosts), v.byName && v.sizing.NamePerWorker

	groupOf := func(string) int { return 0 }
	switch {
	case len(s.own()) > 0:
		o.Groups, groupOf = v.groupCapsules(s)
	case s.slotsPerQueue && len(v.served) > 0 && len(v.served) <= maxGroups:
		for _, q := range v.served {
			o.Groups = append(o.Groups, model.Group{
				Name: q.Name, Queues: []model.Queue{v.observeQueue(s, q)}, Finished: q.Processed, FinishedKnown: q.ProcessedKnown,
			})
		}
		slices.SortFunc(o.Groups, func(a, b model.Group) int { return cmp.Compare(a.Name, b.Name) })
		v.addUpcoming(s, o.Groups, func(queue string) int {
			return slices.IndexFunc(o.Groups, func(g model.Group) bool { return g.Name == queue })
		})
		return o
	default:
		o.Groups = []model.Group{{SlotsKnown: s.WorkersKnown}}
	}

	unplaced := v.unplaced(s)
	for _, q := range v.served {
		observed := v.observeQueue(s, q)
		observed.Running += unplaced[q.Name]
		if observed.Jobs+observed.Running+observed.OtherRunning > 0 || observed.Overdue {
			g := &o.Groups[groupOf(q.Name)]
			g.Queues = append(g.Queues, observed)
		}
	}
	v.addUpcoming(s, o.Groups, groupOf)
	return o
}

// addUpcoming gives each group the scheduled jobs that it will have to run. groupOf may return -1.
func (v *poolView) addUpcoming(s *survey, groups []model.Group, groupOf func(queue string) int) {
	if v.sizing.OnTime == 0 {
		return
	}
	for _, u := range s.Upcoming {
		if _, unserved := v.unserved[u.Queue]; unserved || u.Jobs <= 0 || !slices.Contains(s.watchers(u.Queue), s.index) {
			continue
		}
		paused := slices.ContainsFunc(v.served, func(q *Queue) bool { return q.Paused && q.Name == u.Queue })
		if i := groupOf(u.Queue); i >= 0 && !paused {
			groups[i].Upcoming = append(groups[i].Upcoming, model.Upcoming{
				Queue: u.Queue, Threshold: v.threshold(u.Queue), Jobs: float64(u.Jobs), In: max(u.In, 0).Seconds(), Over: max(u.Over, 0).Seconds(),
			})
		}
	}
	for _, g := range groups {
		slices.SortFunc(g.Upcoming, func(a, b model.Upcoming) int { return cmp.Compare(a.In, b.In) })
	}
}

// countFinished adds what the queues' own counters have risen by, and says whether that is all of the pool's jobs.
func (v *poolView) countFinished(s *survey) bool {
	var some, lacking bool
	for _, q := range s.watched {
		v.finished += q.progress.finished
		some = some || q.ProcessedKnown
		lacking = lacking || !q.ProcessedKnown && q.RunningJobs > 0
	}
	return some && !lacking
}

// explainsCounter says whether every job that the source counts is one of the pool's queues'.
func (v *poolView) explainsCounter(s *survey) bool {
	if len(v.served) == len(s.queues) || len(s.workers.crews) == 0 {
		return len(v.served) == len(s.queues)
	}
	for _, cr := range s.workers.crews {
		unwatched := func(name string) bool { return name != "" && !slices.Contains(s.watchers(name), s.index) }
		if !cr.ownedBy(s.index) || len(cr.queues) == 0 || slices.ContainsFunc(cr.queues, unwatched) {
			return false
		}
	}
	return true
}

func (v *poolView) observeQueue(s *survey, q *Queue) model.Queue {
	o := model.Queue{Name: q.Name, LatencyKnown: true}
	if !q.Paused {
		o.Jobs, o.Latency, o.LatencyKnown, o.Overdue = float64(q.Jobs), q.Latency.Seconds(), !q.LatencyUnknown, q.OverdueJobs > 0
	}
	if !s.WorkersKnown {
		o.Running = float64(q.RunningJobs)
	}
	for _, cr := range s.workers.serving(q.Name) {
		if cr.ownedBy(s.index) {
			o.Running += cr.running[q.Name]
			continue
		}
		o.OtherRunning += cr.running[q.Name]
		o.OtherSlots += cr.running[q.Name]
		if capsule := cr.capsuleOf(q.Name); capsule >= 0 {
			o.OtherSlots += cr.freeSlots(capsule)
		}
	}
	o.Threshold, o.Estimated, o.Sampled = v.threshold(q.Name), q.estimated(), s.coarse
	if q.MaxConsumers > 0 {
		o.Latency = max(o.Latency-min(commitSeconds, o.Threshold/2), 0)
	}
	return o
}

// unplaced gives the busy slots that no queue accounts for to the most urgent that
// they could be working on. Taking them for unwatched work could shrink a busy pool.
func (v *poolView) unplaced(s *survey) map[string]float64 {
	var byQueue map[string]float64
	for _, cr := range s.own() {
		if cr.unplaced == 0 {
			continue
		}
		var name string
		for _, q := range v.served {
			if cr.queues.has(q.Name) && (name == "" || cmp.Or(cmp.Compare(v.threshold(q.Name), v.threshold(name)), cmp.Compare(q.Name, name)) < 0) {
				name = q.Name
			}
		}
		if byQueue == nil {
			byQueue = map[string]float64{}
		}
		byQueue[name] += cr.unplaced
	}
	return byQueue
}
