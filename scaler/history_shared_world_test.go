package scaler_test

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"testing/synctest"

	"github.com/spillway/spillway/scaler"
)

// A task is one thing that a replica does: a Sync, an alert or a pin.
type task struct {
	id int
	// action and revision are of the alert, if there is one.
	action   string
	revision int64
	// changesByHand counts those before it began. It is -1 if one was not in the store yet.
	changesByHand int
	// stalledUntil is the turn before which none of its calls goes on.
	stalledUntil int
	// pins are those that had been confirmed when it began, and read the pools that it has read.
	pins map[*sharedPool]*heldPin
	read map[*sharedPool]bool
}

type taskKey struct{}

func taskOf(ctx context.Context) *task {
	t, _ := ctx.Value(taskKey{}).(*task)
	return t
}

// A stop is a call to the store or a provider that waits for the history to let it go on.
type stop struct {
	replica *sharedReplica
	task    *task
	subject string
	proceed chan passage
}

// allKeys is the subject of a call that loads every record.
const allKeys = "*"

// A passage is what happens to a call. A slow one stops again, between its effect and its reply.
type passage struct {
	fault fault
	slow  bool
}

// A scheduler picks the order of all calls. A replica works on several targets at once, so
// the scheduler needs synctest to know when every goroutine has stopped.
type scheduler struct {
	mu    sync.Mutex
	stops []stop
	tasks []*task
}

// settle waits until all goroutines have stopped, and orders them the same in each run.
func (s *scheduler) settle() {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.SortStableFunc(s.stops, func(a, b stop) int {
		return cmp.Or(cmp.Compare(a.task.id, b.task.id), cmp.Compare(a.subject, b.subject))
	})
}

func (s *scheduler) start(ctx context.Context, t *task, do func(context.Context)) {
	s.tasks = append(s.tasks, t)
	go func() {
		do(context.WithValue(ctx, taskKey{}, t))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.tasks = slices.DeleteFunc(s.tasks, func(other *task) bool { return other == t })
	}()
	s.settle()
}

func (s *scheduler) release(i int, p passage) {
	proceed := s.stops[i].proceed
	s.stops = slices.Delete(s.stops, i, i+1)
	proceed <- p
	s.settle()
}

// finish lets a replica's calls go on until it makes no more.
func (s *scheduler) finish(r *sharedReplica) {
	for {
		i := slices.IndexFunc(s.stops, func(st stop) bool { return st.replica == r })
		if i < 0 {
			return
		}
		s.release(i, passage{})
	}
}

// A sharedReplica is a real scaler, and its way to the store.
type sharedReplica struct {
	*scaler.Scaler
	world *sharedWorld
	dead  bool
}

func (r *sharedReplica) wait(ctx context.Context, subject string) passage {
	s, proceed := &r.world.scheduler, make(chan passage)
	s.mu.Lock()
	s.stops = append(s.stops, stop{r, taskOf(ctx), subject, proceed})
	s.mu.Unlock()
	return <-proceed
}

func (r *sharedReplica) call(ctx context.Context, subject string, effect func(fault)) error {
	p := r.wait(ctx, subject)
	if r.dead || p.fault == refused {
		return errFault
	}
	if effect(p.fault); p.slow {
		r.wait(ctx, subject)
	}
	if r.dead || p.fault != none {
		return errFault
	}
	return nil
}

func (r *sharedReplica) Load(ctx context.Context, key string) (raw []byte, err error) {
	err = r.call(ctx, key, func(fault) { raw, _ = r.world.store.Load(ctx, key) })
	return raw, err
}

func (r *sharedReplica) LoadAll(ctx context.Context) (all map[string][]byte, err error) {
	err = r.call(ctx, allKeys, func(fault) { all, _ = r.world.store.LoadAll(ctx) })
	return all, err
}

func (r *sharedReplica) Swap(ctx context.Context, key string, old, next []byte) (swapped bool, err error) {
	err = r.call(ctx, key, func(fault) { swapped, _ = r.world.store.Swap(ctx, key, old, next) })
	return swapped, err
}

// A sharedProvider is a replica's way to one pool.
type sharedProvider struct {
	replica *sharedReplica
	pool    *sharedPool
}

func (p sharedProvider) Workers(ctx context.Context) (count int, err error) {
	s := &p.replica.world.scheduler
	s.mu.Lock()
	unreadable := p.replica.world.turns < p.pool.unreadableUntil
	s.mu.Unlock()
	if unreadable {
		return 0, errFault
	}
	err = p.replica.call(ctx, p.pool.name, func(fault) { count, taskOf(ctx).read[p.pool] = p.pool.count, true })
	return count, err
}

func (p sharedProvider) ScaleUp(ctx context.Context, c scaler.Change) error {
	var timedOut error
	err := p.replica.call(ctx, p.pool.name, func(f fault) {
		if timedOut = ctx.Err(); timedOut == nil {
			p.replica.world.receive(p.pool, c.Workers, taskOf(ctx), f == delayed)
		}
	})
	return cmp.Or(timedOut, err)
}

func (p sharedProvider) ScaleDown(ctx context.Context, c scaler.Change) error {
	return p.ScaleUp(ctx, c)
}
