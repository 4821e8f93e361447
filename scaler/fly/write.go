package fly

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spillway/spillway/scaler"
	"github.com/spillway/spillway/scaler/internal/remote"
)

const (
	callsAtOnce = 32
	// callTimeout keeps one Machine whose host hangs from using up the whole write's time.
	callTimeout = 15 * time.Second
)

// An attempt is one call to start or stop a Machine.
type attempt struct {
	machine
	err error
}

// refused says that the Machine is certainly as it was.
func (a attempt) refused() bool { return a.err != nil && remote.Refused(a.err) }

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
	case refused == len(attempts) && remote.Status(cause) == http.StatusConflict:
		return deploying(worst.machine)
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
		return nil, fmt.Errorf("%w, as the group has no more Machines; add some with `fly scale count`", &scaler.LimitError{Workers: len(usable)})
	}
	spares := g.where(machine.spare)
	slices.SortStableFunc(spares, func(a, b machine) int { return p.startFailedAt[a.ID].Compare(p.startFailedAt[b.ID]) })
	// The crashed ones count already, but the pool is short of them too.
	crashed := g.where(func(m machine) bool { return m.down() != "" && !m.unreachable() })
	for lacking := count - len(g.workers()); lacking > 0 && len(spares) > 0; crashed = nil {
		n := min(lacking, len(spares))
		round := p.each(ctx, slices.Concat(spares[:n], crashed), func(m machine) remote.Call { return p.call(http.MethodPost, m, "start") })[:n]
		for _, a := range round {
			if !a.refused() {
				lacking--
			}
		}
		attempts, spares = append(attempts, round...), spares[n:]
	}
	p.noteStarts(g, attempts)
	return attempts, nil
}

// noteStarts also forgets the Machines that are gone.
func (p *provider) noteStarts(g group, attempts []attempt) {
	failedAt := map[string]time.Time{}
	for _, m := range g.machines {
		failedAt[m.ID] = p.startFailedAt[m.ID]
	}
	for _, a := range attempts {
		if delete(failedAt, a.ID); a.err != nil {
			p.log.Warn("A Fly Machine did not start", "machine", a.ID, "err", a.err)
			failedAt[a.ID] = p.now()
		}
	}
	p.startFailedAt = failedAt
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
			return p.dismiss(m)
		}
		return p.stop(m)
	})
}

// dismiss is for a Machine that has stopped already, on which a stop would leave no trace.
func (p *provider) dismiss(m machine) remote.Call {
	call := p.call(http.MethodPost, m, "metadata/"+dismissedKey)
	call.Body = map[string]string{"value": m.lastRunID()}
	return call
}

func (p *provider) stop(m machine) remote.Call {
	// Fly documents SIGINT as the default of a stop, whatever the Machine's settings.
	call := p.call(http.MethodPost, m, "stop")
	call.Body = m.config().StopConfig
	return call
}
