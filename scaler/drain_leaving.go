package scaler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
)

const (
	// reportsWithin is three heartbeats. A worker that is not listed for so long runs no job.
	reportsWithin = 30 * time.Second
	// repeatQuietAfter is how long a process is given to report that it is quiet.
	repeatQuietAfter = 25 * time.Second
	// pauseTakes is how long a process that cannot report it is given to go quiet.
	pauseTakes = 5 * time.Second
)

// present returns the processes that belong to a worker.
func (p *drainPlan) present() []drain.Process {
	if _, confirms := p.System.(drain.Stopper); confirms {
		return slices.DeleteFunc(slices.Clone(p.listed), p.isExiting)
	}
	// A system without heartbeats knows a process by its jobs, and so loses sight of a paused one.
	processes := slices.Clone(p.listed)
	for _, w := range p.st.Quiet {
		for _, id := range w.Processes {
			if _, listed := p.byID[id]; w.Leaving && !listed {
				processes = append(processes, drain.Process{ID: id, Host: w.Name})
			}
		}
	}
	return processes
}

// planLeaving picks the workers that are to go, quiets them, and removes those that are ready.
func (p *drainPlan) planLeaving() {
	d := p.st.Drain.movedTo(min(p.st.Drain.To, p.bounds.max), p.now)
	p.st.Drain = &d
	if p.now.Sub(d.CheckedAt) > staleDrainAfter/5 {
		d.CheckedAt = p.now
	}
	d.UnseenSince = p.unseenSince(d.UnseenSince, p.pool.Own)

	// Workers that nobody lists cannot be named, so those that stay must be listed ones.
	listed := len(p.pool.Fixed) + len(p.pool.Choice)
	switch {
	case p.pool.Unknown != "":
		p.awaitWholePool(p.pool.Unknown)
	case listed <= d.To:
		p.awaitWholePool(fmt.Sprintf("only %d of the %d workers are listed", listed, p.st.Workers))
	default:
		p.awaitWorkers(slices.Concat(p.pool.Fixed, p.byCost(p.pool.Choice))[:listed-d.To])
	}

	if p.removal != nil && p.workers > p.bounds.max {
		p.removal = nil // No count on the way down may be out of bounds.
	}
	if p.removal == nil {
		d.DueSince = time.Time{}
	} else if d.DueSince.IsZero() {
		d.DueSince = p.now
	}
}

// byCost orders workers by what it takes to drain them. Of equals the last goes first.
func (p *drainPlan) byCost(names []string) []string {
	progress := func(name string) int {
		switch {
		case p.st.leaving(name) >= 0:
			return 0
		case slices.ContainsFunc(p.pool.ByWorker[name], isQuiet):
			return 1
		}
		return 2
	}
	names = slices.Clone(names)
	slices.Reverse(names)
	slices.SortStableFunc(names, func(a, b string) int {
		jobsA, oldestA := drain.Load(p.pool.ByWorker[a])
		jobsB, oldestB := drain.Load(p.pool.ByWorker[b])
		return cmp.Or(cmp.Compare(progress(a), progress(b)), cmp.Compare(jobsA, jobsB), cmp.Compare(oldestA, oldestB))
	})
	return names
}

// awaitWorkers takes the workers in the order in which the platform would remove them.
func (p *drainPlan) awaitWorkers(names []string) {
	_, quiets := p.System.(drain.Quieter)
	for i, w := range p.st.Quiet {
		p.st.Quiet[i].Leaving = w.Leaving && slices.Contains(names, w.Name)
	}
	var r removal
	blocked := false
	for i, name := range names {
		processes := p.pool.ByWorker[name]
		since := p.st.Drain.sinceFor(p.st.Drain.To + len(names) - 1 - i)
		w := quietWorker{Since: since, UnseenSince: later(since, p.st.Drain.UnseenSince)}
		if quiets {
			w = p.keepQuiet(name, processes)
		}
		seen := drain.Summarize(name, processes)
		if p.view.leaving = append(p.view.leaving, seen); seen.Seen {
			p.view.alive++
		}
		switch idle := p.isIdle(w, processes); {
		case blocked:
		case idle || p.timedOut(w.Since):
			r.Names, r.TimedOut, r.Jobs = append(r.Names, name), r.TimedOut || !idle, r.Jobs+seen.Jobs
		default:
			blocked = i < len(p.pool.Fixed)
		}
	}
	// Quiet workers report one by one. One write will do for all that are idle from the start.
	early := quiets && len(r.Names) < len(names) && p.now.Sub(p.st.Drain.Since) < reportsWithin
	if len(r.Names) > 0 && !early {
		p.removal, p.workers = &r, p.st.Workers-len(r.Names)
	}
}

