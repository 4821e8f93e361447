package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/internal/base/redisconn"
	"github.com/spillway/spillway/scaler"
)

// swapScript is atomic, as every script is. No record is empty, so an empty
// argument can stand for none.
//
// The HDEL deletes nothing. A Redis that is out of memory refuses a script only
// at its first write, and always allows a delete. A full Redis is just when the
// queue most needs its workers.
const swapScript = `
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
redis.call('HDEL', KEYS[1], '')
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
return 1`

// A redisStore keeps all records in one hash, with no expiry.
type redisStore struct {
	client *redis.Client
	name   string
	hash   string
}

func newRedis(cfg Config, name string) (backend, error) {
	client, err := redisconn.Open(cfg.URL, cfg.InsecureSkipVerify)
	if err != nil {
		return nil, err
	}
	return &redisStore{client, name, "spillway:state:" + name}, nil
}

func (s *redisStore) Load(ctx context.Context, key string) ([]byte, error) {
	raw, err := s.client.HGet(ctx, s.hash, key).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return raw, s.explain(err)
}

func (s *redisStore) LoadAll(ctx context.Context) (map[string][]byte, error) {
	fields, err := s.client.HGetAll(ctx, s.hash).Result()
	return toBytes(fields), s.explain(err)
}

func (s *redisStore) Swap(ctx context.Context, key string, old, next []byte) (bool, error) {
	swapped, err := s.client.Eval(ctx, swapScript, []string{s.hash}, key, old, next).Bool()
	return swapped, s.explain(err)
}

func (s *redisStore) explain(err error) error {
	if redis.HasErrorPrefix(err, "WRONGTYPE") {
		return fmt.Errorf("%w: the Redis key %s is not a hash", scaler.ErrUnreadable, s.hash)
	}
	return redisconn.Explain(err)
}

func (s *redisStore) Close() error { return s.client.Close() }

func toBytes(texts map[string]string) map[string][]byte {
	records := make(map[string][]byte, len(texts))
	for key, text := range texts {
		records[key] = []byte(text)
	}
	return records
}
