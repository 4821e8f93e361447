package rq

import "github.com/spillway/spillway/internal/base/kind"

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	return kind.Source{InRedis: true, Search: kind.RedisSearch(`\brq ?worker`, "RQ_REDIS_URL")}
}
