// Package redisread is what the sources that read Redis have in common.
package redisread

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/spillway/spillway/exporter"
	"github.com/spillway/spillway/internal/base/redisconn"
)

// A Conn reads one Redis database. It is safe for concurrent use.
type Conn struct {
	client *redis.Client
	survey *Scan[[]Layout]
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

func firstFailure(cmds []redis.Cmder, err error) error {
	if isFailure(err) {
		return err
	}
	for _, cmd := range cmds {
		if isFailure(cmd.Err()) {
			return cmd.Err()
		}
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

// A Registry is the set in which a job system lists its queues.
type Registry struct {
	key     string
	members *redis.StringSliceCmd
}

// AskRegistry adds the read of a registry to a trip. However large the set is,
// Redis sends just enough of it to show that it is past the limit.
func AskRegistry(ctx context.Context, p redis.Pipeliner, key string) Registry {
	return Registry{key, p.SRandMemberN(ctx, key, exporter.MaxQueues+1)}
}

// Members returns the members, once the trip is made.
func (r Registry) Members() ([]string, error) {
	switch {
	case WrongType(r.members.Err()):
		return nil, fmt.Errorf("the Redis key %q is not a set of queues, so it belongs to some other program: check kind and the database number in url", r.key)
	case len(r.members.Val()) > exporter.MaxQueues:
		return nil, exporter.ErrTooManyQueues
	}
	return r.members.Val(), nil
}
