package redisread

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/exporter/internal/queueset"
	"github.com/spillway/spillway/internal/base/glob"
)

// A Registry is the set in which a job system lists its queues.
type Registry struct {
	key    string
	search *QueueSearch // For a set that is too large to fetch.
}

// NewRegistry returns the registry whose members are the prefix and a queue's name.
func NewRegistry(conn *Conn, key, prefix string) Registry {
	name := func(member string) (string, bool) { return strings.TrimPrefix(member, prefix), true }
	return Registry{key, &QueueSearch{Conn: conn, Set: key, Name: name}}
}

// Ask adds the read of the registry to a trip. However large the set is, Redis
// sends just enough of it to show that it is past the limit.
func (r Registry) Ask(ctx context.Context, p redis.Pipeliner) *redis.StringSliceCmd {
	return p.SRandMemberN(ctx, r.key, exporter.MaxQueues+1)
}

// Queues returns the queues to read, given the reply to Ask. Those that a target
// names are among them, as a job can be in a queue that the registry has lost.
func (r Registry) Queues(ctx context.Context, members *redis.StringSliceCmd, watched *glob.Selector) (*queueset.Set, error) {
	if WrongType(members.Err()) {
		return nil, fmt.Errorf("the Redis key %q is not a set of queues, so it belongs to some other program: check kind and the database number in url", r.key)
	}
	queues := queueset.New(watched)
	r.search.add(queues, members.Val())
	if len(members.Val()) > exporter.MaxQueues && queues.Err() == nil {
		if err := r.search.AddTo(ctx, queues, watched); err != nil {
			return nil, err
		}
	}
	queues.AddNamed()
	return queues, queues.Err()
}
