package sidekiq

import (
	"context"
	_ "embed"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/spillway/spillway/exporter/internal/redisread"
)

//go:embed shorten.lua
var shortenLua string

// payloads asks for the keys that hold whole jobs. Redis shortens the large
// ones if there is a script, and sends them as they are if it is nil.
type payloads struct{ script *redisread.Script }

// command returns a read of key, of whose jobs only the given fields are needed.
func (f payloads) command(fields, name, key string, args ...any) []any {
	if f.script == nil {
		return append([]any{name, key}, args...)
	}
	return append(f.script.Call(1, key, fields, name), args...)
}

func (f payloads) askOldest(ctx context.Context, p redis.Pipeliner, list string) *redis.StringCmd {
	return add(ctx, p, redis.NewStringCmd(ctx, f.command("enqueued_at", "lindex", list, -1)...))
}

func (f payloads) askWork(ctx context.Context, p redis.Pipeliner, hash string) *redis.StringSliceCmd {
	return add(ctx, p, redis.NewStringSliceCmd(ctx, f.command("queue run_at", "hvals", hash)...))
}

// askDue asks for the first n jobs of a sorted set, up to the given score.
func (f payloads) askDue(ctx context.Context, p redis.Pipeliner, set, score string, n int64) *redis.ZSliceCmd {
	return add(ctx, p, redis.NewZSliceCmd(ctx, f.command("queue", "zrangebyscore", set, "-inf", score, "withscores", "limit", 0, n)...))
}

// askRanks asks for n jobs of a sorted set, from the given rank on.
func (f payloads) askRanks(ctx context.Context, p redis.Pipeliner, set string, from, n int64) *redis.ZSliceCmd {
	return add(ctx, p, redis.NewZSliceCmd(ctx, f.command("queue", "zrange", set, from, from+n-1, "withscores")...))
}

func add[Cmd redis.Cmder](ctx context.Context, p redis.Pipeliner, cmd Cmd) Cmd {
	_ = p.Process(ctx, cmd) // A pipeline only queues it, which cannot fail.
	return cmd
}

// storedSize returns how large a payload is in Redis, shortened or not.
func storedSize(payload string) int64 {
	return max(int64(len(payload)), gjson.Get(payload, "spillway_size").Int())
}
