package fly

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

const (
	callsAtOnce = 32
	// callTimeout keeps one Machine whose host hangs from using up the whole write's time.
	callTimeout = 15 * time.Second
	// lateStartWithin is how long a start that got no clear answer is given to show.
	lateStartWithin = 30 * time.Second
)

// An attempt is one call to start or stop a Machine.
type attempt struct {
	machine
	err error
}

// refused says that the Machine is certainly as it was.
func (a attempt) refused() bool { return a.err != nil && remote.Refused(a.err) }

// says looks at Fly's own words, since its 409 and 412 each have several causes.
func (a attempt) says(words string) bool {
	reply, replied := errors.AsType[*remote.StatusError](a.err)
	return replied && strings.Contains(reply.Error(), words)
}

// A failedStart is a Machine's last start, if that did not work.
type failedStart struct {
	at      time.Time
	refused bool
}

func (f failedStart) mayYetLand(now time.Time) bool {
	return !f.refused && now.Sub(f.at) < lateStartWithin
}

// scale has write change the group, and waits until the list shows what it did.
func (p *provider) scale(ctx context.Context, change scaler.Change, write func(group) ([]attempt, error)) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("set the Fly process group %s/%s to %d: %w", p.app, p.group, change.Workers, err)
		}
	}()
	g, err := p.settledGroup(ctx)
	if err != nil {
		return remote.NotApplied(err)
	}
	before := len(g.workers())
	if before == change.Workers {
		return nil
	}
	if before < min(change.Previous, change.Workers) || before > max(change.Previous, change.Workers) {
		return fmt.Errorf("%w: someone else has changed the count to %d", scaler.ErrNotApplied, before)
	}
	attempts, err := write(g)
	if err != nil {
		return err
	}
	p.last.Store(nil)
	if err := outcome(attempts, max(change.Workers-before, before-change.Workers)); err != nil {
		return err
	}
	p.log.Info("Started or stopped Fly Machines", "from", before, "to", change.Workers)
	return remote.AwaitChange(ctx, func() (bool, error) {
		g, err := p.list(ctx)
		if err != nil || len(g.workers()) != change.Workers {
			return false, err
		}
		p.confirmed = g.workerIDs()
		return true, nil
	})
}

// outcome returns nil if enough attempts worked. Only if none can have does its error say so.
func outcome(attempts []attempt, needed int) error {
	done, refused := 0, 0
	worst := attempt{err: errors.New("the other Machines are still stopping")}
	for _, a := range attempts {
		if a.refused() {
			refused++
		}
		if a.err == nil {
			done++
		} else if worst.ID == "" || worst.refused() && !a.refused() {
			worst = a
		}
	}
	cause := worst.err
	if worst.ID != "" {
		cause = fmt.Errorf("the Machine %.32q: %w", worst.ID, cause)
	}
	switch {
	case done >= needed:
		return nil
	case refused == len(attempts) && remote.Status(cause) == http.StatusConflict && worst.says("lease currently held"):
		return deployError{worst.ID}
	case refused == len(attempts):
		return remote.NotApplied(cause)
	case errors.Is(cause, scaler.ErrRejected):
		cause = errors.New(cause.Error()) // That mark would promise that nothing has changed.
	}
	return fmt.Errorf("only %d of %d Machines are known to have changed: %w", done, needed, cause)
}

// each makes a call about every one of the Machines.
func (p *provider) each(ctx context.Context, machines []machine, call func(machine) remote.Call) []attempt {
	attempts := make([]attempt, len(machines))
	var calls errgroup.Group
	calls.SetLimit(callsAtOnce)
	for i, m := range machines {
		calls.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			attempts[i] = attempt{m, p.api.Do(ctx, call(m), nil)}
			return nil
		})
	}
	_ = calls.Wait() // The errors are in the attempts.
	return attempts
}

// grow starts spare Machines. It tries another in place of one that refuses, but not of
// one that may have started, as that could make one too many.
func (p *provider) grow(ctx context.Context, g group, count int) (attempts []attempt, err error) {
	usable := g.where(func(m machine) bool {
		return m.counts() || m.spare() || m.in("stopping", "suspending") && !m.unreachable()
	})
	if count > len(usable) {
		return nil, fmt.Errorf("%w, as the group has no more Machines; create more with `fly scale count`, and stop them", &scaler.LimitError{Workers: len(usable)})
	}
	spares := g.where(machine.spare)
	slices.SortStableFunc(spares, func(a, b machine) int { return p.compareSpares(a, b, g.at) })
	// The crashed ones count already, but the pool is short of them too.
	crashed := g.where(func(m machine) bool { return m.down() != "" && !m.unreachable() })
	for lacking := count - len(g.workers()); lacking > 0 && len(spares) > 0; crashed = nil {
		n := min(lacking, len(spares))
		round := p.each(ctx, slices.Concat(spares[:n], crashed), func(m machine) remote.Call { return p.call(http.MethodPost, m, "start") })[:n]
		for i, a := range round {
			if a.says("still attempting to start") || a.says("current state: 'start") {
				round[i].err = nil // An earlier start has landed, which the list did not yet show.
			}
			if !round[i].refused() {
				lacking--
			}
		}
		attempts, spares = append(attempts, round...), spares[n:]
	}
	p.noteStarts(g, attempts)
	return attempts, nil
}

// compareSpares puts first a Machine that may yet start, as another in its place could make
// one too many. After that, one that would not start goes to the back of the line.
func (p *provider) compareSpares(a, b machine, now time.Time) int {
	rank := func(m machine) int {
		if p.failedStarts[m.ID].mayYetLand(now) {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), p.failedStarts[a.ID].at.Compare(p.failedStarts[b.ID].at))
}

// noteStarts also forgets the Machines that are gone.
func (p *provider) noteStarts(g group, attempts []attempt) {
	failed := map[string]failedStart{}
	for _, m := range g.machines {
		failed[m.ID] = p.failedStarts[m.ID]
	}
	for _, a := range attempts {
		if a.err == nil {
			delete(failed, a.ID)
			continue
		}
		p.log.Warn("A Fly Machine did not start", "machine", a.ID, "err", a.err)
		if !failed[a.ID].mayYetLand(g.at) { // Or one that keeps failing would stay first.
			failed[a.ID] = failedStart{p.now(), a.refused()}
		}
	}
	p.failedStarts = failed
}

// shrink stops the named Machines, and then those that are least worth keeping. It tries
// no other in place of one that will not stop, as that other may be running jobs.
func (p *provider) shrink(ctx context.Context, g group, count int, named []string) []attempt {
	var first, rest []machine
	for _, m := range slices.Backward(g.workers()) {
		if slices.Contains(named, m.ID) {
			first = append(first, m)
		} else {
			rest = append(rest, m)
		}
	}
	leaving := slices.Concat(first, rest)
	leaving = leaving[:max(0, len(leaving)-count)]
	// If this fails and one comes back, the list shows that the write did not land.
	p.each(ctx, group{machines: leaving}.where(machine.aboutToRestart), p.stop)
	return p.each(ctx, leaving, func(m machine) remote.Call {
		if m.down() != "" {
			return p.note(m, m.lastRunID()) // A stop would leave no trace on it.
		}
		return p.stop(m)
	})
}

func (p *provider) stop(m machine) remote.Call {
	// Fly documents SIGINT as the default of a stop, whatever the Machine's settings.
	call := p.call(http.MethodPost, m, "stop")
	call.Body = m.config().StopConfig
	return call
}
