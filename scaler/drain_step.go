package scaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
)

const (
	// requestTimeout bounds each request to workers, from the time at which it was stored.
	requestTimeout   = 15 * time.Second
	drainReadTimeout = 20 * time.Second
	// idleDrainInterval is the time between two steps that only wait for workers to stay away.
	idleDrainInterval = 15 * time.Second
)

// A drainView is what this process found at the last step of a drain.
type drainView struct {
	leaving, restarting []drain.Worker
	// alive counts the picked workers that the job system lists.
	alive int
	// waiting says why the whole pool has to be idle, if it has.
	waiting string
	err     error
	// readAt is when the job system last answered or failed to, and took how long that took.
	readAt time.Time
	took   time.Duration
	// watch is empty after a failure.
	watch watch
}

// A drainPlan works out one step from one read of the job system. It makes no call.
type drainPlan struct {
	drain.Config
	pool drain.Pool
	// listed are the processes of all pools.
	listed []drain.Process
	byID   map[string]drain.Process
	// readAt is when the read began, and resumed says that the released workers were resumed then.
	readAt, now time.Time
	resumed     bool
	bounds      bounds
	// lastWatch is empty after a long break.
	lastWatch watch

	// st is to be stored before any of the calls below is made.
	st       state
	quiet    []string
	restarts []restart
	// removal, if set, lowers the count to workers.
	removal *removal
	workers int
	view    drainView
}

// stepDrain takes a target's drain one step further, and looks after the workers that
// earlier ones left. It waits for the job system without the lock, so that it delays no
// scale-up. silent says that no decision can arrive.
func (s *Scaler) stepDrain(ctx context.Context, t *target, silent bool) {
	v := t.current()
	if t.mode != Active || v.loadErr != nil || v.saves.backingOff(t.now()) || !t.stepping.CompareAndSwap(false, true) {
		return
	}
	defer t.stepping.Store(false)
	st, stored := t.checkedDrain(v.state, silent), true
	if t.Drain.System == nil {
		st = st.withQuietForgotten(t.now())
	}
	if st.Drain != v.state.Drain || len(st.Quiet) != len(v.state.Quiet) {
		st, stored = t.saveUnlessChanged(ctx, v.state, st)
	}
	if st.Drain == nil && len(st.Quiet) == 0 {
		t.updateSnapshot(func(v *snapshot) { v.drain = drainView{} })
		return
	}
	if !stored || !t.drainStepIsDue(st, v.drain) {
		return
	}

	began := t.now()
	p, err := t.planDrain(ctx, st, v.drain)
	view := drainView{}
	if p != nil {
		if st, stored = t.saveUnlessChanged(ctx, st, p.st); !stored {
			t.updateSnapshot(func(v *snapshot) { v.drain.watch = p.view.watch }) // What it saw holds all the same.
			return
		}
		view = p.view
		view.took = p.now.Sub(began)
		if p.removal != nil {
			s.removeDrained(context.WithoutCancel(ctx), t, st, p)
		}
		err = errors.Join(err, t.sendRequests(ctx, p))
	}
	if ctx.Err() != nil {
		return // Shutting down is no fault of the job system's.
	}
	view.err, view.readAt = err, t.now()
	t.updateSnapshot(func(v *snapshot) {
		if err != nil && v.drain.err == nil {
			t.logger.Error("A step of a drain failed", "err", err)
		}
		v.drain = view
	})
}

func (t *target) drainStepIsDue(st state, last drainView) bool {
	wait := max(t.Drain.Interval, last.took) // A slow database gets as long a break as a read takes.
	if st.Drain == nil && !slices.ContainsFunc(st.Quiet, func(w quietWorker) bool { return w.UnseenSince.IsZero() }) {
		wait = max(wait, idleDrainInterval)
	}
	return t.now().Sub(last.readAt) >= wait
}

// saveUnlessChanged stores next if the state is still before, and returns it as stored.
func (t *target) saveUnlessChanged(ctx context.Context, before, next state) (state, bool) {
	if !t.tryLock() {
		return before, false
	}
	defer t.unlock()
	if t.current().state.Serial != before.Serial || t.saveObservation(ctx, before, next) != nil {
		return before, false
	}
	return t.current().state, true
}

