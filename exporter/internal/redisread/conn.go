// Package redisread is what the sources that read Redis have in common.
package redisread

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/internal/base/redisconn"
)

// A Conn reads one Redis database. It is safe for concurrent use.
type Conn struct {
	client       *redis.Client
	survey       *Scan[[]Layout]
	mayBeReplica atomic.Bool // As of the last read.
}

// Open checks the URL. It does not connect yet.
func Open(url string, insecureSkipVerify bool) (*Conn, error) {
	client, err := redisconn.Open(url, insecureSkipVerify)
	if err != nil {
		return nil, err
	}
	c := &Conn{client: client}
	c.survey = newSurvey(c)
	return c, nil
}

// Close releases the connections.
func (c *Conn) Close() error { return c.client.Close() }

// Trip sends the commands that add gives it, if there are any, in one round
// trip. A missing key and a key of the wrong type are left in their
// command's Err, for they concern that key alone. Any other failure is returned,
// and the commands must not be looked at then.
func (c *Conn) Trip(ctx context.Context, add func(redis.Pipeliner)) error {
	pipe := c.client.Pipeline()
	add(pipe)
	if pipe.Len() == 0 {
		return nil
	}
	// go-redis heeds a deadline while it waits for a reply, but no cancellation.
	done := make(chan error, 1)
	go func() { done <- firstFailure(pipe.Exec(ctx)) }()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("reading Redis: %w", redisconn.Explain(err))
	}
	return nil
}

// Trips makes one Trip after another, until one fails.
func (c *Conn) Trips(ctx context.Context, adds ...func(redis.Pipeliner)) error {
	for _, add := range adds {
		if err := c.Trip(ctx, add); err != nil {
			return err
		}
	}
	return nil
}

type optional struct{ *redis.Cmd }

// Optional adds a command that a server may lack or deny. Its refusal is left in
// its Err, and does not fail the trip.
func Optional(ctx context.Context, p redis.Pipeliner, args ...any) *redis.Cmd {
	cmd := redis.NewCmd(ctx, args...)
	_ = p.Process(ctx, optional{cmd}) // A pipeline only queues it, which cannot fail.
	return cmd
}

// firstFailure takes the results of a pipeline. Their error is the connection's,
// or else that of the first command that has one.
func firstFailure(cmds []redis.Cmder, err error) error {
	for _, cmd := range cmds {
		if !isFailure(cmd.Err()) {
			continue
		}
		_, isOptional := cmd.(optional)
		if _, refused := errors.AsType[redis.Error](cmd.Err()); !isOptional || !refused {
			return cmd.Err()
		}
		if errors.Is(err, cmd.Err()) {
			err = nil
		}
	}
	if isFailure(err) {
		return err
	}
	return nil
}

func isFailure(err error) bool {
	return err != nil && !Missing(err) && !WrongType(err)
}

// Missing reports whether a command found no such key, field or element.
func Missing(err error) bool { return errors.Is(err, redis.Nil) }

// WrongType reports whether a command met a key of another type than it reads.
func WrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }

// Field returns the i-th value of an HMGET, or "" if there is none.
func Field(cmd *redis.SliceCmd, i int) string {
	if i >= len(cmd.Val()) {
		return ""
	}
	value, _ := cmd.Val()[i].(string)
	return value
}
