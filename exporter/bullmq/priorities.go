package bullmq

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter/internal/redisread"
)

// The score of a prioritized job is its priority times band, plus a counter. So
// the oldest job is the first of some priority, and each must be looked at.
const (
	band         = 1 << 32
	priorityHops = 5  // Round trips in search of the priorities in use.
	hopWidth     = 10 // Successive priorities tried in each.
)

// priorities searches the sorted set "prioritized".
type priorities struct {
	key      string
	size     *redis.IntCmd
	last     *redis.ZSliceCmd   // The job that is served last.
	firsts   []*redis.ZSliceCmd // The first job at or after each priority tried.
	searched int64              // The priorities below this one have been tried.
}

func askPriorities(ctx context.Context, p redis.Pipeliner, key string) priorities {
	return priorities{key: key, size: p.ZCard(ctx, key), last: p.ZRangeWithScores(ctx, key, -1, -1)}
}

// hop tries the next priorities, from just after the highest one found so far.
func (s *priorities) hop(ctx context.Context, p redis.Pipeliner) {
	if len(s.last.Val()) == 0 {
		return
	}
	highest := priorityOf(s.last.Val()[0])
	if len(s.firsts) == 0 {
		s.try(ctx, p, highest) // It starves first, so it must not depend on the search getting there.
	} else if found := s.firsts[len(s.firsts)-1].Val(); len(found) > 0 {
		s.searched = max(s.searched, priorityOf(found[0])+1)
	}
	for end := min(highest, s.searched+hopWidth); s.searched < end; s.searched++ {
		s.try(ctx, p, s.searched)
	}
}

func (s *priorities) try(ctx context.Context, p redis.Pipeliner, priority int64) {
	from := &redis.ZRangeBy{Min: strconv.FormatInt(priority*band, 10), Max: "+inf", Count: 1}
	s.firsts = append(s.firsts, p.ZRangeByScoreWithScores(ctx, s.key, from))
}

// sample returns the ids that were found, each once. The last job is among them
// in case busy workers take all the others before they are read.
func (s *priorities) sample() []string {
	ids := names{}
	for _, cmd := range append(s.firsts, s.last) {
		for _, job := range cmd.Val() {
			ids[redisread.Member(job)] = struct{}{}
		}
	}
	return slices.Collect(maps.Keys(ids))
}

// priorityOf keeps a damaged score within BullMQ's range, 0 to 2^21.
func priorityOf(job redis.Z) int64 { return int64(min(max(job.Score/band, 0), 1<<21)) }