// planDrain resumes the released workers, and reads the job system. It returns no plan if
// it cannot read that, and may return an error beside a plan.
func (t *target) planDrain(ctx context.Context, st state, last drainView) (*drainPlan, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(t.Drain.ReadTimeout, drainReadTimeout))
	defer cancel()
	p := &drainPlan{Config: t.Drain, st: st, readAt: t.now(), byID: map[string]drain.Process{}}
	p.st.Quiet = slices.Clone(st.Quiet)
	if p.readAt.Sub(last.readAt) <= freshReport+p.Interval+last.took {
		p.lastWatch = last.watch
	}

	var resumeErr, rosterErr error
	if quieter, ok := p.System.(drain.Quieter); ok {
		if ids := p.toResume(); len(ids) > 0 {
			resumeErr = wrapIf("resume workers", quieter.Resume(ctx, ids))
		}
	}
	processes, err := p.System.Processes(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the workers: %w", err)
	}
	p.listed, p.view.watch = processes, watch{t.now(), map[string]sighting{}}
	for _, process := range processes {
		if process.ID != "" {
			p.byID[process.ID] = process
		}
	}
	if st.Drain != nil {
		p.pool, rosterErr = p.Match(ctx, p.present(), t.Provider, st.Workers)
	} else {
		p.pool = p.Group(p.present(), t.Provider)
	}

	p.now, p.resumed, p.bounds = t.now(), resumeErr == nil, t.bounds(st, t.now())
	if st.Drain != nil && rosterErr == nil {
		p.planLeaving()
	}
	p.planReleased()
	return p, errors.Join(resumeErr, rosterErr)
}

// removeDrained lowers the count, unless the state or the count has changed since the plan.
func (s *Scaler) removeDrained(ctx context.Context, t *target, st state, p *drainPlan) {
	if !t.tryLock() {
		return
	}
	defer t.unlock()
	if held, _ := hold(st, t.now()); held != nil || t.current().state.Serial != st.Serial {
		return
	}
	next, refusal := t.reconcile(ctx, st)
	d := decision{target: t.Name, action: scaleDown, workers: &p.workers, reason: st.Drain.Reason, removal: p.removal}
	if refusal != nil || next.Revision != st.Revision || t.now().Sub(p.now) > requestTimeout {
		return
	}
	// The bounds must not turn this into the removal of workers that are not drained.
	if workers, _ := t.countFor(d, next, t.now()); workers != p.workers {
		return
	}
	result := s.report(t, d, t.act(ctx, d, next))
	if result.Outcome == outcomeApplied && p.removal.TimedOut {
		t.logger.Warn("A drain timed out", "running_jobs", p.removal.Jobs, "workers", p.removal.Names)
	}
}

// sendRequests quiets and restarts workers. No request begins after its time is up, since
// another replica may by then have found that none can arrive any more.
func (t *target) sendRequests(ctx context.Context, p *drainPlan) error {
	send := func(what string, request func(context.Context) error) error {
		left := p.now.Add(requestTimeout).Sub(t.now())
		if left <= 0 {
			return nil // A later step repeats it.
		}
		ctx, cancel := context.WithTimeout(ctx, left)
		defer cancel()
		return wrapIf(what, request(ctx))
	}
	var errs []error
	if quieter, ok := p.System.(drain.Quieter); ok && len(p.quiet) > 0 {
		errs = append(errs, send("quiet workers", func(ctx context.Context) error { return quieter.Quiet(ctx, p.quiet) }))
	}
	for _, r := range p.restarts {
		errs = append(errs, send("restart "+quote(r.name), func(ctx context.Context) error { return t.restartWorker(ctx, r) }))
	}
	return cmp.Or(errs...)
}

func (t *target) restartWorker(ctx context.Context, r restart) error {
	if restarter, ok := t.Provider.(drain.Restarter); ok {
		err := restarter.RestartWorker(ctx, r.name)
		if err == nil {
			return nil
		}
		t.logger.Warn("The provider did not restart a quiet worker, so it is told to exit", "err", err)
	}
	return r.stopper.Stop(ctx, r.ids)
}

func wrapIf(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}

// drainStatus adds to the stored state what this process has seen of the workers.
func (t *target) drainStatus(st state, view drainView) drain.Status {
	s := drain.Status{CutOffJobs: st.CutOff.Jobs, CutOffAt: st.CutOff.At}
	seen := func(name string, among []drain.Worker) drain.Worker {
		if i := slices.IndexFunc(among, func(w drain.Worker) bool { return w.Name == name }); i >= 0 {
			return among[i]
		}
		return drain.Worker{Name: name}
	}
	if d := st.Drain; d != nil {
		s.Active, s.To, s.Since, s.Deadline, s.Waiting = true, d.To, d.Since, d.Since.Add(t.Drain.Timeout), view.waiting
		s.Alive = min(view.alive, st.Workers-d.To)
	}
	for _, w := range st.Quiet {
		switch {
		case w.Leaving:
			s.Leaving, s.Quiet, s.Deadline = append(s.Leaving, seen(w.Name, view.leaving)), s.Quiet+1, later(s.Deadline, w.Since.Add(t.Drain.Timeout))
		case w.Restarting && w.EndedAt.IsZero() && w.UnseenSince.IsZero():
			s.Restarting = append(s.Restarting, seen(w.Name, view.restarting))
		}
	}
	if s.Active && (s.Quiet == 0 || s.Waiting != "") {
		s.Leaving = view.leaving
	}
	switch {
	case view.err != nil:
		s.Error = view.err.Error()
	case t.mode == Disabled && s.Quiet+len(s.Restarting) > 0:
		s.Error = "scaling is disabled, so quiet workers are neither removed nor restarted"
	}
	return s
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
