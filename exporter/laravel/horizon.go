package laravel

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/redisread"
)

// maxSupervisors bounds a read. Horizon itself removes those that have expired, while it runs.
const maxSupervisors = 10_000

// horizon holds the replies about Horizon's own keys, which most applications do not have.
type horizon struct {
	prefix      string
	names       *redis.StringSliceCmd
	supervisors []*redis.SliceCmd
}

func (h *horizon) askNames(ctx context.Context, p redis.Pipeliner) {
	h.names = p.ZRange(ctx, h.prefix+"supervisors", -maxSupervisors, -1) // Those with the latest heartbeats.
}

// askSupervisors asks for hashes that expire 30 s after their last heartbeat.
func (h *horizon) askSupervisors(ctx context.Context, p redis.Pipeliner) {
	for _, name := range slices.Sorted(slices.Values(h.names.Val())) { // Their heartbeats change the order.
		h.supervisors = append(h.supervisors, p.HMGet(ctx, h.prefix+"supervisor:"+name, "master", "status", "processes", "options"))
	}
}

func exists(hash *redis.SliceCmd) bool {
	return slices.ContainsFunc(hash.Val(), func(field any) bool { return field != nil })
}

func (h *horizon) live() bool { return slices.ContainsFunc(h.supervisors, exists) }

func (h *horizon) crew() *crew {
	c := &crew{}
	for _, s := range h.supervisors {
		if exists(s) {
			c.add(redisread.Field(s, 0), redisread.Field(s, 1), redisread.Field(s, 2), redisread.Field(s, 3))
		}
	}
	return c
}

func (h *horizon) askProcessed(ctx context.Context, p redis.Pipeliner, queue string) *redis.StringCmd {
	return p.HGet(ctx, h.prefix+"queue:"+queue, "throughput")
}

func (h *horizon) askRecord(ctx context.Context, p redis.Pipeliner, id string) *redis.SliceCmd {
	return p.HMGet(ctx, h.prefix+id, "status", "updated_at")
}

// pendingSince returns when a job joined its queue, or the zero time. Horizon updates
// its record when it pushes the job, and when it moves it there after a delay or an attempt.
func pendingSince(record *redis.SliceCmd) time.Time {
	if record == nil || redisread.Field(record, 0) != "pending" {
		return time.Time{}
	}
	seconds, _ := strconv.ParseFloat(redisread.Field(record, 1), 64)
	return redisread.Epoch(seconds)
}
