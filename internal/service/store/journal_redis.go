package store

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/internal/base/redisconn"
	"github.com/spillway/spillway/internal/service/journal"
)

// commitScript takes the head's name, its old and new contents, the expiry in seconds, the
// number of pages, each page's name and contents, and the names to keep.
//
// Unlike the state's script, its first write is one that a full Redis refuses: what
// room is left belongs to the jobs.
const commitScript = `
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
redis.call('EXPIRE', KEYS[1], ARGV[4])
local firstKept = 6 + 2 * ARGV[5]
for i = 6, firstKept - 1, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
if #ARGV < firstKept then return 1 end
local keep = {}
for i = firstKept, #ARGV do keep[ARGV[i]] = true end
for _, name in ipairs(redis.call('HKEYS', KEYS[1])) do
  if not keep[name] then redis.call('HDEL', KEYS[1], name) end
end
return 1`

// A redisJournal keeps a hash for each target. The hash expires, so a Redis with a
// volatile- eviction policy gives it up, and never the state.
type redisJournal struct {
	// client is not embedded, since the binary would then hold a wrapper for each of its 700 methods.
	client *redis.Client
	name   string
}

func (s *redisStore) asJournal() Journal { return redisJournal{s.client, s.name} }

func (s redisJournal) key(target string) string { return "spillway:journal:" + s.name + ":" + target }

func (s redisJournal) Load(ctx context.Context, target string, names ...string) ([][]byte, error) {
	fields, err := s.client.HMGet(ctx, s.key(target), names...).Result()
	pages := make([][]byte, len(fields))
	for i, field := range fields {
		if text, found := field.(string); found {
			pages[i] = []byte(text)
		}
	}
	return pages, redisconn.Explain(err)
}

func (s redisJournal) Commit(ctx context.Context, target string, c journal.Change) (bool, error) {
	args := []any{journal.Head, c.OldHead, c.NewHead, int(journal.Retention.Seconds()), len(c.Pages)}
	for name, page := range c.Pages {
		args = append(args, name, page)
	}
	for _, name := range c.Keep {
		args = append(args, name)
	}
	committed, err := s.client.Eval(ctx, commitScript, []string{s.key(target)}, args...).Bool()
	return committed, redisconn.Explain(err)
}

func (s redisJournal) Close() error { return s.client.Close() }

// Sweep leaves it to the expiry.
func (s redisJournal) Sweep(context.Context) error { return nil }
