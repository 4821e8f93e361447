package redisread

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/internal/base/redisconn"
)

// Write sends commands in one transaction. It is for drains alone: no read writes.
func (c *Conn) Write(ctx context.Context, add func(redis.Pipeliner)) error {
	pipe := c.client.TxPipeline()
	add(pipe)
	if _, err := pipe.Exec(ctx); err != nil {
		return fmt.Errorf("writing to Redis: %w", redisconn.Explain(err))
	}
	return nil
}
