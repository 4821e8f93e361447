package scaler_test

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
)

const (
	fleetTick = 5 * time.Second
	heartbeat = 10 * time.Second
)

// A fleet is a platform's workers, whose processes behave as Sidekiq's do: each reads one
// signal after each heartbeat, and only an exit ends its quiet.
type fleet struct {
	now       time.Time
	workers   []*fleetWorker
	perWorker int
	// reusesNames numbers the workers as Heroku's Cedar does.
	reusesNames bool
	// nextJob returns how long the job takes that a free process finds, or 0 for none.
	nextJob func() time.Duration
	// cutOff is told of each job that an exit ends.
	cutOff func(p *fleetProcess, by *task)

	launched, started, restarts int
}

type fleetWorker struct {
	name      string
	processes []*fleetProcess
}

type fleetProcess struct {
	id, host         string
	upAt, beatAt     time.Time
	jobFrom, jobTo   time.Time
	quiet            bool
	signals          []signal
	report           drain.Process
	reported, silent bool
}

type signal struct {
	stop  bool
	until time.Time
	from  *task
}

func (p *fleetProcess) busy(now time.Time) bool { return now.Before(p.jobTo) }

func (f *fleet) processes() (all []*fleetProcess) {
	for _, w := range f.workers {
		all = append(all, w.processes...)
	}
	return all
}

func (f *fleet) names() (names []string) {
	for _, w := range f.workers {
		names = append(names, w.name)
	}
	return names
}

func (f *fleet) worker(name string) *fleetWorker {
	if i := slices.Index(f.names(), name); i >= 0 {
		return f.workers[i]
	}
	return nil
}

// resize removes the named workers first, and then the newest. by is nil for a person.
func (f *fleet) resize(count int, names []string, by *task) {
	for len(f.workers) < count {
		if f.launched++; f.reusesNames {
			f.launched = len(f.workers) + 1
		}
		w := &fleetWorker{name: "worker." + strconv.Itoa(f.launched)}
		f.workers = append(f.workers, w)
		f.boot(w)
	}
	for len(f.workers) > count {
		i := slices.IndexFunc(f.workers, func(w *fleetWorker) bool { return slices.Contains(names, w.name) })
		if i < 0 {
			i = len(f.workers) - 1
		}
		f.end(f.workers[i], by)
		f.workers = slices.Delete(f.workers, i, i+1)
	}
}

func (f *fleet) boot(w *fleetWorker) {
	w.processes = nil
	for range max(f.perWorker, 1) {
		f.started++
		upAt := f.now.Add(fleetTick * time.Duration(1+f.started%2))
		w.processes = append(w.processes, &fleetProcess{id: w.name + ":" + strconv.Itoa(f.started), host: w.name, upAt: upAt, beatAt: upAt})
	}
}

func (f *fleet) end(w *fleetWorker, by *task) {
	for _, p := range w.processes {
		if p.busy(f.now) {
			f.cutOff(p, by)
		}
	}
}

// restart is also what the exit of any one of a worker's processes leads to.
func (f *fleet) restart(w *fleetWorker, by *task) {
	f.restarts++
	f.end(w, by)
	f.boot(w)
}

func (f *fleet) tick() {
	f.now = f.now.Add(fleetTick)
	for _, w := range f.workers {
		for _, p := range w.processes {
			if !f.now.Before(p.beatAt) {
				if s, got := p.beat(f.now); got && s.stop {
					f.restart(w, s.from)
					break
				} else if got {
					p.quiet = true
				}
			}
			if !f.now.Before(p.upAt) && !p.quiet && !p.busy(f.now) {
				p.jobFrom, p.jobTo = f.now, f.now.Add(f.nextJob())
			}
		}
	}
}

func (p *fleetProcess) beat(now time.Time) (s signal, got bool) {
	if p.beatAt = now.Add(heartbeat); p.silent {
		return s, false
	}
	p.report, p.reported = drain.Process{ID: p.id, Host: p.host, Quiet: p.quiet}, true
	if p.busy(now) {
		p.report.Jobs, p.report.Oldest = 1, now.Sub(p.jobFrom)
	}
	p.signals = slices.DeleteFunc(p.signals, func(s signal) bool { return now.After(s.until) })
	if got = len(p.signals) > 0; got {
		s, p.signals = p.signals[0], p.signals[1:]
	}
	return s, got
}

func (f *fleet) Processes(context.Context) (listed []drain.Process, _ error) {
	for _, p := range f.processes() {
		if p.reported && !p.silent {
			p.report.ReportAge = f.now.Sub(p.beatAt.Add(-heartbeat))
			listed = append(listed, p.report)
		}
	}
	return listed, nil
}

func (f *fleet) each(ids []string, do func(*fleetProcess)) error {
	for _, p := range f.processes() {
		if slices.Contains(ids, p.id) {
			do(p)
		}
	}
	return nil
}

func (f *fleet) signal(ctx context.Context, ids []string, stop bool) error {
	return f.each(ids, func(p *fleetProcess) {
		p.signals = slices.DeleteFunc(p.signals, func(s signal) bool { return s.stop == stop })
		p.signals = append(p.signals, signal{stop, f.now.Add(drain.RequestLifetime), taskOf(ctx)})
	})
}

func (f *fleet) Quiet(ctx context.Context, ids []string) error { return f.signal(ctx, ids, false) }
func (f *fleet) Stop(ctx context.Context, ids []string) error  { return f.signal(ctx, ids, true) }

func (f *fleet) Resume(_ context.Context, ids []string) error {
	return f.each(ids, func(p *fleetProcess) {
		p.signals = slices.DeleteFunc(p.signals, func(s signal) bool { return !s.stop })
	})
}

// A pausingFleet behaves as Oban does: a pause works at once, can be undone, and is not reported.
type pausingFleet struct{ fleet *fleet }

func (f pausingFleet) Processes(context.Context) (listed []drain.Process, _ error) {
	for _, p := range f.fleet.processes() {
		if process := (drain.Process{ID: p.id, Host: p.host}); !f.fleet.now.Before(p.upAt) {
			if p.busy(f.fleet.now) {
				process.Jobs = 1
			}
			listed = append(listed, process)
		}
	}
	return listed, nil
}

func (f pausingFleet) Quiet(_ context.Context, ids []string) error {
	return f.fleet.each(ids, func(p *fleetProcess) { p.quiet = true })
}

func (f pausingFleet) Resume(_ context.Context, ids []string) error {
	return f.fleet.each(ids, func(p *fleetProcess) { p.quiet = false })
}

// roster gives the fixed order of a fleet that reuses names. Of any other, any worker can go.
func (f *fleet) roster(count int) (roster drain.Roster) {
	if !f.reusesNames {
		return drain.Roster{Choice: f.names()}
	}
	for n := count; n > 0; n-- {
		roster.Fixed = append(roster.Fixed, "worker."+strconv.Itoa(n))
	}
	return roster
}
