package scaler_test

import (
	"context"
	"errors"
	"time"

	"github.com/spillway/spillway/scaler"
)

// A fault is what happens to one call to the store or the provider.
type fault int

const (
	none      fault = iota
	refused         // It fails, with no effect.
	lostReply       // It has its effect, and fails.
	delayed         // It fails, and a provider's write lands later.
)

var errFault = errors.New("injected fault")

// A replica is a real scaler that stops before each call to the store or the
// provider, and after it, until the history lets it go on. So a history picks
// the order of two replicas' steps, and can kill either between any two.
type replica struct {
	*scaler.Scaler
	world *world
	// stopped is true when the replica reaches a call, and false when its task ends.
	stopped chan bool
	proceed chan fault
	busy    bool
	dead    bool
	// alert is the one being handled, and hasRead whether the provider was read for it.
	alert   *delivery
	hasRead bool
}

func (r *replica) start(task func()) {
	go func() {
		task()
		r.stopped <- false
	}()
	r.busy = <-r.stopped
}

func (r *replica) step(f fault) {
	r.proceed <- f
	if r.busy = <-r.stopped; !r.busy {
		r.alert, r.hasRead = nil, false
	}
}

func (r *replica) finish() {
	for r.busy {
		r.step(none)
	}
}

func (r *replica) call(effect func(fault)) error {
	if r.dead {
		return errFault
	}
	r.stopped <- true
	f := <-r.proceed
	if r.dead || f == refused {
		return errFault
	}
	effect(f)
	r.stopped <- true
	if <-r.proceed; r.dead || f != none {
		return errFault
	}
	return nil
}

func (r *replica) Load(ctx context.Context, key string) (raw []byte, err error) {
	err = r.call(func(fault) { raw, _ = r.world.store.Load(ctx, key) })
	return raw, err
}

func (r *replica) LoadAll(ctx context.Context) (all map[string][]byte, err error) {
	err = r.call(func(fault) { all, _ = r.world.store.LoadAll(ctx) })
	return all, err
}

func (r *replica) Swap(ctx context.Context, key string, old, next []byte) (swapped bool, err error) {
	err = r.call(func(fault) { swapped, _ = r.world.store.Swap(ctx, key, old, next) })
	return swapped, err
}

func (r *replica) Workers(context.Context) (count int, err error) {
	err = r.call(func(fault) { count, r.hasRead = r.world.count, r.alert != nil })
	return count, err
}

func (r *replica) ScaleUp(ctx context.Context, c scaler.Change) error {
	// The context runs on the real clock, so its deadline is carried over.
	w := r.world
	realDeadline, _ := ctx.Deadline()
	deadline := w.now.Add(time.Until(realDeadline).Truncate(5 * time.Second))
	timedOut := false
	err := r.call(func(f fault) {
		switch {
		case w.now.After(deadline):
			timedOut = true
		case f == delayed && w.late == nil:
			w.late = &lateWrite{c.Workers, w.now.Add(time.Minute)}
		default:
			w.write(c.Workers, r.alert)
		}
	})
	if timedOut {
		return context.DeadlineExceeded
	}
	return err
}

func (r *replica) ScaleDown(ctx context.Context, c scaler.Change) error { return r.ScaleUp(ctx, c) }