// keepQuiet records a leaving worker, and asks those of its processes to go quiet that have not.
func (p *drainPlan) keepQuiet(name string, processes []drain.Process) quietWorker {
	i := p.st.leaving(name)
	if i < 0 {
		added := quietWorker{Name: name, Since: p.now, Leaving: true}
		for _, released := range p.st.Quiet {
			if released.Name == name && released.EndedAt.IsZero() {
				added.Listed, added.FewerAt = released.Listed, released.FewerAt
				if _, lasts := p.System.(drain.Stopper); lasts && released.stayedQuiet(processes) {
					added.Since = released.Since
				}
			}
		}
		i, p.st.Quiet = len(p.st.Quiet), append(p.st.Quiet, added)
	}
	w := &p.st.Quiet[i]
	w.UnseenSince = p.unseenSince(w.UnseenSince, processes)
	p.tell(w, processes)
	return *w
}

// stayedQuiet says that a released worker has taken no job since its timeout began.
func (w quietWorker) stayedQuiet(processes []drain.Process) bool {
	return len(processes) > 0 && !slices.ContainsFunc(processes, func(process drain.Process) bool {
		return !process.Quiet || !slices.Contains(w.Processes, process.ID)
	})
}

// tell records a worker's processes, and asks those to go quiet that do not say that they are.
func (p *drainPlan) tell(w *quietWorker, processes []drain.Process) {
	if len(processes) < w.Listed {
		w.FewerAt = p.now
	}
	w.Listed = len(processes)
	due := p.now.Sub(w.ToldAt) >= repeatQuietAfter
	for _, process := range processes {
		if process.ID != "" && !slices.Contains(w.Processes, process.ID) {
			w.Processes, due = append(slices.Clip(w.Processes), process.ID), true
		}
	}
	if !due || !slices.ContainsFunc(processes, canBeTold) {
		return
	}
	// After a deploy, or a time in which no scaler ran, it has new jobs, which get the whole timeout.
	if p.now.Sub(w.ToldAt) > 3*repeatQuietAfter+p.Interval {
		w.Since = p.now
	}
	w.ToldAt = p.now
	for _, process := range processes {
		if canBeTold(process) {
			p.quiet = append(p.quiet, process.ID)
		}
	}
}

// unseenSince returns since when there have been no processes, given the last answer.
func (p *drainPlan) unseenSince(before time.Time, processes []drain.Process) time.Time {
	switch {
	case len(processes) > 0:
		return time.Time{}
	case before.IsZero():
		return p.now
	}
	return before
}

func isQuiet(process drain.Process) bool   { return process.Quiet }
func canBeTold(process drain.Process) bool { return process.ID != "" && !process.Quiet }

// isIdle says that a worker runs no job and, as far as the job system allows, can take none.
func (p *drainPlan) isIdle(w quietWorker, processes []drain.Process) bool {
	// A process that is not listed may be back with its next heartbeat.
	watched := p.watchWorker(w.Name)
	recent := func(since time.Time) bool { return min(p.readAt.Sub(since), watched) < reportsWithin }
	if len(processes) == 0 && recent(w.UnseenSince) || !w.FewerAt.IsZero() && recent(w.FewerAt) {
		return false
	}
	_, confirms := p.System.(drain.Stopper)
	return !slices.ContainsFunc(processes, func(process drain.Process) bool {
		switch {
		case process.Jobs > 0:
			return true
		case process.ID == "" || w.Name == "":
			return p.reportedAt(process).Before(w.Since)
		case confirms:
			return !process.Quiet
		}
		return p.reportedAt(process).Before(w.ToldAt.Add(pauseTakes))
	})
}

// awaitWholePool is for when nobody can tell which workers would go. It picks none anew, but
// those that are quiet stay so, since the cause often passes.
func (p *drainPlan) awaitWholePool(why string) {
	d, seen := p.st.Drain, drain.Summarize("", p.pool.Own)
	p.view.waiting, p.view.leaving = why, []drain.Worker{seen}
	for _, w := range p.st.Quiet {
		if w.Leaving && slices.ContainsFunc(w.Processes, func(id string) bool { return p.byID[id].ID != "" }) {
			p.view.alive++
		}
	}
	if p.isIdle(quietWorker{Since: d.Since, UnseenSince: d.UnseenSince}, p.pool.Own) {
		p.removal, p.workers = &removal{}, d.To
		return
	}
	// Any worker may be among those that go, so each quiet one must have had its time.
	var lastQuieted time.Time
	for _, w := range p.st.Quiet {
		if w.Leaving {
			lastQuieted = later(lastQuieted, w.Since)
		}
	}
	for _, stage := range append(slices.Clip(d.Earlier), drainStage{d.To, d.Since}) {
		if p.timedOut(later(stage.Since, lastQuieted)) {
			p.removal, p.workers = &removal{TimedOut: true, Jobs: seen.Jobs}, stage.To
		}
	}
}

func (p *drainPlan) timedOut(since time.Time) bool {
	return p.Timeout > 0 && p.readAt.Sub(since) >= p.Timeout
}

func (p *drainPlan) reportedAt(process drain.Process) time.Time {
	return p.readAt.Add(-process.ReportAge)
}
