package scaler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
)

const (
	// exitTakes is how long a worker that was removed or restarted may still report.
	exitTakes = 45 * time.Second
	// freshReport is a little over the time between two heartbeats.
	freshReport = 15 * time.Second
	// forgetQuietAfter is how long a worker must be unlisted to count as gone. One that has
	// lost its connection for a while comes back as quiet as it was.
	forgetQuietAfter = 5 * time.Minute
)

// A restart ends a released worker's processes, for the platform to start them anew.
type restart struct {
	name    string
	stopper drain.Stopper
	ids     []string
	// jobs are still running, at the timeout.
	jobs int
}

// exiting says that a worker is being given the time to exit.
func (w quietWorker) exiting(at time.Time) bool { return at.Before(w.EndedAt.Add(exitTakes)) }

// isExiting recognises a process that has been seen off, and so is no worker's any more.
func (p *drainPlan) isExiting(process drain.Process) bool {
	return process.Jobs == 0 && process.Quiet && slices.ContainsFunc(p.st.Quiet, func(w quietWorker) bool {
		return w.exiting(p.reportedAt(process)) && slices.Contains(w.Processes, process.ID)
	})
}

// isLeaving says that the present drain has taken a process over from an earlier one.
func (p *drainPlan) isLeaving(id string) bool {
	return slices.ContainsFunc(p.st.Quiet, func(w quietWorker) bool { return w.Leaving && slices.Contains(w.Processes, id) })
}

// mayResume leaves out a worker that may be about to be removed.
func (p *drainPlan) mayResume(w quietWorker) bool {
	return !w.Leaving && !w.Restarting && !w.exiting(p.readAt) && !p.st.mayYetShrink(p.readAt)
}

// toResume returns the processes that are to take jobs again.
func (p *drainPlan) toResume() (ids []string) {
	_, confirms := p.System.(drain.Stopper)
	for _, w := range p.st.Quiet {
		// A request that could have been withdrawn lapses by itself.
		if p.mayResume(w) && (!confirms || p.readAt.Before(w.lastRequestBy().Add(drain.RequestLifetime))) {
			ids = append(ids, w.Processes...)
		}
	}
	return slices.DeleteFunc(ids, p.isLeaving)
}

// lastRequestBy is the time after which no request to go quiet can reach the job system.
func (w quietWorker) lastRequestBy() time.Time { return w.ToldAt.Add(requestTimeout + leaseMargin) }

// planReleased sees to it that each worker that is not leaving takes jobs again, and
// forgets those that do, or are gone.
func (p *drainPlan) planReleased() {
	var kept []quietWorker
	for _, w := range p.st.Quiet {
		if w.Leaving {
			kept = append(kept, w)
			continue
		}
		w.Processes = slices.DeleteFunc(slices.Clone(w.Processes), p.isLeaving)
		done := len(w.Processes) == 0
		if stopper, ok := p.System.(drain.Stopper); !ok {
			done = done || p.resumed && p.mayResume(w) && p.readAt.After(w.lastRequestBy())
		} else if !done {
			done = p.restartIfQuiet(&w, stopper)
		}
		if !done {
			kept = append(kept, w)
		}
	}
	var jobs int
	for _, r := range p.restarts {
		jobs += r.jobs
	}
	if jobs > 0 {
		p.st = p.st.withTimeout(p.now, p.st.Workers, jobs)
	}
	if p.st.Quiet = kept; len(p.restarts) > 0 {
		p.st = p.st.withEvent(p.now, "worker_restarted", p.st.Workers, describeRestarts(p.restarts))
	}
}

func describeRestarts(restarts []restart) string {
	const few = 5
	var names []string
	for _, r := range restarts {
		names = append(names, quote(r.name))
	}
	if len(names) > few {
		names = append(names[:few], fmt.Sprintf("and %d more", len(names)-few))
	}
	return "a drain had left " + strings.Join(names, ", ") + " quiet"
}

// restartIfQuiet reports whether the worker can be forgotten.
func (p *drainPlan) restartIfQuiet(w *quietWorker, stopper drain.Stopper) bool {
	var processes []drain.Process
	for _, id := range w.Processes {
		if process, listed := p.byID[id]; listed {
			processes = append(processes, process)
		}
	}
	reportedBefore := func(at time.Time) bool {
		return slices.ContainsFunc(processes, func(process drain.Process) bool { return p.reportedAt(process).Before(at) })
	}
	if w.UnseenSince = p.unseenSince(w.UnseenSince, processes); len(processes) == 0 {
		return p.readAt.Sub(w.UnseenSince) >= forgetQuietAfter
	}
	if w.Restarting = slices.ContainsFunc(processes, isQuiet); !w.Restarting {
		return !reportedBefore(w.lastRequestBy().Add(drain.RequestLifetime))
	}
	// Without a fresh report it may have exited, and have a successor of the same name.
	if reportedBefore(later(w.EndedAt.Add(exitTakes), p.readAt.Add(-freshReport))) || p.st.leaving(w.Name) >= 0 {
		return false
	}
	w.EndedAt = time.Time{}

	// The end of one process may end the worker's others, so all must be idle.
	for _, other := range p.pool.ByWorker[w.Name] {
		if !slices.Contains(w.Processes, other.ID) {
			processes = append(processes, other)
		}
	}
	p.tell(w, processes)
	seen, idle := drain.Summarize(w.Name, processes), p.isIdle(*w, processes)
	p.view.restarting = append(p.view.restarting, seen)
	if !idle && !p.timedOut(w.Since) || p.st.mayYetShrink(p.now) {
		return false
	}
	w.EndedAt = p.now
	r := restart{name: w.Name, stopper: stopper, jobs: seen.Jobs}
	for _, process := range processes {
		if process.ID != "" {
			r.ids = append(r.ids, process.ID)
		}
	}
	p.restarts = append(p.restarts, r)
	return false
}

// mayBeQuiet names the workers that were told to go quiet, and have not been seen off.
func (st state) mayBeQuiet() (names []string) {
	for _, w := range st.Quiet {
		if len(w.Processes) > 0 && w.EndedAt.IsZero() && w.UnseenSince.IsZero() {
			names = append(names, quote(w.Name))
		}
	}
	return names
}

// withQuietForgotten is for a scaler that has no way to reach the job system any more.
func (st state) withQuietForgotten(now time.Time) state {
	if names := st.mayBeQuiet(); len(names) > 0 {
		st = st.withEvent(now, "failed", st.Workers, "a drain's source is not configured any more, so restart by hand: "+strings.Join(names, ", "))
	}
	st.Quiet = nil
	return st
}
