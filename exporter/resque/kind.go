package resque

import "github.com/spillway/spillway/internal/base/kind"

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	search := kind.RedisSearch(`\bresque(:work|-pool|:pool)`, "RESQUE_REDIS_URL")
	search.Queues = kind.QueueLists("QUEUE", "QUEUES")
	return kind.Source{InRedis: true, Search: search}
}
