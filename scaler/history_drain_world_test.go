package scaler_test

import (
	"cmp"
	"context"
	"time"

	"github.com/spillway/spillway/internal/base/drain"
	"github.com/spillway/spillway/scaler"
)

// A drainLink is a replica's way to a fleet, as its provider and as its job system.
type drainLink struct {
	replica *sharedReplica
	world   *drainWorld
	system  drain.Quieter
}

// call has no effect once its context has ended, and fails if that ends before the reply.
func (l drainLink) call(ctx context.Context, subject string, effect func(fault)) error {
	err := l.replica.call(ctx, subject, func(f fault) {
		if ctx.Err() == nil {
			effect(f)
		}
	})
	return cmp.Or(ctx.Err(), err)
}

func (l drainLink) Workers(ctx context.Context) (count int, err error) {
	err = l.call(ctx, "count", func(fault) { count, l.world.counted[taskOf(ctx)] = len(l.world.fleet.workers), true })
	return count, err
}

func (l drainLink) write(ctx context.Context, c scaler.Change, names []string) error {
	return l.call(ctx, "write", func(f fault) { l.world.receive(c.Workers, names, taskOf(ctx), f == delayed) })
}

func (l drainLink) ScaleUp(ctx context.Context, c scaler.Change) error   { return l.write(ctx, c, nil) }
func (l drainLink) ScaleDown(ctx context.Context, c scaler.Change) error { return l.write(ctx, c, nil) }

func (l drainLink) Roster(ctx context.Context, count int) (roster drain.Roster, err error) {
	err = l.call(ctx, "roster", func(fault) { roster = l.world.fleet.roster(count) })
	return roster, err
}

func (l drainLink) Processes(ctx context.Context) (listed []drain.Process, err error) {
	err = l.call(ctx, "list", func(fault) {
		listed, _ = l.system.Processes(ctx)
		l.world.listedAt[taskOf(ctx)] = time.Now()
	})
	return listed, err
}

func (l drainLink) request(ctx context.Context, what string, ids []string, send func(context.Context, []string) error) error {
	return l.call(ctx, what, func(fault) {
		l.world.tell("a scaler asks %v to %s", ids, what)
		_ = send(ctx, ids)
	})
}

func (l drainLink) Quiet(ctx context.Context, ids []string) error {
	return l.request(ctx, "go quiet", ids, l.system.Quiet)
}

func (l drainLink) Resume(ctx context.Context, ids []string) error {
	return l.request(ctx, "resume", ids, l.system.Resume)
}

type stoppingLink struct{ drainLink }

func (l stoppingLink) Stop(ctx context.Context, ids []string) error {
	return l.request(ctx, "exit", ids, l.world.fleet.Stop)
}

type restartingLink struct{ drainLink }

func (l restartingLink) RestartWorker(ctx context.Context, name string) error {
	return l.request(ctx, "restart", []string{name}, func(context.Context, []string) error {
		if w := l.world.fleet.worker(name); w != nil {
			l.world.fleet.restart(w, taskOf(ctx))
		}
		return nil
	})
}

type choosingLink struct{ drainLink }

func (choosingLink) WorkerOf(host string, _ int) string { return host }

func (l choosingLink) RemoveWorkers(ctx context.Context, c scaler.Change, names []string) error {
	return l.write(ctx, c, names)
}
