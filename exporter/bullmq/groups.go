package bullmq

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
)

// countedGroups is how many groups of each set have their jobs counted.
const countedGroups = 1000

// groups are those of BullMQ Pro, which keeps their jobs out of the queue's own lists.
type groups struct {
	prefix  string
	exist   *redis.IntCmd
	totals  []*redis.IntCmd
	ids     []*redis.StringSliceCmd
	lengths [][2]*redis.IntCmd // Of each group's plain and prioritized jobs.
}

// sets returns the keys that list groups with jobs: those whose turn can come, and
// those held by a rate limit or by their concurrency. Paused groups are apart.
func (g *groups) sets() []string {
	return []string{g.prefix + "groups", g.prefix + "groups:limit", g.prefix + "groups:max"}
}

func (g *groups) askIDs(ctx context.Context, p redis.Pipeliner) {
	if g.exist.Val() == 0 {
		return
	}
	for _, set := range g.sets() {
		g.totals, g.ids = append(g.totals, p.ZCard(ctx, set)), append(g.ids, p.ZRange(ctx, set, 0, countedGroups-1))
	}
}

func (g *groups) askLengths(ctx context.Context, p redis.Pipeliner) {
	for _, ids := range g.ids {
		for _, id := range ids.Val() {
			key := g.prefix + "groups:" + id
			g.lengths = append(g.lengths, [2]*redis.IntCmd{p.LLen(ctx, key), p.ZCard(ctx, key+":p")})
		}
	}
}

// addTo counts the jobs. Their ages are not read, so they leave the latency unknown.
func (g *groups) addTo(q *exporter.Queue) {
	var jobs int64
	for i, total := range g.totals { // A group that was not counted has at least one.
		jobs += max(0, total.Val()-int64(len(g.ids[i].Val())))
	}
	for _, lengths := range g.lengths {
		jobs += lengths[0].Val() + lengths[1].Val()
	}
	if len(g.totals) > 0 { // So has a group whose turn can come, wherever Pro keeps it.
		jobs = max(jobs, g.totals[0].Val())
	}
	if jobs > 0 {
		q.Jobs, q.Latency, q.LatencyUnknown = q.Jobs+jobs, 0, true
	}
}
