package bullmq

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/redisread"
)

// checkedLocks is how many of a queue's oldest active jobs have their lock looked at.
const checkedLocks = 1000

// active is the list of the jobs that workers have taken. One whose lock has
// expired is stalled: it stays there until a worker puts it back.
type active struct {
	prefix     string
	size       *redis.IntCmd
	ids, after *redis.StringSliceCmd // Before and after the locks are read. The oldest is last.
	locks      []*redis.IntCmd
	oldest     string
	started    *redis.StringCmd
}

func (a *active) askIDs(ctx context.Context, p redis.Pipeliner) {
	if a.size.Val() > 0 {
		a.ids = p.LRange(ctx, a.prefix+"active", -checkedLocks, -1)
	}
}

func (a *active) askLocks(ctx context.Context, p redis.Pipeliner) {
	if a.ids == nil || len(a.ids.Val()) == 0 {
		return
	}
	ids := a.ids.Val()
	a.askStart(ctx, p, ids[len(ids)-1])
	for _, id := range ids {
		a.locks = append(a.locks, p.Exists(ctx, a.prefix+id+":lock"))
	}
	a.after = p.LRange(ctx, a.prefix+"active", -checkedLocks, -1) // A job that has just ended has no lock either.
}

func (a *active) askStart(ctx context.Context, p redis.Pipeliner, id string) {
	a.oldest, a.started = id, p.HGet(ctx, a.prefix+id, "processedOn")
}

// askOldestRunning asks again if the oldest job turned out to be stalled.
func (a *active) askOldestRunning(ctx context.Context, p redis.Pipeliner) {
	if !a.stalled()[a.oldest] {
		return
	}
	a.started = nil
	for i, lock := range slices.Backward(a.locks) {
		if lock.Val() > 0 {
			a.askStart(ctx, p, a.ids.Val()[i])
			return
		}
	}
}

func (a *active) stalled() map[string]bool {
	if a.after == nil {
		return nil
	}
	unlocked, stalled := map[string]bool{}, map[string]bool{}
	for i, lock := range a.locks {
		unlocked[a.ids.Val()[i]] = lock.Val() == 0
	}
	for _, id := range a.after.Val() {
		if unlocked[id] {
			stalled[id] = true
		}
	}
	return stalled
}

// addTo counts stalled jobs as overdue, so that a pool at zero wakes. They add
// no lateness, as one worker recovers them as soon as many would.
func (a *active) addTo(q *exporter.Queue, now time.Time) {
	stalled := int64(len(a.stalled()))
	q.OverdueJobs += stalled
	q.RunningJobs = max(0, a.size.Val()-stalled)
	if a.started != nil {
		q.LongestRunning, _ = redisread.Age(now, redisread.Epoch(number(a.started.Val())))
	}
}
